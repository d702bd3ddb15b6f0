terraform {
  required_providers {
    natscontract = { source = "natscontract/natscontract" }
  }
}

# The server and credentials come from NATS_URL, NATS_CREDS and the nats CLI's other variables.
provider "natscontract" {}

variable "approvals" {
  description = "Token to the most messages that may be lost, as the plan's warnings give them."
  type        = map(number)
  default     = {}
}

data "natscontract_bundle" "shipments" {
  path = "${path.module}/contracts"
}

resource "natscontract_topology" "shipments" {
  definitions = data.natscontract_bundle.shipments.definitions
  approvals   = var.approvals
}
