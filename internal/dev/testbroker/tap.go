package testbroker

import (
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Publish is one message that a client sent.
type Publish struct {
	Subject string
	Reply   string
	// Header is the raw header block, empty if there is none.
	Header string
	Data   []byte
}

// API is the part of a JetStream request's subject after its prefix or domain, such as "STREAM.INFO.ORDERS".
// It is empty for other subjects. A custom prefix is recognised if it ends in "API".
func (p Publish) API() string {
	_, api, _ := strings.Cut(p.Subject, "API.")
	return api
}

// IsWrite reports whether the message could change anything. Whatever is not a known read counts as a write.
func (p Publish) IsWrite() bool {
	api := p.API()
	if p.Subject == "$SYS.REQ.USER.INFO" || api == "INFO" || api == "STREAM.NAMES" || api == "STREAM.LIST" {
		return false
	}
	if rest, ok := strings.CutPrefix(p.Subject, "$SYS.REQ.SERVER."); ok {
		_, endpoint, _ := strings.Cut(rest, ".")
		return !slices.Contains([]string{"VARZ", "ROUTEZ", "GATEWAYZ", "LEAFZ", "JSZ", "ACCOUNTZ"}, endpoint)
	}
	reads := []string{"STREAM.INFO.", "STREAM.MSG.GET.", "DIRECT.GET.", "CONSUMER.NAMES.", "CONSUMER.LIST.", "CONSUMER.INFO."}
	return !slices.ContainsFunc(reads, func(read string) bool { return strings.HasPrefix(api, read) })
}

// Match selects messages. Publish.IsWrite is one.
type Match func(Publish) bool

// Subject matches messages whose subject contains part.
func Subject(part string) Match {
	return func(p Publish) bool { return strings.Contains(p.Subject, part) }
}

// Nth matches only the nth message, counted from 1, that match accepts.
func Nth(n int, match Match) Match {
	var seen atomic.Int64
	return func(p Publish) bool { return match(p) && seen.Add(1) == int64(n) }
}

// Tap is a proxy in front of one server. It shows what the server receives, and can delay, drop or interrupt it.
// It reads the NATS protocol, so it cannot carry TLS.
type Tap struct {
	listener net.Listener
	target   string
	delay    atomic.Int64 // one way

	mu          sync.Mutex
	links       map[*link]struct{}
	connections int
	published   []Publish
	triggers    []trigger
}

// trigger acts once, on the first message that it matches or on the reply to it. One with a fault stays.
type trigger struct {
	match   Match
	onReply bool
	fault   Fault
	// act returns what to pass on in place of the payload, and whether to pass anything on.
	act func(request Publish, payload []byte) ([]byte, bool)
}

// Tap starts a tap in front of the first server and closes it when the test ends.
func (b *Broker) Tap(t T) *Tap {
	t.Helper()
	return b.Servers[0].Tap(t)
}

// Tap starts a tap in front of this server and closes it when the test ends.
func (s *Server) Tap(t T) *Tap {
	t.Helper()
	tap, err := NewTap(s)
	if err != nil {
		t.Fatalf("starting a tap: %v", err)
	}
	t.Cleanup(tap.Close)
	return tap
}

// NewTap starts a tap in front of server.
func NewTap(server *Server) (*Tap, error) {
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", loopback(port))
	if err != nil {
		return nil, err
	}
	tap := &Tap{listener: listener, target: loopback(server.port), links: map[*link]struct{}{}}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go tap.serve(client)
		}
	}()
	return tap, nil
}

// URL is the address to give to the client under test.
func (t *Tap) URL() string { return "nats://" + t.listener.Addr().String() }

// SetRoundTrip adds a delay, half in each direction, without limiting throughput.
func (t *Tap) SetRoundTrip(d time.Duration) { t.delay.Store(int64(d / 2)) }

// Connections counts the connections made since the last Reset.
func (t *Tap) Connections() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.connections
}

// Published lists the messages passed to the server since the last Reset, in order.
func (t *Tap) Published() []Publish {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.published)
}

// Subjects lists the subjects of the published messages that match.
func (t *Tap) Subjects(match Match) []string {
	var subjects []string
	for _, p := range t.Published() {
		if match(p) {
			subjects = append(subjects, p.Subject)
		}
	}
	return subjects
}

// Writes lists the subjects of the published messages that are not reads.
func (t *Tap) Writes() []string { return t.Subjects(Publish.IsWrite) }

// Reset forgets connections and messages seen so far. Hooks that have not run yet stay.
func (t *Tap) Reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.connections, t.published = 0, nil
}

// Before runs hook once, while the first matching message is held back from the server.
// If the hook calls Cut, the server never sees the message.
func (t *Tap) Before(match Match, hook func(Publish)) {
	t.add(trigger{match: match, act: calling(hook)})
}

// After runs hook once, when the server has answered the first matching request and the reply is held back from the
// client. If the hook calls Cut, the request took effect and the client never learns of it.
func (t *Tap) After(match Match, hook func(Publish)) {
	t.add(trigger{match: match, onReply: true, act: calling(hook)})
}

// Drop loses the first matching message on its way to the server.
func (t *Tap) Drop(match Match) { t.add(trigger{match: match, act: dropping}) }

// DropReply loses the reply to the first matching request.
func (t *Tap) DropReply(match Match) { t.add(trigger{match: match, onReply: true, act: dropping}) }

// EditReply rewrites the reply to the first matching request, for answers that a server gives only in a race or in
// another version.
func (t *Tap) EditReply(match Match, edit func(reply []byte) []byte) {
	t.add(trigger{match: match, onReply: true, act: func(_ Publish, reply []byte) ([]byte, bool) { return edit(reply), true }})
}

func calling(hook func(Publish)) func(Publish, []byte) ([]byte, bool) {
	return func(p Publish, payload []byte) ([]byte, bool) {
		hook(p)
		return payload, true
	}
}

func dropping(Publish, []byte) ([]byte, bool) { return nil, false }

func (t *Tap) add(tr trigger) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.triggers = append(t.triggers, tr)
}

// take removes and returns the first trigger that p sets off.
func (t *Tap) take(p Publish, onReply bool) (trigger, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, tr := range t.triggers {
		if tr.onReply == onReply && tr.match(p) {
			if tr.fault == "" {
				t.triggers = slices.Delete(t.triggers, i, i+1)
			}
			return tr, true
		}
	}
	return trigger{}, false
}

// Cut breaks every open connection. New ones are still accepted.
func (t *Tap) Cut() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for l := range t.links {
		l.close()
	}
}

// Close breaks every connection and accepts no more.
func (t *Tap) Close() {
	_ = t.listener.Close()
	t.Cut()
}
