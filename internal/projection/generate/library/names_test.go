package library

import (
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/projection/generate/generatetest"
)

func TestNamesFollowEachLanguage(t *testing.T) {
	rust, ts := Rust(), TypeScript()
	for name, want := range map[string]string{
		"orderEvents":   "OrderEvents order_events ORDER_EVENTS orderEvents orderEvents",
		"HTTPServer.v2": "HttpServerV2 http_server_v2 HTTP_SERVER_V2 httpServerV2 httpServerV2",
		"type":          "Type r#type TYPE type type",
		"self":          "Self_ self_ SELF self self",
		"default":       "Default default DEFAULT default default_",
		"to_string":     "ToString to_string TO_STRING toString_ toString",
		"2fa":           "_2fa _2fa _2FA _2fa _2fa",
		"café":          "CafU00e9 caf_u00e9 CAF_U00E9 cafU00e9 cafU00e9",
		"+":             "U002b u002b U002B u002b u002b",
	} {
		if got := strings.Join([]string{rust.typeName(name), rust.memberName(name), rust.constantName(name), ts.memberName(name), ts.moduleName(name)}, " "); got != want {
			t.Errorf("%s gives %s, want %s", name, got, want)
		}
	}
}

func TestCollidingNamesAreAnError(t *testing.T) {
	const profile = "\nx-nats-contract: {version: natscontract/v1, "
	one := func(body string) map[string]string { return map[string]string{"urn:test:a": body} }
	for want, contracts := range map[string]map[string]string{
		`the contract "urn:b:orders" and the contract "urn:a:orders"`: {"urn:a:orders": "", "urn:b:orders": ""},
		`0.yaml:4:31: the channel "a_b" and the channel "aB"`:         one("channels: {aB: {address: x},  a_b: {address: y}}"),
		`the parameter "a-b" and the parameter "aB"`:                  one("channels: {c: {address: '{aB}.{a-b}', parameters: {aB: {}, a-b: {}}}}"),
		`the operation "GO" and the operation "go"`: one("channels: {c: {address: x}}\n" +
			"operations: {go: &o {action: send, channel: {$ref: '#/channels/c'}}, GO: *o}"),
		`the filter "All" and the filter "all"`: one("channels: {c: {address: x}}" + profile + "channels: {c: {filters: {all: x, All: x}}}}"),
		`the parameter "c/p" and the token type "c_p"`: one("channels: {c: {address: '{p}', parameters: {p: {enum: [x]}}}}" +
			profile + "tokenTypes: {c_p: {kind: enum, values: [y]}}}"),
	} {
		bundle := generatetest.Bundle(t, contracts)
		for _, language := range []*Language{Rust(), TypeScript()} {
			if _, err := Files(language, bundle, Package{}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s gives %v, want %s", language.name, err, want)
			}
		}
	}
}

func TestEnumValuesCollideOnlyWhereTheyAreIdentifiers(t *testing.T) {
	bundle := generatetest.Bundle(t, map[string]string{"urn:test:a": "channels: {c: {address: '{p}', parameters: {p: {enum: [eu-west, eu_west]}}}}"})
	if _, err := Files(Rust(), bundle, Package{}); err == nil || !strings.Contains(err.Error(), "would both be EuWest in Rust") {
		t.Errorf("Rust gives %v", err)
	}
	if _, err := Files(TypeScript(), bundle, Package{}); err != nil {
		t.Errorf("TypeScript gives %v", err)
	}
}

func TestATokenTypeRepeatedByASharedChannelIsOneType(t *testing.T) {
	const profile = "\nx-nats-contract: {version: natscontract/v1, tokenTypes: {Region: {kind: enum, values: [eu]}}"
	files, err := Files(TypeScript(), generatetest.Bundle(t, map[string]string{
		"urn:test:a": "channels: {c: {address: '{p}', parameters: {p: {}}}}" + profile + ", channels: {c: {parameters: {p: Region}}}}",
		"urn:test:b": "channels: {c: {$ref: '0.yaml#/channels/c'}}" + profile + "}",
	}), Package{})
	if module := files["src/contracts/b.ts"]; err != nil || strings.Count(module, "export type Region") != 1 || !strings.Contains(module, "p: Region;") {
		t.Errorf("got %v and\n%s", err, module)
	}
}
