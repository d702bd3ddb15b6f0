data "natscontract_bundle" "team" {
  for_each = toset(["orders", "billing"])

  path   = "${path.module}/contracts"
  select = ["urn:test:${each.key}"]
}

resource "natscontract_topology" "orders" {
  definitions = data.natscontract_bundle.team["orders"].definitions
}

resource "natscontract_topology" "billing" {
  definitions = data.natscontract_bundle.team["billing"].definitions
  after       = [natscontract_topology.orders.revision]
}
