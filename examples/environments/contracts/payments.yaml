asyncapi: 3.1.0
id: urn:acme:payments
info: {title: Payments, version: 3.1.0}
channels:
  paymentEvents:
    address: payments.{event}
    parameters:
      event: {enum: [authorized, captured, refunded]}
operations:
  publishPayment:
    action: send
    channel: {$ref: '#/channels/paymentEvents'}
x-nats-contract:
  version: natscontract/v1
  operations:
    publishPayment:
      publish: {stream: payments}
  streams:
    payments:
      channels: [paymentEvents]
      config: {name: PAYMENTS, max_age: 90d}
  consumers:
    ledger:
      stream: payments
      config: {max_deliver: 20}
  environments:
    dev:
      streams:
        payments: {max_age: 1d, max_bytes: 16MiB}
      consumers:
        ledger: {max_deliver: 3}
    prod:
      streams:
        payments: {num_replicas: 3, deny_purge: true}
