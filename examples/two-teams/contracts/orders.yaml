asyncapi: 3.1.0
id: urn:acme:orders
info: {title: Orders, version: 2.0.0}
channels:
  orderPlaced:
    address: orders.{region}.placed
    parameters:
      region: {enum: [eu, us]}
    messages:
      order:
        payload:
          type: object
          required: [orderId, totalCents]
          properties:
            orderId: {type: string}
            totalCents: {type: integer, minimum: 0}
operations:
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
      config: {name: ORDERS, max_age: 7d}
