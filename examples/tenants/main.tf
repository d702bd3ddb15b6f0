terraform {
  required_providers {
    natscontract = { source = "natscontract/natscontract" }
  }
}

# The server and credentials come from NATS_URL, NATS_CREDS and the nats CLI's other variables.
provider "natscontract" {}

variable "tenants" {
  type    = set(string)
  default = ["alder", "birch", "cedar"]
}

variable "limits" {
  description = "By tenant, what differs from the contract's defaults."
  type        = map(object({ retention = optional(string), quota = optional(string) }))
  default     = { cedar = { retention = "90d" } }
}

data "natscontract_bundle" "space" {
  for_each = var.tenants

  path       = "${path.module}/contracts"
  parameters = merge({ tenant = each.key }, try(var.limits[each.key], {}))
  details    = false
}

resource "natscontract_topology" "space" {
  for_each = var.tenants

  definitions = data.natscontract_bundle.space[each.key].definitions

  # A tighter limit that removes nothing today needs no token, however many tenants it touches.
  allow = [{ guards = ["limit-reduction", "ttl-enforcement"], max_lost = 0 }]
}

data "natscontract_permissions" "space" {
  for_each = var.tenants

  path         = "${path.module}/contracts"
  parameters   = { tenant = each.key }
  inbox_prefix = "_INBOX_${each.key}"
}

output "permissions" {
  description = "What each tenant's service may do: everything in its own space, and nothing in another's."
  value = {
    for tenant, user in data.natscontract_permissions.space : tenant => {
      publish        = user.publish
      subscribe      = user.subscribe
      subscribe_deny = user.subscribe_deny
    }
  }
}
