asyncapi: 3.1.0
id: urn:acme:orders
info:
  title: Orders
  version: 1.4.0
  description: Takes orders, and tells billing and shipping what happens to them.
channels:
  orderEvents:
    address: orders.{region}.{event}
    parameters:
      region: {enum: [eu, us]}
      event: {enum: [placed, paid, cancelled]}
    messages:
      orderEvent:
        payload:
          type: object
          required: [orderId]
          properties:
            orderId: {type: string}
            totalCents: {type: integer}
  auditTrail:
    address: audit.{actor}
    parameters:
      actor: {description: The service or person that acted.}
operations:
  publishOrder:
    action: send
    channel: {$ref: '#/channels/orderEvents'}
  billOrder:
    action: receive
    channel: {$ref: '#/channels/orderEvents'}
  recordAction:
    action: send
    channel: {$ref: '#/channels/auditTrail'}
x-nats-contract:
  version: natscontract/v1
  operations:
    publishOrder:
      publish: {api: jetstream, confirmation: stream-ack, stream: orders}
    billOrder:
      subscribe: {api: jetstream, consumer: billing}
    recordAction:
      publish: {api: jetstream, confirmation: stream-ack, stream: audit}
  streams:
    orders:
      channels: [orderEvents]
      config: {name: ORDERS, max_age: 7d, max_msgs: 1000000}
    audit:
      channels: [auditTrail]
      config: {name: AUDIT, storage: file, max_age: 365d}
  consumers:
    billing:
      stream: orders
      channels: [orderEvents]
      config: {ack_wait: 30s, max_deliver: 10}
    shipping:
      stream: orders
      config: {filter_subject: orders.*.paid}
  buckets:
    settings:
      config: {history: 5}
      seeds:
        checkout:
          set: {retries: 3}
          fill: {currency: EUR}
