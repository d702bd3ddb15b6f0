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
	return ifSet(field+" is %s.", markdown.Code(value))
}

// ifSet formats a sentence, or returns nothing if its value is empty.
func ifSet(format, value string) string {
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
func (s *pageWriter) rules(i *descriptor.Interaction) []rule {
	code, sentences := markdown.Code, func(all ...string) string { return joinNonEmpty(" ", all...) }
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
			return code(in.Name) + " (" + joinNonEmpty(", ", code(in.TokenType+in.Schema), markdown.Text(in.Source)) + ")"
		})},
		{"Audience", sentences(term("audience", a.Kind), ifSet("It is named by %s.", joinNonEmpty(" within ", code(a.Input), code(a.ScopeInput))),
			ifSet("%s resolves it.", code(a.Resolver)), ifSet("%s authorizes it.", code(a.Authorization)),
			term("membership", a.Membership), sender, term("offline", a.Offline), term("lateJoiners", a.LateJoiners))},
		{"Dispatch", sentences(term("dispatch", i.Dispatch.Mode), ifSet("%s chooses it.", code(i.Dispatch.Selector)),
			ifSet("The input %s declares the branches.", code(i.Dispatch.BranchesInput)), ifSet("The branch key is %s.", code(i.Dispatch.BranchKey)),
			ifSet("The parameter %s addresses the peer.", code(i.Dispatch.TargetParameter)))},
		{"Request", sentences(ifSet("Sent by %s.", s.nameOf(i.Request)), ifSet("Received by %s.", s.nameOf(i.Receiver)), bindings(i.Bindings))},
		{"Delivery", sentences(term("delivery", d.Mode), ifSet("%s delivers.", code(d.Adapter)), term("state", d.State), ifSet("%s keeps it.", code(d.StateStore)))},
		{"Ownership", ownership},
		{"Correlation", sentences(ifSet("%s.", joinNonEmpty(", ", ifSet("Operation %s", code(c.Operation)), ifSet("branch %s", code(c.Branch)),
			ifSet("attempt %s", code(c.Attempt)), ifSet("peer %s", code(c.Peer)), ifSet("fence %s", code(c.Fence)))), ifSet("%s verifies results.", code(c.Verifier)))},
		{"Completion", s.completion(i)},
		{"Failure", sentences(ifSet("The deadline is %s.", milliseconds(i.Completion.DeadlineMs)), term("onTimeout", i.Completion.OnTimeout),
			term("onImpossible", i.Completion.OnImpossible), term("lateResults", i.Completion.LateResults), attempts(d), term("restart", d.Restart),
			ifSet("Recovery has a grace of %s.", milliseconds(d.RecoveryGraceMs)), ifSet("Settlement has a grace of %s.", milliseconds(d.SettlementGraceMs)),
			term("onRevocation", a.OnRevocation))},
	}
}

func (s *pageWriter) completion(i *descriptor.Interaction) string {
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
	return joinNonEmpty(" ", term("completion", c.Mode), quorum, term("unit", c.Unit), success,
		ifSet("Results are sent by %s.", s.nameOf(i.Sender)), ifSet("They are received by %s.", s.nameOf(i.Result)),
		ifSet("%s combines them.", markdown.Code(i.Aggregation)), term("waitFor", c.WaitFor), term("remaining", c.Remaining),
		ifSet("%s asks them.", s.nameOf(i.Cancel)),
		ifSet("%s.", joinNonEmpty(" for ", ifSet("%s awaits their answers", s.nameOf(i.CancelResult)), milliseconds(c.CancelTimeoutMs))))
}

func attempts(d contract.Delivery) string {
	if d.MaxAttempts <= 1 {
		return "Each branch is tried once."
	}
	return fmt.Sprintf("Each branch is tried up to %d times%s.", d.MaxAttempts, ifSet(", %s apart", milliseconds(d.RetryBackoffMs)))
}

func (s *pageWriter) nameOf(id string) string {
	if n := s.Node(id); n != nil {
		return s.name(n)
	}
	return ""
}

func (s *pageWriter) step(step descriptor.Step) string {
	return joinNonEmpty(" ", ifSet("Run the interaction %s.", s.nameOf(step.Interaction)), ifSet("Send with %s.", s.nameOf(step.Operation)),
		ifSet("%s transforms its input.", markdown.Code(step.InputAdapter)), bindings(step.Bindings))
}

func bindings(b contract.Bindings) string {
	word := func(bindings []contract.Binding) string {
		var words []string
		for _, binding := range bindings {
			target := "all of it"
			if binding.Target != "" {
				target = markdown.Code(binding.Target)
			}
			words = append(words, joinNonEmpty(" ", target, "from", markdown.Text(binding.From), markdown.Code(binding.Name+string(binding.Literal))))
		}
		return strings.Join(words, ", ")
	}
	return joinNonEmpty(" ", ifSet("Subject: %s.", word(b.Subject)), ifSet("Payload: %s.", word(b.Payload)))
}
