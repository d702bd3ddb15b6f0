asyncapi: 3.1.0
id: urn:acme:courier
info:
  title: Courier
  version: 1.0.0
  description: The app that each courier runs.
defaultContentType: application/json
channels:
  notices: {$ref: 'dispatch.yaml#/channels/notices'}
  orders: {$ref: 'dispatch.yaml#/channels/orders'}
  offers: {$ref: 'dispatch.yaml#/channels/offers'}
  withdrawals: {$ref: 'dispatch.yaml#/channels/withdrawals'}
  answers: {$ref: 'dispatch.yaml#/channels/answers'}
  receipts: {$ref: 'dispatch.yaml#/channels/receipts'}
  withdrawn: {$ref: 'dispatch.yaml#/channels/withdrawn'}
operations:
  receiveNotice: {action: receive, channel: {$ref: '#/channels/notices'}}
  receiveOrderBike: {action: receive, channel: {$ref: '#/channels/orders'}}
  receiveOrderVan: {action: receive, channel: {$ref: '#/channels/orders'}}
  receiveOffer: {action: receive, channel: {$ref: '#/channels/offers'}}
  receiveWithdrawal: {action: receive, channel: {$ref: '#/channels/withdrawals'}}
  sendAnswer: {action: send, channel: {$ref: '#/channels/answers'}}
  sendReceipt: {action: send, channel: {$ref: '#/channels/receipts'}}
  confirmWithdrawal: {action: send, channel: {$ref: '#/channels/withdrawn'}}
x-nats-contract:
  version: natscontract/v1
  operations:
    sendReceipt:
      publish: {api: jetstream, confirmation: stream-ack, stream: {contract: 'urn:acme:dispatch', stream: receipts}}
    receiveOrderBike:
      subscribe: {api: jetstream, consumer: bike-1}
    receiveOrderVan:
      subscribe: {api: jetstream, consumer: van-1}
  # Durable fan-out needs a consumer for each recipient.
  consumers:
    bike-1:
      stream: {contract: 'urn:acme:dispatch', stream: orders}
      config: {filter_subject: city.lisbon.courier.bike-1.order}
    van-1:
      stream: {contract: 'urn:acme:dispatch', stream: orders}
      config: {filter_subject: city.oslo.courier.van-1.order}
