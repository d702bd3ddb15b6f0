version: "2"

run:
  build-tags: [asyncapi, generated, packaging]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/natscontract/terraform-provider-natscontract]

linters:
  default: standard
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - forbidigo
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocognit
    - gocritic
    - gosec
    - intrange
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - predeclared
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests hold made-up credentials, read the clock, and spell out arguments for the reader.
      - path: _test\.go$
        linters: [gosec, forbidigo, unparam]
      # A reason is data first, and an error only on its way out of a write.
      - path: ^internal/plan/reason/
        linters: [errname]
      - path-except: ^internal/(plan|guard|history|topology|report)/
        linters: [forbidigo]

  settings:
    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After)$
          msg: the pure core has no clock
    gocognit:
      min-complexity: 30
    gosec:
      excludes:
        - G104 # errcheck's job.
        - G115 # The server's counters are unsigned and Terraform's are signed; none comes near 2^63.
        - G204 # The tooling runs the CLI that its user names.
        - G304 # Reading the files that the user names is the product's job.
        - G404 # Test data and benchmarks are seeded on purpose.
        - G702 # As G204.
        - G703 # As G304.
      config:
        # Lock files and generated code are meant to be committed and shared.
        G301: "0755"
        G302: "0644"
        G306: "0644"
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments: [{allowTypesBefore: '*testing.T,*testing.B,testing.TB'}]
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: error-strings
        - name: errorf
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unreachable-code
        - name: unused-parameter
        - name: var-declaration
        - name: var-naming

    # What each package must not know. A name that ends in $ is one package; any other is a prefix.
    depguard:
      rules:
        old-sdk:
          files:
            - "$all"
          deny:
            - pkg: github.com/hashicorp/terraform-plugin-sdk
              desc: use terraform-plugin-framework
        terraform:
          files:
            - "**/internal/**"
            - "!$test"
            - "!**/internal/**/*test/*.go"
            - "!**/internal/provider/**"
            - "!**/internal/dev/**"
          deny:
            - pkg: github.com/hashicorp/terraform-
              desc: only the provider, main.go and the tooling know Terraform
            - pkg: github.com/natscontract/terraform-provider-natscontract/internal/provider
              desc: only the provider, main.go and the tooling know Terraform
        test-tooling:
          list-mode: lax
          allow:
            # The snapshot format, which needs only the standard library.
            - github.com/nats-io/nats-server/v2/server/archive$
          files:
            - "$all"
            - "!$test"
            - "!**/internal/**/*test/*.go"
            - "!**/internal/dev/**"
          deny:
            - pkg: github.com/nats-io/nats-server
              desc: never part of the provider binary
            - pkg: github.com/hashicorp/terraform-plugin-testing
              desc: never part of the provider binary
            - pkg: testing$
              desc: never part of the provider binary
            - pkg: github.com/natscontract/terraform-provider-natscontract/internal/dev
              desc: never part of the provider binary
        writer:
          files:
            - "$all"
            - "!$test"
            - "!**/internal/**/*test/*.go"
            - "!**/internal/apply/**"
            - "!**/internal/migrate/*.go"
          deny:
            - pkg: github.com/natscontract/terraform-provider-natscontract/internal/broker/write
              desc: only apply and migrate hold the writer
        apply:
          files:
            - "$all"
            - "!$test"
            - "!**/internal/**/*test/*.go"
            - "!**/internal/provider/**"
            - "!**/internal/dev/**"
          deny:
            - pkg: github.com/natscontract/terraform-provider-natscontract/internal/apply
              desc: only the provider applies
        projections:
          files:
            - "**/internal/**"
            - "!$test"
            - "!**/internal/**/*test/*.go"
            - "!**/internal/projection/**"
            - "!**/internal/provider/**"
            - "!**/internal/cli/**"
            - "!**/internal/dev/**"
          deny:
            - pkg: github.com/natscontract/terraform-provider-natscontract/internal/projection
              desc: nothing in the plan path imports a projection
        subject:
          list-mode: strict
          files:
            - "**/internal/topology/subject/**"
            - "!$test"
          allow:
            - $gostd
        document:
          files:
            - "**/internal/contract/document/**"
            - "!$test"
            - "!**/internal/**/*test/*.go"
          deny:
            - pkg: github.com/nats-io
              desc: document knows nothing of NATS
            - pkg: github.com/natscontract/terraform-provider-natscontract/internal/topology
              desc: document knows nothing of NATS
            - pkg: github.com/natscontract/terraform-provider-natscontract/internal/contract$
              desc: document knows nothing of NATS
        offline:
          files:
            - "**/internal/topology/**"
            - "**/internal/broker/live/**"
            - "**/internal/plan/*.go"
            - "**/internal/plan/reason/**"
            - "**/internal/plan/schedule/**"
            - "**/internal/plan/verdict/**"
            - "**/internal/guard/*.go"
            - "**/internal/history/**"
            - "**/internal/migrate/procedure/**"
            - "**/internal/report/**"
            - "**/internal/contract/**"
            - "**/internal/projection/**"
            - "!$test"
            - "!**/internal/**/*test/*.go"
          deny:
            - pkg: github.com/nats-io/nats.go
              desc: this package works without a connection
            - pkg: net$
              desc: this package works without a connection
            - pkg: net/http
              desc: this package works without a connection
            - pkg: github.com/natscontract/terraform-provider-natscontract/internal/broker$
              desc: this package works without a connection
            - pkg: github.com/natscontract/terraform-provider-natscontract/internal/broker/observe
              desc: this package works without a connection
            - pkg: github.com/natscontract/terraform-provider-natscontract/internal/guard/count
              desc: this package works without a connection
            - pkg: github.com/natscontract/terraform-provider-natscontract/internal/plan/preview
              desc: this package works without a connection
        pure:
          files:
            - "**/internal/topology/**"
            - "**/internal/broker/live/**"
            - "**/internal/plan/*.go"
            - "**/internal/plan/reason/**"
            - "**/internal/plan/schedule/**"
            - "**/internal/plan/verdict/**"
            - "**/internal/guard/*.go"
            - "**/internal/history/**"
            - "**/internal/migrate/procedure/**"
            - "**/internal/report/**"
            - "!$test"
            - "!**/internal/**/*test/*.go"
          deny:
            - pkg: os
              desc: this package takes values and returns values
            - pkg: io/fs
              desc: this package takes values and returns values
            - pkg: log
              desc: this package takes values and returns values
            - pkg: github.com/natscontract/terraform-provider-natscontract/internal/contract
              desc: this package takes values and returns values
        below-plan:
          files:
            - "**/internal/guard/*.go"
            - "**/internal/history/**"
            - "!$test"
            - "!**/internal/**/*test/*.go"
          deny:
            - pkg: github.com/natscontract/terraform-provider-natscontract/internal/plan$
              desc: the planner uses these, never the reverse
            - pkg: github.com/natscontract/terraform-provider-natscontract/internal/report$
              desc: the planner uses these, never the reverse
        broker:
          files:
            - "**/internal/broker/**"
            - "!$test"
            - "!**/internal/**/*test/*.go"
          deny:
            - pkg: github.com/natscontract/terraform-provider-natscontract/internal/contract
              desc: the broker layer knows no contracts
