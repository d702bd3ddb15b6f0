terraform {
  required_providers {
    natscontract = { source = "natscontract/natscontract" }
  }
}

# The server and credentials come from NATS_URL, NATS_CREDS and the nats CLI's other variables.
provider "natscontract" {}
