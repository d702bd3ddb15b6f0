terraform {
  required_providers {
    natscontract = { source = "natscontract/natscontract" }
  }
}

variable "hub" {
  type    = string
  default = "nats://127.0.0.1:4222"
}

variable "leaf" {
  type    = string
  default = "nats://127.0.0.1:4223"
}

# One provider and one topology for each binding.
provider "natscontract" {
  alias    = "orders"
  servers  = [var.hub]
  user     = "orders"
  password = "example"
}

provider "natscontract" {
  alias    = "billing"
  servers  = [var.hub]
  user     = "billing"
  password = "example"
}

provider "natscontract" {
  alias    = "shop"
  servers  = [var.leaf]
  user     = "till"
  password = "example"
}

data "natscontract_bundle" "binding" {
  for_each = toset(["orders", "billing", "shop"])
  path     = "${path.module}/contracts"
  binding  = each.key
}

resource "natscontract_topology" "orders" {
  provider    = natscontract.orders
  definitions = data.natscontract_bundle.binding["orders"].definitions
}

# An origin comes before its copies, which then connect at once.
resource "natscontract_topology" "shop" {
  provider    = natscontract.shop
  definitions = data.natscontract_bundle.binding["shop"].definitions
  depends_on  = [natscontract_topology.orders]
}

resource "natscontract_topology" "billing" {
  provider    = natscontract.billing
  definitions = data.natscontract_bundle.binding["billing"].definitions
  depends_on  = [natscontract_topology.shop]
}
