package plan

import (
	"fmt"
	"slices"

	txt "github.com/natscontract/terraform-provider-natscontract/internal/report/text"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

func (p *Plan) judge(o *topology.Object) *Row {
	record := p.Request.Memory.managed(o.ID)
	seen := p.Observation.Object(o.ID)
	row := &Row{ID: o.ID, Verdict: verdict.InSync, Object: o, Live: seen, Status: seen.Status, Managed: record != nil}
	in, past := p.context(o, record)
	switch seen.State {
	case live.Present:
		row.Resolution = o.Resolve(seen.Config, in, past)
		row.Remade = record != nil && record.Created != seen.Created.UnixNano()
	case live.NotFound:
		row.Resolution = o.ResolveAbsent(in)
	default:
		row.unobserved("", seen.Status)
		return row
	}
	switch {
	case row.External():
		judgeExternal(row)
	case seen.State == live.NotFound:
		p.judgeAbsent(row, record)
	default:
		p.judgePresent(row)
	}
	return row
}

func (p *Plan) context(o *topology.Object, record *Record) (topology.Context, topology.Past) {
	in, past := topology.Context{Server: p.server}, topology.Past{}
	if record != nil {
		past.Declared, past.Inherited = o.Config.Table().Split(record.Declared), record.Inherited
	}
	if o.ID.Kind == topology.KindConsumer {
		if stream := p.resultingStream(o.ID.Parent); stream != nil {
			in.StreamLimits = stream.ConsumerLimits
			tier, _ := p.tier(stream.Replicas)
			in.MaxAckPending = tier.MaxAckPending
		}
		if stream := p.Observation.Stream(o.ID.Parent).Stream(); stream != nil {
			past.StreamLimits = stream.ConsumerLimits
		}
	}
	return in, past
}

// resultingStream returns the config that a stream has after the apply, or nil if absent or unknown.
func (p *Plan) resultingStream(name string) *topology.Stream {
	if row := p.byStream[name]; row != nil && row.Writes() {
		_, want := row.streams()
		return want
	}
	return p.Observation.Stream(name).Stream()
}

const externalNext = "Its owner brings the broker or the artifact up to date; this provider never writes it."

func judgeExternal(row *Row) {
	row.Changed |= row.Undeclared
	if row.Status.State == live.NotFound {
		row.Reasons = []Reason{{Text: "it does not exist", Next: externalNext}}
	} else if row.Changed != 0 {
		row.Reasons = []Reason{{Text: "it differs in " + list(row.FieldNames(row.Changed)), Next: externalNext}}
	}
	if have, _ := row.streams(); have != nil {
		if text := brokenInvariant(row, have); text != "" {
			row.Reasons = append(row.Reasons, Reason{Text: "it " + text, Next: externalNext})
		}
	}
	if len(row.Reasons) > 0 {
		row.Verdict = verdict.ExternalDrift
	}
}

func (p *Plan) judgeAbsent(row *Row, record *Record) {
	row.Verdict, row.Action = verdict.Create, Create
	// What went with its stream comes back under the stream's approval.
	wentWithStream := !row.ID.IsStream() && p.Observation.Stream(row.ID.Stream()).State == live.NotFound
	if record != nil && record.Durable && !wentWithStream {
		row.guard(Guard{Kind: Recreate, Effect: "it was applied before and has vanished, and a new one starts from nothing"})
	}
	if _, want := row.consumers(); want != nil && want.MemStorage && hasRetention(p.resultingStream(row.ID.Parent), topology.RetentionInterest) {
		row.note("With mem_storage it may not survive a restart, and stream %s then drops the messages that only it wanted.", row.ID.Parent)
	}
	if _, want := row.streams(); want != nil && want.Sealed {
		row.block("a stream cannot be created sealed", "Apply it without sealed, and seal it once it holds its messages.")
	}
}

func (p *Plan) judgePresent(row *Row) {
	if owner := topology.Owner(row.Live.Config); owner != "" && owner != row.Object.Contract {
		if !slices.Contains(p.Request.AdoptFrom, owner) {
			row.block("it belongs to contract "+txt.Quote(owner),
				"Declare it with authority: external, or take it over by adding that id to adopt_from.")
			return
		}
		row.NewOwner = true
	}
	if row.Changed != 0 || row.NewOwner {
		row.Verdict, row.Action = verdict.Update, Update
		p.classify(row)
	}
	if row.Undeclared != 0 {
		row.block("undeclared and not at the default: "+list(row.FieldNames(row.Undeclared)),
			"Declare each with the value that it should have, or list it under ignore to leave it as it is.")
	}
	if n := row.Live.Decoded.UnknownSet; n > 0 {
		row.block(fmt.Sprintf("it has settings that this provider does not know (%d)", n),
			"Upgrade the provider, or name the row in hold.")
	}
	checkInvariants(row)
}

func checkInvariants(row *Row) {
	have, want := row.streams()
	if have == nil {
		return
	}
	if text := brokenInvariant(row, want); text != "" {
		row.block("it "+text, "Declare those fields with values that keep the invariant, and take them out of ignore.")
	} else if text := brokenInvariant(row, have); text != "" && !row.Managed && row.Verdict == verdict.Update {
		row.block("it already exists and "+text,
			"It may have lost or changed data. Check that, adopt it without the invariant, and add the invariant in a second apply.")
	}
}

func brokenInvariant(row *Row, config *topology.Stream) string {
	broken := topology.CheckInvariants(row.ID.Kind, config, row.Object.Invariants)
	if broken == nil {
		return ""
	}
	return fmt.Sprintf("breaks the %s invariant in %s", broken.Invariant, list(row.FieldNames(broken.Fields)))
}
