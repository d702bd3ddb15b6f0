package procedure

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

var noon = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

// messages reads a letter for each sequence as its subject. A dot is a gap, a capital another payload, and ! a failed read.
func messages(text string) Messages {
	return func(yield func(*live.Message, error) bool) {
		for i, letter := range strings.Split(text, "") {
			m := &live.Message{Subject: strings.ToLower(letter), Sequence: uint64(i + 1), Time: noon.Add(time.Duration(i) * time.Minute), Data: []byte(letter)}
			if letter == "!" {
				yield(nil, errors.New("unread"))
				return
			}
			if letter != "." && !yield(m, nil) {
				return
			}
		}
	}
}

func TestACopyMayLackOnlyWhatItsConfigRemoves(t *testing.T) {
	old := topology.DiscardOld
	for _, c := range []struct {
		origin, copied string
		config         topology.Stream
		want           string
	}{
		{"abc", "abc", topology.Stream{}, ""},
		{"a.c.", "abcd", topology.Stream{}, "extra [2 4]"},
		{"abc", "aBc", topology.Stream{}, "copy-differs"},
		{"abc", "a.c", topology.Stream{}, "lost 2"},
		{"abc", "ab", topology.Stream{}, "lost 3"},
		{"abc", "a!", topology.Stream{}, "unread"},
		{"a!", "abc", topology.Stream{}, "unread"},
		{"abc", "..c", topology.Stream{MaxMsgs: 1, Discard: old}, ""},
		{"abc", "..c", topology.Stream{MaxMsgs: 9, Discard: old}, "lost 2"},
		{"abc", "..c", topology.Stream{MaxMsgs: 1, Discard: topology.DiscardNew}, "lost 2"},
		{"abc", "a.c", topology.Stream{MaxMsgs: 2, Discard: old}, "lost 2"},
		{"abc", "", topology.Stream{MaxMsgs: 1, Discard: old}, "lost 3"},
		{"abc", "..c", topology.Stream{MaxAge: 9 * time.Minute}, ""},
		{"abc", "..c", topology.Stream{MaxAge: 10 * time.Minute}, "lost 2"},
		{"aba", ".ba", topology.Stream{MaxMsgsPerSubject: 1}, ""},
		{"aba", "..a", topology.Stream{MaxMsgsPerSubject: 1, AllowRollup: true}, "ask for b"},
	} {
		var oldest *live.Message
		now := &live.Stream{}
		for m := range messages(c.copied) {
			if now.Messages++; oldest == nil {
				oldest = m
			}
		}
		comparison := Comparison{First: 1, Now: func() time.Time { return noon.Add(10 * time.Minute) }, Gaps: Gaps{Config: &c.config}}
		err := comparison.Run(messages(c.origin), messages(c.copied))
		superseded, lost := comparison.Open(now, oldest)
		var got string
		switch {
		case err != nil:
			got = err.Error()
		case lost != 0:
			got = fmt.Sprint("lost ", lost)
		case len(superseded) > 0:
			got = "ask for " + superseded[0].Subject
		case len(comparison.Extra) > 0:
			got = fmt.Sprint("extra ", comparison.Extra)
		}
		if got != c.want {
			t.Errorf("%s copied as %s under %s gives %q, want %q", c.origin, c.copied, topology.Encode(&c.config), got, c.want)
		}
	}
}

func TestOnlyTheHeadersThatAMirrorStripsMayDiffer(t *testing.T) {
	with := func(lines string) *live.Message {
		return &live.Message{RawHeader: []byte("NATS/1.0\r\n" + lines + "\r\n")}
	}
	guarded := with("Nats-Expected-Stream: A\r\nNote: a\r\n")
	if !Equal(guarded, with("Note: a\r\n")) || Equal(guarded, with("Note: b\r\n")) || Equal(guarded, &live.Message{}) || !Equal(with("Nats-Batch-Id: 1\r\n"), &live.Message{}) {
		t.Error("headers are compared wrongly")
	}
}
