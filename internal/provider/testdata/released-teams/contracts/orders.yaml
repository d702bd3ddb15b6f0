asyncapi: 3.1.0
id: urn:test:orders
info: {title: orders, version: 1.0.0}
x-nats-contract:
  version: natscontract/v1
  streams:
    ORDERS: {config: {subjects: [orders.>], max_msgs: 100}}
    RETURNS: {config: {subjects: [returns.>]}}
