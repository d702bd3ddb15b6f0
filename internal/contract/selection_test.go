package contract_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

// teams is a bundle in which billing reads one stream of orders, and nothing of audit.
func teams(changes files) files {
	fs := files{
		"billing.yaml": v1("urn:billing", "", `
streams:
  INVOICES: {config: {subjects: [invoices.>]}}
  COPY: {config: {sources: [{name: RETURNS}]}}
  LEGACY: {authority: external}
consumers: {billing: {stream: {contract: 'urn:orders', stream: ORDERS}}}`),
		"orders.yaml":  v1("urn:orders", "", "streams: {ORDERS: {config: {max_age: 7d}}, CARTS: {config: {max_age: 1d}}}\nconsumers: {packer: {stream: ORDERS}}"),
		"returns.yaml": v1("urn:returns", "", "streams: {RETURNS: {config: {sources: [{name: CARTS}]}}}"),
		"audit.yaml":   v1("urn:audit", "", "streams: {AUDIT: {config: {sources: [{name: INVOICES}]}}}"),
	}
	maps.Copy(fs, changes)
	return fs
}

func selectBilling(t *testing.T, fs files) contract.Options {
	return contract.Options{Path: fs.write(t), Select: []string{"urn:billing"}}
}

func TestSelectionHoldsItsOwnObjectsAndWhatTheyRead(t *testing.T) {
	options := selectBilling(t, teams(nil))
	for contracts, only := range map[int]bool{4: false, 3: true} {
		options.SelectionOnly = only
		bundle := compile(t, options)
		var got []string
		for _, o := range bundle.Definitions.Objects {
			got = append(got, o.ID.String()+" "+string(o.Authority))
		}
		want := []string{"consumer/ORDERS/billing contract", "stream/COPY contract", "stream/INVOICES contract", "stream/LEGACY external", "stream/ORDERS external", "stream/RETURNS external"}
		if !slices.Equal(got, want) || len(bundle.Contracts) != contracts {
			t.Errorf("%d contracts, with %q", len(bundle.Contracts), got)
		}
	}
}

func TestOtherTeamsLeaveASelectionAsItIs(t *testing.T) {
	want := compile(t, selectBilling(t, teams(nil))).Definitions.Encode()
	audit := func(profile string) files { return files{"audit.yaml": v1("urn:audit", "", profile)} }
	for name, c := range map[string]struct {
		changes files
		mistake finding.Code
	}{
		"a changed stream":              {changes: audit("streams: {AUDIT: {config: {max_age: 1h}}}")},
		"a newer server":                {changes: audit("deployment: {minimumServerVersion: 2.14.0}")},
		"more said of an external":      {changes: audit("streams: {LEGACY: {authority: external, config: {max_age: 1h}}}")},
		"a sibling of a needed stream":  {changes: files{"orders.yaml": strings.Replace(teams(nil)["orders.yaml"], "1d", "2d", 1)}},
		"broken YAML":                   {files{"audit.yaml": "asyncapi: 3.1.0\nid: [urn:audit"}, finding.Syntax},
		"an emptied file":               {files{"audit.yaml": ""}, finding.NoContract},
		"an unknown key":                {audit("stream: {}"), finding.ProfileStructure},
		"a bad value":                   {audit("streams: {AUDIT: {config: {max_age: soon}}}"), finding.FieldValue},
		"a subject of ours":             {audit("streams: {AUDIT: {config: {subjects: [invoices.paid]}}}"), finding.Code("STREAM_OVERLAP")},
		"a wrong description of ours":   {audit("streams: {INVOICES: {authority: external, config: {storage: memory}}}"), finding.ExternalMismatch},
		"a mistake in a file of theirs": {files{"audit.yaml": v1("urn:audit", "", "streams: {$ref: more.yaml}"), "more.yaml": "A: {confg: {}}"}, finding.ProfileStructure},
	} {
		t.Run(name, func(t *testing.T) {
			options := selectBilling(t, teams(c.changes))
			bundle, findings := contract.Compile(options)
			if bundle == nil || findings.Failed() || bundle.Definitions.Encode() != want {
				t.Fatalf("the selection changed or failed:\n%s", findings)
			}
			if c.mistake == "" {
				wantCodes(t, findings)
				return
			}
			wantCodes(t, findings, c.mistake)
			if checked, findings := contract.Check(options); checked != nil {
				t.Errorf("check passed with:\n%s", findings)
			}
		})
	}
}

func TestMistakeInWhatASelectionDependsOnIsAnError(t *testing.T) {
	sharing := v1("urn:billing", "channels: {c: {$ref: 'audit.yaml#/channels/c'}}", "streams: {S: {channels: [c]}}")
	for name, c := range map[string]struct {
		changes files
		mistake finding.Code
	}{
		"its own YAML":        {files{"billing.yaml": "asyncapi: 3.1.0\nid: urn:billing\n["}, finding.Syntax},
		"a named contract":    {files{"orders.yaml": "asyncapi: 3.1.0\nid: urn:orders\n["}, finding.Syntax},
		"an origin's owner":   {files{"returns.yaml": v1("urn:returns", "", "streams: {RETURNS: {config: {max_age: soon}}}")}, finding.FieldValue},
		"a second owner":      {files{"audit.yaml": v1("urn:audit", "", "streams: {INVOICES: }")}, finding.OwnerConflict},
		"a second of its id":  {files{"audit.yaml": v1("urn:billing", "", "")}, finding.ContractIdentity},
		"a file it refers to": {files{"billing.yaml": sharing, "audit.yaml": v1("urn:audit", "channels: {c: {address: c}}", "stream: {}")}, finding.ProfileStructure},
	} {
		t.Run(name, func(t *testing.T) {
			bundle, findings := contract.Compile(selectBilling(t, teams(c.changes)))
			if wantCodes(t, findings, c.mistake); bundle != nil || !findings.Failed() {
				t.Errorf("it compiled with:\n%s", findings)
			}
		})
	}
}

func TestSelectionTakesItsInputsAgainstTheWholeBundle(t *testing.T) {
	audit := v1("urn:audit", "", "deployment: {binding: eu}\nstreams: {'A_{tenant}': }\nenvironments: {prod: {}}")
	options := selectBilling(t, teams(files{"audit.yaml": audit}))
	options.Environment, options.Parameters = "prod", map[string]string{"tenant": "acme"}
	if binding := compile(t, options).Definitions.Binding; binding != "eu" {
		t.Errorf("the binding is %q", binding)
	}
	options.Path = teams(files{"audit.yaml": audit + "["}).write(t)
	if bundle, findings := contract.Compile(options); bundle == nil {
		t.Errorf("a broken file made the inputs wrong:\n%s", findings)
	}
	options.Environment, options.Parameters = "prd", map[string]string{"tennant": "acme"}
	_, findings := contract.Compile(options)
	wantCodes(t, findings, finding.Syntax, finding.EnvironmentUnknown, finding.ParameterUnused)
}
