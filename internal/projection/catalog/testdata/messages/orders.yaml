asyncapi: 3.1.0
id: urn:test:orders
info:
  title: Orders
  version: 1.0.0
  contact: {name: Checkout team, email: checkout@acme.example, url: 'https://acme.example/checkout'}
defaultContentType: application/json
channels:
  placed:
    address: orders.{region}.placed
    parameters: {region: {enum: [eu, us]}}
    messages:
      placed: {$ref: '#/components/messages/OrderPlaced'}
      audit: {$ref: 'shared/messages.yaml#/Audit'}
  replayed:
    address: orders.replayed
    messages:
      placed: {$ref: '#/components/messages/OrderPlaced'}
  receipts:
    address: null
    messages:
      receipt:
        contentType: text/plain
        examples: [{payload: "thanks\n```\n# Heading"}]
  metrics:
    address: orders.metrics
    messages:
      receipt:
        payload:
          schemaFormat: application/vnd.apache.avro;version=1.9.0
          schema: {type: record, name: Metric, fields: [{name: value, type: double}]}
operations:
  place:
    action: send
    channel: {$ref: '#/channels/placed'}
    messages: [{$ref: '#/channels/placed/messages/placed'}]
    reply: {channel: {$ref: '#/channels/receipts'}}
components:
  messageTraits:
    traced:
      headers:
        type: object
        properties:
          traceparent: {type: string, description: W3C trace context.}
      examples: [{name: From the trait}]
  messages:
    OrderPlaced:
      title: Order placed
      summary: A customer has confirmed a basket.
      correlationId: {location: '$message.payload#/id'}
      traits: [{$ref: '#/components/messageTraits/traced'}]
      headers:
        required: [Nats-Msg-Id]
        properties:
          Nats-Msg-Id: {type: string, format: uuid}
      payload: {$ref: '#/components/schemas/Order'}
      examples:
        - name: Smallest
          summary: One line, paid by card.
          headers: {Nats-Msg-Id: 7d444840-9dc0-11d1-b245-5ffdce74fad2}
          payload: {id: o-1, lines: [{sku: A1, quantity: 2}], billing: {city: Oslo}}
  schemas:
    Entity:
      type: object
      required: [id]
      properties:
        id: {type: string, pattern: '^o-\d+$', description: Unique for ever., examples: [o-1]}
    Order:
      description: An order as it was confirmed.
      allOf:
        - $ref: '#/components/schemas/Entity'
        - required: [lines]
          properties:
            status: {type: string, enum: [new, paid], default: new}
            lines:
              type: array
              minItems: 1
              items:
                type: object
                required: [sku]
                additionalProperties: false
                properties:
                  sku: {type: string, maxLength: 12}
                  quantity: {type: integer, minimum: 1, exclusiveMaximum: 100}
            tags: {type: array, items: {type: string}, uniqueItems: true}
            billing: {$ref: '#/components/schemas/Address'}
            shipping: {$ref: '#/components/schemas/Address', description: Where it differs from billing.}
            payment:
              oneOf:
                - $ref: '#/components/schemas/Card'
                - {title: Invoice, properties: {days: {type: integer}}}
            replaces: {$ref: '#/components/schemas/Order'}
            note: {type: [string, 'null'], deprecated: true}
    Address:
      type: object
      properties:
        city: {type: string}
    Card:
      type: object
      properties:
        kind: {const: card}
