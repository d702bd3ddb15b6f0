# The files that the Terraform and OpenTofu registries require of a release, and the same program as the natscontract command.
# The release job imports the signing key and sets GPG_FINGERPRINT and GITHUB_TOKEN.
version: 2
project_name: terraform-provider-natscontract

builds:
  - &provider
    id: provider
    binary: "{{ .ProjectName }}_v{{ .Version }}"
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [darwin, freebsd, linux, windows]
    goarch: [amd64, arm64]
  - <<: *provider
    id: command
    binary: natscontract

archives:
  - id: provider
    ids: [provider]
    formats: [zip]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE]
  # Not a zip on any platform, so that no registry or mirror takes it for the provider.
  - id: command
    ids: [command]
    formats: [tar.gz]
    name_template: "natscontract_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE]

checksum:
  name_template: "{{ .ProjectName }}_{{ .Version }}_SHA256SUMS"
  algorithm: sha256
  # The Terraform registry refuses a release whose checksums list any other file.
  ids: [provider]
  extra_files: &manifest
    - glob: terraform-registry-manifest.json
      name_template: "{{ .ProjectName }}_{{ .Version }}_manifest.json"

signs:
  # The registries take a binary signature, not an ASCII-armoured one.
  - id: provider
    artifacts: checksum
    args: &sign [--batch, --local-user, "{{ .Env.GPG_FINGERPRINT }}", --output, "${signature}", --detach-sign, "${artifact}"]
  - id: command
    artifacts: archive
    ids: [command]
    args: *sign

release:
  extra_files: *manifest

changelog:
  disable: true
