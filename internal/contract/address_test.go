package contract_test

import (
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

// addresses holds, for each way to write them, the channels a and b and the subjects that a stream of both gets.
var addresses = map[string]struct{ a, b, profile, want string }{
	"slashes":               {"address: '/lamp/{id}/lit/'", "address: lamp.reset", "separator: /", "lamp.*.lit lamp.reset"},
	"slashes in a filter":   {"address: 'a/{x}'", "address: b/v1.0/>", "separator: /\nchannels: {a: {filters: {one: a/b}}}", "a.* b.v1.0.>"},
	"an enum first":         {"address: '{site}.robots.{x}', parameters: {site: {enum: [n, s]}, x: {enum: [p, q]}}", "address: b", "", "b n.robots.* s.robots.*"},
	"a token type first":    {"address: '{site}.>'", "address: n.b", "tokenTypes: {Site: {values: [e, w]}}\nchannels: {a: {parameters: {site: Site}}}", "e.> n.b w.>"},
	"an enum alone":         {"address: '{site}', parameters: {site: {enum: [n, s]}}", "address: b.c", "", "* b.c"},
	"apart only by an enum": {"address: 'a.{x}.c', parameters: {x: {enum: [p, q]}}", "address: 'a.b.{y}'", "", "a.b.* a.p.c a.q.c"},
	"subject in the binding": {
		"address: 'alerts.fire:OnFire', bindings: {nats: {subject: alerts.fire}}",
		"address: 'logs.{level}:OnLog', parameters: {level: {}}, bindings: {nats: {subject: logs/x.*}}", "separator: /", "alerts.fire logs/x.*",
	},
	"empty subject, or no address": {"address: a, bindings: {nats: {queue: q, subject: ''}}", "bindings: {nats: {subject: b}}", "", "a b"},
}

func addressContract(a, b, profile string) files {
	return channels("channels: {a: {"+a+"}, b: {"+b+"}}", "streams: {s: {channels: [a, b]}}\n"+profile)
}

func TestAddressesGiveTheirSubjects(t *testing.T) {
	for name, c := range addresses {
		t.Run(name, func(t *testing.T) {
			wantSubjects(t, compile(t, contract.Options{Path: addressContract(c.a, c.b, c.profile).write(t)}), strings.Fields(c.want)...)
		})
	}
}

func TestAFirstWildcardStaysWhereTheServerTakesIt(t *testing.T) {
	bundle := compile(t, contract.Options{Path: channels("channels: {c: {address: '{site}.status', parameters: {site: {enum: [n, s]}}}}",
		"streams: {s: {channels: [c], config: {no_ack: true}}}\nconsumers: {c: {stream: s, channels: [c]}}").write(t)})
	wantSubjects(t, bundle, "*.status")
	if got := object(t, bundle, "consumer/s/c").Consumer().FilterSubject; got != "*.status" {
		t.Errorf("the filter is %s", got)
	}
}

func TestTheSeparatorLeavesAParametersValueAlone(t *testing.T) {
	options := given("x", "p/q")
	options.Path = addressContract("address: 'a/{x}'", "address: b", "separator: /").write(t)
	wantSubjects(t, compile(t, options), "a.p/q", "b")
}

const mixedProtocols = `servers:
  nats: {protocol: NATS}
  kafka: {protocol: kafka-secure}
  socket: {$ref: '#/x-socket'}
  unknown: {protocol: tls}
x-socket: {protocol: wss}
channels:
  everywhere: {address: a.b}
  both: {address: b, servers: [{$ref: '#/servers/kafka'}, {$ref: '#/servers/nats'}]}
  unknown: {address: c, servers: [{$ref: '#/servers/unknown'}]}
  payments:
    address: '{env}.b'
    servers: [{$ref: '#/servers/kafka'}]
    parameters: {stray: {}}
    messages: {m: {payload: {$ref: 'https://example.com/payment.avsc'}}}
  socket: {address: 'chat room-{id}', servers: [{$ref: '#/servers/socket'}]}
  stored: {address: d, servers: [{$ref: '#/servers/kafka'}]}
  core: {address: e, servers: [{$ref: '#/servers/socket'}]}
operations:
  pay: {action: send, channel: {$ref: '#/channels/payments'}}
  paid: {action: receive, channel: {$ref: '#/channels/payments'}}
  tell: {action: send, channel: {$ref: '#/channels/core'}}`

const mixedProfile = "streams: {s: {channels: [stored]}}\noperations: {tell: {publish: {api: core}}}\nlinks: [{send: pay, receive: paid}]"

func TestOnlyNATSChannelsHaveSubjects(t *testing.T) {
	// Without a server of the protocol nats, a WebSocket may be the way to NATS.
	overWebSocket := strings.NewReplacer("protocol: NATS", "protocol: ws", "chat room-", "chat.room.").Replace(mixedProtocols)
	for document, want := range map[string]map[string]string{
		mixedProtocols: {"payments": "kafka-secure", "socket": "wss"},
		overWebSocket:  {"payments": "kafka-secure"},
	} {
		for _, ch := range compile(t, contract.Options{Path: channels(document, mixedProfile).write(t)}).Contracts[0].Channels {
			if ch.OtherProtocol != want[ch.Key] || (ch.Family == nil) != (ch.OtherProtocol != "") || ch.Address == "" {
				t.Errorf("%+v", ch)
			}
		}
	}
}

const hiddenPayloads = `channels:
  c:
    address: 'a.{x}'
    parameters: {x: {description: {$ref: gone.md}}}
    messages:
      remote: {payload: {properties: {a: {$ref: 'https://user:SECRET@example.com/a.json'}}}}
      whole: {$ref: 'broken.yaml#/m'}
  unused: {$ref: '#/components/channels/gone'}
operations:
  o: {action: send, channel: {$ref: '#/channels/c'}, messages: [{$ref: '#/channels/c/messages/whole'}]}`

func TestAReferenceThatNoTopologyNeedsIsAWarning(t *testing.T) {
	fs := channels(hiddenPayloads, "streams: {s: {channels: [c]}}")
	fs["broken.yaml"] = "m: ["
	bundle, findings := contract.Compile(contract.Options{Path: fs.write(t)})
	if wantCodes(t, findings, finding.ReferenceNotFound, finding.NetworkReference, finding.ReferenceNotFound, finding.Syntax); bundle == nil {
		t.Fatal(findings)
	}
	wantSubjects(t, bundle, "a.*")
	c := bundle.Contracts[0]
	for i, want := range []string{`{"properties":{"a":{"$ref":"https://example.com/a.json"}}}`, `{"$ref":"broken.yaml#/m"}`} {
		if got, err := c.Channels[0].Messages[i].Payload.JSON(); err != nil || string(got) != want {
			t.Errorf("%s, %v", got, err)
		}
	}
	if chosen := c.Operations[0].Messages; c.Unresolved != nil || len(chosen) != 1 || chosen[0].Key != "whole" {
		t.Errorf("%v, %v", c.Unresolved, chosen)
	}
}

func TestASchemaNeverShowsAPassword(t *testing.T) {
	fs := channels("channels: {c: {messages: {m: {payload: {schemaFormat: avro, schema: {$ref: 'https://user:SECRET@example.com/a'}}}}}}", "")
	bundle, findings := contract.Compile(contract.Options{Path: fs.write(t)})
	if got := string(bundle.Contracts[0].Channels[0].Messages[0].Payload.Node().JSON()); got != `{"$ref":"https://example.com/a"}` || strings.Contains(findings.String(), "SECRET") {
		t.Errorf("%s, with:\n%s", got, findings)
	}
}

func TestALockTakesAReferenceThatLeadsToNoFile(t *testing.T) {
	dir := channels("channels: {c: {messages: {m: {$ref: later.yaml}, n: {$ref: 'https://example.com/n'}}}}", "").write(t)
	lock(t, dir)
	bundle, findings := contract.Compile(contract.Options{Path: dir})
	if wantCodes(t, findings, finding.ReferenceNotFound, finding.NetworkReference); bundle == nil {
		t.Error(findings)
	}
	writeFile(t, dir+"/later.yaml", "name: M")
	if bundle, findings = contract.Compile(contract.Options{Path: dir}); bundle != nil || findings[0].Code != finding.UnlockedReference {
		t.Errorf("a file that is not locked gives:\n%s", findings)
	}
}

func TestAPointerPassesThroughReferences(t *testing.T) {
	fs := channels("channels: {c: {$ref: 'parts.yaml#/c'}}\noperations: {o: {action: send, channel: {$ref: '#/channels/c'}, messages: [{$ref: '#/channels/c/messages/n'}]}}", "")
	fs["parts.yaml"] = "c: {address: a, messages: {$ref: '#/all'}}\nall: {m: {}, n: {$ref: '#/all/m'}}"
	c := compile(t, contract.Options{Path: fs.write(t)}).Contracts[0]
	if chosen := c.Operations[0].Messages; len(chosen) != 1 || chosen[0] != c.Channels[0].Messages[1] {
		t.Errorf("%+v", chosen)
	}
}
