package testbroker

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"
)

// probeCluster checks routes and placement, both of which can lag behind the election of a leader.
func (b *Broker) probeCluster() error {
	running := slices.DeleteFunc(slices.Clone(b.Servers), func(s *Server) bool { return !s.Running() })
	if err := b.probeRoutes(running); err != nil {
		return err
	}
	return b.probePlacement(len(running))
}

// probeRoutes sends a message between each two servers. An account's route is separate from the one that elects
// the leader, and can come up a second later.
func (b *Broker) probeRoutes(servers []*Server) error {
	subject := nats.NewInbox() + "."
	var conns []*nats.Conn
	for _, server := range servers {
		nc, err := nats.Connect(server.URL(), b.admin...)
		if err != nil {
			return err
		}
		defer nc.Close()
		conns = append(conns, nc)
		if _, err := nc.Subscribe(subject+server.Name, func(m *nats.Msg) { _ = m.Respond(nil) }); err != nil {
			return err
		}
	}
	return eventually("the routes between all servers", func() error {
		for i, nc := range conns {
			for _, server := range servers[:i] {
				if _, err := nc.Request(subject+server.Name, nil, 250*time.Millisecond); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// probePlacement creates and deletes a stream, because a new leader does not yet know enough of its peers to use them.
func (b *Broker) probePlacement(replicas int) error {
	const name = "TESTBROKER_PROBE"
	// After a deletion each server removes the account's folder if it is empty, which can break the test's first
	// create. A server discards names with a leading dot when it starts.
	identity, err := b.Conn.Request("$SYS.REQ.USER.INFO", nil, 2*time.Second)
	if err != nil {
		return err
	}
	account := gjson.GetBytes(identity.Data, "data.account").Str
	for _, server := range b.Servers {
		if err := os.MkdirAll(filepath.Join(b.dir, server.Name, "jetstream", account, "streams", ".keep"), 0o700); err != nil {
			return err
		}
	}
	config := map[string]any{"name": name, "storage": "memory", "num_replicas": replicas, "max_bytes": 1024}
	if _, err := b.request(2*time.Second, "STREAM.CREATE."+name, config); err != nil {
		return err
	}
	_, err = b.request(2*time.Second, "STREAM.DELETE."+name, nil)
	return err
}
