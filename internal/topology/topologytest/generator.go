// Package topologytest generates seeded configs over the whole field table, for property tests.
package topologytest

import (
	"encoding/hex"
	"math/rand/v2"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Generator draws configs. Each stream's subjects start with Prefix(name), so streams never overlap.
type Generator struct {
	*rand.Rand
	// Server leaves newer fields out of valid configs; zero stands for the newest.
	Server topology.Version
	// Clustered allows several replicas.
	Clustered bool
}

// New returns a generator for a server without a cluster.
func New(seed uint64, server topology.Version) *Generator {
	return &Generator{Rand: rand.New(rand.NewPCG(seed, 0)), Server: server}
}

// Prefix returns the first token of the subjects that are generated for a stream.
func Prefix(stream string) string { return "s" + hex.EncodeToString([]byte(stream)) }

// Pick returns one of choices.
func Pick[T any](g *Generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// overlay sets the fields of count random settings in record.
func (g *Generator) overlay(table *topology.Table, record any, settings []string, count int, stream string, origins []string) {
	origin := func() string { return Pick(g, append([]string{"ABSENT"}, origins...)...) }
	for range count {
		setting := Pick(g, settings...)
		if g.Clustered && g.IntN(8) == 0 {
			setting = Pick(g, `"num_replicas":3`, `"num_replicas":3`, `"num_replicas":2`)
		}
		first := origin()
		setting = strings.NewReplacer("@", Prefix(stream), "#1", Prefix(first), "ORIGIN1", first, "ORIGIN2", origin()).Replace(setting)
		if decoded, err := table.Decode("{"+setting+"}", record); err != nil || decoded.UnknownSet > 0 {
			panic("topologytest: bad setting " + setting)
		}
	}
}

// AnyStream returns a stream config that may break rules. Its mirror or sources name origins, or a stream that does not exist.
func (g *Generator) AnyStream(name string, origins ...string) *topology.Stream {
	s := &topology.Stream{Name: name}
	g.overlay(topology.StreamTable, s, streamShapes, 1, name, origins)
	g.overlay(topology.StreamTable, s, streamSettings, g.IntN(7), name, origins)
	if g.IntN(3) == 0 {
		g.overlay(topology.StreamTable, s, doubtfulStreamSettings, 1, name, origins)
	}
	return s
}

// Stream returns a stream config that passes the rules for one stream.
func (g *Generator) Stream(name string, origins ...string) *topology.Stream {
	for {
		if s := g.AnyStream(name, origins...); g.validStream(s) {
			return s
		}
	}
}

// ChangedStream returns a valid config that differs from s in one or a few fields. It may be sealed.
func (g *Generator) ChangedStream(s *topology.Stream, origins ...string) *topology.Stream {
	for {
		changed := *s
		switch g.IntN(20) {
		case 0:
			changed.Sealed = true
		case 1, 2:
			g.overlay(topology.StreamTable, &changed, streamShapes, 1, s.Name, origins)
		case 3, 4, 5, 6, 7:
			g.dropField(&changed)
		default:
			g.overlay(topology.StreamTable, &changed, streamSettings, 1+g.IntN(2), s.Name, origins)
		}
		if changed.Name == s.Name && differ(s, &changed) && g.validStream(&changed) {
			return &changed
		}
	}
}

// AnyConsumer returns a consumer config for stream that may break rules.
func (g *Generator) AnyConsumer(name string, stream *topology.Stream) *topology.Consumer {
	c := &topology.Consumer{DurableName: name, AckPolicy: topology.AckExplicit}
	g.overlay(topology.ConsumerTable, c, consumerSettings, g.IntN(6), stream.Name, nil)
	if g.IntN(3) == 0 {
		g.overlay(topology.ConsumerTable, c, doubtfulConsumerSettings, 1, stream.Name, nil)
	}
	return c
}

// Consumer returns a consumer config that passes the rules for one consumer on stream.
func (g *Generator) Consumer(name string, stream *topology.Stream) *topology.Consumer {
	for {
		if c := g.AnyConsumer(name, stream); g.validConsumer(c, stream) {
			return c
		}
	}
}

// ChangedConsumer returns a valid config that differs from c in one or a few fields.
func (g *Generator) ChangedConsumer(c *topology.Consumer, stream *topology.Stream) *topology.Consumer {
	for {
		changed := *c
		if g.IntN(4) == 0 {
			g.dropField(&changed)
		} else {
			g.overlay(topology.ConsumerTable, &changed, consumerSettings, 1+g.IntN(2), stream.Name, nil)
		}
		if changed.AckPolicy != "" && differ(c, &changed) && g.validConsumer(&changed, stream) {
			return &changed
		}
	}
}

// Bucket returns valid options. Its mirror or sources name the buckets in origins, or one that does not exist.
func (g *Generator) Bucket(name string, origins ...string) *topology.Bucket {
	for {
		b := &topology.Bucket{Bucket: name}
		g.overlay(topology.BucketTable, b, storeSettings, g.IntN(5), name, origins)
		g.overlay(topology.BucketTable, b, bucketSettings, g.IntN(4), name, origins)
		if s, _, problems := topology.Lower(b, 0); len(problems) == 0 && g.validStream(s) {
			return b
		}
	}
}

// ObjectStore returns valid options.
func (g *Generator) ObjectStore(name string) *topology.ObjectStore {
	o := &topology.ObjectStore{Bucket: name}
	g.overlay(topology.ObjectStoreTable, o, storeSettings, g.IntN(6), name, nil)
	return o
}

// Written returns the fields of record that are not zero, as if an author had written just those.
func Written(record interface{ Table() *topology.Table }) topology.FieldSet {
	var set topology.FieldSet
	for _, f := range record.Table().Fields {
		if !f.IsZero(record) {
			set = set.With(f)
		}
	}
	return set
}

func (g *Generator) dropField(config topology.Config) {
	table := config.Table()
	table.Field(Pick(g, table.Names(Written(config))...)).In(config).SetZero()
}

func differ(a, b topology.Config) bool {
	return topology.Diff(topology.Normal(a), topology.Normal(b)) != 0
}

func (g *Generator) validStream(s *topology.Stream) bool {
	return len(topology.CheckStream(s))+len(topology.CheckVersion(s, g.Server)) == 0
}

func (g *Generator) validConsumer(c *topology.Consumer, stream *topology.Stream) bool {
	return len(topology.CheckConsumer(c, stream))+len(topology.CheckVersion(c, g.Server)) == 0
}
