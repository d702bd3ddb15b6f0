asyncapi: 3.1.0
id: urn:test:billing
info: {title: billing, version: 1.0.0}
x-nats-contract:
  version: natscontract/v1
  consumers:
    billing: {stream: {contract: 'urn:test:orders', stream: ORDERS}, config: {max_deliver: 10}}
  buckets:
    settings: {config: {history: 5}, seeds: {defaults: {set: {retries: 3}}}}
