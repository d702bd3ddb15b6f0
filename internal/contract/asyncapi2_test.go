package contract_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
)

// v2 returns a bundle of one AsyncAPI 2 contract.
func v2(document, profile string) files {
	return files{"a.yaml": strings.Replace(v1("a", document, profile), "3.1.0", "2.6.0", 1)}
}

const lamps = `defaultContentType: application/json
servers: {prod: {url: broker, protocol: nats}, archive: {url: archive, protocol: kafka}}
channels:
  lamp/{site}/{id}/lit:
    parameters:
      site: {schema: {$ref: '#/components/schemas/Site'}}
      id: {description: The lamp., schema: {type: string}}
    subscribe:
      operationId: announce
      summary: Its own.
      traits: [{summary: The first trait's.}, {summary: The last trait's.}]
      message: {$ref: '#/components/messages/Lit'}
    publish:
      bindings: {nats: {queue: workers}}
      message:
        oneOf:
          - {$ref: '#/components/messages/Lit'}
          - {schemaFormat: application/vnd.apache.avro;version=1.9.0, payload: {type: record}}
          - {$ref: '#/components/messages/Either'}
  lamp/reset:
    x-channelId: reset
    publish: {operationId: announce, message: {name: Reset}}
  history:
    servers: [archive]
    subscribe: {}
components:
  schemas:
    Site: {enum: [north, south], description: Where it stands.}
  messages:
    Lit: {messageId: lit, contentType: text/plain, traits: [{contentType: text/csv}], payload: {type: string}}
    Either: {oneOf: [{title: Inner}, {$ref: '#/components/messages/Either'}]}`

const lampsProfile = `
separator: /
streams: {s: {channels: ['lamp/{site}/{id}/lit', reset]}}
operations:
  announce: {publish: {stream: s}}
  history.subscribe: {publish: {api: core}, requestReply: {timeoutMs: 5}}`

func TestAsyncAPI2IsReadIntoTheSameModel(t *testing.T) {
	bundle := compile(t, contract.Options{Path: v2(lamps, lampsProfile).write(t)})
	var got []string
	for _, ch := range bundle.Contracts[0].Channels {
		got = append(got, fmt.Sprintf("%d: %s is %s", ch.Position.Line, ch.Key, ch.Address))
		for _, p := range ch.Parameters {
			got = append(got, fmt.Sprintf("  {%s} %s, %s", p.Name, p.Domain.Text(), p.Description))
		}
		for _, m := range ch.Messages {
			format := "no payload"
			if m.Payload != nil {
				format = "format " + m.Payload.Format
			}
			got = append(got, fmt.Sprintf("  %d: %s, %s, %s, %s", m.Position.Line, m.Key, m.Name, m.ContentType, format))
		}
	}
	for _, o := range bundle.Contracts[0].Operations {
		got = append(got, fmt.Sprintf("%d: %s, %s %d by %s %q %q %v", o.Position.Line, o.Key, o.Action, len(o.Messages), o.API, o.Queue, o.Description, o.RequestReply))
	}
	want := []string{
		"7: lamp/{site}/{id}/lit is lamp.{site}.{id}.lit",
		"  {site} enum north south, Where it stands.",
		"  {id} *, The lamp.",
		"  20: lit, Lit, text/csv, format ",
		"  21: publish.message.1, publish.message.1, application/json, format application/vnd.apache.avro;version=1.9.0",
		"  34: publish.message.2.0, publish.message.2.0, application/json, no payload",
		"23: reset is lamp.reset",
		"  25: announce.message, Reset, application/json, no payload",
		"26: history is history",
		`16: lamp/{site}/{id}/lit.publish, receive 3 by core "workers" "" <nil>`,
		`11: announce, send 1 by jetstream "" "The last trait's." <nil>`,
		`25: reset.publish, receive 1 by core "" "" <nil>`,
		`28: history.subscribe, send 0 by core "" "" &{5}`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	wantSubjects(t, bundle, "lamp.*.*.lit", "lamp.reset")
}

func wantSubjects(t *testing.T, bundle *contract.Bundle, want ...string) {
	t.Helper()
	if got := object(t, bundle, "stream/s").Stream().Subjects; !slices.Equal(got, want) {
		t.Errorf("the subjects are %v, want %v", got, want)
	}
}

func TestEveryVersion2IsRead(t *testing.T) {
	for _, version := range []string{"2.0", "2.0.0", "2.0.0-rc2", "2.1.0", "2.2.0", "2.3.0", "2.4.0", "2.5.0", "'2.6.0'"} {
		fs := v2("channels: {a.b: {}}", "streams: {s: {channels: [a.b]}}")
		fs["a.yaml"] = strings.Replace(fs["a.yaml"], "2.6.0", version, 1)
		wantSubjects(t, compile(t, contract.Options{Path: fs.write(t)}), "a.b")
	}
}

func TestVersion3MayReferToAChannelOfVersion2(t *testing.T) {
	fs := v2("channels: {'a/{x}': {parameters: {x: {schema: {enum: [b]}}}, subscribe: {message: {name: M}}}}", "separator: /")
	fs["b.yaml"] = v1("b", "channels: {c: {$ref: 'a.yaml#/channels/a~1%7Bx%7D'}}", "streams: {s: {channels: [c], config: {subjects: [a.b]}}}")
	b := compile(t, contract.Options{Path: fs.write(t)}).Contract("b")
	if ch := b.Channels[0]; ch.Address != "a.{x}" || len(ch.Messages) != 1 || len(b.Operations) > 0 {
		t.Errorf("%+v, with %d operations", ch, len(b.Operations))
	}
}

func TestTheSpecificationsExamplesCompile(t *testing.T) {
	shared := os.Getenv("NATSCONTRACT_SHARED")
	if shared == "" {
		t.Skip("NATSCONTRACT_SHARED does not name the folder that holds public")
	}
	for _, version := range []string{"asyncapi-2.6", "asyncapi-3.1"} {
		dir, documents := filepath.Join(shared, "public", version), 0
		err := filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !strings.Contains(name, "common") {
				documents++
				compile(t, contract.Options{Path: name})
			}
			return err
		})
		if got := len(compile(t, contract.Options{Path: dir}).Contracts); err != nil || got != documents || got < 20 {
			t.Errorf("%s: %d contracts of %d documents, %v", version, got, documents, err)
		}
	}
}
