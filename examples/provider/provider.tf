terraform {
  required_providers {
    natscontract = { source = "natscontract/natscontract" }
  }
}

provider "natscontract" {
  servers = ["nats://127.0.0.1:4222"]
}

data "natscontract_bundle" "shop" {
  path = "${path.module}/contracts"
}

resource "natscontract_topology" "shop" {
  definitions = data.natscontract_bundle.shop.definitions
}
