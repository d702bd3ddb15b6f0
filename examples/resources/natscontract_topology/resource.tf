resource "natscontract_topology" "shop" {
  definitions = data.natscontract_bundle.shop.definitions

  # Pasted from the plan's warning: this one change may cost at most 900 messages.
  approvals = {
    "stream/ORDERS@3fa9c1d27be0" = 900
  }

  # A tighter limit that removes nothing needs no token.
  allow = [{ guards = ["limit-reduction"], max_lost = 0 }]

  hold = {
    "stream/AUDIT" = "moving to file storage"
  }

  retire = ["consumer/ORDERS/legacy"]
}
