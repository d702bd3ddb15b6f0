asyncapi: 3.1.0
id: urn:acme:tracking
info:
  title: Tracking
  version: 1.0.0
  description: Shows assignments as they happen, and bills each one.
defaultContentType: application/json
channels:
  assignments: {$ref: 'dispatch.yaml#/channels/assignments'}
operations:
  showAssignment:
    summary: Live pub/sub. Every connected instance gets each event, and one that is down misses it.
    action: receive
    channel: {$ref: '#/channels/assignments'}
  notifyCustomer:
    summary: Live pub/sub with a queue group. One connected instance gets each event.
    action: receive
    channel: {$ref: '#/channels/assignments'}
    bindings:
      nats: {queue: notifiers}
  billAssignment:
    summary: Durable pub/sub. The consumer holds its place while every instance is down.
    action: receive
    channel: {$ref: '#/channels/assignments'}
x-nats-contract:
  version: natscontract/v1
  operations:
    billAssignment:
      subscribe: {api: jetstream, consumer: billing}
  consumers:
    billing:
      stream: {contract: 'urn:acme:dispatch', stream: assignments}
      config: {ack_wait: 30s, max_deliver: 10}
