// Command demo walks through examples/shop with a real CLI and an embedded server. It fails if any step
// turns out otherwise than it says.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli"
)

const (
	published = 1000
	billed    = 700
	contract  = "contracts/orders.yaml"

	handEditedAckWait = 5 * time.Minute
)

type demo struct {
	broker    *testbroker.Broker
	workspace *tfcli.Workspace
	// printed is the output of the last command.
	printed string
	clients clients
}

var steps = []struct {
	title string
	run   func(*demo, context.Context) error
}{
	{"Apply the contract in examples/shop to an empty server.", (*demo).firstApply},
	{"Publish 1,000 orders. Billing gets through 700 of them.", (*demo).traffic},
	{"Someone changes billing's ack_wait by hand.", (*demo).drift},
	{"A pull request lowers max_msgs on ORDERS to 100, and moves AUDIT to memory.", (*demo).editContract},
	{"The plan has an update, a guard with its cost, and a migration.", (*demo).plan},
	{"Apply refuses before its first write.", (*demo).refusedApply},
	{"Nothing was lost, and nothing was written.", (*demo).verify},
	{"Another pull request only moves ORDERS to memory. Its plan gives a line for migrate.", (*demo).planMigration},
	{"With that line pasted, apply migrates ORDERS while orders are published and billed.", (*demo).migrate},
	{"What the clients saw: nothing was lost.", (*demo).verifyMigration},
}

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "The demo failed:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	checkout, errCheckout := tfcli.Checkout()
	cli, errCLI := tfcli.FindCLI()
	provider, errProvider := tfcli.FindProvider(ctx)
	if err := errors.Join(errCheckout, errCLI, errProvider); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "natscontract-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	d := &demo{}
	if d.broker, err = testbroker.New(); err != nil {
		return err
	}
	defer d.broker.Close()
	if d.workspace, err = tfcli.New(scratch, cli, map[string]string{tfcli.Source: provider}); err != nil {
		return err
	}
	d.workspace.Env = append(d.workspace.Env, "NATS_URL="+d.broker.URL())
	if err := d.workspace.Copy(".", filepath.Join(checkout, "examples", "shop")); err != nil {
		return err
	}
	fmt.Println("An embedded NATS server is listening on", d.broker.URL())
	for i, step := range steps {
		fmt.Printf("\n==> %d. %s\n", i+1, step.title)
		if err := step.run(d, ctx); err != nil {
			return err
		}
	}
	return nil
}

// terraform runs the CLI, prints its output from a marker on, and checks the exit code and the output.
func (d *demo) terraform(ctx context.Context, command, from string, exit int, phrases ...string) error {
	fmt.Printf("\n$ %s %s\n", filepath.Base(d.workspace.CLI), command)
	result, err := d.workspace.Run(ctx, strings.Fields(command)...)
	if err != nil {
		return err
	}
	output := result.Output()
	d.printed = output
	fmt.Println(strings.TrimRight(output[max(strings.Index(output, from), 0):], "\n"))
	if result.ExitCode != exit {
		return fmt.Errorf("%s exited with %d, not %d", command, result.ExitCode, exit)
	}
	for _, phrase := range phrases {
		if !result.Contains(phrase) {
			return fmt.Errorf("%s did not print %q", command, phrase)
		}
	}
	return nil
}

const planStart = "  # natscontract_topology.shop"

func (d *demo) firstApply(ctx context.Context) error {
	return d.terraform(ctx, "apply -auto-approve", planStart, 0, `"stream/ORDERS" = "create"`)
}

func (d *demo) traffic(ctx context.Context) error {
	for i := range published {
		if _, err := d.broker.JS.Publish(ctx, "orders.eu.placed", order(i)); err != nil {
			return err
		}
	}
	billing, err := d.broker.JS.Consumer(ctx, "ORDERS", "billing")
	if err != nil {
		return err
	}
	batch, err := billing.Fetch(billed)
	if err != nil {
		return err
	}
	for message := range batch.Messages() {
		if err := message.DoubleAck(ctx); err != nil {
			return err
		}
	}
	return errors.Join(batch.Error(), d.countOrders())
}

func (d *demo) drift(ctx context.Context) error {
	billing, err := d.broker.JS.Consumer(ctx, "ORDERS", "billing")
	if err != nil {
		return err
	}
	config := billing.CachedInfo().Config
	config.AckWait = handEditedAckWait
	_, err = d.broker.JS.UpdateConsumer(ctx, "ORDERS", config)
	return err
}

func (d *demo) editContract(context.Context) error {
	return d.edit(contract, "max_msgs: 1000000", "max_msgs: 100", "storage: file", "storage: memory")
}

// edit replaces pairs of old and new text in a file of the workspace.
func (d *demo) edit(file string, pairs ...string) error {
	text, err := os.ReadFile(d.workspace.Path(file))
	if err != nil {
		return err
	}
	return d.workspace.Write(file, strings.NewReplacer(pairs...).Replace(string(text)))
}

func (d *demo) plan(ctx context.Context) error {
	return d.terraform(ctx, "plan", planStart, 0, `"update: ack_wait`, `"guard-required: limit-reduction`, `"migration-required: relay: storage`,
		"This removes 900 of 1,000 messages; consumer billing has not yet processed 200 of them")
}

func (d *demo) refusedApply(ctx context.Context) error {
	return d.terraform(ctx, "apply -auto-approve", "Error:", 1, "Apply refused 2 rows; nothing was written")
}

func (d *demo) verify(ctx context.Context) error {
	billing, err := d.broker.JS.Consumer(ctx, "ORDERS", "billing")
	if err != nil {
		return err
	}
	wait := billing.CachedInfo().Config.AckWait
	fmt.Printf("billing's ack_wait is still %s: even the safe update waits for the rest.\n", wait)
	if wait != handEditedAckWait {
		return errors.New("the refused apply wrote something")
	}
	return d.countOrders()
}

func (d *demo) countOrders() error {
	info, err := d.broker.Request("STREAM.INFO.ORDERS", nil)
	if err != nil {
		return err
	}
	stored := info.Get("state.messages").Int()
	fmt.Printf("ORDERS holds %d messages.\n", stored)
	if stored != published {
		return fmt.Errorf("%d messages were published", published)
	}
	return nil
}
