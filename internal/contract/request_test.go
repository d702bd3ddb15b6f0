package contract_test

import (
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
)

const (
	quoteChannels = `channels:
  quotes: {address: 'quotes.{region}', parameters: {region: {enum: [eu, us]}}}
  inbox: {address: null}
  answers: {address: answers}
operations:
`
	toInbox      = "reply: {channel: {$ref: '#/channels/inbox'}}"
	requestReply = "operations: {send: {publish: {api: core}, ‸requestReply: {}}}\n"
)

// onQuotes returns an operation whose key is its action.
func onQuotes(action, reply string) string {
	return "  " + action + ": {action: " + action + ", channel: {$ref: '#/channels/quotes'}, " + reply + "}\n"
}

func TestAStreamThatCapturesRequests(t *testing.T) {
	const all = "streams: {s: {config: {subjects: [quotes.>]}}}\n"
	quotes := func(operations, profile string) files {
		return files{"a.yaml": v1("a", quoteChannels+operations, profile)}
	}
	asking := func(profile, other string) files {
		return files{"a.yaml": v1("a", quoteChannels+onQuotes("send", toInbox), requestReply+profile), "b.yaml": v1("b", "", other)}
	}
	for name, c := range map[string]struct {
		files files
		want  finding.Severity
	}{
		"requestReply":        {asking(all, ""), finding.Error},
		"another's stream":    {asking("", all), finding.Error},
		"described twice":     {asking("streams: {s: {authority: external}}", all), finding.Error},
		"part of a channel":   {asking("", "streams: {s: {config: {subjects: [quotes.eu]}}}"), finding.Error},
		"two of its subjects": {asking("", "streams: {s: {config: {subjects: [quotes.eu, quotes.us]}}}"), finding.Error},
		"both ends":           {quotes(onQuotes("receive", toInbox)+onQuotes("send", toInbox), requestReply+all), finding.Error},
		"AsyncAPI 2": {files{"a.yaml": "asyncapi: 2.6.0\ninfo: {title: a, version: '1'}\nchannels: {quotes.eu: {subscribe: {operationId: send}}}\n" +
			"x-nats-contract:\n  version: natscontract/v1\n  " + requestReply + "  " + all}, finding.Error},
		"a plain reply": {quotes(onQuotes("send", "‸"+toInbox), all), finding.Warning},
		"a responder":   {quotes(onQuotes("receive", "‸"+toInbox), all), finding.Warning},
		"no profile": {
			files{"a.yaml": "asyncapi: 3.1.0\ninfo: {title: a, version: '1'}\n" + quoteChannels + onQuotes("send", "‸"+toInbox), "b.yaml": v1("b", "", all)}, finding.Warning,
		},

		"outside the enum":    {files: asking("", "streams: {s: {config: {subjects: [quotes.audit]}}}")},
		"no_ack":              {files: asking("", "streams: {s: {config: {subjects: [quotes.>], no_ack: true}}}")},
		"another's no_ack":    {files: asking("", "streams: {s: {config: {subjects: [quotes.>]}, ignore: [no_ack]}}")},
		"another binding":     {files: asking("deployment: {binding: edge}", "deployment: {binding: hub}\n"+all)},
		"a JetStream publish": {files: quotes(onQuotes("send", toInbox), all+"operations: {send: {publish: {stream: s}}}")},
		"a consumer":          {files: quotes(onQuotes("receive", toInbox), all+"consumers: {c: {stream: s}}\noperations: {receive: {subscribe: {consumer: c}}}")},
		"a reply address":     {files: quotes(onQuotes("send", "reply: {channel: {$ref: '#/channels/answers'}}"), all)},
		"a reply location":    {files: quotes(onQuotes("send", "reply: {address: {location: '$message.header#/answerOn'}}"), all)},
	} {
		t.Run(name, func(t *testing.T) {
			code := finding.RequestCaptured
			if c.want == "" {
				code = ""
			}
			wantFinding(t, contract.Compile, c.files, code, c.want, "as their reply: stream/s, at ")
		})
	}
}

func TestTheServerAcknowledgesARequestUnlessTheStreamHasNoAck(t *testing.T) {
	b := testbroker.Start(t)
	b.Must(t, "STREAM.CREATE.LOUD", map[string]any{"name": "LOUD", "subjects": []string{"loud"}})
	b.Must(t, "STREAM.CREATE.QUIET", map[string]any{"name": "QUIET", "subjects": []string{"quiet"}, "no_ack": true})
	if reply, err := b.Conn.Request("loud", nil, 20*time.Second); err != nil || gjson.GetBytes(reply.Data, "stream").Str != "LOUD" {
		t.Errorf("a request with no responder gives %v, %v", reply, err)
	}
	if reply, err := b.Conn.Request("quiet", nil, 100*time.Millisecond); err == nil {
		t.Errorf("a stream with no_ack answers %s", reply.Data)
	}
}
