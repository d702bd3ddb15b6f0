asyncapi: 2.2.0
info: {title: Parcels, version: 1.0.0}
defaultContentType: application/json
servers:
  depot: {url: 'nats://depot', protocol: nats}
  archive: {url: 'archive:9092', protocol: kafka}
channels:
  parcels/{depot}/{id}/scanned:
    parameters:
      depot: {schema: {enum: [east, west]}}
      id: {$ref: '#/components/parameters/id'}
    subscribe:
      operationId: parcels.scan
      message: {$ref: '#/components/messages/Scanned'}
    publish:
      bindings: {nats: {queue: sorters}}
      message:
        oneOf:
          - {name: Rescanned, payload: {type: string}}
          - {schemaFormat: application/vnd.apache.avro;version=1.9.0, payload: {type: record, name: Lost, fields: []}}
  parcels/{kind}:
    x-channelId: returns
    parameters:
      kind: {schema: {const: returned}}
    publish:
      summary: Takes a parcel back.
      message: {payload: {type: object}}
  parcel-history:
    servers: [archive]
    subscribe:
      message: {$ref: '#/components/messages/Scanned'}
components:
  parameters:
    id: {schema: {type: string}}
  messages:
    Scanned:
      correlationId: {location: '$message.payload#/id'}
      traits:
        - headers: {properties: {trace: {type: string}}}
      payload: {properties: {id: {type: string}}}
x-nats-contract:
  version: natscontract/v1
  separator: /
  operations:
    parcels.scan: {publish: {stream: parcels}}
  streams:
    parcels:
      channels: ['parcels/{depot}/{id}/scanned', returns]
