package compat_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/compat"
)

var threeAccounts = map[string]string{
	"a.yaml": `asyncapi: 3.1.0
id: a
info: {title: A, version: 1.0.0}
channels: {e: {address: event}}
operations: {send: {action: send, channel: {$ref: '#/channels/e'}}}
x-nats-contract:
  version: natscontract/v1
  deployment: {binding: a, account: A}
  streams: {S: {config: {subjects: [eu.>, us.>]}}}`,
	"b.yaml": `asyncapi: 3.1.0
id: b
info: {title: B, version: 1.0.0}
channels: {e: {address: event}}
operations: {hear: {action: receive, channel: {$ref: '#/channels/e'}}}
x-nats-contract:
  version: natscontract/v1
  deployment: {binding: b, account: B}
  links: [{send: {contract: a, operation: send}, receive: hear}]
  streams:
    S: {config: {mirror: {contract: a, stream: S}}}
    EU: {config: {mirror: {contract: a, stream: S, filter_subject: eu.>}}}`,
	"c.yaml": `asyncapi: 3.1.0
id: c
info: {title: C, version: 1.0.0}
x-nats-contract:
  version: natscontract/v1
  deployment: {binding: c, account: C}
  streams: {FAR: {config: {sources: [{contract: b, stream: S, subject_transforms: [{src: '>', dest: far.>}]}]}}}
  consumers:
    america: {stream: FAR, config: {filter_subject: far.us.>}}
    europe: {stream: FAR, config: {filter_subject: far.eu.>}}`,
}

func TestDiffNamesWhoIsStarvedInOtherAccounts(t *testing.T) {
	old := compile(t, contract.Options{}, threeAccounts)
	for _, c := range []struct {
		from, to string
		want     []string
	}{
		{"[eu.>, us.>]", "[eu.>]", []string{
			"reader-cut-off a stream/S: new messages on us.> no longer reach stream/S of b, in account B",
			"reader-cut-off a stream/S: new messages on far.us.> no longer reach stream/FAR of c, in account C",
			"reader-cut-off a stream/S: new messages on far.us.> no longer reach consumer/FAR/america of c, in account C",
		}},
		{"[eu.>, us.>]", "[eu.>, us.>, asia.>]", nil},
		{"[eu.>, us.>]", "[eu.>, us.>], subject_transform: {src: us.>, dest: usa.>}", []string{
			"reader-cut-off a stream/S: new messages on far.us.> no longer reach consumer/FAR/america of c, in account C",
		}},
		{"links: [{send: {contract: a, operation: send}, receive: hear}]", "", []string{
			"behaviour-removed b links/a#send to hear: ", "import-removed b operations/hear: account B no longer imports event from a",
		}},
		{"account: C", "account: D", []string{"place-changed c deployment: from account C to account D; what it stored does not move"}},
	} {
		edited := map[string]string{}
		for name, text := range threeAccounts {
			edited[name] = strings.NewReplacer(c.from, c.to, "1.0.0", "2.0.0").Replace(text)
		}
		diff := compat.Compare(old, compile(t, contract.Options{}, edited), compat.Options{})
		var got []string
		for _, change := range diff.Changes {
			got = append(got, change.Kind+" "+change.Contract+" "+change.Item+": "+change.Detail)
		}
		if !slices.Equal(got, c.want) || diff.Breaking != (c.want != nil) {
			t.Errorf("%s gives:\n%s", c.to, strings.Join(got, "\n"))
		}
	}
}
