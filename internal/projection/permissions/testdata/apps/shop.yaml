asyncapi: 3.1.0
id: urn:shop
info: {title: One operation of each kind, version: 1.0.0}
channels:
  clicks: {address: '{team}.clicks.{page}', parameters: {team: {enum: [shop]}, page: {enum: [home, cart]}}}
  prices: {address: 'shop.prices.{currency}', parameters: {currency: {enum: [eur, usd]}}}
  news: {address: 'shop.news.{topic}'}
  stock: {address: shop.stock}
  ask: {address: shop.ask}
  serve: {address: shop.serve}
  answers: {address: shop.answers}
  inbox: {address: null}
  orders: {address: 'shop.orders.{sender}', parameters: {sender: {}}}
operations:
  click: {action: send, channel: {$ref: '#/channels/clicks'}}
  watchPrices: {action: receive, channel: {$ref: '#/channels/prices'}}
  readNews: {action: receive, channel: {$ref: '#/channels/news'}}
  shareStock: {action: receive, channel: {$ref: '#/channels/stock'}, bindings: {nats: {queue: workers}}}
  ask: {action: send, channel: {$ref: '#/channels/ask'}, reply: {channel: {$ref: '#/channels/inbox'}}}
  serve: {action: receive, channel: {$ref: '#/channels/serve'}, reply: {channel: {$ref: '#/channels/inbox'}}}
  order: {action: send, channel: {$ref: '#/channels/orders'}}
  pull: {action: receive, channel: {$ref: '#/channels/orders'}, reply: {channel: {$ref: '#/channels/answers'}}}
  push: {action: receive, channel: {$ref: '#/channels/orders'}}
x-nats-contract:
  version: natscontract/v1
  channels:
    orders: {publisherIdentity: {peerParameter: sender}}
  operations:
    order: {publish: {stream: ORDERS}}
    pull: {subscribe: {consumer: pull}}
    push: {subscribe: {consumer: push}}
  streams:
    ORDERS: {channels: [orders]}
  consumers:
    pull: {stream: ORDERS}
    push: {stream: ORDERS, config: {deliver_subject: deliver.shop, deliver_group: pushers, flow_control: true, idle_heartbeat: 5s}}
  buckets:
    carts: {config: {history: 3}}
    rates: {access: read, seeds: {eur: {set: '1'}}}
    copy: {config: {mirror: {name: rates}}}
    private: {access: none, config: {ttl: 200ms}}
  objectStores:
    receipts: {}
    manuals: {access: read}
