# With a contract, pass its channel: data.natscontract_bundle.shop.channels["orderEvents"]
output "parameters" {
  # { event = "created", region = "eu" }
  value = provider::natscontract::parse_subject("orders.{region}.{event}", "orders.eu.created")
}
