asyncapi: 3.1.0
id: urn:test:billing
info: {title: Billing, version: 1.0.0, contact: {name: Finance}}
channels:
  orders:
    address: orders.*.placed
    messages:
      placed: {$ref: 'orders.yaml#/components/messages/OrderPlaced'}
operations:
  bill: {action: receive, channel: {$ref: '#/channels/orders'}}
