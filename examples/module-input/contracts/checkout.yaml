asyncapi: 3.1.0
id: urn:acme:checkout
info: {title: Checkout, version: 1.0.0}
channels:
  quote: {$ref: 'quotes.yaml#/channels/quote'}
  inbox:
    address: null
  orderPlaced:
    address: orders.placed
operations:
  askForQuote:
    action: send
    channel: {$ref: '#/channels/quote'}
    reply:
      channel: {$ref: '#/channels/inbox'}
  placeOrder:
    action: send
    channel: {$ref: '#/channels/orderPlaced'}
x-nats-contract:
  version: natscontract/v1
  operations:
    placeOrder:
      publish: {stream: orders}
  streams:
    orders:
      channels: [orderPlaced]
      config: {name: ORDERS, max_age: 30d}
