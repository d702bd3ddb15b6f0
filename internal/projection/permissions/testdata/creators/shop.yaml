asyncapi: 3.1.0
id: urn:shop
info: {title: Shop, version: 1.0.0}
x-nats-contract:
  version: natscontract/v1
  streams:
    ORDERS: {createdBy: application, config: {subjects: [orders.>]}}
    AUDIT: {createdBy: terraform}
    PLAIN: {}
    LEDGER: {authority: external}
  consumers:
    all: {stream: ORDERS, createdBy: application}
    one: {stream: ORDERS, createdBy: application, config: {filter_subject: orders.eu.>}}
    two: {stream: ORDERS, createdBy: application, config: {filter_subjects: [orders.us.*, orders.eu.*]}}
    free: {stream: ORDERS, createdBy: application, ignore: [filter_subject]}
    bound: {stream: ORDERS}
  buckets:
    carts: {createdBy: application, access: none}
  objectStores:
    receipts: {createdBy: application, access: none}
