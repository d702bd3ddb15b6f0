package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

var procedures = map[procedure.Kind]string{
	procedure.Relay:       "The provider can relay it: a copy takes the publishes while it is made again. Sequences, timestamps and consumers' positions are kept.",
	procedure.StopAndCopy: "The provider can stop it, copy it, and make it again from the copy. Sequences, timestamps and consumers' positions are kept.",
	procedure.Consumer:    "The provider can stop it, and make it again at the same position.",
}

// caveat is something that a migration does not keep, or that clients notice.
type caveat struct {
	when func(*plan.Row) bool
	text string
}

func by(kinds ...procedure.Kind) func(*plan.Row) bool {
	return func(r *plan.Row) bool { return slices.Contains(kinds, r.Migration.Kind) }
}

func relayed(r *plan.Row) bool { return r.Migration.Kind == procedure.Relay }

var caveats = []caveat{
	{func(r *plan.Row) bool { return r.Migration.Former != r.ID }, "Clients that use the old name stop, and need the new one."},
	{func(r *plan.Row) bool { return r.ID.Kind == topology.KindStream && len(r.Old.Subjects) > 0 },
		"A Core publish, which waits for no acknowledgment, is not stored while publishers pause."},
	{func(r *plan.Row) bool { return relayed(r) && r.ID.Kind == topology.KindStream },
		"While consumers pause, requests that name the stream fail, as do publishes with Nats-Expected-Stream."},
	{func(r *plan.Row) bool { return relayed(r) && r.ID.Kind != topology.KindStream },
		"While consumers pause, reading from the store fails and so does storing an object; watchers catch up afterwards. Before that a read can be a moment old."},
	{func(r *plan.Row) bool { return r.New.MaxAge > 0 || guard.Evicts(r.New) || guard.RefusesWhenFull(r.New) },
		"The stream's limits go on applying to what waits for paused consumers."},
	{by(procedure.StopAndCopy), "While it is made again, requests that name it fail."},
	{relayed, "Nats-Expected and Nats-Batch headers of stored messages may be dropped."},
	{func(r *plan.Row) bool { return relayed(r) && r.Cluster.Clustered() },
		"On a cluster a publish that is in transit at a handover times out, and a message id from before is no longer known as a duplicate."},
	{func(r *plan.Row) bool {
		return by(procedure.Consumer)(r) || r.Cluster.Clustered() || relayed(r) && r.Server.Before(topology.V2_15)
	},
		"Unacknowledged messages are delivered again, with their delivery counts reset."},
	{func(r *plan.Row) bool {
		return r.OldConsumer != nil && (r.OldConsumer.Push() != r.NewConsumer.Push() || r.Alters(topology.OfConsumer.DeliverGroup, topology.OfConsumer.DeliverSubject))
	}, "Its clients get nothing until they subscribe or pull in the new way."},
	{func(r *plan.Row) bool { return r.ID.IsStream() && r.Server.Before(topology.V2_15) },
		"Ephemeral consumers may be lost. Ordered consumers and watchers make new ones by themselves."},
	{func(r *plan.Row) bool { return r.ID.IsStream() && !r.Server.Before(topology.V2_15) },
		"A source in another account or domain that no contract declares cannot be seen, and would copy everything again."},
}

// howMigrated says what a row's migration does, in words that hold no figure.
func howMigrated(row *plan.Row, detail Detail) string {
	// A field's name keeps its case.
	why := strings.Join(append([]string{reasons(row, detail)}, effects(row)...), "; ") + "."
	if row.Reasons[0].Fields == 0 {
		why = text.Sentence(strings.TrimSuffix(why, "."))
	}
	var noticed []string
	for _, c := range caveats {
		if c.when(row) {
			noticed = append(noticed, c.text)
		}
	}
	m := row.Migration
	for _, named := range []struct {
		names  []string
		clause string
	}{
		{m.Readers, "Streams that source it pause, and go on where they were"}, {m.Mirrors, "Its mirrors catch up by themselves, within about 20 seconds"},
		{idTexts(m.Pinned), "These keep an opt_start_seq, which later plans accept"},
	} {
		if len(named.names) > 0 {
			noticed = append(noticed, named.clause+": "+text.Printable(shorten(named.names))+".")
		}
	}
	return why + " " + procedures[m.Kind] + "\n\n- " + strings.Join(noticed, "\n- ")
}

// migrationFigures says for how long clients would pause, and what room it takes.
func migrationFigures(row *plan.Row, seen *live.Observation) string {
	m := row.Migration
	pulls := ""
	switch {
	case row.OldConsumer != nil && row.OldConsumer.Push():
	case row.Cluster.Followers == 0:
		pulls = ", plus up to 30 seconds for waiting pulls to end"
	default:
		pulls = ", and a client whose pull the server forgets for up to 30 seconds"
	}
	if m.Kind == procedure.Consumer {
		return "Publishers do not pause. The consumer pauses for about a second" + pulls + "."
	}
	original := seen.Stream(m.Former.Stream())
	pause := about(procedure.Pause(m.Kind, original, row.Server))
	sentence := "Publishers pause twice, for milliseconds. Consumers pause for " + pause + pulls + "."
	if m.Kind == procedure.StopAndCopy {
		sentence = "Publishes fail for " + pause + ". Consumers pause as long" + pulls + "."
	}
	room := procedure.Room(original, row.New)
	var needs []string
	for _, storage := range slices.Sorted(maps.Keys(room)) {
		needs = append(needs, roundedUp(room[storage])+" of "+storage+" storage")
	}
	return fmt.Sprintf("%s Copying its %s needs %s on each replica, and two temporary streams.", sentence, text.Count(original.Messages, "message"), strings.Join(needs, " and "))
}

// roundedUp returns a size in whole units.
func roundedUp(bytes int64) string {
	unit := int64(1 << 10)
	for bytes > 10*unit<<10 {
		unit <<= 10
	}
	return topology.FormatSize((bytes + unit - 1) / unit * unit)
}

func about(d time.Duration) string {
	switch {
	case d < 1500*time.Millisecond:
		return "about a second"
	case d < 2*time.Minute:
		return "about " + text.Count(int(d.Round(time.Second).Seconds()), "second")
	}
	return "about " + text.Count(int(d.Round(time.Minute).Minutes()), "minute")
}

// resumption returns the notice for a row that takes up an unfinished migration.
func resumption(row *plan.Row, detail Detail) Notice {
	line, advice := explanation(row, detail)
	_, why, _ := strings.Cut(line, ": ")
	return Notice{row.ID.String() + " has an unfinished migration (" + string(row.Migration.Kind) + ")", text.Sentence(why) + " " + advice}
}

// movesWithMigration reports whether a row is held only because the migration of its stream has it in hand.
func movesWithMigration(row *plan.Row) bool {
	return row.Verdict == verdict.Held && slices.ContainsFunc(row.Reasons, func(r reason.Reason) bool { return r.Code == reason.MovesWith.Code })
}

// migrationLabel names a procedure in the summary of a notice.
func migrationLabel(kind procedure.Kind) string {
	if kind == procedure.Consumer {
		return "migration"
	}
	return "migration by " + string(kind)
}

// progressText says how far a migration has come. Only the steps that go through the messages have a share.
func progressText(m *Migration) string {
	said := fmt.Sprintf("its migration (%s) is at step %s", m.Procedure, m.Step)
	if m.Percent > 0 {
		said += fmt.Sprintf(", %d%% done", m.Percent)
	}
	return said
}

// isScaffolding reports whether an object belongs to a migration that is under way. Listed as undeclared, it would invite its deletion.
func isScaffolding(id topology.ID, seen *live.Observation) bool {
	original := strings.TrimPrefix(strings.TrimPrefix(id.Stream(), procedure.JournalPrefix), procedure.CopyPrefix)
	return (original != id.Stream() || id.Name == procedure.Placeholder) && procedure.IsJournal(seen.Stream(procedure.JournalPrefix+original).Stream())
}

// aftermath says in what state a migration that failed has left its object, unless the reason says so itself.
func aftermath(result procedure.Result, why reason.Reason) string {
	switch {
	case why.Code == reason.OriginalVanished.Code, why.Code == reason.MigrationLocked.Code, why.Code == reason.SuccessorLacks.Code:
	case result.Ending == procedure.Undone:
		return " The migration was undone, and the object is as it was."
	case result.Ending == procedure.Unfinished:
		at := ""
		if result.Step != "" {
			at = " at step " + string(result.Step)
		}
		return " The migration is unfinished" + at + ", and clients may be waiting for it. Delete no stream named NATSCONTRACT_*: one may hold the only copy. " +
			"The next apply finishes it, or rolls it back if the contract has the old config."
	}
	return ""
}
