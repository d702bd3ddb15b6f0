//go:build asyncapi

package asyncapi_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
)

// The outlines hold what the compiler reads of a document, without positions.
type (
	outline struct {
		Channels   map[string]channelOutline
		Operations map[string]operationOutline
	}
	channelOutline struct {
		Address, Description, OtherProtocol, Filter string
		Parameters                                  []parameterOutline
		Messages                                    map[string]messageOutline
	}
	parameterOutline struct{ Name, Domain string }
	operationOutline struct {
		Action                      contract.Action
		Channel, Description, Queue string
		Messages                    []string
	}
	messageOutline struct{ Name, Title, Description, ContentType, CorrelationID, Payload, Headers string }
)

func TestAsyncAPI2ReadsAsItsConversionDoes(t *testing.T) {
	t.Parallel()
	dirs := map[string]string{"ours": "testdata"}
	if shared := os.Getenv("NATSCONTRACT_SHARED"); shared != "" {
		dirs["the specification's"] = filepath.Join(shared, "public", "asyncapi-2.6")
	}
	for name, dir := range dirs {
		t.Run(name, func(t *testing.T) {
			converted := t.TempDir()
			if err := os.CopyFS(converted, os.DirFS(dir)); err != nil {
				t.Fatal(err)
			}
			ours, arguments := outlines(t, dir), []string{"convert.js"}
			for file := range ours {
				arguments = append(arguments, filepath.Join(converted, file))
			}
			if out, err := exec.CommandContext(t.Context(), "node", arguments...).CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			if diff := cmp.Diff(outlines(t, converted), ours); diff != "" {
				t.Errorf("-converted +ours:\n%s", diff)
			}
			t.Logf("%d documents", len(ours))
		})
	}
}

func outlines(t *testing.T, dir string) map[string]outline {
	t.Helper()
	bundle, findings := contract.Compile(contract.Options{Path: dir})
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	all := map[string]outline{}
	for _, c := range bundle.Contracts {
		o := outline{map[string]channelOutline{}, map[string]operationOutline{}}
		for _, ch := range c.Channels {
			o.Channels[ch.Key] = outlineChannel(t, ch)
		}
		for _, op := range c.Operations {
			var messages []string
			for _, m := range op.Messages {
				messages = append(messages, m.Key)
			}
			o.Operations[op.Key] = operationOutline{Action: op.Action, Channel: op.Channel.Key, Description: op.Description, Queue: op.Queue, Messages: messages}
		}
		all[c.File] = o
	}
	return all
}

func outlineChannel(t *testing.T, ch *contract.Channel) channelOutline {
	o := channelOutline{Address: ch.Address, Description: ch.Description, OtherProtocol: ch.OtherProtocol, Messages: map[string]messageOutline{}}
	if ch.Family != nil {
		o.Filter = ch.Family.Filter()
	}
	for _, p := range ch.Parameters {
		o.Parameters = append(o.Parameters, parameterOutline{p.Name, p.Domain.Text()})
	}
	schema := func(s *contract.Schema) string {
		if s == nil {
			return ""
		}
		text, err := s.JSON()
		if err != nil {
			t.Fatal(err)
		}
		return s.Format + string(text)
	}
	for _, m := range ch.Messages {
		o.Messages[m.Key] = messageOutline{
			Name: m.Name, Title: m.Title, Description: m.Description, ContentType: m.ContentType, CorrelationID: m.CorrelationID,
			Payload: schema(m.Payload), Headers: schema(m.Headers),
		}
	}
	return o
}
