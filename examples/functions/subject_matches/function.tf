output "matches" {
  # true
  value = provider::natscontract::subject_matches("orders.*.>", "orders.eu.created")
}
