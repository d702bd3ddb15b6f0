data "natscontract_bundle" "orders" {
  path = "${path.module}/orders.yaml"
}

resource "natscontract_topology" "orders" {
  definitions = data.natscontract_bundle.orders.definitions
}
