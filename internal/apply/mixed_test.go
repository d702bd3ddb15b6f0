package apply_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// The provider is connected to the one server that is new, and the other two run the binary of `make test-matrix`.
func TestAFeatureThatPartOfAClusterLacksIsRefusedOrGuarded(t *testing.T) {
	t.Parallel()
	if os.Getenv(testbroker.BinaryVariable) == "" {
		t.Skip("it needs an older server in " + testbroker.BinaryVariable)
	}
	s := newSite(t, testbroker.MixedCluster(), testbroker.Admin(nats.UserInfo("admin", "admin")), testbroker.Config(`accounts {
		APP {jetstream: enabled, users: [{user: admin, password: admin}]}
		SYS {users: [{user: system, password: system}]}
	}
	system_account: SYS`)).as("admin")
	newest, older := s.broker.Servers[0], s.broker.Servers[1]
	system, err := nats.Connect(older.URL(), nats.UserInfo("system", "system"))
	must(t, err)
	defer system.Close()
	version, err := topology.ParseVersion(system.ConnectedServerVersion())
	must(t, err)
	feature, needed := "allow_atomic", topology.V2_12
	if !version.Before(topology.V2_14) {
		t.Skip("this server knows every field of a stream")
	} else if !version.Before(topology.V2_12) {
		feature, needed = "allow_batched", topology.V2_14
	}
	s.elect(system, "META.LEADER.STEPDOWN", newest)
	s.declare("A{num_replicas: 3}").converge()
	s.declare(fmt.Sprintf("A{num_replicas: 3, %s: true}", feature))

	// An old leader is seen, and no promise in a contract outweighs that.
	s.elect(s.broker.Conn, "STREAM.LEADER.STEPDOWN.A", older)
	s.wantPlan("stream/A blocked ~ needs server")
	s.Definitions.MinimumServer = needed
	s.wantPlan("stream/A blocked")
	s.wantRefusal()

	// Old followers are not.
	s.elect(s.broker.Conn, "STREAM.LEADER.STEPDOWN.A", newest)
	s.Definitions.MinimumServer = topology.Version{}
	s.wantPlan("stream/A replica-change =0 ~ takes the stream offline")
	s.wantRefusal()
	s.fill(1, "a.1")

	// What the guard warns of does happen.
	config := s.info("A").Get("config").Raw
	must(t, s.broker.Conn.PublishRequest("$JS.API.STREAM.UPDATE.A", nats.NewInbox(), fmt.Appendf(nil, "%s,%q:true}", config[:len(config)-1], feature)))
	testbroker.Eventually(t, "the stream to go offline", func() error {
		if reply, err := s.broker.Conn.Request("a.1", nil, 2*time.Second); err == nil && gjson.GetBytes(reply.Data, "seq").Int() > 0 {
			return errors.New("it acknowledges a publish")
		}
		return nil
	})
}

// elect asks a leader to step down for a server, until that server is the one that is asked.
func (s *site) elect(conn *nats.Conn, stepDown string, server *testbroker.Server) {
	s.Helper()
	testbroker.Eventually(s, server.Name+" to lead", func() error {
		reply, err := conn.Request("$JS.API."+stepDown, fmt.Appendf(nil, `{"placement":{"preferred":%q}}`, server.Name), time.Second)
		if err == nil && !strings.Contains(string(reply.Data), "already leader") {
			err = errors.New(string(reply.Data))
		}
		return err
	})
}
