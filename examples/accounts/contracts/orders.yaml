asyncapi: 3.1.0
id: urn:acme:orders
info: {title: Orders, version: 1.0.0}
channels:
  orderPlaced:
    address: orders.placed.{order}
    parameters: {order: {}}
  orderCancelled:
    address: orders.cancelled.{order}
    parameters: {order: {}}
operations:
  placeOrder:
    action: send
    channel: {$ref: '#/channels/orderPlaced'}
  cancelOrder:
    action: send
    channel: {$ref: '#/channels/orderCancelled'}
x-nats-contract:
  version: natscontract/v1
  deployment: {binding: orders, account: ORDERS, domain: hub}
  operations:
    placeOrder:
      publish: {stream: ORDERS}
  streams:
    ORDERS:
      channels: [orderPlaced]
  buckets:
    prices: {}
