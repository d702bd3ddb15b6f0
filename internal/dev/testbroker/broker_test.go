package testbroker_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
)

func TestMessagesSurviveARestart(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t)
	b.Must(t, "STREAM.CREATE.A", `{"name":"A"}`)
	b.Fill(t, "A", 3)
	if err := b.Restart(); err != nil {
		t.Fatal(err)
	}
	if got := b.Must(t, "STREAM.INFO.A", nil).Get("state.messages").Int(); got != 3 {
		t.Errorf("%d messages after the restart, want 3", got)
	}
}

func TestClusterIsEmptyAndPlacesThreeReplicasAtOnce(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t, testbroker.Cluster())
	if names := b.Must(t, "STREAM.NAMES", nil); names.Get("total").Int() != 0 {
		t.Errorf("a new cluster has streams: %s", names)
	}
	info := b.Must(t, "STREAM.CREATE.A", `{"name":"A","num_replicas":3}`)
	if b.Server(info.Get("cluster.leader").String()) == nil {
		t.Errorf("the leader is none of our servers: %s", info)
	}
}

func TestLeafHasItsOwnDomain(t *testing.T) {
	t.Parallel()
	hub := testbroker.Start(t, testbroker.Hub("hub"))
	leaf := testbroker.Start(t, testbroker.LeafOf(hub, "edge"))
	if got := leaf.Must(t, "INFO", nil).Get("domain").String(); got != "edge" {
		t.Errorf("domain %q, want edge", got)
	}
}

func TestOperatorModeWithMutualTLS(t *testing.T) {
	t.Parallel()
	operator := testbroker.NewOperator(t)
	admin := operator.Account("APP").User("admin")
	b := testbroker.Start(t, operator.Trusted(admin), testbroker.TLS(testbroker.NewCertificates(t), "verify: true"))
	if b.APILevel < 1 || !b.Conn.TLSRequired() || !b.Conn.AuthRequired() {
		t.Errorf("level %d, TLS %t, authentication %t", b.APILevel, b.Conn.TLSRequired(), b.Conn.AuthRequired())
	}
}

func TestTapCutsOnEitherSideOfAWrite(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		hook   func(*testbroker.Tap, testbroker.Match, func(testbroker.Publish))
		writes []string
	}{
		"before": {(*testbroker.Tap).Before, nil},
		"after":  {(*testbroker.Tap).After, []string{"$JS.API.STREAM.CREATE.A"}},
	} {
		t.Run(name, func(t *testing.T) {
			b := testbroker.Start(t)
			tap := b.Tap(t)
			tap.SetRoundTrip(2 * time.Millisecond)
			c.hook(tap, testbroker.Publish.IsWrite, func(testbroker.Publish) { tap.Cut() })
			nc, err := nats.Connect(tap.URL(), nats.NoReconnect())
			if err != nil {
				t.Fatal(err)
			}
			if _, err := nc.Request("$JS.API.INFO", nil, time.Minute); err != nil {
				t.Fatal(err)
			}
			if _, err := nc.Request("$JS.API.STREAM.CREATE.A", []byte(`{"name":"A"}`), time.Minute); !errors.Is(err, nats.ErrConnectionClosed) {
				t.Errorf("the client saw %v, want a closed connection", err)
			}
			if got := tap.Writes(); !slices.Equal(got, c.writes) || tap.Connections() != 1 {
				t.Errorf("writes %v on %d connections, want %v on one", got, tap.Connections(), c.writes)
			}
			if got := b.Must(t, "STREAM.NAMES", nil).Get("total").Int(); int(got) != len(c.writes) {
				t.Errorf("%d streams exist, want %d", got, len(c.writes))
			}
		})
	}
}
