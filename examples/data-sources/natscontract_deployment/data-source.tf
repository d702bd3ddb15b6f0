provider "natscontract" {
  alias   = "system"
  context = "system" # A user of the system account.
}

data "natscontract_accounts" "estate" {
  path = "${path.module}/contracts"
}

data "natscontract_deployment" "estate" {
  provider = natscontract.system
  accounts = data.natscontract_accounts.estate.accounts
}

check "accounts" {
  assert {
    condition     = data.natscontract_deployment.estate.all_present
    error_message = data.natscontract_deployment.estate.summary
  }
}
