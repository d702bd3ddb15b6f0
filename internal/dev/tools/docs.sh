#!/bin/sh
# Renders the registry docs from the provider's schema, templates/ and examples/.
#
#   internal/dev/tools/docs.sh PROVIDER_BINARY OUTPUT_FOLDER    (from the checkout's root; the folder is relative to it)
set -eu

cli=$(internal/dev/tools/tool.sh cli)
tfplugindocs=$(internal/dev/tools/tool.sh tfplugindocs)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Left to read the schema itself, tfplugindocs would build the provider again and download a Terraform.
# It looks the schema up under this address and no other.
source=registry.terraform.io/hashicorp/natscontract
ln -s "$1" "$scratch/terraform-provider-natscontract"
cat >"$scratch/cli.tfrc" <<END
provider_installation {
  dev_overrides {
    "$source" = "$scratch"
  }
}
END
cat >"$scratch/main.tf" <<END
terraform {
  required_providers {
    natscontract = { source = "$source" }
  }
}
END
TF_CLI_CONFIG_FILE=$scratch/cli.tfrc CHECKPOINT_DISABLE=1 "$cli" -chdir="$scratch" providers schema -json >"$scratch/schema.json"

"$tfplugindocs" generate --provider-name natscontract --providers-schema "$scratch/schema.json" \
	--rendered-website-dir "$2" >"$scratch/log" 2>&1 || {
	cat "$scratch/log" >&2
	exit 1
}
