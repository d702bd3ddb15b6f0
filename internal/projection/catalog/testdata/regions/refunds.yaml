asyncapi: 3.1.0
id: urn:test:refunds
info: {title: Refunds, version: 1.0.0}
x-nats-contract:
  version: natscontract/v1
  deployment: {binding: shop}
  consumers:
    refunds:
      stream: {contract: 'urn:test:archive', stream: all}
      config: {filter_subject: kept.*}
