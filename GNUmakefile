# Tools that are missing are fetched by internal/dev/tools/tool.sh into ~/.cache/natscontract-tools.
# TF_ACC_TERRAFORM_PATH chooses between Terraform and OpenTofu.

# The version that install and dist give the provider: the latest tag, if there is one.
VERSION := $(or $(patsubst v%,%,$(shell git describe --tags --abbrev=0 --match 'v*' 2>/dev/null)),0.2.0)
# What test runs, and with which extra flags, such as -run TestDrift.
PACKAGES := ./...
TESTFLAGS ?=
# The server releases of test-matrix. 2.14.11 needs Go 1.27.
NATS_VERSIONS ?= 2.11.17 2.12.15 2.14.10
# Flags for bench; -help lists them.
BENCHFLAGS ?=
# Where dist writes.
DIST := dist
# Where install puts the natscontract command.
BINDIR := $(HOME)/.local/bin

# Every target compiles with the same settings, so all share one build cache.
export CGO_ENABLED := 0
export CHECKPOINT_DISABLE := 1

name := terraform-provider-natscontract
provider := $(CURDIR)/bin/$(name)
platform = $(shell go env GOOS)_$(shell go env GOARCH)
versioned = $(name)_v$(VERSION)$(shell go env GOEXE)
command = natscontract$(shell go env GOEXE)
# Only some shells expand the tilde in BINDIR=~/bin.
bindir = $(patsubst ~/%,$(HOME)/%,$(BINDIR))
release = $(name)_$(VERSION)
matrix_packages := ./internal/apply/... ./internal/broker/... ./internal/migrate
tool := internal/dev/tools/tool.sh
with_cli = cli=$$($(tool) cli) && echo "==> Using $$cli" && \
	export TF_ACC_TERRAFORM_PATH="$$cli" NATSCONTRACT_TEST_PROVIDER="$(provider)"
with_node = node=$$($(tool) node) && modules=$$($(tool) node_modules) && \
	export PATH="$$modules/.bin:$$(dirname "$$node"):$$PATH" NODE_PATH="$$modules"
# The test cache cannot see into the programs that tests start.
go_test = go test -count=1 $(TESTFLAGS)

.PHONY: build help test demo bench lint docs docs-check versioned install dist \
	test-matrix test-generated test-asyncapi test-packaging clean

build: ## Build the provider into bin/
	go build -o "$(provider)" .

help: ## List the targets
	@awk -F ':.*## ' 'NF == 2 && /^[a-z-]+:/ { printf "%-16s%s\n", $$1, $$2 }' GNUmakefile

test: build ## Run the unit and acceptance tests
	@$(with_cli) && jq=$$($(tool) jq) && PATH="$$PATH:$$(dirname "$$jq")" $(go_test) $(PACKAGES)

demo: build ## Walk through an example on an embedded server
	@$(with_cli) && go run ./internal/dev/demo

bench: build ## Measure whole CLI runs against the speed targets
	@$(with_cli) && go run ./internal/dev/bench $(BENCHFLAGS)

# Each checkout has its own cache: findings cached by another carry its paths, which no exclusion here matches.
lint: ## Run golangci-lint, which includes every check of go vet
	@lint=$$($(tool) golangci-lint) && GOLANGCI_LINT_CACHE="$(CURDIR)/bin/lint-cache" "$$lint" run --allow-parallel-runners

docs: build ## Generate docs/ from the schema, templates/ and examples/
	internal/dev/tools/docs.sh "$(provider)" docs

docs-check: build ## Fail unless docs/ is what "make docs" would write
	@rm -rf bin/docs
	internal/dev/tools/docs.sh "$(provider)" bin/docs
	@diff -ru docs bin/docs || { echo 'docs/ is out of date: run "make docs".' >&2; exit 1; }

versioned:
	go build -ldflags '-s -w -X main.version=$(VERSION)' -o "bin/$(platform)/$(versioned)" .
	cp "bin/$(platform)/$(versioned)" "bin/$(platform)/$(command)"

install: versioned ## Install the provider where Terraform and OpenTofu find it without a registry, and the natscontract command
	@for host in registry.terraform.io registry.opentofu.org; do \
		dir="$$HOME/.terraform.d/plugins/$$host/natscontract/natscontract/$(VERSION)/$(platform)"; \
		mkdir -p "$$dir" && install "bin/$(platform)/$(versioned)" "$$dir" && echo "Installed in $$dir" || exit 1; \
	done
	@mkdir -p "$(bindir)" && install "bin/$(platform)/$(command)" "$(bindir)" && echo "Installed $(bindir)/$(command)"
	@case ":$$PATH:" in *":$(bindir):"*) ;; *) echo "Add $(bindir) to your PATH to run it as natscontract." ;; esac

dist: versioned ## Write unsigned packages of the provider and the command for one platform to dist/
	mkdir -p "$(DIST)"
	rm -f "$(DIST)/$(release)_$(platform).zip"
	zip -qj "$(DIST)/$(release)_$(platform).zip" "bin/$(platform)/$(versioned)" LICENSE
	tar -czf "$(DIST)/natscontract_$(VERSION)_$(platform).tar.gz" -C "$(CURDIR)" LICENSE -C "$(CURDIR)/bin/$(platform)" "$(command)"
	cp terraform-registry-manifest.json "$(DIST)/$(release)_manifest.json"
	cd "$(DIST)" && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) \
		$(release)_*.zip $(release)_manifest.json >$(release)_SHA256SUMS

test-matrix: build ## Run the tests that talk to a broker against older NATS servers
	@$(with_cli) && for version in $(NATS_VERSIONS); do \
		server=$$($(tool) nats-server $$version) && echo "==> Testing against nats-server $$version" && \
		NATSCONTRACT_TEST_SERVER="$$server" $(go_test) $(matrix_packages) || exit 1; \
	done

test-generated: ## Compile and test the generated Rust and TypeScript libraries
	@$(with_node) && cargo=$$($(tool) cargo) && \
		PATH="$$PATH:$$(dirname "$$cargo")" $(go_test) -tags generated ./internal/projection/generate/...

test-asyncapi: build ## Validate the examples and an export with the AsyncAPI project's parser
	@$(with_node) && NATSCONTRACT_TEST_PROVIDER="$(provider)" $(go_test) -tags asyncapi ./internal/dev/tools/asyncapi

test-packaging: ## Install the provider each documented way, on both CLIs
	@terraform=$$($(tool) terraform) && tofu=$$($(tool) tofu) && goreleaser=$$($(tool) goreleaser) && \
		PATH="$$(dirname "$$goreleaser"):$$PATH:$$(dirname "$$terraform"):$$(dirname "$$tofu")" \
		$(go_test) -tags packaging ./internal/dev/tools/packaging

clean: ## Remove bin/ and dist/
	rm -rf bin dist
