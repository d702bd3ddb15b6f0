data "natscontract_bundle" "shop" {
  path = "${path.module}/contracts"
}

data "natscontract_stream" "orders" {
  definitions = data.natscontract_bundle.shop.definitions
  name        = "ORDERS"
}

output "retention_days" {
  value = data.natscontract_stream.orders.max_age / 86400e9
}
