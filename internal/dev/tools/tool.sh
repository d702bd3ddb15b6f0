#!/bin/sh
# Prints the path of a development tool, getting the tool first if need be. Progress goes to standard error.
#
#   internal/dev/tools/tool.sh cli | terraform | tofu | golangci-lint | goreleaser | tfplugindocs
#                          | jq | cargo | node | node_modules | nats-server VERSION
set -eu

here=$(cd "$(dirname "$0")" && pwd)
cache=${NATSCONTRACT_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/natscontract-tools}
export CGO_ENABLED=0
cd "$here/../../.."

say() { echo "==> $*" >&2; }
have() { command -v "$1" >/dev/null; }

# conda PROGRAM PACKAGE VERSION
conda() {
	prefix=$cache/$2-$3
	if [ ! -x "$prefix/bin/$1" ]; then
		if ! have micromamba; then
			say "$1 is needed. Put it on PATH, or install micromamba, which can fetch it."
			exit 1
		fi
		say "Installing $2 $3 from conda-forge into $prefix"
		micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$2=$3" >&2
	fi
	echo "$prefix/bin/$1"
}

# pinned PROGRAM MODFILE PACKAGE
pinned() {
	bin=$cache/$1-$(cksum <"$here/$2" | cut -d' ' -f1)/$1
	if [ ! -x "$bin" ]; then
		say "Building $1 as pinned in internal/dev/tools/$2 into $bin. This happens once, and can take minutes."
		go build -modfile="$here/$2" -o "$bin" "$3"
	fi
	echo "$bin"
}

# released PROGRAM PACKAGE VERSION
released() {
	dir=$cache/$1-v$3
	if [ ! -x "$dir/$1" ]; then
		say "Building $1 $3 from its Go module into $dir"
		GOBIN=$dir go install "$2@v$3"
	fi
	echo "$dir/$1"
}

node_modules() {
	dir=$cache/node-$(cksum <"$here/node/package-lock.json" | cut -d' ' -f1)
	if [ ! -f "$dir/node_modules/.package-lock.json" ]; then
		say "Installing the packages of internal/dev/tools/node into $dir"
		node=$(tool node)
		mkdir -p "$dir"
		cp "$here/node/package.json" "$here/node/package-lock.json" "$dir"
		(cd "$dir" && PATH=$(dirname "$node"):$PATH npm ci --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel=error >&2)
	fi
	echo "$dir/node_modules"
}

tool() {
	case $1 in
	cli)
		if [ -n "${TF_ACC_TERRAFORM_PATH:-}" ]; then
			echo "$TF_ACC_TERRAFORM_PATH"
		elif ! command -v terraform && ! command -v tofu; then
			say "Neither terraform nor tofu is on PATH, so using a private copy of OpenTofu"
			tool tofu
		fi
		;;
	terraform) command -v terraform || conda terraform terraform 1.15.5 ;;
	tofu)
		if have tofu; then
			command -v tofu
		elif have micromamba; then
			conda tofu opentofu 1.11.5
		else
			pinned tofu tofu.mod github.com/opentofu/opentofu/cmd/tofu
		fi
		;;
	# Findings and generated pages differ between versions, so the next three never come from PATH.
	golangci-lint)
		if have micromamba; then
			conda golangci-lint golangci-lint 2.12.2
		else
			pinned golangci-lint lint.mod github.com/golangci/golangci-lint/v2/cmd/golangci-lint
		fi
		;;
	goreleaser)
		if have micromamba; then
			conda goreleaser goreleaser 2.11.2
		else
			released goreleaser github.com/goreleaser/goreleaser/v2 2.11.2
		fi
		;;
	tfplugindocs) pinned tfplugindocs docs.mod github.com/hashicorp/terraform-plugin-docs/cmd/tfplugindocs ;;
	jq) command -v jq || pinned jq jq.mod github.com/itchyny/gojq/cmd/gojq ;;
	cargo) command -v cargo || conda cargo rust 1 ;;
	node) command -v node || conda node nodejs 22 ;;
	node_modules) node_modules ;;
	nats-server) released nats-server github.com/nats-io/nats-server/v2 "$2" ;;
	*)
		say "Unknown tool: $1"
		exit 2
		;;
	esac
}

tool "$@"
