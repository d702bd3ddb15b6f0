data "natscontract_bundle" "orders" {
  path   = "${path.module}/contracts"
  select = ["urn:acme:orders"]
}

resource "natscontract_topology" "orders" {
  definitions = data.natscontract_bundle.orders.definitions
}
