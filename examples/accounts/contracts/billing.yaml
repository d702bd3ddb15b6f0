asyncapi: 3.1.0
id: urn:acme:billing
info: {title: Billing, version: 1.0.0}
channels:
  orderPlaced: {$ref: 'orders.yaml#/channels/orderPlaced'}
  refundDue:
    address: refunds.due.{order}
    parameters: {order: {}}
operations:
  billOrder:
    action: receive
    channel: {$ref: '#/channels/orderPlaced'}
  refundOrder:
    action: receive
    channel: {$ref: '#/channels/refundDue'}
x-nats-contract:
  version: natscontract/v1
  deployment: {binding: billing, account: BILLING, domain: hub}
  links:
    - send: {contract: 'urn:acme:orders', operation: cancelOrder}
      receive: refundOrder
      as: refunds.due.{order}
  operations:
    billOrder:
      subscribe: {consumer: billing}
  consumers:
    billing:
      stream: {contract: 'urn:acme:orders', stream: ORDERS}
  streams:
    TAKINGS:
      config:
        mirror: {contract: 'urn:acme:till', stream: SALES}
  buckets:
    prices:
      from: {contract: 'urn:acme:orders', stream: prices}
