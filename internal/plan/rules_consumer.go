package plan

import (
	"cmp"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

type consumerChange struct {
	have, want *topology.Consumer
	seen       *live.Consumer
	// streamNow and stream are the stream before and after the apply; nil where it was not seen.
	streamNow, stream *topology.Stream
}

type cc = consumerChange

var consumerRules = slices.Concat(filterRules("filter_subject"), filterRules("filter_subjects"), []rule[cc]{
	{field: "max_deliver"},
	{field: "max_deliver", when: func(c cc) bool { return Tighter(c.have.MaxDeliver, c.want.MaxDeliver) },
		guard: Guard{Kind: DeliveryChange, Risk: Unacknowledged, Effect: "messages already tried that often are given up"}},

	{field: "inactive_threshold"},
	{field: "inactive_threshold", when: cc.expiresSooner,
		guard: Guard{Kind: DeliveryChange, Risk: Backlog, Effect: "the server deletes the consumer when it is idle that long"}},
	{field: "inactive_threshold", when: func(c cc) bool { return c.expiresSooner() && c.onInterest() }, guard: unwanted},

	{field: "headers_only"},
	{field: "headers_only", when: func(c cc) bool { return c.want.HeadersOnly && c.acksRemove() },
		guard: Guard{Kind: DeliveryChange, Risk: Backlog, Effect: "messages are acknowledged, and removed, without their payloads being delivered"}},

	{field: "deliver_subject"},
	{field: "deliver_subject", when: func(c cc) bool { return c.have.Push() != c.want.Push() },
		refuse: verdict.MigrationRequired, text: "cannot be added or removed: a consumer is push or pull for life"},
	{field: "deliver_subject", when: func(c cc) bool { return c.want.Push() && c.seen.PushBound },
		refuse: verdict.Blocked, text: "cannot change while a subscriber is bound", next: "Stop the subscriber, then plan again."},

	{field: "num_replicas"},
	{field: "num_replicas", when: cc.fewerReplicas, guard: Guard{Kind: ReplicaChange, Effect: "fewer servers hold the consumer's position"}},
})

func filterRules(field string) []rule[cc] {
	return []rule[cc]{
		{field: field},
		{field: field, when: func(c cc) bool { return !coversAll(c.want, c.have) },
			guard: Guard{Kind: DeliveryChange, Risk: Backlog, Effect: "waiting messages on the dropped subjects are never delivered"}},
		{field: field, when: func(c cc) bool { return !coversAll(c.have, c.want) },
			guard: Guard{Kind: DeliveryChange, Risk: Passed, Effect: "the position is not rewound, so older messages on the added subjects are never delivered"}},
		// Any new filter makes the server sweep an interest stream.
		{field: field, when: cc.onInterest, guard: unwanted},
	}
}

var unwanted = Guard{Kind: DeliveryChange, Risk: Unwanted, Effect: "messages that no other consumer wants are removed"}

func (c consumerChange) expiresSooner() bool {
	return Tighter(c.have.InactiveThreshold, c.want.InactiveThreshold)
}

func (c consumerChange) onInterest() bool {
	return hasRetention(c.stream, topology.RetentionInterest) || hasRetention(c.streamNow, topology.RetentionInterest)
}

func (c consumerChange) acksRemove() bool { return !hasRetention(c.stream, topology.RetentionLimits) }

func (c consumerChange) fewerReplicas() bool {
	return c.stream == nil || c.streamNow == nil ||
		cmp.Or(c.want.Replicas, c.stream.Replicas) < cmp.Or(c.have.Replicas, c.streamNow.Replicas)
}

func hasRetention(s *topology.Stream, retention string) bool {
	return s != nil && s.Retention == retention
}

func filtersOf(c *topology.Consumer) []string {
	if filters := c.Filters(); len(filters) > 0 {
		return filters
	}
	return []string{">"}
}

func coversAll(outer, inner *topology.Consumer) bool {
	return !slices.ContainsFunc(filtersOf(inner), func(f string) bool { return !subject.Covers(filtersOf(outer), f) })
}

func overlapsAny(a, b []string) bool {
	return slices.ContainsFunc(a, func(x string) bool {
		return slices.ContainsFunc(b, func(y string) bool { return subject.Overlap(x, y) })
	})
}
