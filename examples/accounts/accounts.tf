provider "natscontract" {
  alias    = "system"
  servers  = [var.hub]
  user     = "sys"
  password = "example"
}

data "natscontract_accounts" "needed" {
  path = "${path.module}/contracts"
}

data "natscontract_deployment" "hub" {
  provider = natscontract.system
  accounts = data.natscontract_accounts.needed.accounts
}

check "exports_and_imports" {
  assert {
    condition     = data.natscontract_deployment.hub.all_present
    error_message = data.natscontract_deployment.hub.summary
  }
}
