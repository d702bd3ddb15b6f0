# With a contract, pass its channel: data.natscontract_bundle.shop.channels["orderEvents"]
output "subject" {
  # "orders.eu.created"
  value = provider::natscontract::render_subject("orders.{region}.{event}", { region = "eu", event = "created" })
}
