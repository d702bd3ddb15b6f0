asyncapi: 3.1.0
id: urn:acme:shipments
info: {title: Shipments, version: 1.0.0}
channels:
  tracking:
    address: shipments.{shipment}
    parameters:
      shipment: {description: The shipment's id.}
x-nats-contract:
  version: natscontract/v1
  streams:
    shipments:
      channels: [tracking]
      config: {name: SHIPMENTS, max_msgs: 100000}
  consumers:
    notifier:
      stream: shipments
