package permissions_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natscontract/terraform-provider-natscontract/internal/apply"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/applytest"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/permissions"
)

const patience = 20 * time.Second

// shop is the application of testdata/apps/shop.yaml, connected as a user who holds exactly its permissions.
type shop struct {
	ctx        context.Context
	admin      *testbroker.Broker
	nc         *nats.Conn
	js         jetstream.JetStream
	violations chan error
}

func newShop(t *testing.T, c permissions.Connection, options ...testbroker.Option) *shop {
	t.Helper()
	bundle := compile(t, "testdata/apps")
	s := startShop(t, bundle, c, options...)
	applytest.Converge(t, connect(t, s.admin.URL(), "admin", permissions.Connection{}), plan.Request{Definitions: bundle.Definitions}, apply.Options{})
	return s
}

// startShop connects the application urn:shop of a bundle to an empty broker.
func startShop(t *testing.T, bundle *contract.Bundle, c permissions.Connection, options ...testbroker.Option) *shop {
	t.Helper()
	held := must(permissions.Application{Connection: c, Bundle: bundle, Contract: bundle.Contract("urn:shop"), Publisher: "alice"}.Permissions())(t)
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	t.Cleanup(cancel)
	s := &shop{ctx: ctx, violations: make(chan error, 100)}
	s.admin = testbroker.Start(t, append(options, users(map[string]permissions.Permissions{"shop": held})...)...)

	client := []nats.Option{nats.UserInfo("shop", password), nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
		if errors.Is(err, nats.ErrPermissionViolation) {
			s.violations <- err
		}
	})}
	if c.InboxPrefix != "" {
		client = append(client, nats.CustomInboxPrefix(c.InboxPrefix))
	}
	s.nc = must(nats.Connect(s.admin.URL(), client...))(t)
	t.Cleanup(s.nc.Close)
	if s.js = must(jetstream.New(s.nc))(t); c.Domain != "" {
		s.js = must(jetstream.NewWithDomain(s.nc, c.Domain))(t)
	}
	return s
}

// wantDenied requires that the server's next complaint is about what do does, and names a subject.
func (s *shop) wantDenied(t *testing.T, subject string, do func(context.Context)) {
	t.Helper()
	ctx, cancel := context.WithCancel(s.ctx)
	done := make(chan struct{})
	go func() { do(ctx); close(done) }()
	select {
	case err := <-s.violations:
		if !strings.Contains(err.Error(), subject) {
			t.Errorf("want a violation on %s, got: %v", subject, err)
		}
	case <-time.After(patience):
		t.Errorf("%s was not denied", subject)
	}
	cancel()
	<-done
}

// wantNoViolation provokes one, since they arrive in order.
func (s *shop) wantNoViolation(t *testing.T) {
	t.Helper()
	s.wantDenied(t, "the.end", func(context.Context) { _ = s.nc.Publish("the.end", nil) })
}

func TestAnApplicationCanDoWhatItDeclares(t *testing.T) {
	for name, c := range map[string]struct {
		connection permissions.Connection
		options    []testbroker.Option
		level      int
	}{
		"defaults":           {},
		"domain and inbox":   {connection: permissions.Connection{Domain: "hub", InboxPrefix: "_INBOX_shop"}, options: []testbroker.Option{testbroker.Domain("hub")}},
		"newer ack subjects": {options: []testbroker.Option{testbroker.Config("feature_flags {js_ack_fc_v2: true}")}, level: 4},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if c.level > 0 {
				testbroker.Start(t).NeedLevel(t, c.level) // An older server does not start with the flag.
			}
			s := newShop(t, c.connection, c.options...)
			for _, step := range []func(*testing.T){s.useCore, s.requestAndReply, s.useJetStream, s.useBuckets, s.useObjectStores} {
				step(t)
				s.wantNoViolation(t)
			}
		})
	}
}

func (s *shop) useCore(t *testing.T) {
	admin := s.admin.Conn
	clicks := must(admin.SubscribeSync("shop.clicks.*"))(t)
	prices, stock := must(s.nc.SubscribeSync("shop.prices.eur"))(t), must(s.nc.QueueSubscribeSync("shop.stock", "workers"))(t)
	check(t, errors.Join(admin.Flush(), s.nc.Flush(), s.nc.Publish("shop.clicks.cart", nil), admin.Publish("shop.prices.eur", nil), admin.Publish("shop.stock", nil)))
	for _, subscription := range []*nats.Subscription{clicks, prices, stock} {
		must(subscription.NextMsg(patience))(t)
	}
}

func (s *shop) requestAndReply(t *testing.T) {
	admin, answer := s.admin.Conn, func(m *nats.Msg) { _ = m.Respond(nil) }
	must(admin.Subscribe("shop.ask", answer))(t)
	must(s.nc.Subscribe("shop.serve", answer))(t)
	check(t, errors.Join(admin.Flush(), s.nc.Flush()))
	must(s.nc.Request("shop.ask", nil, patience))(t)
	must(admin.Request("shop.serve", nil, patience))(t)
}

func (s *shop) useJetStream(t *testing.T) {
	const messages = 8 // Enough bytes for the push consumer to wait on flow control.
	for range messages {
		must(s.js.Publish(s.ctx, "shop.orders.alice", make([]byte, 512<<10)))(t)
	}
	pulled := must(must(s.js.Consumer(s.ctx, "ORDERS", "pull"))(t).Next(jetstream.FetchMaxWait(patience)))(t)
	check(t, errors.Join(pulled.DoubleAck(s.ctx), s.nc.Publish("shop.answers", nil)))

	acked := make(chan error, messages)
	pushing := must(must(s.js.PushConsumer(s.ctx, "ORDERS", "push"))(t).Consume(func(m jetstream.Msg) { acked <- m.DoubleAck(s.ctx) }))(t)
	defer pushing.Stop()
	for range messages {
		select {
		case err := <-acked:
			check(t, err)
		case <-s.ctx.Done():
			t.Fatal("the push consumer stalled")
		}
	}
}

func (s *shop) useBuckets(t *testing.T) {
	carts, rates := must(s.js.KeyValue(s.ctx, "carts"))(t), must(s.js.KeyValue(s.ctx, "rates"))(t)
	first := must(carts.Create(s.ctx, "a.b", []byte("1")))(t)
	must(carts.Update(s.ctx, "a.b", []byte("2"), first))(t)
	must(carts.GetRevision(s.ctx, "a.b", first))(t)
	if history := must(carts.History(s.ctx, "a.b"))(t); len(history) != 2 {
		t.Errorf("the history has %d entries", len(history))
	}
	watcher := must(carts.WatchFiltered(s.ctx, []string{"a.*", "b.*"}))(t)
	<-watcher.Updates()
	check(t, errors.Join(watcher.Stop(), carts.Delete(s.ctx, "a.b"), carts.Purge(s.ctx, "a.b")))
	if value, keys := must(rates.Get(s.ctx, "eur"))(t).Value(), must(rates.Keys(s.ctx))(t); string(value) != "1" || len(keys) != 1 {
		t.Errorf("rates holds %q under %q", value, keys)
	}
}

func (s *shop) useObjectStores(t *testing.T) {
	content := bytes.Repeat([]byte("receipt "), 512<<10)
	receipts := must(s.js.ObjectStore(s.ctx, "receipts"))(t)
	must(receipts.PutString(s.ctx, "a.pdf", "draft"))(t)
	must(receipts.PutBytes(s.ctx, "a.pdf", content))(t)
	if got := must(receipts.GetBytes(s.ctx, "a.pdf"))(t); !bytes.Equal(got, content) || len(must(receipts.List(s.ctx))(t)) != 1 {
		t.Error("the object did not come back as it was put")
	}
	check(t, receipts.Delete(s.ctx, "a.pdf"))
	must(must(s.admin.JS.ObjectStore(s.ctx, "manuals"))(t).PutString(s.ctx, "guide", "text"))(t)
	must(must(s.js.ObjectStore(s.ctx, "manuals"))(t).GetString(s.ctx, "guide"))(t)
}

func TestAnApplicationIsDeniedTheRest(t *testing.T) {
	t.Parallel()
	s := newShop(t, permissions.Connection{InboxPrefix: "_INBOX_shop"})
	for _, subject := range []string{
		"shop.clicks.admin", "shop.prices.eur", "shop.orders.bob", "ledger.entry", "_INBOX.someone",
		"$KV.secrets.k", "$KV.rates.eur", "$KV.private.k", "$O.vault.M.a", "$O.manuals.C.a",
		"$JS.ACK.ORDERS.audit.1.1.1.1.0", "$JS.ACK._.hash.ORDERS.audit.1.1.1.1.0", "$JS.API.CONSUMER.MSG.NEXT.ORDERS.audit",
		"$JS.API.DIRECT.GET.KV_secrets.$KV.secrets.k", "$JS.API.STREAM.MSG.GET.ORDERS", "$JS.API.CONSUMER.CREATE.ORDERS.pull",
		"$JS.API.CONSUMER.CREATE.KV_secrets.x", "$JS.API.STREAM.UPDATE.ORDERS", "$JS.API.STREAM.DELETE.KV_carts",
		"$JS.API.STREAM.PURGE.KV_carts", "$JS.API.STREAM.PURGE.OBJ_manuals",
	} {
		s.wantDenied(t, subject, func(context.Context) { _ = s.nc.Publish(subject, nil) })
	}
	for _, subject := range []string{"shop.prices.wholesale", "shop.prices.*", "shop.stock", "shop.orders.*", "deliver.neighbour", "_INBOX.>", ">"} {
		s.wantDenied(t, subject, func(context.Context) { _, _ = s.nc.SubscribeSync(subject) })
	}
	s.wantDenied(t, "ORDERS.audit", func(ctx context.Context) { _, _ = s.js.Consumer(ctx, "ORDERS", "audit") })
	s.wantDenied(t, "KV_secrets", func(ctx context.Context) { _, _ = s.js.KeyValue(ctx, "secrets") })
	s.wantDenied(t, "OBJ_vault", func(ctx context.Context) { _, _ = s.js.ObjectStore(ctx, "vault") })
}

func TestAWildcardDoesNotReachDeeperSubjects(t *testing.T) {
	t.Parallel()
	s := newShop(t, permissions.Connection{})
	exact, deep := must(s.nc.SubscribeSync("shop.news.*"))(t), must(s.nc.SubscribeSync("shop.news.>"))(t)
	check(t, errors.Join(s.nc.Flush(), s.admin.Conn.Publish("shop.news.staff.pay", nil), s.admin.Conn.Publish("shop.news.sale", nil)))
	for _, subscription := range []*nats.Subscription{exact, deep} {
		if got := must(subscription.NextMsg(patience))(t).Subject; got != "shop.news.sale" {
			t.Errorf("%s delivered %s", subscription.Subject, got)
		}
	}
}

func TestListsFollowTheChannels(t *testing.T) {
	const profile = "x-nats-contract: {version: natscontract/v1, channels: {c: %s}}\n"
	nothing := []string{permissions.Nothing}
	for name, c := range map[string]struct {
		action, channels, entry string
		publish, subscribe      []string
		note, refusal           string
	}{
		"a sender may subscribe to nothing": {action: "send", channels: "c: {address: 'a.{x}.{x}', parameters: {x: {enum: [p, q]}}}", publish: []string{"a.p.p", "a.q.q"}, subscribe: nothing},
		"a receiver may use the wildcard":   {action: "receive", channels: "c: {address: 'a.{x}', parameters: {x: {enum: [p, q]}}}", publish: nothing, subscribe: []string{"a.*"}},
		"unless it takes in a neighbour": {
			action: "receive", channels: "c: {address: 'a.{x}', parameters: {x: {enum: [p, q]}}}, d: {address: a.r}",
			publish: nothing, subscribe: []string{"a.p", "a.q"}, note: "Subscribe to each value of a.{x}",
		},
		"many values become a wildcard": {
			action: "send", channels: "c: {address: 'a.{x}.{y}', parameters: {x: {enum: [p]}, y: {enum: [" + values(65) + "]}}}, d: {address: a.p.other}",
			publish: []string{"a.p.*"}, subscribe: nothing, note: "also allows a.p.other",
		},
		"an identity is not left open": {action: "send", channels: "c: {address: 'a.{who}'}", entry: "{publisherIdentity: {peerParameter: who}}", refusal: "set publisher"},
		"no subject is guessed":        {action: "send", channels: "c: {address: 'a/{x}/b'}", refusal: "app.yaml:4:14: operation 'o': the address 'a/{x}/b' is no NATS subject"},
	} {
		t.Run(name, func(t *testing.T) {
			bundle := compileText(t, "channels: {"+c.channels+"}\noperations: {o: {action: "+c.action+", channel: {$ref: '#/channels/c'}}}\n"+
				strings.Replace(profile, "%s", cmp.Or(c.entry, "{}"), 1))
			got, err := permissions.Application{Bundle: bundle, Contract: bundle.Contracts[0]}.Permissions()
			if (err != nil) != (c.refusal != "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Fatalf("got the error %v, want %q", err, c.refusal)
			}
			notes := strings.Join(got.Notes, "\n")
			if !slices.Equal(got.Publish, c.publish) || !slices.Equal(got.Subscribe, c.subscribe) || !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func values(n int) string {
	all := make([]string, n)
	for i := range all {
		all[i] = "v" + strconv.Itoa(i)
	}
	return strings.Join(all, ", ")
}

func TestAUserWithNoOperationsCanDoNothing(t *testing.T) {
	t.Parallel()
	bundle := compileText(t, "")
	held := must(permissions.Application{Bundle: bundle, Contract: bundle.Contracts[0]}.Permissions())(t)
	b := testbroker.Start(t, users(map[string]permissions.Permissions{"idle": held})...)
	nc := must(nats.Connect(b.URL(), nats.UserInfo("idle", password), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})))(t)
	defer nc.Close()
	check(t, errors.Join(nc.Publish("anything", nil), nc.Flush()))
	if !errors.Is(nc.LastError(), nats.ErrPermissionViolation) {
		t.Errorf("the publish gave %v", nc.LastError())
	}
}

func permissionsOf(t *testing.T, document string) (permissions.Permissions, error) {
	t.Helper()
	name := filepath.Join(t.TempDir(), "a.yaml")
	if err := os.WriteFile(name, []byte(document), 0o600); err != nil {
		t.Fatal(err)
	}
	bundle, findings := contract.Compile(contract.Options{Path: name})
	if bundle == nil {
		t.Fatal(findings)
		return permissions.Permissions{}, nil
	}
	return permissions.Application{Bundle: bundle, Contract: bundle.Contracts[0]}.Permissions()
}

func TestAnotherProtocolGrantsNothing(t *testing.T) {
	got := must(permissionsOf(t, `asyncapi: 3.0.0
servers: {nats: {protocol: nats}, kafka: {protocol: kafka}}
channels:
  payments: {address: '{env}.payments', servers: [{$ref: '#/servers/kafka'}]}
  unnamed: {servers: [{$ref: '#/servers/kafka'}]}
  orders: {address: orders}
  receipts: {address: receipts}
operations:
  pay: {action: send, channel: {$ref: '#/channels/payments'}, reply: {channel: {$ref: '#/channels/receipts'}}}
  listen: {action: receive, channel: {$ref: '#/channels/unnamed'}}
  order: {action: send, channel: {$ref: '#/channels/orders'}, reply: {channel: {$ref: '#/channels/payments'}}}`))(t)
	if !slices.Equal(got.Publish, []string{"orders"}) || !slices.Equal(got.Subscribe, []string{"receipts"}) {
		t.Errorf("%+v", got)
	}
}

func TestPermissionsOfAsyncAPI2(t *testing.T) {
	const document = "asyncapi: 2.6.0\nchannels: {'lamp/{id}/lit': {subscribe: {}}, lamp/reset: {publish: {}}}\n"
	got := must(permissionsOf(t, document+"x-nats-contract: {version: natscontract/v1, separator: /}"))(t)
	if !slices.Equal(got.Publish, []string{"lamp.*.lit"}) || !slices.Equal(got.Subscribe, []string{"lamp.reset"}) {
		t.Errorf("%+v", got)
	}
	if _, err := permissionsOf(t, document); err == nil || !strings.Contains(err.Error(), "separator: /") {
		t.Errorf("without a separator: %v", err)
	}
}

func TestAHiddenOperationOrSubjectIsNotGuessed(t *testing.T) {
	for _, document := range []string{
		"asyncapi: 3.0.0\noperations: {o: {$ref: gone.yaml}}",
		"asyncapi: 3.0.0\nchannels: {c: {$ref: gone.yaml}}\noperations: {o: {action: send, channel: {$ref: '#/channels/c'}}}",
		"asyncapi: 2.6.0\nchannels: {c: {$ref: gone.yaml}}",
		"asyncapi: 2.6.0\nchannels: {c: {publish: {$ref: gone.yaml}}}",
		"asyncapi: 2.6.0\nchannels: {'c.{x}': {parameters: {x: {schema: {$ref: gone.yaml}}}, publish: {}}}",
	} {
		if _, err := permissionsOf(t, document); err == nil || !strings.Contains(err.Error(), "gone.yaml") {
			t.Errorf("%s gives %v", document, err)
		}
	}
}
