package procedure

import (
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
)

func TestADigestTellsEveryPartOfAMessageApart(t *testing.T) {
	seen := map[string]string{}
	for name, edit := range map[string]func(*live.Message){
		"as it is":               func(*live.Message) {},
		"renumbered":             func(m *live.Message) { m.Sequence++ },
		"restamped":              func(m *live.Message) { m.Time = m.Time.Add(1) },
		"on another subject":     func(m *live.Message) { m.Subject = "x" },
		"with another header":    func(m *live.Message) { m.RawHeader = []byte("x") },
		"with another payload":   func(m *live.Message) { m.Data = []byte("x") },
		"with header as payload": func(m *live.Message) { m.RawHeader, m.Data = nil, []byte("hd") },
		"with header in subject": func(m *live.Message) { m.Subject, m.RawHeader = "sh", nil },
	} {
		message, digest := &live.Message{Sequence: 1, Time: noon, Subject: "s", RawHeader: []byte("h"), Data: []byte("d")}, NewDigest()
		edit(message)
		if digest.Add(message); seen[digest.String()] != "" {
			t.Errorf("a message %s has the digest of one %s", name, seen[digest.String()])
		}
		seen[digest.String()] = name
	}
}
