data "natscontract_bundle" "shop" {
  path = "${path.module}/contracts"
}

data "natscontract_consumer" "billing" {
  definitions = data.natscontract_bundle.shop.definitions
  stream      = "ORDERS"
  name        = "billing"
}

output "ack_wait_seconds" {
  value = data.natscontract_consumer.billing.ack_wait / 1e9
}
