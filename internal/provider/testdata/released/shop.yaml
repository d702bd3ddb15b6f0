asyncapi: 3.1.0
id: urn:test:shop
info: {title: Shop, version: 1.0.0}
x-nats-contract:
  version: natscontract/v1
  streams:
    ORDERS: {config: {subjects: [orders.>], max_msgs: 100}}
  consumers:
    billing: {stream: ORDERS, config: {max_deliver: 10}}
  buckets:
    settings: {config: {history: 5}, seeds: {defaults: {set: {retries: 3}}}}
