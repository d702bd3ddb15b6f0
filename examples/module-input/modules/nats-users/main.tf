# This module knows nothing of contracts, and needs no provider.

variable "users" {
  type = map(object({
    publish         = list(string)
    subscribe       = list(string)
    subscribe_deny  = list(string)
    allow_responses = bool
  }))
}

variable "password_hashes" {
  type      = map(string)
  sensitive = true
}

locals {
  users = jsonencode([
    for name, user in var.users : {
      user     = name
      password = var.password_hashes[name]
      permissions = {
        publish         = { allow = user.publish }
        subscribe       = { allow = user.subscribe, deny = user.subscribe_deny }
        allow_responses = user.allow_responses
      }
    }
  ])
}

output "conf" {
  # The server reads JSON, except for the \u escape that jsonencode writes in place of >.
  value     = "users: ${replace(local.users, "\\u003e", ">")}\n"
  sensitive = true
}
