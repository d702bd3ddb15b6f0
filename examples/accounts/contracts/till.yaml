asyncapi: 3.1.0
id: urn:acme:till
info: {title: Till, version: 1.0.0}
channels:
  sale:
    address: sales.{till}
    parameters: {till: {}}
operations:
  recordSale:
    action: send
    channel: {$ref: '#/channels/sale'}
x-nats-contract:
  version: natscontract/v1
  deployment: {binding: shop, account: ORDERS, domain: shop}
  operations:
    recordSale:
      publish: {stream: SALES}
  streams:
    SALES:
      channels: [sale]
    PICKUPS:
      config:
        mirror: {contract: 'urn:acme:orders', stream: ORDERS}
