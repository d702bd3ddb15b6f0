package conservation_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// stored is one message in a stream.
type stored struct {
	tag     tag
	subject string
}

// stamped is a message with the time at which it was stored.
type stamped struct {
	stored
	time string
}

// holding is what a stream holds at one moment, by the server's own account.
type holding struct {
	config      gjson.Result
	first, last uint64
	messages    []stored
	tags        map[tag]int
	stamped     map[uint64]stamped
}

func (s *site) request(api, body string) gjson.Result {
	reply, err := s.client.Request("$JS.API."+api, []byte(body), requestTimeout)
	if err != nil {
		check(fmt.Errorf("%s: %w", api, err))
	}
	return gjson.ParseBytes(reply.Data)
}

func (s *site) streams() []gjson.Result { return s.request("STREAM.LIST", "").Get("streams").Array() }

func nameOf(info gjson.Result) string { return info.Get("config.name").Str }

// origins returns the entries for origins in a stream's config, or in its info.
func origins(parent gjson.Result) []gjson.Result {
	return append(parent.Get("sources").Array(), parent.Get("mirror").Array()...)
}

// consumers returns the configs of the applications' consumers, which leaves out those that the server makes for copies.
func (s *site) consumers() map[topology.ID]gjson.Result {
	configs := map[topology.ID]gjson.Result{}
	for _, stream := range s.streams() {
		if stream.Get("state.consumer_count").Int() == 0 {
			continue
		}
		for _, info := range s.request("CONSUMER.LIST."+nameOf(stream), "").Get("consumers").Array() {
			if name := info.Get("config.durable_name").Str; name != "" && !strings.HasPrefix(name, "JS_") {
				configs[topology.ConsumerID(nameOf(stream), name)] = info.Get("config")
			}
		}
	}
	return configs
}

// configs returns every config in the account as one text.
func (s *site) configs() string {
	var all []string
	for _, info := range s.streams() {
		all = append(all, info.Get("config").Raw)
	}
	for _, config := range s.consumers() {
		all = append(all, config.Raw)
	}
	slices.Sort(all)
	return strings.Join(all, "\n")
}

// holdings reads messages by sequence, since a consumer of the test's own would change what some streams keep.
func (s *site) holdings() map[topology.ID]holding {
	all := map[topology.ID]holding{}
	for _, info := range s.streams() {
		name := nameOf(info)
		if info.Get("state.num_deleted").Int() > 0 {
			info = s.request("STREAM.INFO."+name, `{"deleted_details":true}`)
		}
		h := holding{config: info.Get("config"), first: info.Get("state.first_seq").Uint(), last: info.Get("state.last_seq").Uint(), tags: map[tag]int{}, stamped: map[uint64]stamped{}}
		deleted := info.Get("state.deleted").Array()
		for sequence := max(h.first, 1); sequence <= h.last; sequence++ {
			if slices.ContainsFunc(deleted, func(d gjson.Result) bool { return d.Uint() == sequence }) {
				continue
			}
			if m := s.stored(name, sequence); m.tag != "" {
				h.messages, h.stamped[sequence] = append(h.messages, m.stored), m
				h.tags[m.tag]++
			}
		}
		all[topology.IDOfStream(strings.TrimSuffix(name, renamedSuffix))] = h
	}
	return all
}

type position struct {
	stream   string
	sequence uint64
}

// stored returns the message at a position. One that is gone, or is the server's own marker, has no tag.
func (s *site) stored(stream string, sequence uint64) stamped {
	m, known := s.messages[position{stream, sequence}]
	if known {
		return m
	}
	reply := s.request("STREAM.MSG.GET."+stream, fmt.Sprintf(`{"seq":%d}`, sequence)).Get("message")
	if header, err := nats.DecodeHeadersMsg(must(base64.StdEncoding.DecodeString(reply.Get("hdrs").Str))); err == nil {
		m = stamped{stored{tag: tag(header.Get(tagHeader)), subject: reply.Get("subject").Str}, reply.Get("time").Str}
		s.messages[position{stream, sequence}] = m
	}
	return m
}

// settle returns once every copy that can connect has done so, and nothing has moved for a pause. A copy that lags
// gets several pauses, after which it counts as stalled. If given, work runs at each look and returns how much it did.
func (s *site) settle(work func() int) {
	const pausesForLag = 4
	deadline := time.Now().Add(reconnectTimeout)
	for last, quiet := "", 0; ; time.Sleep(s.pause) {
		streams := s.streams()
		state, lagging, waiting := s.progress(streams)
		if quiet++; work != nil && work() > 0 || state != last {
			quiet = 0
		}
		last = state
		if waiting && time.Now().Before(deadline) {
			time.Sleep(2 * s.pause)
		} else if quiet >= pausesForLag || quiet > 0 && !lagging {
			return
		}
	}
}

// settleCopies also waits out, if the pace allows, a copy that has hit a snag and shows no lag until it tries again.
func (s *site) settleCopies() {
	if s.settle(nil); s.retryWait > 0 {
		time.Sleep(s.retryWait)
		s.settle(nil)
	}
}

// progress returns a text that changes when a message moves, whether a copy lags, and whether something has yet to connect.
func (s *site) progress(streams []gjson.Result) (state string, lagging, waiting bool) {
	for _, info := range streams {
		state += info.Get("state").Raw
		for _, origin := range origins(info) {
			name, silence := origin.Get("name").Str, time.Duration(origin.Get("active").Int())
			// A copy that looked for its origin while that was away shows an error until it looks again.
			if origin.Get("error").Exists() && time.Since(s.vanished[name]) > reconnectTimeout || !slices.ContainsFunc(streams, func(other gjson.Result) bool { return nameOf(other) == name }) {
				continue
			}
			lagging = lagging || origin.Get("lag").Int() > 0
			waiting = waiting || silence < 0 && (time.Since(s.applied) < connectTimeout || time.Since(s.vanished[name]) < reconnectTimeout) ||
				silence > time.Since(s.vanished[name])
		}
		if cluster := info.Get("cluster"); s.clustered {
			waiting = waiting || cluster.Get("leader").Str == "" || cluster.Get("desired").Exists() ||
				cluster.Get("replicas.#(current==true)#|#").Int() != info.Get("config.num_replicas").Int()-1
		}
	}
	for _, id := range sortedIDs(s.readers) {
		if inbox := s.readers[id].inbox; inbox != nil {
			count, _, _ := inbox.Pending()
			state += fmt.Sprint(" ", count)
		}
	}
	return state, lagging, waiting
}
