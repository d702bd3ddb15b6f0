package conservation_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// traffic publishes while an apply runs: a small message on each family of subjects as each write goes to the server,
// and again as its answer comes back. Which side of the write a message lands on is a race, so such a run has no twin.
type traffic struct {
	mu      sync.Mutex
	site    *site
	replies *nats.Subscription
	sent    []tag
	stopped bool
}

// mostWrites keeps the traffic of an apply within a reader's wholeBacklog.
const mostWrites = 8

// mostHandovers is the same for the later writes at which a migration moves subjects or deletes.
const mostHandovers = 14

func handsOver(p testbroker.Publish) bool {
	return slices.ContainsFunc([]string{"STREAM.UPDATE.", "STREAM.DELETE.", "CONSUMER.DELETE."}, func(api string) bool { return strings.HasPrefix(p.API(), api) })
}

func (s *site) startTraffic() *traffic {
	t := &traffic{site: s, replies: must(s.client.SubscribeSync(nats.NewInbox() + ".*"))}
	for range mostWrites {
		s.tap.Before(testbroker.Publish.IsWrite, t.round)
		s.tap.After(testbroker.Publish.IsWrite, t.round)
	}
	for range mostHandovers {
		s.tap.Before(handsOver, t.round)
		s.tap.After(handsOver, t.round)
	}
	return t
}

// round ignores errors, since a message that was not sent is never acknowledged.
func (t *traffic) round(testbroker.Publish) {
	t.mu.Lock()
	defer t.mu.Unlock()
	round := fmt.Sprint("during", len(t.sent))
	for _, subject := range t.site.subjects {
		if !t.stopped && strings.HasSuffix(subject, ".small") {
			m := message(round, subject)
			m.Reply = strings.TrimSuffix(t.replies.Subject, "*") + fmt.Sprint(len(t.sent))
			t.sent = append(t.sent, tag(m.Header.Get(tagHeader)))
			_ = t.site.client.PublishMsg(m)
		}
	}
	_ = t.site.client.Flush()
}

// stop returns what each publisher has been told so far.
func (t *traffic) stop() map[tag]answer {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopped = true
	waiting, _, err := t.replies.Pending()
	check(err)
	answers := answersIn(t.replies, waiting, requestTimeout, t.sent)
	for _, sent := range t.sent {
		if _, answered := answers[sent]; !answered {
			answers[sent] = answer{}
		}
	}
	check(t.replies.Unsubscribe())
	return answers
}

// harmsInFlight returns what became of the messages that were acknowledged during an apply. The stream that answered must
// hold each. A copy or reader that gets a subject both without the change, as the twin shows, and after it, must get
// each on that subject once.
func harmsInFlight(busy, twin step) (harms []harm, judged int) {
	c := &comparison{changed: busy, twin: twin}
	steady := func(t tag, without, with map[tag]int) bool {
		probe := tag("probe0:" + t.subject())
		return without[probe] > 0 && with[probe] > 0
	}
	judge := func(party topology.ID, got map[tag]int, owed func(tag) bool) {
		if busy.mayEvict(topology.IDOfStream(party.Stream())) {
			return
		}
		tags := where(busy.inFlight, func(t tag) bool { return busy.inFlight[t].acknowledged() && owed(t) })
		judged += len(tags)
		c.add(party, inFlightMissed, slices.DeleteFunc(slices.Clone(tags), func(t tag) bool { return got[t] > 0 }))
		c.add(party, inFlightTwice, slices.DeleteFunc(tags, func(t tag) bool { return got[t] < 2 }))
	}
	for _, id := range sortedIDs(busy.probed) {
		before, existed := busy.before[id]
		if held := busy.probed[id]; held.keepsAll() && (!existed || before.keepsAll()) {
			judge(id, held.tags, func(t tag) bool {
				return busy.inFlight[t].stream == id.Stream() || steady(t, twin.probed[id].tags, held.tags)
			})
		}
	}
	for _, id := range sortedIDs(busy.probed) {
		if !busy.mayEvict(id) {
			c.add(id, publishPaused, where(busy.inFlight, func(t tag) bool {
				probe, taken := tag("probe0:"+t.subject()), answer{stream: id.Stream()}
				return !busy.inFlight[t].acknowledged() && twin.answers[probe] == taken && busy.answers[probe] == taken
			}))
		}
	}
	for _, id := range sortedIDs(busy.processed) {
		judge(id, busy.processed[id], func(t tag) bool { return steady(t, twin.processed[id], busy.processed[id]) })
	}
	return c.harms, judged
}

// mayEvict reports whether a stream, or one that it copies before or after the change, has a limit that the traffic reaches.
func (st step) mayEvict(id topology.ID) bool {
	reached := map[topology.ID]bool{}
	var visit func(topology.ID)
	visit = func(id topology.ID) {
		if _, seen := reached[id]; seen {
			return
		}
		reached[id] = st.before[id].evicts() || st.after[id].evicts()
		for _, entry := range slices.Concat(origins(st.before[id].config), origins(st.after[id].config)) {
			visit(topology.IDOfStream(entry.Get("name").Str))
		}
	}
	visit(id)
	return slices.Contains(slices.Collect(maps.Values(reached)), true)
}
