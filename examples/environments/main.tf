terraform {
  required_providers {
    natscontract = { source = "natscontract/natscontract" }
  }
}

variable "servers" {
  description = "The servers of each environment. Credentials come from NATS_CREDS."
  type        = map(list(string))
  default = {
    dev  = ["nats://127.0.0.1:4222"]
    prod = ["tls://nats.example.com:4222"]
  }
}

locals {
  # One name picks the state, the servers and the overrides, so they cannot be mixed up.
  environment = terraform.workspace
}

provider "natscontract" {
  servers = var.servers[local.environment]
}

data "natscontract_bundle" "payments" {
  path        = "${path.module}/contracts"
  environment = local.environment
}

resource "natscontract_topology" "payments" {
  definitions   = data.natscontract_bundle.payments.definitions
  force_destroy = local.environment == "dev"
}
