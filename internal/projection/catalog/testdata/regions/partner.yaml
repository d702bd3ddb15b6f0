asyncapi: 3.1.0
id: urn:test:partner
info: {title: Partner, version: 1.0.0}
channels:
  placed:
    address: orders.{region}.placed
    parameters: {region: {enum: [eu, us]}}
operations:
  listen: {action: receive, channel: {$ref: '#/channels/placed'}}
x-nats-contract:
  version: natscontract/v1
  deployment: {binding: partner}
  streams:
    orders: {channels: [placed], config: {name: ORDERS}}
