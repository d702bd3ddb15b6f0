package xregistry_test

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/generate/generatetest"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/xregistry"
)

func generate(t *testing.T, bundle *contract.Bundle) (document, omissions string) {
	t.Helper()
	files, err := xregistry.Files(bundle)
	if err != nil {
		t.Fatal(err)
	}
	return files["xregistry.json"], files["xregistry-omissions.md"]
}

// edgeCases has what the examples lack: other schema formats, names that are no ids, and unusual subjects.
func edgeCases(t *testing.T) *contract.Bundle {
	t.Helper()
	return generatetest.Bundle(t, map[string]string{"urn:other:App": "", "urn:test:app": `
channels:
  ask:
    address: quotes.{user-id}.{user_id}.*.{user-id}
    parameters: {user-id: {}, user_id: {}}
    description: ` + strings.Repeat("é", 3000) + `
    messages:
      avro: {payload: {schemaFormat: application/vnd.apache.avro+json;version=1.11.0, schema: ['null', string]}}
      proto: {payload: {schemaFormat: application/vnd.google.protobuf;version=2, schema: 'message Part {} message Proto {}'}}
      several: {payload: {schemaFormat: application/vnd.google.protobuf, schema: 'message A {} message B {}'}}
      anything: {payload: true}
  answer: {address: answers, messages: {nothing: {payload: false}}}
  Answer: {address: 'all.>'}
  ../a b: {address: 'a/{b}', parameters: {b: {}}}
operations:
  ask: {action: send, channel: {$ref: '#/channels/ask'}, messages: [{$ref: '#/channels/ask/messages/avro'}], reply: {channel: {$ref: '#/channels/answer'}}}
  spread: {action: send, channel: {$ref: '#/channels/Answer'}}
  elsewhere: {action: send, channel: {$ref: '#/channels/..~1a b'}}
`})
}

func allBundles(t *testing.T) map[string]*contract.Bundle {
	t.Helper()
	bundles := generatetest.Bundles(t)
	bundles["edge cases"] = edgeCases(t)
	for _, name := range []string{"messages", "regions"} {
		bundles[name] = generatetest.Compile(t, "../catalog/testdata/"+name)
	}
	return bundles
}

// validator returns a check against the schema that the xRegistry project publishes.
func validator(t *testing.T) func(document string) error {
	t.Helper()
	shared := os.Getenv("NATSCONTRACT_SHARED")
	if shared == "" {
		t.Skip("NATSCONTRACT_SHARED does not name the folder that holds public/xregistry")
	}
	compiler := jsonschema.NewCompiler()
	// The schema gives references within a registry the format uri, though the specification requires them to be relative.
	compiler.RegisterFormat(&jsonschema.Format{Name: "uri", Validate: func(value any) error {
		text, _ := value.(string)
		_, err := url.ParseRequestURI(text)
		return err
	}})
	schema, err := compiler.Compile(filepath.Join(shared, "public", "xregistry", "document-schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	return func(document string) error {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(document))
		if err != nil {
			t.Fatal(err)
		}
		return schema.Validate(value)
	}
}

func TestEveryExampleFitsThePublishedSchema(t *testing.T) {
	validate := validator(t)
	for name, bundle := range allBundles(t) {
		document, _ := generate(t, bundle)
		if err := validate(document); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestThePublishedSchemaRefusesABrokenDocument(t *testing.T) {
	validate := validator(t)
	document, _ := generate(t, generatetest.Bundles(t)["shop"])
	for path, value := range map[string]any{
		`endpoints.orders\.publishOrder.usage.0`:                                        "sender",
		`endpoints.orders\.publishOrder.messagegroups.0`:                                "no reference",
		`endpoints.orders\.publishOrder.protocoloptions.subject`:                        1,
		`messagegroups.orders\.orderEvents.messages.orderEvent.protocoloptions.subject`: "a.{b",
		`schemagroups.orders.schemas.orderEvent.versions.1\.4\.0.schema`:                true,
	} {
		broken, err := sjson.Set(document, path, value)
		if err != nil || !gjson.Get(document, path).Exists() {
			t.Fatalf("%s cannot be changed: %v", path, err)
		}
		if validate(broken) == nil {
			t.Errorf("%v passes at %s", value, path)
		}
	}
}

// The published schema checks neither ids nor references.
func TestIDsAreValidAndReferencesResolve(t *testing.T) {
	validID, reference := regexp.MustCompile(`^\w[\w.~:@-]{0,127}$`), regexp.MustCompile(`"/((?:messagegroups|schemagroups)/[^"#]+)`)
	for name, bundle := range allBundles(t) {
		document, _ := generate(t, bundle)
		entities, folded := map[string]bool{}, map[string]bool{}
		var visit func(parent string, entity gjson.Result)
		visit = func(parent string, entity gjson.Result) {
			for _, collection := range []string{"endpoints", "messagegroups", "schemagroups", "messages", "schemas", "versions"} {
				for id, child := range entity.Get(collection).Map() {
					path := parent + collection + "/" + id
					if !validID.MatchString(id) || folded[strings.ToLower(path)] {
						t.Errorf("%s: %s is no valid id, or is taken", name, path)
					}
					entities[path], folded[strings.ToLower(path)] = true, true
					visit(path+"/", child)
				}
			}
		}
		visit("", gjson.Parse(document))
		for _, match := range reference.FindAllStringSubmatch(document, -1) {
			if !entities[match[1]] {
				t.Errorf("%s: nothing is at /%s", name, match[1])
			}
		}
	}
}

func wantValues(t *testing.T, document string, values map[string]string) {
	t.Helper()
	for path, want := range values {
		if got := gjson.Get(document, path+"|@ugly").Raw; got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
}

func wantLines(t *testing.T, omissions string, linesBySection map[string][]string) {
	t.Helper()
	for title, lines := range linesBySection {
		_, section, _ := strings.Cut(omissions, "\n## "+title)
		section, _, _ = strings.Cut(section, "\n## ")
		for _, line := range lines {
			if !strings.Contains(section, "\n- "+strings.ReplaceAll(line, "'", "`")) {
				t.Errorf("want %s under %s in:\n%s", line, title, omissions)
			}
		}
	}
}

func TestEndpointsSayHowEachOperationReachesNATS(t *testing.T) {
	document, omissions := generate(t, generatetest.Compile(t, "../catalog/testdata/regions"))
	wantValues(t, document, map[string]string{
		`endpoints.orders\.place.[usage,protocoloptions.subject,labels.natscontract\.stream]`: `[["producer"],"orders.{region}.placed","ORDERS"]`,
		`endpoints.billing\.bill.[usage,protocoloptions,labels.natscontract\.consumer]`:       `[["consumer"],{"deployed":false},"billing"]`,
		`endpoints.billing\.quote.[usage,protocoloptions]`:                                    `[["subscriber","consumer"],{"deployed":false,"subjectfilter":"quotes.ask","queuegroup":"billing"}]`,
		`endpoints.[orders\.place.channel,partner\.listen.channel]`:                           `["shop orders.*.placed","partner orders.*.placed"]`,
	})
	wantLines(t, omissions, map[string][]string{
		"Streams":    {"'binding/shop/stream/COPY': 'name', 'mirror'", "'binding/partner/stream/ORDERS'"},
		"Durable":    {"'binding/shop/consumer/ORDERS/billing'"},
		"Buckets":    {"'binding/shop/bucket/settings': 'defaults'"},
		"Publishing": {"'operation/urn:test:orders/place': 'stream/ORDERS'"},
		"Receiving":  {"'operation/urn:test:billing/bill': 'consumer/ORDERS/billing'"},
		"Replies":    {"'operation/urn:test:orders/ask'"},
	})
	if strings.Contains(document+omissions, "hunter2") {
		t.Error("a seeded value was written")
	}
}

func TestMessagesCarryHeadersAndShareSchemas(t *testing.T) {
	document, omissions := generate(t, generatetest.Compile(t, "../catalog/testdata/messages"))
	const placed, order = `messagegroups.orders\.placed.messages.placed.`, `schemagroups.orders.schemas.Order.versions.1\.0\.0.`
	wantValues(t, document, map[string]string{
		placed + `protocoloptions.headers`:                          `[{"name":"traceparent","description":"W3C trace context.","required":false},{"name":"Nats-Msg-Id","required":true}]`,
		placed + `[datacontenttype,dataschemaformat,dataschemauri]`: `["application/json","JsonSchema/draft-07","/schemagroups/orders/schemas/Order"]`,
		order + `schema.allOf.1.properties.replaces`:                `{"$ref":"#"}`,
		`schemagroups.orders.schemas.@keys`:                         `["Audit","Order","OrderPlacedHeaders","receipt"]`,
		`schemagroups.orders.labels.natscontract\.contact-email`:    `"checkout@acme.example"`,
	})
	wantLines(t, omissions, map[string][]string{
		"Examples": {"'message/urn:test:orders/placed/placed'"}, "Rules for parameters": {"'channel/urn:test:orders/placed': 'region'"},
	})
}

func TestWhatDoesNotFitIsRespelledOrListed(t *testing.T) {
	document, omissions := generate(t, edgeCases(t))
	const schemas, first = `schemagroups.app-2.schemas.`, `.versions.1\.0\.0`
	wantValues(t, document, map[string]string{
		`endpoints.@keys`:     `["app-2.ask","app-2.ask.reply","app-2.spread"]`,
		`messagegroups.@keys`: `["app-2..._a_b","app-2.Answer-2","app-2.answer","app-2.ask"]`,
		`endpoints.app-2\.ask.[protocoloptions.subject,messages.@keys,messagegroups]`: `["quotes.{user_id}.{user_id_}.{token4}.{user_id}",["avro"]]`,
		`endpoints.app-2\.ask\.reply.[protocoloptions.subjectfilter,messagegroups]`:   `["answers",["/messagegroups/app-2.answer"]]`,
		`endpoints.app-2\.spread.protocoloptions`:                                     `{"deployed":false}`,
		`messagegroups.app-2\.ask.messages.proto.[dataschemaformat,dataschemauri]`:    `["Protobuf/2","/schemagroups/app-2/schemas/proto#Proto"]`,
		schemas + `avro` + first:                 `{"format":"Avro/1.11.0","schema":"[\"null\",\"string\"]"}`,
		schemas + `anything` + first + `.schema`: `{}`,
		schemas + `nothing` + first + `.schema`:  `{"not":{}}`,
	})
	if got := gjson.Get(document, `messagegroups.app-2\.ask.description`).Str; got != strings.Repeat("é", 2000)+"…" {
		t.Errorf("the description has %d bytes", len(got))
	}
	wantLines(t, omissions, map[string][]string{
		"Subjects that no template": {"'channel/urn:test:app/Answer': 'all.>'"},
		"Channels without":          {"'channel/urn:test:app/..%2Fa b': 'a/{b}'"},
		"The root of a Protobuf":    {"'message/urn:test:app/ask/several'"},
		"The end of long text":      {"'channel/urn:test:app/ask'"},
	})
}

func TestRulesThatSpanMessagesAreListed(t *testing.T) {
	_, omissions := generate(t, generatetest.Bundles(t)["patterns"])
	wantLines(t, omissions, map[string][]string{
		"Interactions":  {"'interaction/urn:acme:dispatch/anycast'", "'pipeline/urn:acme:dispatch/assignAndAnnounce'", "'adapter/urn:acme:dispatch/leases'"},
		"Named filters": {"'channel/urn:acme:dispatch/answers': 'forJob'"},
	})
}

func TestOnlySelectedContractsAreDescribed(t *testing.T) {
	bundle, findings := contract.Compile(contract.Options{Path: "../catalog/testdata/messages", Select: []string{"urn:test:billing"}})
	if bundle == nil {
		t.Fatal(findings)
	}
	document, _ := generate(t, bundle)
	wantValues(t, document, map[string]string{`schemagroups.@keys`: `["billing"]`, `schemagroups.billing.schemas.@keys`: `["Order","OrderPlacedHeaders"]`})
}

func TestOtherProtocolsAndUnfollowedReferencesAreListed(t *testing.T) {
	document, omissions := generate(t, generatetest.Bundle(t, map[string]string{"urn:test:app": `
servers: {k: {host: localhost, protocol: kafka}}
channels:
  topic:
    address: null
    servers: [{$ref: '#/servers/k'}]
    messages: {m: {payload: {properties: {a: {$ref: 'https://acme.example/a.json'}}}}}
operations: {send: {action: send, channel: {$ref: '#/channels/topic'}}}
`}))
	wantValues(t, document, map[string]string{`endpoints`: `{}`})
	wantLines(t, omissions, map[string][]string{
		"Channels without": {"'channel/urn:test:app/topic'"}, "Schemas that cannot": {"'message/urn:test:app/topic/m'"},
	})
}
