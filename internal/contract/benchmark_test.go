package contract_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
)

// estate returns contracts that have, between them, a number of channels and as many objects: a stream with
// three consumers for every four channels. Each channel has a message, and each object an operation.
func estate(size, contracts int) files {
	all := files{}
	for n := range contracts {
		var channels, operations, transports, streams, consumers strings.Builder
		for i := n * size / 4 / contracts; i < (n+1)*size/4/contracts; i++ {
			for j := range 4 {
				fmt.Fprintf(&channels, "  c%d_%d:\n    address: app%[1]d.{region}.kind%[2]d.{id}\n    parameters:\n      region: {enum: [eu, us]}\n      id: {}\n"+
					"    messages:\n      event: {$ref: '#/components/messages/Event'}\n", i, j)
				if j == 0 {
					fmt.Fprintf(&operations, "  send%d: {action: send, channel: {$ref: '#/channels/c%[1]d_0'}}\n", i)
					fmt.Fprintf(&transports, "  send%d: {publish: {stream: s%[1]d}}\n", i)
					fmt.Fprintf(&streams, "  s%d:\n    channels: [c%[1]d_0, c%[1]d_1, c%[1]d_2, c%[1]d_3]\n    config: {name: S%[1]d, max_age: 7d, max_bytes: 1GiB}\n", i)
					continue
				}
				fmt.Fprintf(&operations, "  read%d_%d: {action: receive, channel: {$ref: '#/channels/c%[1]d_%[2]d'}}\n", i, j)
				fmt.Fprintf(&transports, "  read%d_%d: {subscribe: {consumer: r%[1]d_%[2]d}}\n", i, j)
				fmt.Fprintf(&consumers, "  r%d_%d:\n    stream: s%[1]d\n    channels: [c%[1]d_%[2]d]\n    config: {ack_wait: 30s, max_deliver: 10}\n", i, j)
			}
		}
		all[fmt.Sprintf("app%d.yaml", n)] = v1(fmt.Sprintf("urn:app%d", n),
			"channels:\n"+channels.String()+"operations:\n"+operations.String()+"components: {messages: {Event: {payload: {type: object}}}}",
			"operations:\n"+transports.String()+"streams:\n"+streams.String()+"consumers:\n"+consumers.String())
	}
	return all
}

func BenchmarkCompile(b *testing.B) {
	for _, size := range []int{2000, 20000} {
		for _, contracts := range []int{1, 50} {
			b.Run(fmt.Sprintf("objects=%d/files=%d", size, contracts), func(b *testing.B) {
				options := contract.Options{Path: estate(size, contracts).write(b)}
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
