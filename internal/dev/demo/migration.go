package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/sourcegraph/conc"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
)

var migrateLine = regexp.MustCompile(`"stream/ORDERS@\w+" = 0`)

func (d *demo) planMigration(ctx context.Context) error {
	err := d.edit(contract, "max_msgs: 100}", "max_msgs: 1000000, storage: memory}", "AUDIT, storage: memory", "AUDIT, storage: file")
	if err == nil {
		err = d.terraform(ctx, "plan", planStart, 0, `"migration-required: relay: storage`)
	}
	if err != nil {
		return err
	}
	const input = "data.natscontract_bundle.shop.definitions"
	return d.edit("main.tf", input, input+"\n  migrate = { "+migrateLine.FindString(d.printed)+" }")
}

func (d *demo) migrate(ctx context.Context) error {
	billing, err := d.broker.JS.Consumer(ctx, "ORDERS", "billing")
	if err != nil {
		return err
	}
	// On one server a migration lets waiting pulls end, which by default takes up to 30 seconds.
	consuming, err := billing.Consume(d.clients.bill, jetstream.PullExpiry(time.Second))
	if err != nil {
		return err
	}
	defer consuming.Stop()
	stop := make(chan struct{})
	var publishing conc.WaitGroup
	publishing.Go(func() { d.clients.publish(ctx, d.broker.JS, stop) })
	err = d.terraform(ctx, "apply -auto-approve", "natscontract_topology.shop: Modifying", 0, "Apply complete!")
	close(stop)
	publishing.Wait()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	if broker.Poll(ctx, func() (bool, error) { return d.clients.caughtUp(), nil }) != nil {
		return errors.New("billing did not get every order")
	}
	return nil
}

func (d *demo) verifyMigration(context.Context) error {
	info, err := d.broker.Request("STREAM.INFO.ORDERS", nil)
	if err != nil {
		return err
	}
	c := &d.clients
	c.mu.Lock()
	defer c.mu.Unlock()
	storage, stored := info.Get("config.storage").String(), int(info.Get("state.messages").Int())
	fmt.Printf("The publisher had %d more orders acknowledged, and %d refused. The slowest took %s; nats.go waits %s before it retries.\n",
		c.acknowledged, len(c.failures), c.slowest.Round(time.Millisecond), jetstream.DefaultPubRetryWait)
	fmt.Printf("ORDERS has %s storage, and holds %d messages.\n", storage, stored)
	if storage != "memory" || c.acknowledged == 0 || stored != published+c.acknowledged {
		return errors.Join(append(c.failures, errors.New("ORDERS is not in memory with every acknowledged order"))...)
	}
	for i, got := range c.received {
		if want := order(billed + i); got != string(want) {
			return fmt.Errorf("billing got %s in place of %s", got, want)
		}
	}
	fmt.Printf("Billing got the %d orders that it had yet to see, each once and in order, without a restart.\n", len(c.received))
	return nil
}

// clients is what a publisher and billing saw of the migration.
type clients struct {
	mu           sync.Mutex
	acknowledged int
	failures     []error
	slowest      time.Duration
	received     []string
}

func order(n int) []byte { return fmt.Appendf(nil, `{"orderId":"%d"}`, n) }

// publish relies on nothing but the retries that nats.go makes by default.
func (c *clients) publish(ctx context.Context, js jetstream.JetStream, stop <-chan struct{}) {
	for {
		select {
		case <-stop:
			return
		case <-time.After(2 * time.Millisecond):
		}
		began := time.Now()
		_, err := js.Publish(ctx, "orders.eu.placed", order(published+c.acknowledged))
		c.mu.Lock()
		if c.slowest = max(c.slowest, time.Since(began)); err == nil {
			c.acknowledged++
		} else {
			c.failures = append(c.failures, err)
		}
		c.mu.Unlock()
	}
}

func (c *clients) bill(message jetstream.Msg) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.received = append(c.received, string(message.Data()))
	_ = message.Ack() // One that is lost shows as a repeated order.
}

func (c *clients) caughtUp() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return billed+len(c.received) >= published+c.acknowledged
}
