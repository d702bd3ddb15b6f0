package catalog

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/catalog/descriptor"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/markdown"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// glossary explains the profile's enumerated values, by field and value.
var glossary = map[[2]string]string{
	{"audience", "peer"}:                     "One peer",
	{"audience", "group"}:                    "The members of a group",
	{"audience", "scope"}:                    "Every peer in a scope",
	{"membership", "snapshot-at-admission"}:  "Membership is fixed when the interaction is admitted",
	{"offline", "include"}:                   "Offline peers are included",
	{"offline", "exclude"}:                   "Offline peers are left out",
	{"lateJoiners", "exclude"}:               "Peers that join later are left out",
	{"dispatch", "direct"}:                   "One request goes to the peer",
	{"dispatch", "independent"}:              "Each recipient gets a request of its own",
	{"dispatch", "one-eligible"}:             "One eligible peer gets the request",
	{"dispatch", "branches"}:                 "Each declared branch gets a request of its own",
	{"dispatch", "none"}:                     "No request is sent: results of declared branches are only gathered",
	{"delivery", "online-best-effort"}:       "Only connected peers are reached",
	{"delivery", "durable-per-recipient"}:    "Each recipient's request is stored until it is read",
	{"state", "memory"}:                      "State is kept in memory",
	{"state", "durable"}:                     "State is stored",
	{"completion", "first-success"}:          "The first successful result decides",
	{"completion", "all-terminal"}:           "Every branch must end, successfully or not",
	{"completion", "all-successful"}:         "Every branch must succeed",
	{"completion", "quorum"}:                 "A quorum must succeed",
	{"unit", "distinct-branches"}:            "Each branch counts once",
	{"unit", "distinct-peers"}:               "Each peer counts once",
	{"waitFor", "decision"}:                  "The caller waits for the decision",
	{"waitFor", "settled"}:                   "The caller waits until every branch has settled",
	{"remaining", "detach"}:                  "Branches still open run on",
	{"remaining", "cooperative"}:             "Branches still open are asked to cancel",
	{"onTimeout", "fail"}:                    "At the deadline it fails",
	{"onTimeout", "partial"}:                 "At the deadline it returns what it has",
	{"onImpossible", "fail"}:                 "It fails once success is impossible",
	{"lateResults", "discard"}:               "Late results are discarded",
	{"restart", "fail-unknown"}:              "After a restart it fails with an unknown outcome",
	{"restart", "resume"}:                    "After a restart it resumes",
	{"onRevocation", "cancel-open-branches"}: "Revoking a peer cancels its open branches",
	{"onLoss", "retry"}:                      "A branch whose lease is lost is tried again",
}

// term is a sentence on a field's value that keeps the profile's word for it.
func term(field, value string) string {
	if meaning := glossary[[2]string{field, value}]; meaning != "" {
		return meaning + " (" + markdown.Code(value) + ")."
	}
	return given(field+" is %s.", markdown.Code(value))
}

// given formats a sentence, or returns nothing if its value is empty.
func given(format, value string) string {
	if value == "" {
		return ""
	}
	return fmt.Sprintf(format, value)
}

func milliseconds(ms int64) string {
	switch {
	case ms == 0:
		return ""
	case ms > int64(math.MaxInt64/time.Millisecond):
		return fmt.Sprintf("%dms", ms)
	default:
		return topology.FormatDuration(time.Duration(ms) * time.Millisecond)
	}
}

type rule struct{ Name, Text string }

// rules words an interaction for its table.
func (s *site) rules(i *descriptor.Interaction) []rule {
	code, sentences := markdown.Code, func(all ...string) string { return joined(" ", all...) }
	a, d, c := i.Audience, i.Delivery, i.Correlation
	sender := "The sender is left out."
	if a.IncludeSender {
		sender = "The sender is included."
	}
	ownership := "No ownership protocol: branches are not leased."
	if o := d.Ownership; o != nil {
		ownership = sentences(fmt.Sprintf("%s leases each branch for %s, renewed every %s.", code(o.Adapter), milliseconds(o.LeaseMs), milliseconds(o.RenewEveryMs)),
			term("onLoss", o.OnLoss))
	}
	return []rule{
		{"Inputs", list(i.Inputs, ", ", func(in descriptor.Input) string {
			return code(in.Name) + " (" + joined(", ", code(in.TokenType+in.Schema), markdown.Text(in.Source)) + ")"
		})},
		{"Audience", sentences(term("audience", a.Kind), given("It is named by %s.", joined(" within ", code(a.Input), code(a.ScopeInput))),
			given("%s resolves it.", code(a.Resolver)), given("%s authorizes it.", code(a.Authorization)),
			term("membership", a.Membership), sender, term("offline", a.Offline), term("lateJoiners", a.LateJoiners))},
		{"Dispatch", sentences(term("dispatch", i.Dispatch.Mode), given("%s chooses it.", code(i.Dispatch.Selector)),
			given("The input %s declares the branches.", code(i.Dispatch.BranchesInput)), given("The branch key is %s.", code(i.Dispatch.BranchKey)),
			given("The parameter %s addresses the peer.", code(i.Dispatch.TargetParameter)))},
		{"Request", sentences(given("Sent by %s.", s.nameOf(i.Request)), given("Received by %s.", s.nameOf(i.Receiver)), bindings(i.Bindings))},
		{"Delivery", sentences(term("delivery", d.Mode), given("%s delivers.", code(d.Adapter)), term("state", d.State), given("%s keeps it.", code(d.StateStore)))},
		{"Ownership", ownership},
		{"Correlation", sentences(given("%s.", joined(", ", given("Operation %s", code(c.Operation)), given("branch %s", code(c.Branch)),
			given("attempt %s", code(c.Attempt)), given("peer %s", code(c.Peer)), given("fence %s", code(c.Fence)))), given("%s verifies results.", code(c.Verifier)))},
		{"Completion", s.completion(i)},
		{"Failure", sentences(given("The deadline is %s.", milliseconds(i.Completion.DeadlineMs)), term("onTimeout", i.Completion.OnTimeout),
			term("onImpossible", i.Completion.OnImpossible), term("lateResults", i.Completion.LateResults), attempts(d), term("restart", d.Restart),
			given("Recovery has a grace of %s.", milliseconds(d.RecoveryGraceMs)), given("Settlement has a grace of %s.", milliseconds(d.SettlementGraceMs)),
			term("onRevocation", a.OnRevocation))},
	}
}

func (s *site) completion(i *descriptor.Interaction) string {
	c := i.Completion
	if c.Mode == "none" {
		return "No result protocol (`none`): nothing tells the sender whether a recipient did the work."
	}
	var quorum, success string
	if c.Fraction != nil {
		quorum = fmt.Sprintf("The quorum is %d/%d.", c.Fraction.Numerator, c.Fraction.Denominator)
	} else if c.Count > 0 {
		quorum = fmt.Sprintf("The quorum is %d.", c.Count)
	}
	if c.Success != nil {
		success = fmt.Sprintf("A result succeeds if %s is %s.", markdown.Code(c.Success.Field), markdown.Code(string(c.Success.Equals)))
	}
	return joined(" ", term("completion", c.Mode), quorum, term("unit", c.Unit), success,
		given("Results are sent by %s.", s.nameOf(i.Sender)), given("They are received by %s.", s.nameOf(i.Result)),
		given("%s combines them.", markdown.Code(i.Aggregation)), term("waitFor", c.WaitFor), term("remaining", c.Remaining),
		given("%s asks them.", s.nameOf(i.Cancel)),
		given("%s.", joined(" for ", given("%s awaits their answers", s.nameOf(i.CancelResult)), milliseconds(c.CancelTimeoutMs))))
}

func attempts(d contract.Delivery) string {
	if d.MaxAttempts <= 1 {
		return "Each branch is tried once."
	}
	return fmt.Sprintf("Each branch is tried up to %d times%s.", d.MaxAttempts, given(", %s apart", milliseconds(d.RetryBackoffMs)))
}

func (s *site) nameOf(id string) string {
	if n := s.Node(id); n != nil {
		return s.name(n)
	}
	return ""
}

func (s *site) step(step descriptor.Step) string {
	return joined(" ", given("Run the interaction %s.", s.nameOf(step.Interaction)), given("Send with %s.", s.nameOf(step.Operation)),
		given("%s transforms its input.", markdown.Code(step.InputAdapter)), bindings(step.Bindings))
}

func bindings(b contract.Bindings) string {
	word := func(bindings []contract.Binding) string {
		var words []string
		for _, binding := range bindings {
			target := "all of it"
			if binding.Target != "" {
				target = markdown.Code(binding.Target)
			}
			words = append(words, joined(" ", target, "from", markdown.Text(binding.From), markdown.Code(binding.Name+string(binding.Literal))))
		}
		return strings.Join(words, ", ")
	}
	return joined(" ", given("Subject: %s.", word(b.Subject)), given("Payload: %s.", word(b.Payload)))
}
