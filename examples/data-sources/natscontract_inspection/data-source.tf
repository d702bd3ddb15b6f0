check "topology" {
  data "natscontract_inspection" "shop" {
    definitions = data.natscontract_bundle.shop.definitions
  }

  assert {
    condition     = data.natscontract_inspection.shop.in_sync
    error_message = data.natscontract_inspection.shop.summary
  }
}
