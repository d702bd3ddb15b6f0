asyncapi: 3.1.0
id: urn:test:orders
info: {title: Orders, version: 1.4.0}
channels:
  placed:
    address: orders.{region}.placed
    parameters: {region: {enum: [eu, us]}}
  cancelled:
    address: orders.{region}.cancelled
    parameters: {region: {enum: [eu, us]}}
  quotes: {address: quotes.ask}
  inbox: {address: null}
operations:
  place: {action: send, channel: {$ref: '#/channels/placed'}}
  cancel: {action: send, channel: {$ref: '#/channels/cancelled'}}
  ask: {action: send, channel: {$ref: '#/channels/quotes'}, reply: {channel: {$ref: '#/channels/inbox'}}}
x-nats-contract:
  version: natscontract/v1
  deployment: {binding: shop}
  operations:
    place:
      publish: {api: jetstream, confirmation: stream-ack, stream: orders}
    ask:
      publish: {api: core, confirmation: none}
      requestReply: {routing: native-inbox, completion: first-response, timeoutMs: 500}
  streams:
    orders:
      config:
        name: ORDERS
        subjects: [orders.*.placed, orders.eu.cancelled]
        max_age: 7d
        max_bytes: 1GiB
        placement: {cluster: east, tags: [ssd]}
        republish: {src: orders.*.placed, dest: 'feed.{{wildcard(1)}}'}
  buckets:
    settings:
      config: {history: 5}
      seeds:
        defaults:
          set: {password: hunter2}
