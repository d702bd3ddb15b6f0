// Package estate generates varied topologies from a seed and writes them as contracts, for benchmarks.
package estate

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"time"
)

// Shape says how much to generate. Equal shapes give equal estates.
type Shape struct {
	Seed    uint64
	Streams int
	// Consumers is the number on each stream.
	Consumers int
	// Channels is the number on each stream, each with an operation that publishes to it. Zero means two.
	Channels int
	// Contracts is the number of files that share the streams. Zero means one.
	Contracts int
	// Replicas of each stream. Zero means one.
	Replicas int
	// Keys is the number of seeded keys. With any, the first contract also declares their bucket.
	Keys int
}

// Objects counts the streams, consumers, buckets and keys.
func (s Shape) Objects() int {
	return s.Streams*(1+s.Consumers) + min(s.Keys, 1) + s.Keys
}

// Estate is a generated topology. Edit it and write it again to make a change.
type Estate struct {
	Contracts []Contract
}

// Contract is one file.
type Contract struct {
	Name, Version string
	Streams       []Stream
	Keys          []string
}

// ID returns the contract's AsyncAPI id.
func (c Contract) ID() string { return "urn:bench:" + c.Name }

// Stream is a stream with its channels and consumers. A zero limit is left undeclared.
type Stream struct {
	Key, Name, Description string
	Storage, Discard       string
	MaxAge                 time.Duration
	MaxMsgs, MaxBytes      int
	Replicas               int
	Channels               []Channel
	Consumers              []Consumer
}

// Channel has the address Prefix.{region}.{id}.
type Channel struct {
	Key, Prefix string
}

// Subject returns the wildcard subject that covers the channel.
func (c Channel) Subject() string { return c.Prefix + ".*.*" }

// Consumer is a durable pull consumer.
type Consumer struct {
	Key, Name string
	// Channel is the key of the channel that generates Filter. It is empty for a filter given natively, or none.
	Channel, Filter           string
	AckWait                   time.Duration
	MaxDeliver, MaxAckPending int
}

// Generate makes the estate of a shape.
func Generate(shape Shape) *Estate {
	random := rand.New(rand.NewPCG(shape.Seed, 0))
	e := &Estate{Contracts: make([]Contract, max(shape.Contracts, 1))}
	for i := range e.Contracts {
		e.Contracts[i] = Contract{Name: fmt.Sprintf("team%03d", i), Version: "1.0.0"}
	}
	for i := range shape.Streams {
		owner := &e.Contracts[i%len(e.Contracts)]
		owner.Streams = append(owner.Streams, newStream(random, shape, i))
	}
	for i := range shape.Keys {
		e.Contracts[0].Keys = append(e.Contracts[0].Keys, fmt.Sprintf("tenant%04d", i))
	}
	return e
}

// Streams returns the streams of all contracts.
func (e *Estate) Streams() []*Stream {
	var all []*Stream
	for _, c := range e.Contracts {
		for i := range c.Streams {
			all = append(all, &c.Streams[i])
		}
	}
	return all
}

func newStream(random *rand.Rand, shape Shape, n int) Stream {
	const day = 24 * time.Hour
	domain := pick(random, "orders", "billing", "shipping", "search", "audit", "telemetry", "accounts")
	s := Stream{
		Key:         fmt.Sprintf("%s%d", domain, n),
		Name:        fmt.Sprintf("%s_%d", domain, n),
		Description: fmt.Sprintf("Events of %s service %d", domain, random.IntN(1000)),
		Storage:     pick(random, "file", "file", "file", "memory"),
		Discard:     pick(random, "old", "old", "new"),
		MaxAge:      pick(random, time.Hour, day, 7*day, 30*day),
		MaxMsgs:     pick(random, 0, 0, 10_000, 1+random.IntN(5_000_000)),
		// The server reserves this much, so it has to be small enough for thousands of streams.
		MaxBytes: pick(random, 0, 0, 0, 256<<10, 1<<20),
		Replicas: max(shape.Replicas, 1),
	}
	for i := range cmp.Or(shape.Channels, 2) {
		event := fmt.Sprint(pick(random, "created", "changed", "closed", "failed"), i)
		s.Channels = append(s.Channels, Channel{Key: s.Key + "_" + event, Prefix: fmt.Sprintf("%s.s%d.%s", domain, n, event)})
	}
	for i := range shape.Consumers {
		s.Consumers = append(s.Consumers, newConsumer(random, s, i))
	}
	return s
}

func newConsumer(random *rand.Rand, s Stream, n int) Consumer {
	name := fmt.Sprint(pick(random, "indexer", "mailer", "archiver", "scorer"), n)
	c := Consumer{
		Key:           s.Key + "_" + name,
		Name:          name,
		AckWait:       pick(random, 10*time.Second, 45*time.Second, 2*time.Minute),
		MaxDeliver:    pick(random, 0, 5, 20),
		MaxAckPending: pick(random, 0, 0, 1+random.IntN(5000)),
	}
	switch channel := pick(random, s.Channels...); random.IntN(3) {
	case 0:
		c.Channel, c.Filter = channel.Key, channel.Subject()
	case 1:
		c.Filter = channel.Prefix + ".eu.*"
	}
	return c
}

func pick[T any](random *rand.Rand, choices ...T) T {
	return choices[random.IntN(len(choices))]
}
