output "overlap" {
  # true: both match orders.eu.created
  value = provider::natscontract::subjects_overlap("orders.*.created", "orders.eu.>")
}
