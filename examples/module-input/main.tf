terraform {
  required_providers {
    natscontract = { source = "natscontract/natscontract" }
  }
}

variable "password_hashes" {
  description = "The bcrypt hash of each service's password, from `nats server passwd`."
  type        = object({ checkout = string, quotes = string })
  sensitive   = true
}

data "natscontract_permissions" "service" {
  for_each = toset(["checkout", "quotes"])

  path         = "${path.module}/contracts"
  contract     = "urn:acme:${each.key}"
  inbox_prefix = "_INBOX_${each.key}"
}

module "users" {
  source = "./modules/nats-users"

  users           = data.natscontract_permissions.service
  password_hashes = var.password_hashes
}

output "users_conf" {
  description = "A file for the server's configuration to include in an account."
  value       = module.users.conf
  sensitive   = true
}

data "natscontract_bundle" "shop" {
  path = "${path.module}/contracts"
}

output "checkout_environment" {
  description = "Settings for whatever deploys the checkout service."
  value = {
    NATS_INBOX_PREFIX = data.natscontract_permissions.service["checkout"].inbox_prefix
    ORDERS_STREAM     = data.natscontract_bundle.shop.streams["ORDERS"].name
    ORDERS_SUBJECT    = one(data.natscontract_bundle.shop.streams["ORDERS"].subjects)
  }
}
