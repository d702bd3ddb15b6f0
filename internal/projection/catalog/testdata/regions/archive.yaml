asyncapi: 3.1.0
id: urn:test:archive
info: {title: Archive, version: 1.0.0}
channels:
  feed: {address: 'feed.>'}
operations:
  watch: {action: receive, channel: {$ref: '#/channels/feed'}}
x-nats-contract:
  version: natscontract/v1
  deployment: {binding: shop}
  streams:
    copy:
      config: {name: COPY, mirror: {name: ORDERS}}
    all:
      config:
        name: ALL
        subject_transform: {src: 'old.>', dest: 'kept.>'}
        sources:
          - {name: ORDERS, subject_transforms: [{src: orders.*.cancelled, dest: 'old.{{wildcard(1)}}'}]}
          - {name: ORDERS, external: {api: $JS.edge.API}}
          - {name: LEDGER, external: {api: partner.API, deliver: partner.deliver}}
          - {name: LEGACY}
  consumers:
    pushed: {stream: copy, config: {deliver_subject: push.copy, ack_policy: none}}
