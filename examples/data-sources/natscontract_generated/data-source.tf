data "natscontract_generated" "catalog" {
  path   = "${path.module}/contracts"
  target = "catalog"
}

# Write the files with local_file, or commit them with a Git host's provider.
output "catalog_pages" {
  value = keys(data.natscontract_generated.catalog.files)
}

data "natscontract_generated" "xregistry" {
  path   = "${path.module}/contracts"
  target = "xregistry"
}

output "endpoints" {
  value = keys(jsondecode(data.natscontract_generated.xregistry.files["xregistry.json"]).endpoints)
}
