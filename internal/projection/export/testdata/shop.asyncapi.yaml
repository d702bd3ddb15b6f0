asyncapi: 3.1.0
id: "urn:acme:shop"
info:
  title: JetStream topology of the account
  version: 1.0.0
channels:
  orders:
    address: "orders.{token2}.>"
    parameters:
      token2: {}
x-nats-contract:
  version: natscontract/v1
  streams:
    # The contract "urn:acme:audit" owns this.
    AUDIT:
      authority: external
      config:
        sources:
        - name: ORDERS
    ORDERS:
      channels: [orders]
      config:
        description: Order events
        max_bytes: 1GiB
        max_age: 7d
  buckets:
    settings:
      config:
        history: 5
        ttl: 1h
  objectStores:
    invoices: {}
  consumers:
    billing:
      stream: ORDERS
      config:
        ack_wait: 1m30s
        filter_subject: orders.eu.>
    # Under ignore, because filter_subject matches no subject of the stream.
    typo:
      stream: ORDERS
      config:
        ack_policy: none
        filter_subject: order.>
      ignore: [filter_subject]
