package catalog_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/projection/generate/generatetest"
)

// readersOfOrders returns, of consumers with the given filters on the stream LAST, those that get the shop's orders.
func readersOfOrders(t *testing.T, streams string, filters ...string) (reached []string) {
	t.Helper()
	contracts := map[string]string{
		"urn:test:shop": `
channels: {c: {address: 'orders.{region}', parameters: {region: {enum: [eu, us]}}}}
operations: {o: {action: send, channel: {$ref: '#/channels/c'}}}`,
		"urn:test:hub": "x-nats-contract: {version: natscontract/v1, streams: {ORDERS: {config: {subjects: [orders.*]}}, " + streams + "}}",
	}
	for i, filter := range filters {
		contracts[fmt.Sprint("urn:test:reader", i)] = fmt.Sprintf("x-nats-contract: {version: natscontract/v1, consumers: "+
			"{c%d: {stream: {contract: 'urn:test:hub', stream: LAST}, config: {filter_subject: '%s'}}}}", i, filter)
	}
	made := files(t, generatetest.Bundle(t, contracts), nil)
	for i, filter := range filters {
		if strings.Contains(made["README.md"], fmt.Sprintf("`urn:test:reader%d` | 1.0.0 | [urn:test:shop]", i)) {
			reached = append(reached, filter)
		}
	}
	return reached
}

func TestEveryTransformedRouteIntoAStreamIsFollowed(t *testing.T) {
	got := readersOfOrders(t, `
  BOTH: {config: {sources: [
    {name: ORDERS, subject_transforms: [{src: orders.*, dest: a.$1}]},
    {name: ORDERS, subject_transforms: [{src: orders.eu, dest: b.eu}]}]}},
  LAST: {config: {mirror: {name: BOTH}}}`, "a.us", "b.eu", "a.asia")
	if strings.Join(got, " ") != "a.us b.eu" {
		t.Errorf("the orders reach %v", got)
	}
}

func TestRoutesThatMultiplyOrLoopComeToAnEnd(t *testing.T) {
	const depth = 24
	var doubling strings.Builder
	origin := "ORDERS"
	for i := range depth {
		fmt.Fprintf(&doubling, "S%d: {config: {sources: [{name: %s, subject_transforms: [{dest: a.>}]}, {name: %[2]s, subject_transforms: [{dest: b.>}]}]}}, ", i, origin)
		origin = fmt.Sprint("S", i)
	}
	for streams, filter := range map[string]string{
		doubling.String() + "LAST: {config: {mirror: {name: " + origin + "}}}": "b.b.>",
		"LAST: {config: {subjects: [in.>], sources: [{name: ORDERS}], republish: {src: '>', dest: out.>}}}, " +
			"BACK: {config: {subjects: [out.>], republish: {src: out.>, dest: in.again.>}}}": "in.again.orders.eu",
	} {
		if readersOfOrders(t, streams, filter) == nil {
			t.Errorf("the orders do not reach %s", filter)
		}
	}
}

func TestAnOperationOfAnotherProtocolIsNotCalledCore(t *testing.T) {
	made := files(t, generatetest.Bundle(t, map[string]string{"urn:test:app": `
servers: {k: {host: localhost, protocol: kafka}}
channels: {topic: {address: payments}}
operations:
  pay: {action: send, channel: {$ref: '#/channels/topic'}}
  audit: {action: receive, channel: {$ref: '#/channels/topic'}}`}), nil)
	page := made["applications/app.md"]
	wantText(t, page, "| `pay` | `payments` |  | kafka |", "| `audit` | `payments` |  | kafka |", "send", "receive")
	if strings.Contains(page, "Core") || strings.Contains(made["graph.json"], "core") {
		t.Errorf("Core is named in:\n%s\n%s", page, made["graph.json"])
	}
	if got := gjson.Get(made["graph.json"], `edges.#(detail=="kafka")#.relation`).Raw; !strings.Contains(got, "other-send") || !strings.Contains(got, "other-receive") {
		t.Errorf("the edges on Kafka are %s", got)
	}
}
