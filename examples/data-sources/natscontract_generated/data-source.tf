data "natscontract_generated" "catalog" {
  path   = "${path.module}/contracts"
  target = "catalog"
}

# Write the files with local_file, or commit them with a Git host's provider.
output "catalog_pages" {
  value = keys(data.natscontract_generated.catalog.files)
}
