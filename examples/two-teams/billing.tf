data "natscontract_bundle" "billing" {
  path   = "${path.module}/contracts"
  select = ["urn:acme:billing"]
}

resource "natscontract_topology" "billing" {
  definitions = data.natscontract_bundle.billing.definitions

  # The stream is external here. Without this, the consumer would be blocked until the stream exists.
  after = [natscontract_topology.orders.revision]
}
