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

  # A trim of what every consumer has processed needs no token.
  allow = [{ guards = ["max-age-lowered", "max-msgs-lowered"], max_unprocessed = 0 }]
}

# Puts what each guarded change would cost into the plan's JSON.
data "natscontract_inspection" "shipments" {
  definitions = data.natscontract_bundle.shipments.definitions
  count_loss  = true
}
