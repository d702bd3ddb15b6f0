data "natscontract_bundle" "shop" {
  path        = "${path.module}/contracts"
  environment = "prod"
}

resource "natscontract_topology" "shop" {
  definitions = data.natscontract_bundle.shop.definitions
}

# One contract, compiled for each tenant.
data "natscontract_bundle" "tenant" {
  for_each   = toset(["acme", "globex"])
  path       = "${path.module}/tenant.yaml"
  parameters = { tenant = each.key }
}

output "order_subjects" {
  value = data.natscontract_bundle.shop.streams["ORDERS"].subjects
}
