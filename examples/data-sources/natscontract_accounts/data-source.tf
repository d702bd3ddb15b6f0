data "natscontract_accounts" "estate" {
  path = "${path.module}/contracts"
}

# Each text belongs in that account's block of the servers' configuration.
output "account_blocks" {
  value = { for name, account in data.natscontract_accounts.estate.accounts : name => account.config }
}
