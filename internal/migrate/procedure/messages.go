package procedure

import (
	"bytes"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// Equal reports whether a message is a faithful copy of another.
func Equal(a, b *live.Message) bool {
	return a.Sequence == b.Sequence && a.Time.Equal(b.Time) && a.Subject == b.Subject && bytes.Equal(a.Data, b.Data) &&
		(bytes.Equal(a.RawHeader, b.RawHeader) || slices.Equal(keptHeaders(a), keptHeaders(b)))
}

// keptHeaders leaves out the instructions to the server that a mirror strips.
func keptHeaders(m *live.Message) []string {
	return slices.DeleteFunc(strings.Split(string(m.RawHeader), "\r\n"), func(line string) bool {
		return line == "" || line == "NATS/1.0" || strings.HasPrefix(line, "Nats-Expected-") || strings.HasPrefix(line, "Nats-Batch-")
	})
}

// Rewrite makes a message of the copy that of the successor. Only a store's name is part of its messages.
func (j *Journal) Rewrite(m *live.Message) {
	if j.Back || j.ID == j.Former || j.ID.Kind == topology.KindStream {
		return
	}
	rest, found := strings.CutPrefix(m.Subject, StorePrefix(j.Former))
	if !found {
		return
	}
	if m.Subject = StorePrefix(j.ID) + rest; j.ID.Kind == topology.KindObjectStore && strings.HasPrefix(rest, "M.") {
		for _, path := range []string{"bucket", "options.link.bucket"} {
			if gjson.GetBytes(m.Data, path).Str == j.Former.Name {
				m.Data, _ = sjson.SetBytes(m.Data, path, j.ID.Name) // The path was just read.
			}
		}
	}
}

// Misfit returns the field of the new config under which a stored message could not have been published, or nil.
func (in *Intent) Misfit(m *live.Message) *topology.Field {
	if topology.Tighter(in.From.MaxMsgSize, in.To.MaxMsgSize) && int64(len(m.RawHeader)+len(m.Data)) > in.To.MaxMsgSize {
		return stream.MaxMsgSize
	}
	if in.To.AllowMsgCounter && !in.From.AllowMsgCounter {
		if _, counts := new(big.Int).SetString(gjson.GetBytes(m.Data, "val").Str, 10); !counts {
			return stream.AllowMsgCounter
		}
	}
	return nil
}

// MayMisfit reports whether Misfit can find anything.
func (in *Intent) MayMisfit() bool {
	return topology.Tighter(in.From.MaxMsgSize, in.To.MaxMsgSize) || in.To.AllowMsgCounter && !in.From.AllowMsgCounter
}

// Gaps gathers the messages that a stream lacks of the one it copies, until its own config has accounted for each.
type Gaps struct {
	// Config is that of the stream with the gaps, and Consumers are those that it was made with.
	Config    *topology.Stream
	Consumers []Frozen

	// bySubject holds the newest missing message of each subject, where a later one there could have removed it.
	bySubject map[string]Gap
	// rest is the newest of the other missing messages.
	rest Gap
}

// Gap is a missing message.
type Gap struct {
	Subject  string
	Sequence uint64
	size     uint64
}

// clockSlack allows for the difference between two servers' clocks.
const clockSlack = 2 * time.Second

// miss notes that a message was missing no later than now, by the server's clock. Messages must come in order.
func (g *Gaps) miss(m *live.Message, now time.Time) {
	switch gap := (Gap{m.Subject, m.Sequence, uint64(len(m.Subject) + len(m.RawHeader) + len(m.Data))}); {
	case g.expired(m, now.Add(clockSlack)), g.processed(m):
	case g.Config.MaxMsgsPerSubject > 0 || g.Config.AllowRollup:
		if g.bySubject == nil {
			g.bySubject = map[string]Gap{}
		}
		g.bySubject[m.Subject] = gap
	default:
		g.rest = gap
	}
}

// have notes a message that the stream holds, which accounts for earlier ones on its subject.
func (g *Gaps) have(subject string) { delete(g.bySubject, subject) }

// Open returns what the stream, as it is now, has not accounted for. A later message on its subject still explains each
// of the first; nothing explains the second. Oldest is its first message, or nil.
func (g *Gaps) Open(now *live.Stream, oldest *live.Message) (superseded []Gap, lost uint64) {
	c := g.Config
	// Other limits can have made room since the eviction.
	wasFull := func(held uint64, limit int64) bool {
		return c.Discard == topology.DiscardOld && limit > 0 && 2*held >= uint64(limit)
	}
	evicted := func(gap Gap) bool {
		return oldest != nil && gap.Sequence < oldest.Sequence && (wasFull(now.Messages, c.MaxMsgs) || wasFull(now.Bytes+gap.size, c.MaxBytes) ||
			c.AllowRollup && slices.Contains(oldest.Header["Nats-Rollup"], "all"))
	}
	for _, gap := range g.bySubject {
		if !evicted(gap) {
			superseded = append(superseded, gap)
		}
	}
	if !evicted(g.rest) {
		lost = g.rest.Sequence
	}
	return superseded, lost
}

func (g *Gaps) expired(m *live.Message, now time.Time) bool {
	life := g.Config.MaxAge
	if _, rest, found := bytes.Cut(m.RawHeader, []byte("\r\nNats-TTL:")); found && g.Config.AllowMsgTTL {
		value, _, _ := strings.Cut(strings.TrimSpace(string(rest)), "\r\n")
		ttl, err := time.ParseDuration(value)
		if seconds, notNumber := strconv.Atoi(value); notNumber == nil {
			ttl, err = time.Duration(seconds)*time.Second, nil
		}
		if err == nil && topology.Tighter(life, ttl) {
			life = ttl
		}
	}
	return life > 0 && !m.Time.Add(life).After(now)
}

func (g *Gaps) processed(m *live.Message) bool {
	return g.Config.Retains(topology.RetentionWorkQueue) && slices.ContainsFunc(g.Consumers, func(c Frozen) bool {
		return c.Position.Processed(m.Sequence) && subject.Covers(c.Config.Delivers(), m.Subject)
	})
}
