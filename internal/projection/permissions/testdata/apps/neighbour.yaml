asyncapi: 3.1.0
id: urn:neighbour
info: {title: The same account and stream, version: 1.0.0}
channels:
  wholesale: {address: shop.prices.wholesale}
x-nats-contract:
  version: natscontract/v1
  streams:
    LEDGER: {config: {subjects: [ledger.>]}}
  consumers:
    audit: {stream: {contract: 'urn:shop', stream: ORDERS}}
    mirror: {stream: {contract: 'urn:shop', stream: ORDERS}, config: {deliver_subject: deliver.neighbour}}
  buckets:
    secrets: {}
  objectStores:
    vault: {}
