package testbroker

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats.go"
)

// Option changes what New starts.
type Option func(*setup)

type setup struct {
	nodes         int
	mixed         bool
	config        []string
	jetStream     []string
	noJetStream   bool
	domain        string
	acceptsLeaves bool
	hub           *Broker
	admin         []nats.Option
}

// Cluster starts three servers. Each has the placement tag "node:1", "node:2" or "node:3".
func Cluster() Option { return func(s *setup) { s.nodes = 3 } }

// MixedCluster is a Cluster in the middle of an upgrade: its first server is embedded, whatever BinaryVariable names.
func MixedCluster() Option { return func(s *setup) { s.nodes, s.mixed = 3, true } }

// Config adds top-level text to each server's configuration file: accounts, users, limits.
func Config(text string) Option { return func(s *setup) { s.config = append(s.config, text) } }

// JetStreamConfig adds text to the jetstream block, such as "max_file_store: 1MB".
func JetStreamConfig(text string) Option {
	return func(s *setup) { s.jetStream = append(s.jetStream, text) }
}

// NoJetStream starts servers without JetStream.
func NoJetStream() Option { return func(s *setup) { s.noJetStream = true } }

// Domain names the JetStream domain.
func Domain(name string) Option { return func(s *setup) { s.domain = name } }

// Admin gives the credentials of Broker.Conn, for a configuration that requires some.
func Admin(options ...nats.Option) Option {
	return func(s *setup) { s.admin = append(s.admin, options...) }
}

// Hub lets leaf nodes join, and names the hub's JetStream domain.
func Hub(domain string) Option {
	return func(s *setup) { s.acceptsLeaves, s.domain = true, domain }
}

// LeafOf starts a leaf node with a JetStream domain of its own. The hub must have been started with Hub.
func LeafOf(hub *Broker, domain string) Option {
	return func(s *setup) { s.hub, s.domain = hub, domain }
}

// ClusterName is the name of every cluster that this package starts.
const ClusterName = "test-cluster"

// configure chooses ports and writes out each server's configuration.
func (b *Broker) configure(s setup) error {
	if s.hub != nil && s.hub.leafPort == 0 {
		return errors.New("LeafOf needs a broker that was started with Hub")
	}
	ports, err := freePorts(2*s.nodes + 1)
	if err != nil {
		return err
	}
	clientPorts, routePorts := ports[:s.nodes], ports[s.nodes:2*s.nodes]
	if s.acceptsLeaves {
		b.leafPort = ports[2*s.nodes]
	}
	routes := make([]string, s.nodes)
	for i, port := range routePorts {
		routes[i] = fmt.Sprintf(`"nats://%s"`, loopback(port))
	}
	brokerID := strings.ToLower(rand.Text()[:6])

	for i, port := range clientPorts {
		name := fmt.Sprintf("n%d-%s", i+1, brokerID)
		var text strings.Builder
		line := func(format string, args ...any) { fmt.Fprintf(&text, format+"\n", args...) }
		line("server_name: %q\nlisten: %q\nserver_tags: [\"node:%d\"]", name, loopback(port), i+1)
		if !s.noJetStream {
			line("jetstream {\nstore_dir: %q", filepath.Join(b.dir, name))
			if s.domain != "" {
				line("domain: %q", s.domain)
			}
			line("%s\n}", strings.Join(s.jetStream, "\n"))
		}
		if s.nodes > 1 {
			// Without no_advertise a client would learn the way around a Tap.
			line("cluster {name: %q, listen: %q, no_advertise: true, routes: [%s]}",
				ClusterName, loopback(routePorts[i]), strings.Join(routes, ", "))
		}
		if s.acceptsLeaves && i == 0 {
			line("leafnodes {listen: %q}", loopback(b.leafPort))
		}
		if s.hub != nil {
			line(`leafnodes {remotes: [{url: "nats://%s"}]}`, loopback(s.hub.leafPort))
		}
		line("%s", strings.Join(s.config, "\n"))
		b.Servers = append(b.Servers, &Server{
			Name: name, port: port, config: text.String(), configFile: filepath.Join(b.dir, name+".conf"), embedded: s.mixed && i == 0,
		})
	}
	return nil
}
