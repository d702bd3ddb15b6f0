// Package testbroker runs real NATS servers on loopback for tests, the demo and the benchmark. It is never linked
// into the provider.
//
// Servers are embedded. When NATSCONTRACT_TEST_SERVER names a nats-server binary, that binary runs instead, from the
// same configuration text.
package testbroker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
)

// waitTimeout bounds every wait. It is generous because only a failing test ever uses it up.
const waitTimeout = 60 * time.Second

// T is the part of testing.TB that this package needs.
type T interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
}

// Broker is one server or one cluster, with an administrator's connection to it.
type Broker struct {
	Servers []*Server
	// Conn reconnects by itself, so it outlives a restart.
	Conn *nats.Conn
	JS   jetstream.JetStream
	// APILevel is the JetStream API level: 1 for NATS 2.11, 2 or 3 for 2.12, 4 for 2.14, 5 for 2.15.
	// It is 0 when the administrator has no JetStream.
	APILevel int

	dir      string
	leafPort int
	admin    []nats.Option
}

// Start is New for a test: it fails the test on error and closes the broker when the test ends.
func Start(t T, options ...Option) *Broker {
	t.Helper()
	b, err := New(options...)
	if err != nil {
		t.Fatalf("starting a broker: %v", err)
	}
	t.Cleanup(b.Close)
	return b
}

// New starts a broker and returns once it serves JetStream requests. Without options it is one open server.
func New(options ...Option) (*Broker, error) {
	s := setup{nodes: 1}
	for _, option := range options {
		option(&s)
	}
	dir, err := os.MkdirTemp("", "natscontract-broker-")
	if err != nil {
		return nil, err
	}
	b := &Broker{dir: dir, admin: s.admin}
	if err := b.start(s); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (b *Broker) start(s setup) error {
	if err := b.configure(s); err != nil {
		return err
	}
	for _, server := range b.Servers {
		if err := server.Start(); err != nil {
			return err
		}
	}
	if err := b.connect(); err != nil {
		return fmt.Errorf("connecting as administrator (a server with users needs the Admin option): %w", err)
	}
	if s.noJetStream {
		return nil
	}
	if err := b.WaitReady(); err != nil {
		return err
	}
	if s.hub != nil {
		return eventually("the leaf node to reach its hub", func() error {
			_, err := s.hub.Conn.Request("$JS."+s.domain+".API.INFO", nil, time.Second)
			return err
		})
	}
	return nil
}

func (b *Broker) connect() error {
	options := append([]nats.Option{
		nats.MaxReconnects(-1), nats.ReconnectWait(10 * time.Millisecond), nats.ReconnectJitter(0, 0),
		nats.Timeout(waitTimeout), nats.DontRandomize(), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}, b.admin...)
	var err error
	if b.Conn, err = nats.Connect(strings.Join(b.URLs(), ","), options...); err != nil {
		return err
	}
	b.JS, err = jetstream.New(b.Conn, jetstream.WithDefaultTimeout(waitTimeout))
	return err
}

// WaitReady returns once JetStream answers and, in a cluster, can place a stream on every running server.
// New has already called it; call it again after a restart.
func (b *Broker) WaitReady() error {
	const notEnabledForAccount = 10039
	return eventually("JetStream to be ready", func() error {
		info, err := b.request(250*time.Millisecond, "INFO", nil)
		if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.ErrorCode == notEnabledForAccount {
			return nil
		}
		if err != nil {
			return err
		}
		b.APILevel = int(info.Get("api.level").Int())
		if len(b.Servers) == 1 {
			return nil
		}
		return b.probeCluster()
	})
}

// URL is the address of the first server.
func (b *Broker) URL() string { return b.Servers[0].URL() }

// URLs holds the address of every server.
func (b *Broker) URLs() []string {
	urls := make([]string, len(b.Servers))
	for i, server := range b.Servers {
		urls[i] = server.URL()
	}
	return urls
}

// Server finds a server by the name that JetStream replies use for it, as in cluster.leader. It is nil if none has it.
func (b *Broker) Server(name string) *Server {
	for _, server := range b.Servers {
		if server.Name == name {
			return server
		}
	}
	return nil
}

// Request sends body to $JS.API.<api> as the administrator. A string or []byte is sent as it is, nil as nothing, and
// anything else as JSON. A refusal is a *jetstream.APIError.
func (b *Broker) Request(api string, body any) (gjson.Result, error) {
	return b.request(waitTimeout, api, body)
}

// Must is Request for a request that has to succeed.
func (b *Broker) Must(t T, api string, body any) gjson.Result {
	t.Helper()
	reply, err := b.Request(api, body)
	if err != nil {
		t.Fatalf("%s: %v", api, err)
	}
	return reply
}

func (b *Broker) request(timeout time.Duration, api string, body any) (gjson.Result, error) {
	var data []byte
	switch body := body.(type) {
	case nil:
	case string:
		data = []byte(body)
	case []byte:
		data = body
	default:
		var err error
		if data, err = json.Marshal(body); err != nil {
			return gjson.Result{}, err
		}
	}
	msg, err := b.Conn.Request("$JS.API."+api, data, timeout)
	if err != nil {
		return gjson.Result{}, err
	}
	reply := gjson.ParseBytes(msg.Data)
	var response struct{ Error *jetstream.APIError }
	if json.Unmarshal(msg.Data, &response) == nil && response.Error != nil {
		return reply, response.Error
	}
	return reply, nil
}

// Fill stores count small messages on subject, which a stream must capture.
func (b *Broker) Fill(t T, subject string, count int) {
	t.Helper()
	for i := range count {
		if _, err := b.JS.Publish(context.Background(), subject, fmt.Appendf(nil, "message %d", i)); err != nil {
			t.Fatalf("publishing to %s: %v", subject, err)
		}
	}
}

// NeedLevel skips the test on a server below the given API level.
func (b *Broker) NeedLevel(t T, level int) {
	t.Helper()
	if b.APILevel < level {
		t.Skipf("needs JetStream API level %d; this server has %d", level, b.APILevel)
	}
}

// Close stops every server and removes its data.
func (b *Broker) Close() {
	if b.Conn != nil {
		b.Conn.Close()
	}
	for _, server := range b.Servers {
		server.Stop()
	}
	_ = os.RemoveAll(b.dir)
}

// Eventually polls until check returns nil, for effects that a server does not announce, such as an election.
func Eventually(t T, what string, check func() error) {
	t.Helper()
	if err := eventually(what, check); err != nil {
		t.Fatalf("%v", err)
	}
}

func eventually(what string, check func() error) error {
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	defer cancel()
	if err := broker.Poll(ctx, func() (bool, error) { err := check(); return err == nil, err }); err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}
