asyncapi: 3.1.0
id: urn:acme:billing
info: {title: Billing, version: 1.3.0}
channels:
  orderPlaced: {$ref: 'orders.yaml#/channels/orderPlaced'}
operations:
  billOrder:
    action: receive
    channel: {$ref: '#/channels/orderPlaced'}
x-nats-contract:
  version: natscontract/v1
  operations:
    billOrder:
      subscribe: {consumer: billing}
  consumers:
    billing:
      stream: {contract: 'urn:acme:orders', stream: orders}
      channels: [orderPlaced]
      config: {ack_wait: 1m, max_deliver: 10}
