terraform {
  required_providers {
    natscontract = { source = "natscontract/natscontract" }
  }
}

# The server and credentials come from NATS_URL, NATS_CREDS and the nats CLI's other variables.
provider "natscontract" {}

data "natscontract_bundle" "shop" {
  path = "${path.module}/contracts"
}

resource "natscontract_topology" "shop" {
  definitions = data.natscontract_bundle.shop.definitions
}
