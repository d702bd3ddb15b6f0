asyncapi: 3.1.0
id: urn:acme:audit
info: {title: Audit, version: 1.0.0}
channels:
  auditTrail:
    address: audit.{service}
    parameters:
      service: {description: The service that acted.}
x-nats-contract:
  version: natscontract/v1
  streams:
    audit:
      channels: [auditTrail]
      config: {name: AUDIT, max_age: 365d}
  consumers:
    archiver:
      stream: audit
