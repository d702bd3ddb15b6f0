terraform {
  required_providers {
    natscontract = { source = "natscontract/natscontract" }
  }
}

# The server and credentials come from NATS_URL, NATS_CREDS and the nats CLI's other variables.
provider "natscontract" {
  read_only = true
}

data "natscontract_bundle" "audit" {
  path = "${path.module}/contracts"
}

check "drift" {
  data "natscontract_inspection" "audit" {
    definitions = data.natscontract_bundle.audit.definitions
  }

  assert {
    condition     = data.natscontract_inspection.audit.in_sync
    error_message = join("\n", [for id, row in data.natscontract_inspection.audit.rows : "${id}: ${row.verdict} ${row.reason}"])
  }

  assert {
    condition     = length(data.natscontract_inspection.audit.undeclared) == 0
    error_message = "No contract declares ${join(", ", data.natscontract_inspection.audit.undeclared)}."
  }
}
