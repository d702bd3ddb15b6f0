asyncapi: 3.1.0
id: urn:test:std
info: {title: "1. www.example.com fa:fa-car $$x$$ _a_ **b** end", version: 1.0.0}
x-nats-contract:
  version: natscontract/v1
  consumers:
    reader:
      stream: {contract: 'urn:test:static', stream: odd}
