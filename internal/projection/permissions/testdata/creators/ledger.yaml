asyncapi: 3.1.0
id: urn:ledger
info: {title: Ledger, version: 1.0.0}
x-nats-contract:
  version: natscontract/v1
  streams:
    LEDGER: {createdBy: application}
  consumers:
    ledger: {stream: {contract: 'urn:shop', stream: ORDERS}, createdBy: application}
