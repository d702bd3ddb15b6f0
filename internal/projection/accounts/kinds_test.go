package accounts_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// kind is one thing that the contract "user" does with the contract "origin". Its objects and subjects hold its name.
type kind struct {
	name         string
	origin, user parts
	// level is the JetStream API level that it needs.
	level int
	// carry sends the messages across, and returns an error if any does not arrive.
	carry func(c *carrier, name string) error
}

func kinds() []kind {
	all := []kind{
		{name: "EVENT", carry: carryEvents, origin: operation("event", "send", "EVENT.{a}.{b}"), user: join(operation("event", "receive", "theirs.{y}.{x}"),
			parts{"links": {"- {send: {contract: origin, operation: event}, receive: event, as: 'theirs.{b}.{a}'}"}})},
		{name: "REQUEST", carry: carryRequests, origin: operation("request", "receive+reply", "asked.{z}.{x}.{y}"), user: join(operation("request", "send+reply", "REQUEST.{a}.{b}.{c}"),
			parts{"links": {"- {send: request, receive: {contract: origin, operation: request}, as: 'asked.{c}.{b}.{a}'}"}})},
		{name: "PUBLISH", carry: carryPublishes, origin: parts{"streams": {"PUBLISH: {config: {subjects: [PUBLISH.>]}}"}},
			user: join(operation("publish", "send", "PUBLISH.a.{id}"), parts{"transports": {"publish: {publish: {stream: {contract: origin, stream: PUBLISH}}}"}})},
		consumed("PULL", "max_ack_pending: 50", carryPulls),
		consumed("PUSH", "max_ack_pending: 200, deliver_subject: pushed, flow_control: true, idle_heartbeat: 1s", carryPushes),
		{name: "BUCKET", carry: carryKeys, origin: parts{"buckets": {"BUCKET: {}"}},
			user: parts{"buckets": {"theirs: {from: {contract: origin, stream: BUCKET}, access: write}"}}},
		{name: "OBJECTS", carry: carryObjects, origin: parts{"objectStores": {"OBJECTS: {}"}},
			user: parts{"objectStores": {"theirs: {from: {contract: origin, stream: OBJECTS}, access: write}"}}},
	}
	for _, way := range []string{"MIRROR", "SOURCE"} {
		all = append(all,
			copied(way, "_ALL", "limits", ""),
			copied(way, "_ONE", "limits", ", filter_subject: "+way+"_ONE.*.x"),
			copied(way, "_MAPPED", "limits", ", subject_transforms: [{src: "+way+"_MAPPED.>, dest: mapped.>}]"),
			copied(way, "_SEVERAL", "limits", ", subject_transforms: [{src: "+way+"_SEVERAL.a.>}, {src: "+way+"_SEVERAL.b.>}]"),
			copied(way, "_QUEUE", "workqueue", ""))
	}
	durable := copied("SOURCE", "_DURABLE", "limits", ", consumer: {name: feed, deliver_subject: fed}")
	durable.level = 4
	durable.user["consumers"] = []string{"feed: {stream: {contract: origin, stream: SOURCE_DURABLE}, config: {deliver_subject: fed, ack_policy: flow_control, flow_control: true, idle_heartbeat: 1s}}"}
	return append(all, durable)
}

func consumed(name, config string, carry func(*carrier, string) error) kind {
	return kind{name: name, carry: carry, origin: parts{"streams": {fmt.Sprintf("%s: {config: {subjects: [%[1]s.>]}}", name)}},
		user: join(operation(name, "receive", name+".>"), parts{
			"transports": {fmt.Sprintf("%s: {subscribe: {consumer: %[1]s}}", name)},
			"consumers":  {fmt.Sprintf("%s: {stream: {contract: origin, stream: %[1]s}, config: {%s}}", name, config)},
		})}
}

// copied gives the copy the name of its origin, as is usual.
func copied(way, suffix, retention, selection string) kind {
	name := way + suffix
	origin := fmt.Sprintf("{contract: origin, stream: %s%s}", name, selection)
	config := map[string]string{"MIRROR": "mirror: " + origin, "SOURCE": "sources: [" + origin + "]"}[way]
	return kind{name: name, carry: carryCopies, user: parts{"streams": {fmt.Sprintf("%s: {config: {%s}}", name, config)}},
		origin: parts{"streams": {fmt.Sprintf("%s: {config: {subjects: [%[1]s.>], retention: %s}}", name, retention)}}}
}

var payload = bytes.Repeat([]byte("0123456789"), 2500)

// carrier has what a kind needs to send its messages.
type carrier struct {
	*site
	ctx      context.Context
	messages int
	// patience is how long nothing may happen before a flow counts as stopped.
	patience time.Duration
}

// reaches waits for a count to reach a number, for as long as it keeps changing.
func (c *carrier) reaches(what string, want int, count func() (int, error)) error {
	for last, since := -1, time.Now(); ; time.Sleep(10 * time.Millisecond) {
		switch now, err := count(); {
		case err == nil && now == want:
			return nil
		case err == nil && now != last:
			last, since = now, time.Now()
		case time.Since(since) > c.patience:
			return errors.Join(fmt.Errorf("%s stays at %d, not %d", what, last, want), err)
		}
	}
}

// routed waits for a first request to be answered: interest takes a moment to cross a leaf link.
func (c *carrier) routed(request func() error) error {
	return c.reaches("answers", 1, func() (int, error) { return 1, request() })
}

func (c *carrier) times(step func(i int) error) error {
	for i := range c.messages {
		if err := step(i); err != nil {
			return fmt.Errorf("message %d: %w", i, err)
		}
	}
	return nil
}

func (c *carrier) jetStream(nc *nats.Conn, prefix string) jetstream.JetStream {
	js, err := jetstream.New(nc, jetstream.WithDefaultTimeout(c.patience))
	if prefix != "" {
		js, err = jetstream.NewWithAPIPrefix(nc, prefix, jetstream.WithDefaultTimeout(c.patience))
	}
	if err != nil {
		panic(err)
	}
	return js
}

// remote is the application's way to the origin's JetStream.
func (c *carrier) remote() jetstream.JetStream {
	return c.jetStream(c.app, c.bundle.Route("user", "origin").APIPrefix())
}

func (c *carrier) fill(name string) error {
	return c.times(func(i int) error {
		_, err := c.origin.JS.Publish(c.ctx, name+[]string{".a.x", ".b.x"}[i%2], payload)
		return err
	})
}

func (c *carrier) receive(sub *nats.Subscription, each func(*nats.Msg) error) error {
	return c.times(func(int) error {
		m, err := sub.NextMsg(c.patience)
		for err == nil && len(m.Data) == 0 {
			m, err = sub.NextMsg(c.patience)
		}
		if err != nil {
			return err
		}
		return errors.Join(intact(m.Data), each(m))
	})
}

func intact(data []byte) error {
	if !bytes.Equal(data, payload) {
		return fmt.Errorf("%d other bytes arrived", len(data))
	}
	return nil
}

func carryEvents(c *carrier, _ string) error {
	filter, want := "theirs.*.*", "theirs.2.1"
	if !c.bundle.Route("user", "origin").CrossesAccounts() {
		filter, want = "EVENT.*.*", "EVENT.1.2"
	}
	sub, err := c.app.SubscribeSync(filter)
	if err != nil {
		return err
	}
	if err := c.routed(func() error {
		_ = c.origin.Conn.Publish("EVENT.1.2", nil)
		_, err := sub.NextMsg(50 * time.Millisecond)
		return err
	}); err != nil {
		return err
	}
	err = errors.Join(c.times(func(int) error { return c.origin.Conn.Publish("EVENT.1.2", payload) }), c.receive(sub, func(m *nats.Msg) error {
		if m.Subject != want {
			return fmt.Errorf("it arrived on %s", m.Subject)
		}
		return nil
	}))
	if _, late := sub.NextMsg(100 * time.Millisecond); late == nil {
		return errors.New("an event arrived twice")
	}
	return err
}

func carryRequests(c *carrier, _ string) error {
	arrives := "asked.3.2.1"
	if !c.bundle.Route("user", "origin").CrossesAccounts() {
		arrives = "REQUEST.1.2.3"
	}
	var asked atomic.Int64
	_, err := c.origin.Conn.Subscribe(arrives, func(m *nats.Msg) {
		asked.Add(int64(len(m.Data) / len(payload)))
		_ = m.Respond(m.Data)
	})
	// Across a leaf link, a request that comes before the subscription just goes unanswered.
	if err := errors.Join(err, c.origin.Conn.Flush()); err != nil {
		return err
	}
	ask := func(int) error {
		reply, err := c.app.Request("REQUEST.1.2.3", payload, c.patience)
		if err != nil {
			return err
		}
		return intact(reply.Data)
	}
	if err := c.routed(func() error {
		_, err := c.app.Request("REQUEST.1.2.3", nil, time.Second)
		return err
	}); err != nil {
		return err
	}
	return errors.Join(c.times(ask), c.reaches("requests", c.messages, func() (int, error) { return int(asked.Load()), nil }))
}

func (c *carrier) stored(js jetstream.JetStream, name string) func() (int, error) {
	return func() (int, error) {
		stream, err := js.Stream(c.ctx, name)
		if err != nil {
			return 0, err
		}
		return int(stream.CachedInfo().State.Msgs), nil
	}
}

func carryPublishes(c *carrier, name string) error {
	js := c.jetStream(c.app, "")
	publish := func(int) error {
		_, err := js.Publish(c.ctx, name+".a.1", payload)
		return err
	}
	if err := c.routed(func() error { return publish(0) }); err != nil {
		return err
	}
	return errors.Join(c.times(publish), c.reaches("stored", c.messages+1, c.stored(c.origin.JS, name)))
}

func carryCopies(c *carrier, name string) error {
	copied := c.bundle.Deployment("user").Object(topology.StreamID(name))
	if err := errors.Join(c.fill(name), create(c.user, copied)); err != nil {
		return err
	}
	if err := c.reaches("copied", c.messages, c.stored(c.user.JS, name)); err != nil {
		return err
	}
	if err := c.user.JS.DeleteStream(c.ctx, name); err != nil || copied.RemoteOrigins[0].Retention == topology.RetentionLimits {
		return err
	}
	return c.reaches("consumers left on the origin", 0, func() (int, error) {
		names, err := c.origin.Request("CONSUMER.NAMES."+name, nil)
		return int(names.Get("total").Int()), err
	})
}

func (c *carrier) acknowledged(name string) error {
	return c.reaches("acknowledged", c.messages, func() (int, error) {
		info, err := c.origin.Request("CONSUMER.INFO."+name+"."+name, nil)
		return int(info.Get("ack_floor.stream_seq").Int()), err
	})
}

func carryPulls(c *carrier, name string) error {
	if err := c.fill(name); err != nil {
		return err
	}
	consumer, err := c.remote().Consumer(c.ctx, name, name)
	if err != nil {
		return err
	}
	const batchSize = 20
	for got := 0; got < c.messages; {
		batch, err := consumer.Fetch(batchSize, jetstream.FetchMaxWait(c.patience))
		if err != nil {
			return err
		}
		before := got
		for m := range batch.Messages() {
			got, err = got+1, errors.Join(err, intact(m.Data()), m.Ack())
		}
		if err != nil || got != before+batchSize {
			return errors.Join(fmt.Errorf("a pull gave %d messages, after %d", got-before, before), err, batch.Error())
		}
	}
	return c.acknowledged(name)
}

func carryPushes(c *carrier, name string) error {
	if err := c.fill(name); err != nil {
		return err
	}
	js, err := c.app.JetStream(nats.APIPrefix(c.bundle.Route("user", "origin").APIPrefix()), nats.MaxWait(c.patience))
	if err != nil {
		return err
	}
	sub, err := js.SubscribeSync("", nats.Bind(name, name))
	if err != nil {
		return err
	}
	if err := c.receive(sub, func(m *nats.Msg) error { return m.Ack() }); err != nil {
		return err
	}
	return c.acknowledged(name)
}

func carryKeys(c *carrier, name string) error {
	bucket, err := c.remote().KeyValue(c.ctx, name)
	if err != nil {
		return err
	}
	if err := c.times(func(i int) error {
		if _, err := bucket.Put(c.ctx, strconv.Itoa(i), payload); err != nil {
			return err
		}
		entry, err := bucket.Get(c.ctx, strconv.Itoa(i))
		if err != nil {
			return err
		}
		return intact(entry.Value())
	}); err != nil {
		return err
	}
	if _, err := bucket.GetRevision(c.ctx, "0", 1); err != nil {
		return err
	}
	watcher, err := bucket.WatchAll(c.ctx)
	if err != nil {
		return err
	}
	if err := c.times(func(int) error {
		select {
		case entry := <-watcher.Updates():
			if entry == nil {
				return errors.New("the watch ended early")
			}
			return intact(entry.Value())
		case <-time.After(c.patience):
			return errors.New("the watch stalls")
		}
	}); err != nil {
		return err
	}
	return watcher.Stop()
}

func carryObjects(c *carrier, name string) error {
	store, err := c.remote().ObjectStore(c.ctx, name)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.ctx, 2*c.patience)
	defer cancel()
	content := bytes.Repeat(payload, c.messages)
	if _, err := store.PutBytes(ctx, "file", content); err != nil {
		return err
	}
	if read, err := store.GetBytes(ctx, "file"); err != nil || !slices.Equal(read, content) {
		return errors.Join(errors.New("the object did not come back"), err)
	}
	if err := store.Delete(ctx, "file"); err != nil {
		return err
	}
	watcher, err := store.Watch(ctx)
	if err != nil {
		return err
	}
	return watcher.Stop()
}
