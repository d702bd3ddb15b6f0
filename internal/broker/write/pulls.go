package write

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/internal/mutation"
)

// mostPulls bounds the pulls that are remembered. A client that fetches in a loop sends many, and needs no waking.
const mostPulls = 50_000

// Pulls remembers the pulls that stopped consumers refuse. A nats.go client takes a refused pull to be waiting, and
// asks again only when it has missed two heartbeats, which is 30 seconds by default.
type Pulls struct {
	migrator *Migrator
	stop     func()

	mu      sync.Mutex
	byReply map[string]pull
}

type pull struct {
	subject         string
	messages, bytes int64
}

// WatchPulls starts to remember pulls. A user who may not listen to them hears none.
func (m *Migrator) WatchPulls(ctx context.Context) (_ *Pulls, err error) {
	p := &Pulls{migrator: m, byReply: map[string]pull{}}
	p.stop, err = m.conn.Listen(ctx, localAPI+m.needs.Pulls, func(msg *nats.Msg) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if request := gjson.ParseBytes(msg.Data); msg.Reply != "" && len(p.byReply) < mostPulls && request.Get("expires").Int() > 0 {
			earlier := p.byReply[msg.Reply]
			p.byReply[msg.Reply] = pull{msg.Subject, earlier.messages + request.Get("batch").Int(), earlier.bytes + request.Get("max_bytes").Int()}
		}
	})
	return p, err
}

// Stop ends the watch. It comes before any consumer takes pulls again: a pull that is waiting must not be answered.
func (p *Pulls) Stop() { p.stop() }

// Expire answers the pulls for some consumers as the server does when their time is up, so that their clients ask again.
func (p *Pulls) Expire(consumers []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for reply, pull := range p.byReply {
		if slices.Contains(consumers, pull.subject[strings.LastIndexByte(pull.subject, '.')+1:]) {
			// A client that is not reached wakes by itself.
			_ = p.migrator.conn.Tell(mutation.Request{Subject: reply, Header: nats.Header{
				"Status": {"408"}, "Description": {"Request Timeout"},
				"Nats-Pending-Messages": {strconv.FormatInt(pull.messages, 10)}, "Nats-Pending-Bytes": {strconv.FormatInt(pull.bytes, 10)},
			}})
		}
	}
	clear(p.byReply)
}
