# For the application that one contract describes.
data "natscontract_permissions" "orders" {
  path         = "${path.module}/contracts"
  contract     = "urn:acme:orders"
  inbox_prefix = "_INBOX_orders"
}

# For the users that run terraform plan and terraform apply.
data "natscontract_permissions" "terraform" {
  for_each = toset(["plan", "apply"])

  path = "${path.module}/contracts"
  role = each.key
}

output "orders_permissions" {
  value = {
    publish = { allow = data.natscontract_permissions.orders.publish }
    subscribe = {
      allow = data.natscontract_permissions.orders.subscribe
      deny  = data.natscontract_permissions.orders.subscribe_deny
    }
    allow_responses = data.natscontract_permissions.orders.allow_responses
  }
}
