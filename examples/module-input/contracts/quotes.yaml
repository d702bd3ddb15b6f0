asyncapi: 3.1.0
id: urn:acme:quotes
info: {title: Quotes, version: 1.0.0}
channels:
  quote:
    address: quotes.{carrier}
    parameters:
      carrier: {enum: [post, courier]}
  inbox:
    address: null
operations:
  answerQuote:
    action: receive
    channel: {$ref: '#/channels/quote'}
    bindings:
      nats: {queue: quotes}
    reply:
      channel: {$ref: '#/channels/inbox'}
x-nats-contract:
  version: natscontract/v1
