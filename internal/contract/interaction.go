package contract

import (
	"cmp"
	"strings"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

func (c *compiler) readAdapters(u *unit) {
	u.adapters = map[string]*Adapter{}
	for key, entry := range c.entries(u.profile.Get("adapters")) {
		if u.adapters[key.Text()] = nil; u.invalid[entry] {
			continue
		}
		a := &Adapter{
			Key: key.Text(), Kind: entry.Get("kind").Text(), Version: entry.Get("version").Text(), Description: entry.Get("description").Text(),
			Input: c.schemaAt(u, entry.Get("inputSchema")), Output: c.schemaAt(u, entry.Get("outputSchema")),
		}
		u.adapters[a.Key], u.Adapters = a, append(u.Adapters, a)
	}
}

// findAdapter returns the adapter of a kind that name, which may be absent, is the key of.
func (c *compiler) findAdapter(u *unit, name *node, kind string) *Adapter {
	a := find(c, u.adapters, name, finding.AdapterReference, "adapter", "adapters")
	if a != nil && a.Kind != kind {
		c.report(finding.AdapterKind, name, "The adapter %q is of the kind %s, and %s is needed here.", a.Key, a.Kind, kind).WithFix("Name another adapter, or correct its kind.")
		return nil
	}
	return a
}

// adapterUses lists where an interaction names adapters, and the kind that each must be.
var adapterUses = []struct{ path, kind string }{
	{"audience.resolver", "audience"}, {"audience.authorization", "authorization"}, {"dispatch.selector", "selection"},
	{"correlation.verifier", "result-verifier"}, {"aggregation", "aggregation"}, {"delivery.stateStore", "state-store"},
	{"delivery.adapter", "delivery"}, {"delivery.ownership.adapter", "ownership"},
}

// interaction is an Interaction that is being checked.
type interaction struct {
	*Interaction
	unit            *unit
	entry           *node
	inputs          map[string]*Input
	request, result *operation
}

func (c *compiler) readInteractions(u *unit) {
	u.interactions = map[string]*Interaction{}
	for key, entry := range c.entries(u.profile.Get("interactions")) {
		if u.interactions[key.Text()] = nil; u.invalid[entry] {
			continue
		}
		before := c.log.Errors()
		in := &interaction{Interaction: describeInteraction(u, key, entry), unit: u, entry: entry}
		for _, use := range adapterUses {
			c.findAdapter(u, entry.Get(strings.Split(use.path, ".")...), use.kind)
		}
		c.readInputs(in)
		c.readRoles(in)
		c.checkRequest(in)
		c.checkResults(in)
		c.checkLimits(in)
		c.checkDurability(in)
		if u.Interactions = append(u.Interactions, in.Interaction); c.log.Errors() == before {
			u.interactions[key.Text()] = in.Interaction
		}
	}
}

func (c *compiler) readInputs(in *interaction) {
	in.inputs = map[string]*Input{}
	for key, entry := range in.entry.Get("inputs").Entries() {
		input := Input{
			Name: key.Text(), Source: entry.Get("source").Text(), Schema: c.schemaAt(in.unit, entry.Get("schema")),
			TokenType: find(c, in.unit.tokenTypes, entry.Get("tokenType"), finding.TokenType, "token type", "tokenTypes"),
		}
		if in.inputs[input.Name], in.Inputs = nil, append(in.Inputs, input); input.Schema != nil || input.TokenType != nil {
			in.inputs[input.Name] = &input
		}
	}
	find(c, in.inputs, in.entry.Get("audience", "input"), finding.InputReference, "input", "inputs")
	find(c, in.inputs, in.entry.Get("audience", "scopeInput"), finding.InputReference, "input", "inputs")
	find(c, in.inputs, in.entry.Get("dispatch", "branchesInput"), finding.BranchManifest, "input", "inputs")
}

func (c *compiler) readRoles(in *interaction) {
	role := func(to **Operation, reference *node, action Action, code finding.Code) *operation {
		op := c.useOperation(in.unit, reference, action, code)
		if op != nil {
			*to = op.Operation
		}
		return op
	}
	role(&in.Receiver, in.entry.Get("receiverOperation"), Receive, finding.DirectionMismatch)
	role(&in.Sender, in.entry.Get("senderOperation"), Send, finding.DirectionMismatch)
	in.request = role(&in.Request, in.entry.Get("requestOperation"), Send, finding.DirectionMismatch)
	in.result = role(&in.Result, in.entry.Get("resultOperation"), Receive, finding.DirectionMismatch)
	role(&in.Cancel, in.entry.Get("completion", "cancelOperation"), Send, finding.CancelOperation)
	role(&in.CancelResult, in.entry.Get("completion", "cancelResultOperation"), Receive, finding.CancelOperation)
}

func (c *compiler) checkRequest(in *interaction) {
	if in.request == nil {
		return
	}
	c.checkBindings(bindingSite{op: in.request, at: in.entry.Key("bindings"), bindings: in.entry.Get("bindings"), inputs: in.inputs})
	if ch, target := in.request.channel, in.entry.Get("dispatch", "targetParameter"); !ch.broken && ch.parameter(target.Text()) == nil {
		c.report(finding.TargetParameter, target, "The channel %q has no parameter {%s}.", ch.Key, target.Text()).WithFix("%s", ch.suggestParameter(target.Text()))
	}
}

func (c *compiler) checkResults(in *interaction) {
	if in.result == nil || in.Completion.Mode == "none" {
		return
	}
	at := in.entry.Get("resultOperation")
	if ch := in.result.channel; ch.PublisherParameter == "" && !ch.broken {
		c.report(finding.IdentityBinding, at, "Nothing proves who published a result on the channel %q.", ch.Key).WithFix("Give that channel a publisherIdentity in the profile.")
	}
	locate := func(expression *node, payloads []*Schema) {
		for _, payload := range payloads {
			c.descend(payload, strings.TrimPrefix(expression.Text(), "$message.payload#"), expression)
		}
	}
	results := c.payloads(in.result, at)
	locate(in.entry.Get("completion", "success", "field"), results)
	if in.request != nil {
		results = append(results, c.payloads(in.request, in.entry.Key("bindings"))...)
	}
	for _, field := range []string{"operation", "branch", "attempt", "peer", "fence"} {
		locate(in.entry.Get("correlation", field), results)
	}
}

func (c *compiler) checkLimits(in *interaction) {
	completion, written := in.Completion, in.entry.Get("completion")
	if f := completion.Fraction; f != nil && f.Numerator > f.Denominator {
		c.report(finding.ImpossibleQuorum, written.Key("fraction"), "A quorum of %d/%d is more than the whole audience.", f.Numerator, f.Denominator).
			WithFix("Make the numerator no larger than the denominator.")
	}
	if in.Audience.Kind == "peer" && completion.Count > 1 {
		c.report(finding.ImpossibleQuorum, written.Get("count"), "One peer cannot make a quorum of %d.", completion.Count).WithFix("Address a group or scope, or lower the count to 1.")
	}
	if grace := in.Delivery.SettlementGraceMs; completion.CancelTimeoutMs > grace {
		c.report(finding.CancelGrace, written.Get("cancelTimeoutMs"), "Cancelling may take %d ms, and the settlement grace is %d ms.", completion.CancelTimeoutMs, grace).
			WithFix("Lower cancelTimeoutMs, or raise settlementGraceMs.")
	}
	if o := in.Delivery.Ownership; o != nil && 2*o.RenewEveryMs >= o.LeaseMs {
		c.report(finding.LeaseRenewal, in.entry.Get("delivery", "ownership", "renewEveryMs"), "One missed renewal every %d ms would lose a lease of %d ms.", o.RenewEveryMs, o.LeaseMs).
			WithFix("Make renewEveryMs less than half of leaseMs.")
	}
}

type durabilityCodes struct{ transport, retention, grace finding.Code }

func (c *compiler) checkDurability(in *interaction) {
	if in.Delivery.Mode != "durable-per-recipient" {
		return
	}
	windowMs := in.Completion.DeadlineMs + in.Delivery.RecoveryGraceMs + in.Delivery.SettlementGraceMs
	c.checkDurable(in.request, in.entry.Get("requestOperation"), windowMs, durabilityCodes{finding.DurableTransport, finding.DurableRetention, finding.DurableGrace})
	if in.Completion.Mode != "none" {
		c.checkDurable(in.result, in.entry.Get("resultOperation"), windowMs,
			durabilityCodes{finding.DurableResultTransport, finding.DurableResultRetention, finding.DurableResultGrace})
	}
}

func (c *compiler) checkDurable(op *operation, at *node, windowMs int64, codes durabilityCodes) {
	if op != nil && op.API != JetStream {
		c.report(codes.transport, at, "Delivery is durable, but %q uses Core NATS, which keeps nothing.", op.Key).WithFix("Name an operation with api: jetstream.")
		return
	}
	if op == nil || op.stream.incomplete {
		return
	}
	s := topology.Baseline(op.stream.Definition.Stream(), topology.Context{})
	if s.Storage != topology.StorageFile || s.Retention != topology.RetentionLimits || s.Discard != topology.DiscardNew {
		c.report(codes.retention, at, "Delivery is durable, but %s may drop messages: it has storage %s, retention %s and discard %s.", op.Stream, s.Storage, s.Retention, s.Discard).
			WithFix("Give it storage: file, retention: limits and discard: new.")
	}
	// In milliseconds, since the window can overflow as nanoseconds.
	if kept := min(cmp.Or(s.MaxAge, time.Duration(1<<63-1)), s.DuplicateWindow); kept.Milliseconds() < windowMs {
		c.report(codes.grace, at, "%s remembers a message for %s, but the deadline and both graces take %d ms.", op.Stream, kept, windowMs).
			WithFix("Raise its max_age and duplicate_window, or shorten the interaction.")
	}
}

func (c *compiler) readWorkflows(u *unit) {
	for key, entry := range c.entries(u.profile.Get("workflows")) {
		if file := u.pinned[entry.Get("artifact")]; file != nil && !u.invalid[entry] {
			c.findAdapter(u, entry.Get("adapter"), "workflow")
			u.Workflows = append(u.Workflows, &Workflow{
				Key: key.Text(), Adapter: entry.Get("adapter").Text(), Artifact: file.Name, Digest: file.Digest,
				Input: c.schemaAt(u, entry.Get("inputSchema")), Output: c.schemaAt(u, entry.Get("outputSchema")),
			})
		}
	}
}
