asyncapi: 3.1.0
id: urn:acme:space
info:
  title: Tenant space
  version: 1.0.0
  description: Everything that one tenant of the messaging service has. {tenant} is bound once for each.
channels:
  messages:
    address: space.{tenant}.messages.{room}
    parameters:
      tenant: {description: The tenant's id.}
      room: {description: The room that is written to.}
    messages:
      message:
        payload:
          type: object
          required: [author, text]
          properties:
            author: {type: string}
            text: {type: string}
  control:
    address: space.{tenant}.control.{command}
    parameters:
      tenant: {description: The tenant's id.}
      command: {enum: [invite, revoke, archive]}
operations:
  postMessage:
    action: send
    channel: {$ref: '#/channels/messages'}
  deliverMessage:
    action: receive
    channel: {$ref: '#/channels/messages'}
  runCommand:
    action: receive
    channel: {$ref: '#/channels/control'}
x-nats-contract:
  version: natscontract/v1
  operations:
    postMessage:
      publish: {stream: messages}
    deliverMessage:
      subscribe: {consumer: delivery}
    runCommand:
      subscribe: {consumer: controller}
  streams:
    messages:
      channels: [messages]
      config:
        name: 'MESSAGES_{tenant}'
        max_age: {$parameter: retention, default: 30d}
        max_bytes: {$parameter: quota, default: 64MiB}
    control:
      channels: [control]
      config: {name: 'CONTROL_{tenant}', retention: workqueue}
  consumers:
    delivery:
      stream: messages
      config: {ack_wait: 15s, max_deliver: 5}
    controller:
      stream: control
      config: {max_ack_pending: 1}
  buckets:
    registry:
      config: {bucket: 'registry_{tenant}', history: 5}
      invariants: [backup]
      schema:
        type: object
        properties:
          delivery: {enum: [durable, live]}
          replay: {type: boolean}
          topic: {type: string}
      seeds:
        rooms.general:
          set: {delivery: durable}
          fill: {replay: true, topic: Anything goes}
        rooms.alerts:
          fill: {delivery: live, replay: false}
    presence:
      config: {bucket: 'presence_{tenant}', ttl: 30s, storage: memory}
    members:
      config: {bucket: 'members_{tenant}', history: 10}
      invariants: [backup]
    # Grants are the record of who may do what, so nothing may age them out.
    grants:
      config: {bucket: 'grants_{tenant}', history: 10}
      invariants: [authority, backup]
    # A published contract is stored under its digest and never changes.
    contracts:
      config: {bucket: 'contracts_{tenant}'}
      invariants: [authority, immutable, write-once]
    sessions:
      config: {bucket: 'sessions_{tenant}', ttl: 12h, marker_ttl: 1m, max_value_size: 16KiB}
  objectStores:
    artifacts:
      config: {bucket: 'artifacts_{tenant}', max_bytes: 128MiB}
