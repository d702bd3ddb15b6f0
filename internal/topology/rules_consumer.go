package topology

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	wording "github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

var consumerRules = []rule[*Consumer]{
	{CodeName, Refused, "name", "name differs from durable_name", "Remove name.",
		func(c *Consumer) bool { return c.Name != "" && c.DurableName != "" && c.Name != c.DurableName }},
	{CodeConflict, Refused, "opt_start_seq", "opt_start_seq and deliver_policy: by_start_sequence need each other", "Set both or neither.",
		func(c *Consumer) bool { return (c.OptStartSeq > 0) != (c.DeliverPolicy == "by_start_sequence") }},
	{CodeConflict, Refused, "opt_start_time", "opt_start_time and deliver_policy: by_start_time need each other", "Set both or neither.",
		func(c *Consumer) bool { return c.OptStartTime.IsZero() == (c.DeliverPolicy == "by_start_time") }},
	{CodeConflict, Refused, "deliver_policy", "deliver_policy: last_per_subject needs a filter", "Set filter_subject, to \">\" for every subject.",
		func(c *Consumer) bool { return c.DeliverPolicy == "last_per_subject" && len(c.Filters()) == 0 }},
	{CodeConflict, Refused, "filter_subjects", "filter_subjects excludes filter_subject", "Put every filter in filter_subjects.",
		func(c *Consumer) bool { return c.FilterSubject != "" && len(c.FilterSubjects) > 0 }},
	{CodeConflict, Refused, "backoff", "backoff has more entries than max_deliver allows attempts", "Shorten backoff or raise max_deliver.",
		func(c *Consumer) bool { return c.MaxDeliver > 0 && int64(len(c.Backoff)) > c.MaxDeliver }},
	{CodeConflict, Tolerated, "ack_wait", "the server replaces ack_wait with the first entry of backoff", "Remove ack_wait, or make them equal.",
		func(c *Consumer) bool { return len(c.Backoff) > 0 && c.AckWait != 0 && c.AckWait != c.Backoff[0] }},
	{CodeValue, Refused, "sample_freq", "sample_freq is not a whole percentage", "Write it as 10% or \"10\".",
		func(c *Consumer) bool {
			percent, err := strconv.Atoi(strings.TrimSuffix(c.SampleFreq, "%"))
			return c.SampleFreq != "" && (err != nil || percent < 0)
		}},
	{CodeValue, RefusedOnWrite, "max_expires", "max_expires is below 1ms", "Use 1ms or more.",
		func(c *Consumer) bool { return below(c.MaxExpires, time.Millisecond) }},

	{CodeValue, RefusedOnWrite, "deliver_subject", "deliver_subject is invalid, holds a wildcard or belongs to the server", "Use a plain subject of your own, such as deliver.billing.",
		func(c *Consumer) bool {
			return c.Push() && (!subject.ValidSubject(c.DeliverSubject) || overlapsAny(reservedDestinations, c.DeliverSubject))
		}},
	{CodeValue, Refused, "idle_heartbeat", "idle_heartbeat is below 100ms", "Use 100ms or more.",
		func(c *Consumer) bool { return below(c.IdleHeartbeat, shortestInterval) }},
	{CodeConflict, Refused, "flow_control", "flow_control needs idle_heartbeat", "Set idle_heartbeat, to 5s for example.",
		func(c *Consumer) bool {
			return c.Push() && c.FlowControl && c.IdleHeartbeat == 0 && c.AckPolicy != AckFlowControl
		}},
	pushOnly(Refused, "rate_limit_bps", func(c *Consumer) bool { return c.RateLimit > 0 }),
	pushOnly(Refused, "idle_heartbeat", func(c *Consumer) bool { return c.IdleHeartbeat > 0 }),
	pushOnly(Refused, "flow_control", func(c *Consumer) bool { return c.FlowControl }),
	pushOnly(Tolerated, "deliver_group", func(c *Consumer) bool { return c.DeliverGroup != "" }),
	pullOnly(Refused, "max_waiting", func(c *Consumer) bool { return c.MaxWaiting > 0 }),
	pullOnly(Refused, "priority_policy", (*Consumer).prioritizes),
	pullOnly(Tolerated, "max_batch", func(c *Consumer) bool { return c.MaxBatch > 0 }),
	pullOnly(Tolerated, "max_expires", func(c *Consumer) bool { return c.MaxExpires > 0 }),
	pullOnly(Tolerated, "max_bytes", func(c *Consumer) bool { return c.MaxBytes > 0 }),

	{CodePushPull, Refused, "ack_policy", "ack_policy: flow_control is for push consumers", "Set deliver_subject, or use ack_policy: explicit.",
		func(c *Consumer) bool { return c.AckPolicy == AckFlowControl && !c.Push() }},
	{CodeConflict, Refused, "ack_policy", "ack_policy: flow_control excludes ack_wait, backoff, max_deliver and an unlimited max_ack_pending", "Remove them.",
		func(c *Consumer) bool {
			return c.AckPolicy == AckFlowControl && (c.AckWait != 0 || len(c.Backoff) > 0 || c.MaxDeliver > 0 || c.MaxAckPending < 0)
		}},
	{CodeConflict, Tolerated, "idle_heartbeat", "the server sets idle_heartbeat to 1s under ack_policy: flow_control", "Remove it.",
		func(c *Consumer) bool {
			return c.AckPolicy == AckFlowControl && c.IdleHeartbeat != 0 && c.IdleHeartbeat != flowControlHeartbeat
		}},
	{CodeConflict, Refused, "max_ack_pending", "a push consumer with ack_policy: none cannot have max_ack_pending", "Remove it, or use ack_policy: explicit.",
		func(c *Consumer) bool { return c.pushesUnacknowledged() && c.MaxAckPending > 0 }},

	{CodeConflict, Refused, "priority_policy", "priority_policy needs priority_groups", "Name a group.",
		func(c *Consumer) bool { return c.prioritizes() && len(c.PriorityGroups) == 0 }},
	{CodeConflict, RefusedOnWrite, "priority_groups", "priority_groups needs a priority_policy", "Set one, or remove the groups.",
		func(c *Consumer) bool { return !c.prioritizes() && len(c.PriorityGroups) > 0 }},
	{CodeConflict, RefusedOnWrite, "priority_timeout", "priority_timeout needs a priority_policy", "Set priority_policy: pinned_client, or remove the timeout.",
		func(c *Consumer) bool { return !c.prioritizes() && c.PriorityTimeout > 0 }},
	{CodeValue, RefusedOnWrite, "priority_groups", "one of priority_groups has an invalid name", "Use 1 to 16 of the letters, digits, /, _, = and -.",
		func(c *Consumer) bool { return slices.ContainsFunc(c.PriorityGroups, invalidGroup) }},
}

var reservedDestinations = []string{
	"_R_.>", "_GR_.>", "$GR.>", "$JS.API", "$JS.API.>", "$JS.*.API", "$JS.*.API.>", "$JS.ACK", "$JS.ACK.>",
	"$JS.FC", "$JS.FC.>", "$JS.SNAPSHOT", "$JS.SNAPSHOT.>", "$JS.EVENT", "$JS.EVENT.>",
}

func pushOnly(severity Severity, field string, set func(*Consumer) bool) rule[*Consumer] {
	return rule[*Consumer]{CodePushPull, severity, field, field + " is for push consumers, and this one has no deliver_subject", "Remove it, or set deliver_subject.",
		func(c *Consumer) bool { return !c.Push() && set(c) }}
}

func pullOnly(severity Severity, field string, set func(*Consumer) bool) rule[*Consumer] {
	return rule[*Consumer]{CodePushPull, severity, field, field + " is for pull consumers, and this one has a deliver_subject", "Remove one of them.",
		func(c *Consumer) bool { return c.Push() && set(c) }}
}

func (c *Consumer) prioritizes() bool { return c.PriorityPolicy != "" && c.PriorityPolicy != "none" }

func (c *Consumer) pushesUnacknowledged() bool {
	return c.Push() && cmp.Or(c.AckPolicy, AckNone) == AckNone
}

func invalidGroup(name string) bool {
	return len(name) > 16 || !subject.BaseToken(strings.ReplaceAll(strings.ReplaceAll(name, "/", "_"), "=", "_"))
}

// filterPlace returns where c.Filters()[i] is written.
func (c *Consumer) filterPlace(i int) place {
	if len(c.FilterSubjects) == 0 || c.FilterSubject != "" {
		return at("filter_subject")
	}
	return at("filter_subjects").item(i)
}

type consumerOn struct {
	*Consumer
	stream *Stream
}

var consumerStreamRules = []rule[consumerOn]{
	{CodeConsumerStream, RefusedOnWrite, "num_replicas", "num_replicas is above the stream's", "Leave it out to follow the stream.",
		func(c consumerOn) bool { return c.Replicas > max(c.stream.Replicas, 1) }},
	{CodeConsumerStream, RefusedOnWrite, "num_replicas", "num_replicas must equal the stream's under interest or workqueue retention", "Leave it out to follow the stream.",
		func(c consumerOn) bool {
			return c.Replicas > 0 && c.Replicas < c.stream.Replicas && !c.stream.keepsByLimits()
		}},
	{CodeConsumerStream, RefusedOnWrite, "max_ack_pending", "max_ack_pending is above the stream's consumer_limits", "Lower it, or leave it out to get the stream's.",
		func(c consumerOn) bool {
			limit := c.stream.ConsumerLimits.MaxAckPending
			return limit > 0 && c.MaxAckPending > limit
		}},
	{CodeConsumerStream, RefusedOnWrite, "max_ack_pending", "a push consumer with ack_policy: none would inherit max_ack_pending from the stream's consumer_limits, and cannot have one", "Set max_ack_pending: unlimited.",
		func(c consumerOn) bool {
			return c.pushesUnacknowledged() && c.MaxAckPending == 0 && c.stream.ConsumerLimits.MaxAckPending > 0
		}},
	{CodeConsumerStream, RefusedOnWrite, "inactive_threshold", "inactive_threshold is above the stream's consumer_limits", "Lower it, or leave it out to get the stream's.",
		func(c consumerOn) bool {
			limit := c.stream.ConsumerLimits.InactiveThreshold
			return limit > 0 && c.InactiveThreshold > limit
		}},
	{CodeDeliveryCycle, RefusedOnWrite, "deliver_subject", "deliver_subject is captured by the consumer's own stream", "Deliver under another prefix.",
		func(c consumerOn) bool { return c.Push() && overlapsAny(c.stream.Captured(), c.DeliverSubject) }},
	{CodeWorkqueue, Refused, "ack_policy", "a consumer of a workqueue needs ack_policy: explicit", "Set it so.",
		func(c consumerOn) bool {
			return c.stream.Retention == RetentionWorkQueue && c.AckPolicy != AckExplicit && c.AckPolicy != AckFlowControl
		}},
	{CodeWorkqueue, RefusedOnWrite, "deliver_policy", "a consumer of a workqueue needs deliver_policy: all", "Leave it out.",
		func(c consumerOn) bool {
			return c.stream.Retention == RetentionWorkQueue && cmp.Or(c.DeliverPolicy, DeliverAll) != DeliverAll
		}},
}

// CheckConsumer returns what is wrong with a consumer config, as declared or as a baseline, alone and
// on its stream. The stream may be nil where it is not known.
func CheckConsumer(c *Consumer, stream *Stream) []Problem {
	var ps problems
	if c.DurableName == "" {
		ps.add(CodeName, Refused, at("durable_name"), "a consumer without durable_name is ephemeral, and the server deletes it when idle", "", "Set durable_name.")
	} else {
		ps.checkName(at("durable_name"), c.DurableName)
	}
	ps.checkProse(c.Description, c.Metadata)
	ps.checkValues(ConsumerTable, c)
	applyRules(&ps, consumerRules, c, ConsumerTable, c, nil)
	if stream != nil {
		applyRules(&ps, consumerStreamRules, consumerOn{c, stream}, ConsumerTable, c, nil)
	}
	ps.checkConsumerFilters(c, stream)
	return ps
}

func (ps *problems) checkConsumerFilters(c *Consumer, stream *Stream) {
	filters := c.Filters()
	for i, filter := range filters {
		if !ps.checkFilter(CodeFilter, c.filterPlace(i), filter) {
			return
		}
	}
	if i, j, found := firstOverlap(filters, nested); found {
		ps.add(CodeFilter, Refused, c.filterPlace(j), "one of filter_subjects lies within another", quotePair(filters[i], filters[j]), "Keep the wider one.")
	}
	if stream != nil && len(filters) > 0 {
		*ps = append(*ps, CheckFilters(c, stream.Name, stream.Stored())...)
	}
}

// CheckFilters returns a problem for each valid filter of a consumer that matches none of the subjects that its stream stores.
func CheckFilters(c *Consumer, stream string, stored []string) []Problem {
	var ps problems
	for i, filter := range c.Filters() {
		if !overlapsAny(stored, filter) {
			ps.add(CodeFilterStream, Tolerated, c.filterPlace(i), c.filterPlace(i).String()+" matches no subject of the stream",
				strconv.Quote(filter)+"; "+stream+" stores "+cmp.Or(wording.Shorten(stored, 5, ", "), "nothing"), "Correct the filter, or add the subject to the stream.")
		}
	}
	return ps
}

// CheckWorkqueue returns, for each consumer of a workqueue that shares a subject with an earlier one,
// the first such clash. For a stream with another retention it returns nothing.
func CheckWorkqueue(stream *Stream, consumers []*Consumer) []Clash {
	if stream.Retention != RetentionWorkQueue || len(consumers) < 2 {
		return nil
	}
	filters := make([][]string, len(consumers))
	for i, c := range consumers {
		if !c.ServerOwned() {
			filters[i] = c.Delivers()
		}
	}
	var found []Clash
	for _, o := range groupOverlaps(filters) {
		var ps problems
		ps.add(CodeWorkqueue, RefusedOnWrite, consumers[o.group].filterPlace(o.item), "two consumers of a workqueue would take the same subject",
			strconv.Quote(filters[o.group][o.item])+" overlaps "+strconv.Quote(o.otherFilter)+" of "+consumers[o.other].DurableName,
			"Give each a filter of its own, or let the workers share one consumer.")
		found = clashes(found, o.group, o.other, ps)
	}
	return found
}
