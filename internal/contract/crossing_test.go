package contract_test

import (
	"fmt"
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

const inA, inB = "deployment: {binding: a, account: A}\n", "deployment: {binding: b, account: B}\n"

// linked returns a sender in the account A and a receiver in B, which has the given lines in its profile.
func linked(sends, receives, profile string) files {
	operation := func(action, address string) string {
		parameters := map[bool]string{true: "{x: {}}", false: "{}"}[strings.Contains(address, "{x}")]
		return fmt.Sprintf("channels: {c: {address: '%s', parameters: %s}}\noperations: {o: {action: %s, channel: {$ref: '#/channels/c'}}}", address, parameters, action)
	}
	return files{"a.yaml": v1("a", operation("send", sends), inA), "b.yaml": v1("b", operation("receive", receives), profile)}
}

func link(as string) string {
	return "links: [{send: {contract: a, operation: o}, receive: o, as: " + as + "}]"
}

func TestEachMistakeAcrossBindingsGivesOneFinding(t *testing.T) {
	const origin = inA + "streams: {s: {config: {subjects: [s.>]}}}\nbuckets: {k: }"
	copying := func(source string) files { return pair(origin, inB+"streams: {t: {config: {mirror: "+source+"}}}") }
	all := map[string]mistake{
		"two accounts":         {code: finding.BindingPlace, says: `"A" for the same binding`, files: pair(inA, "deployment: {binding: a, account: ‸B}")},
		"a wildcard as a name": {code: finding.ProfileStructure, says: "none of", files: pair(origin, "deployment: {binding: b, account: ‸'B.*'}\nconsumers: {c: {stream: {contract: a, stream: s}}}")},
		"one account unnamed":  {code: finding.StreamReference, says: "Give both", files: pair(origin, "deployment: {binding: b}\nconsumers: {c: {stream: ‸{contract: a, stream: s}}}")},
		"no domain to reach":   {code: finding.StreamReference, says: "domain of its own", files: pair(origin, "deployment: {binding: b, account: A, domain: leaf}\nconsumers: {c: {stream: ‸{contract: a, stream: s}}}")},
		"misspelt origin":      {code: finding.StreamReference, says: `"s"`, files: copying("{contract: a, stream: ‸S}")},
		"misspelt contract":    {code: finding.ReferenceNotFound, says: `"a"`, files: copying("{contract: ‸A, stream: s}")},
		"no stream":            {code: finding.StreamReference, says: "both", files: copying("‸{contract: a}")},
		"external as well":     {code: finding.StreamReference, says: "Remove it", files: copying("{contract: a, stream: s, ‸external: {api: x}}")},
		"a bucket of a stream": {code: finding.StreamReference, says: "no bucket", files: pair(origin, inB+"buckets: {t: {config: {mirror: ‸{contract: a, stream: s}}}}")},
		"from a stream":        {code: finding.StoreReference, says: "bucket", files: pair(origin, inB+"buckets: {t: {from: {contract: a, stream: ‸s}}}")},
		"from with a config":   {code: finding.ProfileStructure, says: "With from", files: pair(origin, inB+"buckets: {t: {from: {contract: a, stream: k}, ‸config: {history: 2}}}")},
		"from in a circle":     {code: finding.StoreReference, says: "of its own", files: only("buckets: {t: {from: ‸t}}")},
		"created from afar":    {code: finding.ProfileStructure, says: "account A", files: pair(origin, inB+"consumers: {c: {stream: {contract: a, stream: s}, ‸createdBy: application}}")},
		"copies in a circle": {code: "ORIGIN_CYCLE", says: "without end", files: pair(inA+"streams: {s: {config: {subjects: [s.>], sources: [‸{contract: b, stream: t}]}}}",
			inB+"streams: {t: {config: {sources: [{contract: a, stream: s}]}}}")},
		"as drops a parameter": {code: finding.LinkMapping, says: "partner.e.{x}", files: linked("e.{x}", "f", inB+link("‸f"))},
		"as adds a wildcard":   {code: finding.LinkMapping, says: "once", files: linked("e", "f.*", inB+link("‸f.*"))},
		"as in one account":    {code: finding.LinkMapping, says: "one account", files: linked("e", "f", inA+link("‸f"))},
		"as is not received":   {code: finding.LinkLanguage, says: `arrives as "g.{x}"`, files: linked("e.{x}", "f.{x}", inB+strings.Replace(link("'g.{x}'"), "[", "[‸", 1))},
	}
	for name, m := range all {
		m.options.AnyBinding = true
		all[name] = m
	}
	wantEachMistake(t, all)
}

func TestReferencesGiveNamesAndWays(t *testing.T) {
	const origin = "deployment: {binding: a, account: A, domain: hub}\nstreams: {s: {config: {name: S, retention: interest}}}\nbuckets: {k: {config: {bucket: K}}}"
	for place, want := range map[string]*topology.ExternalOrigin{
		"binding: a":                          nil,
		"binding: b, account: A, domain: far": {API: "$JS.hub.API"},
		"binding: b, account: B, domain: hub": {API: "$JS.ACCOUNT.A.API", Deliver: "$JS.DELIVER.A.B"},
		"binding: b, account: B, domain: far": {API: "$JS.ACCOUNT.A.hub.API", Deliver: "$JS.DELIVER.A.B"},
	} {
		bundle := compile(t, contract.Options{Select: []string{"b"}, SelectionOnly: true, Documents: pair(origin, "deployment: {"+place+"}\n"+`
streams: {t: {config: {sources: [{name: OTHER}, {contract: a, stream: s}]}}}
buckets: {m: {config: {mirror: {contract: a, stream: k}}}}`)})
		decoded, err := topology.DecodeDefinitions(bundle.Definitions.Encode())
		if err != nil {
			t.Fatal(err)
		}
		copied, mirror := decoded.Backing("t"), decoded.Backing("KV_m").Stream().Mirror
		source := copied.Stream().Sources[1]
		if source.Name != "S" || mirror.Name != "KV_K" || !reflect.DeepEqual(source.External, want) || !reflect.DeepEqual(mirror.External, want) {
			t.Errorf("with %s: %+v and %+v", place, source, mirror)
		}
		if remote := copied.RemoteOrigin(source); (remote == nil) != (want == nil) || remote != nil && remote.Retention != topology.RetentionInterest {
			t.Errorf("with %s the definitions say %+v of the origin", place, remote)
		}
	}
}

func TestAnOriginKnowsWhoCopiesItFromElsewhere(t *testing.T) {
	bundle := compile(t, contract.Options{Binding: "a", Select: []string{"a"}, SelectionOnly: true,
		Documents: pair(inA+"streams: {s: }", inB+"streams: {t: {config: {sources: [{contract: a, stream: s}]}}}")})
	decoded, err := topology.DecodeDefinitions(bundle.Definitions.Encode())
	if readers := decoded.Backing("s").RemoteReaders; err != nil || fmt.Sprint(readers) != "[{stream/t b false}]" || decoded.Owned().Objects[0].RemoteReaders != nil {
		t.Errorf("the definitions say %v, %v", readers, err)
	}
}

func TestAnOriginThatLeavesItsRetentionOpenIsNotKnown(t *testing.T) {
	for _, origin := range []string{"{authority: external}", "{ignore: [retention]}", "{config: {retention: {$parameter: r, default: limits}}}"} {
		bundle := compile(t, contract.Options{Binding: "b", Documents: pair(inA+"streams: {s: "+origin+"}", inB+"streams: {t: {config: {mirror: {contract: a, stream: s}}}}")})
		if remote := object(t, bundle, "stream/t").RemoteOrigins; len(remote) != 1 || remote[0].Retention != "" {
			t.Errorf("%s gives %+v", origin, remote)
		}
	}
}

func TestAConsumerIsAppliedWithItsStream(t *testing.T) {
	documents := pair(inA+"streams: {s: }", inB+"streams: {own: }\nconsumers: {c: {stream: {contract: a, stream: s}}}")
	for want, options := range map[string]contract.Options{
		"stream/s contract, consumer/s/c contract": {Binding: "a"},
		"stream/s contract":                        {Binding: "a", Select: []string{"a"}},
		"stream/s external, consumer/s/c contract": {Binding: "a", Select: []string{"b"}},
		"stream/own contract":                      {Binding: "b"},
	} {
		options.Documents = documents
		got := map[string]bool{}
		for _, o := range compile(t, options).Definitions.Objects {
			got[fmt.Sprint(o.ID, " ", o.Authority)] = true
		}
		wanted := map[string]bool{}
		for item := range strings.SplitSeq(want, ", ") {
			wanted[item] = true
		}
		if !maps.Equal(got, wanted) {
			t.Errorf("%s %v gives %v", options.Binding, options.Select, got)
		}
	}
}

func TestCheckFollowsSubjectsIntoOtherAccounts(t *testing.T) {
	_, findings := contract.Check(contract.Options{Documents: pair(inA+"streams: {s: {config: {subjects: [kept.>]}}}", inB+`
streams:
  all: {config: {mirror: {contract: a, stream: s}}}
  part: {config: {mirror: {contract: a, stream: s, filter_subject: dropped.>}}}
consumers:
  fed: {stream: all, config: {filter_subject: kept.x}}
  starved: {stream: all, config: {filter_subject: dropped.x}}`)})
	wantCodes(t, findings, finding.OriginUnfed, finding.Code(topology.CodeFilterStream))
	if text := findings.String(); !strings.Contains(text, "stream/part") || !strings.Contains(text, "consumer/all/starved") {
		t.Errorf("got:\n%s", text)
	}
}

func TestACopyThatItsOriginShutsOutNeedsADeclaredConsumer(t *testing.T) {
	const origin = inA + "streams: {s: {config: {consumer_limits: {max_ack_pending: 5}}}}\nconsumers: {c: {stream: s, config: {ack_policy: flow_control, deliver_subject: d}}}\n"
	documents := func(way string) files {
		return pair(origin, inB+"streams: {t: {config: {mirror: {contract: a, stream: s"+way+"}}}}")
	}
	_, findings := contract.Check(contract.Options{Documents: documents("")})
	wantCodes(t, findings, finding.OriginUnfed)
	bundle := compile(t, contract.Options{Binding: "b", Documents: documents(", consumer: {name: c, deliver_subject: d}")})
	if remote := object(t, bundle, "stream/t").RemoteOrigins; fmt.Sprint(remote[0].Consumers) != "[c]" {
		t.Errorf("the definitions say %+v", remote)
	}
}

func TestPlacesAloneLeaveTheDefinitionsAsTheyWere(t *testing.T) {
	const objects = "\nstreams: {s: {config: {mirror: {name: S, external: {api: $JS.hub.API}}}}}"
	encoded := func(profile string) string {
		return compile(t, contract.Options{Documents: only(profile + objects)}).Definitions.Encode()
	}
	if encoded("deployment: {binding: a}") != encoded("deployment: {binding: a, account: A, domain: leaf}") {
		t.Error("naming an account changes the definitions")
	}
}

func TestALinkCrossesOnlyWhereNothingElseCarriesItsMessages(t *testing.T) {
	const plain = "links: [{send: {contract: a, operation: o}, receive: o}]\n"
	const reads = plain + "operations: {o: {subscribe: {consumer: c}}}\n"
	for profile, want := range map[string]string{
		plain: "[event]",
		reads + "streams: {t: {channels: [c]}}\nconsumers: {c: {stream: t}}":                              "[event]",
		reads + "streams: {t: {config: {mirror: {contract: a, stream: s}}}}\nconsumers: {c: {stream: t}}": "[copy]",
		reads + "consumers: {c: {stream: {contract: a, stream: s}}}":                                      "[consume]",
	} {
		documents := linked("e", "e", inB+profile)
		documents["a.yaml"] += "  streams: {s: {channels: [c]}}\n"
		var kinds []contract.CrossingKind
		for _, x := range compile(t, contract.Options{Documents: documents, AnyBinding: true}).Crossings {
			kinds = append(kinds, x.Kind)
		}
		if fmt.Sprint(kinds) != want {
			t.Errorf("%s\ngives %v", profile, kinds)
		}
	}
}

func TestAnAddressedReplyCrossesBack(t *testing.T) {
	operation := func(action, replies string) string {
		return "channels: {q: {address: q}, r: {address: " + replies + "}}\noperations: {o: {action: " + action + ", channel: {$ref: '#/channels/q'}, reply: {channel: {$ref: '#/channels/r'}}}}"
	}
	documents := func(replies string) files {
		return files{"a.yaml": v1("a", operation("send", "r"), inA), "b.yaml": v1("b", operation("receive", replies), inB+"links: [{send: {contract: a, operation: o}, receive: o}]")}
	}
	var got []string
	for _, x := range compile(t, contract.Options{Documents: documents("r"), AnyBinding: true}).Crossings {
		got = append(got, fmt.Sprint(x.Kind, " ", x.Channel.Address, " to ", x.Importer.Account))
	}
	if fmt.Sprint(got) != "[event q to B event r to A]" {
		t.Errorf("got %v", got)
	}
	_, findings := contract.Compile(contract.Options{Documents: documents("elsewhere"), AnyBinding: true})
	wantCodes(t, findings, finding.LinkMapping)
}
