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
  tokenTypes:
    CityId: {kind: enum, values: [lisbon, oslo]}
    CourierId: {kind: token, alphabet: lower, first: letter, minLength: 1, maxLength: 24, prefix: ''}
    JobId: {kind: token, alphabet: hex, first: any, minLength: 20, maxLength: 20, prefix: job-}
  channels:
    notices: &toCourier
      parameters: {cityId: CityId, courierId: CourierId}
    orders: *toCourier
    offers: *toCourier
    withdrawals: *toCourier
    answers: &fromCourier
      parameters: {cityId: CityId, jobId: JobId, courierId: CourierId}
      publisherIdentity: {kind: subject-permission, peerParameter: courierId}
    receipts: *fromCourier
    withdrawn: *fromCourier
  operations:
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
