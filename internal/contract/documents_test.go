package contract_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

func TestDocumentsCompileAsAFolderOfThemDoes(t *testing.T) {
	fs := files{"team/orders.yaml": v1("urn:orders", "", "streams: {$ref: ../shared/streams.json}"), "shared/streams.json": `{"S": {"config": {"max_age": "1h"}}}`}
	dir := fs.write(t)
	wantSame := func(locked bool) {
		t.Helper()
		given, read := compile(t, contract.Options{Documents: fs}), compile(t, contract.Options{Path: dir})
		if given.Definitions.Encode() != read.Definitions.Encode() || given.Digest != read.Digest || given.Locked != locked {
			t.Errorf("documents gave %+v, and the folder %+v", given, read)
		}
	}
	wantSame(false)
	lock(t, dir)
	fs["bundle.lock.json"] = readFile(t, filepath.Join(dir, "bundle.lock.json"))
	wantSame(true)
	fs["shared/streams.json"] += " "
	_, findings := contract.Compile(contract.Options{Documents: fs})
	wantCodes(t, findings, finding.LockHash)
}

func TestDocumentsHoldAContractUnderAnyName(t *testing.T) {
	bundle := compile(t, contract.Options{Documents: files{"a": v1("urn:a", "", ""), "b.yaml.tftpl": v1("urn:b", "", "")}})
	if len(bundle.Contracts) != 2 {
		t.Errorf("%d contracts were found", len(bundle.Contracts))
	}
}

func TestMistakesInDocumentsAreNamedAndNoDiskIsRead(t *testing.T) {
	t.Chdir(files{"streams.yaml": "S: {}"}.write(t))
	if err := os.WriteFile("bundle.lock.json", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for want, fs := range map[string]files{
		"orders.yaml:7:19: [REFERENCE_NOT_FOUND] There is no streams.yaml among the documents": only("streams: {$ref: streams.yaml}"),
		"documents: [BUNDLE_PATH]": {"./orders.yaml": v1("urn:orders", "", "")},
		"documents: [NO_CONTRACT]": {},
		"a.yaml: [NO_CONTRACT] This may be a damaged contract: the file has no keys. Give a contract's text": {"a.yaml": "contracts/a.yaml"},
		"orders.yaml:7:32: [REFERENCE_NOT_FOUND]":                                                            only("streams: {S: {config: {$ref: s.yaml}}}"),
	} {
		if bundle, findings := contract.Compile(contract.Options{Documents: fs}); bundle != nil || len(findings) != 1 || !strings.HasPrefix(findings.String(), want) {
			t.Errorf("want %s, got:\n%s", want, findings)
		}
	}
}
