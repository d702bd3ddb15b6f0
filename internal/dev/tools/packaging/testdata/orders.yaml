asyncapi: 3.1.0
id: urn:example:orders
info: {title: Orders, version: 1.0.0}
channels:
  placed: {address: orders.placed}
x-nats-contract:
  version: natscontract/v1
  streams:
    orders:
      channels: [placed]
      config: {name: ORDERS}
