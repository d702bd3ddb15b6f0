package contract_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
)

// estate returns contracts that have, between them, a number of channels and as many objects: a stream with
// three consumers for every four channels. Each channel has a message, and each object an operation.
func estate(size, contracts int, version string) files {
	all := files{}
	for n := range contracts {
		var channels, operations, transports, streams, consumers strings.Builder
		// declare adds a channel with one operation, and returns the channel's key.
		declare := func(i, j int, operation, action, v2Keyword string) string {
			key, address := fmt.Sprintf("c%d_%d", i, j), fmt.Sprintf("app%d.{region}.kind%d.{id}", i, j)
			if version == "2.6.0" {
				fmt.Fprintf(&channels, "  %s:\n    parameters:\n      region: {schema: {enum: [eu, us]}}\n      id: {}\n"+
					"    %s:\n      operationId: %s\n      message: {$ref: '#/components/messages/Event'}\n", address, v2Keyword, operation)
				return "'" + address + "'"
			}
			fmt.Fprintf(&channels, "  %s:\n    address: %s\n    parameters:\n      region: {enum: [eu, us]}\n      id: {}\n"+
				"    messages:\n      event: {$ref: '#/components/messages/Event'}\n", key, address)
			fmt.Fprintf(&operations, "  %s: {action: %s, channel: {$ref: '#/channels/%s'}}\n", operation, action, key)
			return key
		}
		for i := n * size / 4 / contracts; i < (n+1)*size/4/contracts; i++ {
			keys := []string{declare(i, 0, fmt.Sprintf("send%d", i), "send", "subscribe")}
			fmt.Fprintf(&transports, "  send%d: {publish: {stream: s%[1]d}}\n", i)
			for j := 1; j < 4; j++ {
				keys = append(keys, declare(i, j, fmt.Sprintf("read%d_%d", i, j), "receive", "publish"))
				fmt.Fprintf(&transports, "  read%d_%d: {subscribe: {consumer: r%[1]d_%[2]d}}\n", i, j)
				fmt.Fprintf(&consumers, "  r%d_%d:\n    stream: s%[1]d\n    channels: [%[3]s]\n    config: {ack_wait: 30s, max_deliver: 10}\n", i, j, keys[j])
			}
			fmt.Fprintf(&streams, "  s%d:\n    channels: [%s]\n    config: {name: S%[1]d, max_age: 7d, max_bytes: 1GiB}\n", i, strings.Join(keys, ", "))
		}
		document := "channels:\n" + channels.String()
		if operations.Len() > 0 {
			document += "operations:\n" + operations.String()
		}
		all[fmt.Sprintf("app%d.yaml", n)] = strings.Replace(v1(fmt.Sprintf("urn:app%d", n), document+"components: {messages: {Event: {payload: {type: object}}}}",
			"operations:\n"+transports.String()+"streams:\n"+streams.String()+"consumers:\n"+consumers.String()), "3.1.0", version, 1)
	}
	return all
}

func TestBothVersionsGiveTheSameDefinitions(t *testing.T) {
	encoded := func(version string) string {
		return compile(t, contract.Options{Path: estate(16, 2, version).write(t)}).Definitions.Encode()
	}
	if encoded("2.6.0") != encoded("3.1.0") {
		t.Error("the definitions differ")
	}
}

func BenchmarkCompile(b *testing.B) { benchmarkCompile(b, "3.1.0") }

func BenchmarkCompileAsyncAPI2(b *testing.B) { benchmarkCompile(b, "2.6.0") }

func benchmarkCompile(b *testing.B, version string) {
	for _, size := range []int{2000, 20000} {
		for _, contracts := range []int{1, 50} {
			b.Run(fmt.Sprintf("objects=%d/files=%d", size, contracts), func(b *testing.B) {
				options := contract.Options{Path: estate(size, contracts, version).write(b)}
				b.ReportAllocs()
				for b.Loop() {
					if got := len(compile(b, options).Definitions.Objects); got != size {
						b.Fatalf("%d objects", got)
					}
				}
			})
		}
	}
}
