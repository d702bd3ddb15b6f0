asyncapi: 3.1.0
id: urn:test:billing
info: {title: Billing, version: 2.0.0}
channels:
  placed:
    address: orders.{area}.placed
    parameters: {area: {enum: [eu, us]}}
  quotes: {address: quotes.ask}
  inbox: {address: null}
operations:
  bill: {action: receive, channel: {$ref: '#/channels/placed'}}
  quote:
    action: receive
    channel: {$ref: '#/channels/quotes'}
    bindings: {nats: {queue: billing}}
    reply: {channel: {$ref: '#/channels/inbox'}}
x-nats-contract:
  version: natscontract/v1
  deployment: {binding: shop}
  operations:
    bill:
      subscribe: {api: jetstream, consumer: billing}
  consumers:
    billing:
      stream: {contract: 'urn:test:orders', stream: orders}
      channels: [placed]
