package report

import (
	"cmp"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/seed"
)

// wording is the text of a reason. Text is a clause that fits a row's line, or for a note whole sentences; Next says
// what to do. In both, {object} and {name} stand for the other party, {fields} for the fields, and {detail} or
// {quoted} for the detail, where that is our own text or another's.
type wording struct{ Text, Next string }

const (
	migrate      = "To leave it as it is, declare the value that it has now; with hold the other rows can apply meanwhile. The Migrations guide says what can be migrated."
	apart        = "Make the two changes in separate applies."
	moreCapacity = "Ask for less, free some in an earlier apply, or have the account's limit raised."
	notOurs      = "Its owner brings the broker or the artifact up to date; this provider never writes it."
	unlimitCopy  = "Take max_ack_pending out of consumer_limits, and declare it on each consumer."
	leftAlone    = "it was left alone: "
	accepted     = "the server accepted the write, but "
	unproven     = "{object} has its new TTL, but expiry is unproven: "
)

var wordings = map[string]wording{
	reason.Unread.Code:          {Text: "{detail}"},
	reason.StreamUnread.Code:    {Text: "{object}: {detail}"},
	reason.ConsumersUnread.Code: {Text: "the consumers of {object}: {detail}"},
	reason.CapturersUnread.Code: {Text: "the streams that may capture its subjects: {detail}"},
	reason.StreamsUnread.Code:   {Text: "the account's other streams: {detail}"},
	reason.AccountUnread.Code:   {Text: "the account's limits: {detail}"},

	reason.FieldFixed.Code:         {"{fields} is fixed at creation", migrate},
	reason.FixedOnThisServer.Code:  {"{fields} is fixed at creation before server {detail}", migrate},
	reason.CannotTurnOff.Code:      {"{fields} cannot be turned off", migrate},
	reason.NoRule.Code:             {"{fields} has no rule that proves this change safe", migrate},
	reason.WorkQueueRetention.Code: {"{fields} cannot change to or from workqueue", migrate},
	reason.FirstSeqRaised.Code:     {"{fields} cannot be raised: the server accepts that, and empties the stream at its next restart", migrate},
	reason.MirrorEdited.Code:       {"{fields} cannot be added or edited", migrate},
	reason.PushOrPull.Code:         {"{fields} cannot be added or removed: a consumer is push or pull for life", migrate},
	reason.GroupChanged.Code:       {"{fields} cannot change: the server accepts that, and goes on watching the old group", migrate},

	reason.Renamed.Code:              {Text: "it is {object} under a new name"},
	reason.NoProcedure.Code:          {Text: "no procedure migrates it without loss, because of {fields}"},
	reason.MigrationNeedsServer.Code: {"migrating it needs server {detail} or newer", "Upgrade the servers."},
	reason.MigrationNotAlone.Code:    {"{fields} cannot change in the same migration", apart},
	reason.MigrationRemote.Code:      {"a migration cannot run across a leaf link or an API prefix", "Connect to the servers that run this JetStream."},
	reason.CopyNotOurs.Code: {"{object} sources it and would have to be told where to go on, but is not in sync in this topology",
		"To migrate it, declare that stream here too, or have its owner take the source off until the migration is done."},
	reason.CopyCannotFollow.Code: {"{object} copies it, and could repeat or skip messages",
		"A copy follows only a stream that keeps its name and has limits retention; a source also needs an origin that is no mirror, no seal, and no limit at which it refuses messages. Take the copy off first."},
	reason.CopyElsewhere.Code: {"{object} of binding {quoted} copies it from another account or domain, and could repeat or skip messages",
		"Have its owner take the copy off, and put it back afterwards with an opt_start_seq."},
	reason.CopyHoldsMessages.Code: {"its workqueue keeps acknowledged messages for {object}, and it would get those again", "Take that copy off first."},
	reason.RenameCosts.Code:       {"under interest retention, a size limit or a consumer's max_deliver could cost messages during a rename", "Lift those first, and set them again afterwards."},
	reason.CopyChangesToo.Code:    {"{object} sources it, and changes in this apply too", apart},
	reason.FormerNameInUse.Code:   {"its former name {object} is also declared, retired or renamed to another", "Name it only in this renamedFrom: the migration deletes it."},
	reason.StartNotOurs.Code: {"its deliver_policy lets the server place it only by opt_start_seq, and an application may create it, whose call would then fail",
		"Declare deliver_policy: all, since its position is kept anyway; or createdBy: terraform if no application creates it."},
	reason.OriginCannotWait.Code:     {"its origin {object} may not keep its messages while it copies none", "That needs a local origin with limits retention, read without a named consumer."},
	reason.ConsumersWouldExpire.Code: {"the stream's consumer_limits.inactive_threshold could delete its consumers while they are stopped", "Take that limit off in an earlier apply, and put it back in a later one."},
	reason.ConsumerCannotMove.Code:   {"{object} cannot be made again as it is before server {detail}", "Upgrade the servers, or delete that consumer first."},
	reason.ConsumerDoesNotFit.Code:   {"{object} does not fit the new config", "Change or retire that consumer in an earlier apply."},
	reason.Unfinished.Code: {"an earlier run began its migration",
		"Clients may be waiting for it. Apply finishes it without an approval, unless that run is still alive. To roll it back, put the old config back in the contract."},
	reason.RollsBack.Code:         {"an earlier run began its migration, and the contract has the old config again", "Apply rolls it back without an approval, unless that run is still alive."},
	reason.MigrationUnderWay.Code: {"the migration of {object} is under way", "Plan again once it is over. If it has stopped, an apply of the topology that owns {object} finishes it."},
	reason.MigrationDiffers.Code: {"its migration is under way, and the contract has neither the config that it began with nor the one that it leads to",
		"Apply one of those two first."},
	reason.JournalsUnread.Code: {Text: "whether a migration is under way: {detail}"},
	reason.MovesWith.Code:      {"it moves with {object}", "Any other change to these waits for the next plan."},
	reason.RenamedTo.Code:      {Text: "it becomes {object}"},

	reason.UnknownKind.Code:     {"this provider does not know its kind", "Upgrade the provider."},
	reason.OtherOwner.Code:      {"it belongs to contract {quoted}", "Declare it with authority: external, or take it over by adding that id to adopt_from."},
	reason.UndeclaredField.Code: {"undeclared and not at the default: {fields}", "Declare each with the value that it should have, or list it under ignore to leave it as it is."},
	reason.UnknownSetting.Code:  {"it has settings that this provider does not know ({detail})", "Upgrade the provider, or name the row in hold."},
	reason.InvariantBroken.Code: {"it breaks the {detail} invariant in {fields}", "Declare those fields with values that keep the invariant, and take them out of ignore."},
	reason.InvariantWasBroken.Code: {"it already exists and breaks the {detail} invariant in {fields}",
		"It may have lost or changed data. Check that, adopt it without the invariant, and add the invariant in a second apply."},
	reason.InvalidConfig.Code:     {Text: "{detail}"},
	reason.RequestTooLarge.Code:   {"its request is larger than the server's max_payload", "Shorten its description, metadata, subjects or value, or have max_payload raised."},
	reason.ServerTooOld.Code:      {"it needs server {detail} or newer", "Upgrade the server."},
	reason.NoCluster.Code:         {"more than one replica needs a cluster, and this server is not in one", "Use one replica here; an entry under environments can set it for one deployment."},
	reason.CreatedSealed.Code:     {"a stream cannot be created sealed", "Apply it without sealed, and seal it once it holds its messages."},
	reason.SealedWithMarkers.Code: {"the server refuses every later change to a sealed stream that has subject_delete_marker_ttl", "Remove subject_delete_marker_ttl, and declare allow_msg_ttl: true."},
	reason.MoveNotAlone.Code:      {"{fields} cannot change together with replicas or retention", apart},
	reason.StillMoving.Code:       {"{fields} cannot change until the stream has finished moving", "Plan again once it has."},
	reason.SubscriberBound.Code:   {"{fields} cannot change while a subscriber is bound", "Stop the subscriber, then plan again."},
	reason.NoTier.Code:            {"the account has no tier {detail}", "Use a replica count that the account has a tier for."},
	reason.NoStorage.Code:         {"the account has too little {detail} storage left unreserved", moreCapacity},
	reason.MaxBytesRequired.Code:  {"the account requires max_bytes", "Declare max_bytes."},
	reason.AboveAccountLimit.Code: {"{fields} is above the account's limit for one stream or consumer", "Declare a value within it, or have the limit raised."},
	reason.NoRoomForStream.Code:   {"the account has no room for another stream", moreCapacity},
	reason.NoRoomForConsumer.Code: {"stream {name} has no room for another consumer",
		"Raise max_consumers on the stream, where 1000 is the default from server 2.15, or on the account; or retire a consumer in an earlier apply."},
	reason.SubjectsOverlap.Code: {"its subjects overlap those of stream {name}", "Keep {name} declared with other subjects so that it hands these over and keeps its messages, " +
		"or name it in retire to delete it. To rename it with its messages, use renamedFrom."},
	reason.CopyOverlaps.Code: {"before server 2.14 its filter may not overlap what {object} copies from this workqueue", "End that copy first, or filter the two apart."},
	reason.FiltersOverlap.Code: {"on a workqueue its filter may not overlap that of consumer {name}",
		"Narrow one of the filters, or name {object} in retire; its unacknowledged messages stay for the successor."},
	reason.FilterUnfed.Code:        {"its filter matches no subject that its stream stores", "Correct the filter, or add the subject to the stream."},
	reason.CapturesDeliveries.Code: {"its new subjects capture what its consumer {name} pushes", "Give that consumer another deliver_subject in an earlier apply."},
	reason.CannotInherit.Code: {"consumer {name} pushes without acknowledgments, so it cannot inherit max_ack_pending from consumer_limits",
		"Give that consumer max_ack_pending: unlimited in an earlier apply."},
	reason.AboveLimits.Code: {"consumer {name} does not fit the new consumer_limits", "Bring that consumer within them, or stop its application, first."},
	reason.LimitsIncomplete.Code: {"this server refuses consumer_limits that leave out a setting which consumer {name} has",
		"Declare both max_ack_pending and inactive_threshold in consumer_limits, or upgrade the server."},
	reason.StopsCopy.Code:        {"max_ack_pending in consumer_limits would stop {object} from copying it", unlimitCopy},
	reason.OriginUnreadable.Code: {"nothing can be copied from {object} while it has max_ack_pending in consumer_limits", unlimitCopy},
	reason.SeedConflict.Code:     {"{detail}", "Correct the stored value, or the seed or schema; or name the row in hold."},
	reason.BucketReadOnly.Code:   {"its bucket takes no writes", "Remove the seed, or name the row in hold."},
	reason.WrittenOnce.Code:      {"its bucket is write-once, and the key has been written", "Use another key, or name the row in hold."},
	reason.ValueTooLarge.Code:    {"the merged value is larger than its bucket's max_value_size", "Raise max_value_size."},
	reason.NotOursToDelete.Code:  {"it belongs to contract {quoted}", "Only its owner's topology can delete it. Remove it from retire."},
	reason.NotTheAppliedOne.Code: {"it is not the object that this topology applied, but another of the same name",
		"Check that this is the right broker and the current state; server 2.11 also changes a creation time when it restarts after an update. To leave it there, apply force_destroy = false or hold it; to delete it all the same, retire it."},
	reason.ContentHeld.Code:     {"{object} is held", "Take that out of hold, or hold this row too."},
	reason.ConsumerNotOurs.Code: {"its consumer {name} belongs to contract {quoted}", "Have that contract's topology retire the consumer first."},
	reason.CircularWait.Code:    {"it and {object} each wait for the other", "Make the change in two applies."},
	reason.NeedsUnobserved.Code: {"it depends on {object}, which was not observed", "Resolve that first."},
	reason.NeedsAbsent.Code: {"it depends on the external {object}, which does not exist",
		"Have its owner create it first; if that is another topology in this configuration, pass its revision to after."},
	reason.NeedsRefused.Code: {"it depends on {object}, which is refused", "Resolve that first."},

	reason.ExternalAbsent.Code:    {"it does not exist", notOurs},
	reason.ExternalDiffers.Code:   {"it differs in {fields}", notOurs},
	reason.ExternalInvariant.Code: {"it breaks the {detail} invariant in {fields}", notOurs},
	reason.ExternalSeed.Code:      {"it does not hold its seed", notOurs},
	reason.Held.Code:              {Text: "{detail}"},
	reason.NeedsHeld.Code:         {Text: "it depends on {object}, which is held"},
	reason.Released.Code:          {Text: "no longer declared; it stays on the broker"},
	reason.ReleasedAbsent.Code:    {Text: "no longer declared, and gone from the broker"},
	reason.DeletedWith.Code:       {Text: "no longer declared; it is deleted with {object}"},

	reason.OriginAbsent.Code:     {Text: "Its origin {object} does not exist. The server accepts that, and copies nothing until it does."},
	reason.OriginUndeclared.Code: {Text: "No contract gives the retention of its origin {object}. If that is a workqueue, copying drains it."},
	reason.MarkVanished.Code: {"Its owner mark has gone, as it does when an application calls a create-or-update function.",
		"If one does, declare createdBy: application. With createdBy: terraform, the next write puts the mark back."},
	reason.PinsMessages.Code: {"The consumer stays on the broker, and stream {name} keeps every message until it is acknowledged there.", "Name it in retire to delete it."},
	reason.PinsFilter.Code:   {"The consumer stays on the broker, and no other consumer of the workqueue {name} can take its subjects.", "Name it in retire to delete it."},

	reason.UnusedApproval.Code: {"approvals: {quoted} approves nothing in this plan. A token is spent by its apply, and lapses when the object or its contract changes.", "Remove it."},
	reason.UnusedHold.Code:     {"hold: {object} is not an object that this topology manages.", "Check the id, or remove it."},
	reason.RetireDeclared.Code: {"retire: {object} is still declared, so it is not deleted.", "Remove it from the contract first."},
	reason.RetireAbsent.Code:   {"retire: {object} does not exist, so nothing is deleted.", "Check the id, or remove it."},
	reason.RetireDone.Code:     {"retire: {object} is gone.", "Remove it from retire."},

	reason.UnusedMigration.Code:   {"migrate: {quoted} approves nothing in this plan. A token is spent by its migration, and lapses when the object or its contract changes.", "Remove it."},
	reason.NoRoomToMigrate.Code:   {"there is no room to migrate it: {detail}", "Free some, or have the limit raised."},
	reason.ReplicaUnhealthy.Code:  {"one of its replicas is down, behind or moving", "Apply again once all are current."},
	reason.MessageDoesNotFit.Code: {"the stored message at sequence {detail} does not fit the new {fields}", "Delete such messages, or keep the old value."},
	reason.MigrationLocked.Code:   {"another run is migrating it, or a consumer of the same stream", "Plan again once that has ended."},
	reason.PullsOutstanding.Code:  {"a client's pull on {object} did not end, and that client would stop for good", "Stop the client, or have it pull for at most a minute at a time."},
	reason.WouldRepeat.Code: {"some acknowledged messages lie between unacknowledged ones and would be delivered again, which brings the count to {detail}",
		"Apply again once the applications have acknowledged all that they hold, or write that number in migrate."},
	reason.CopyStalled.Code: {"{object} did not catch up", "See to its health. Before server 2.15 a mirror also waits for ever for a last message that was deleted; publish one more."},
	reason.CopyDiffers.Code: {Text: "a copy was not found equal to its origin, at sequence {detail}"},
	reason.SuccessorLacks.Code: {"it is migrated and in use, but lacks the message at sequence {detail}, so {object} is kept",
		"Take from that what you need, delete it, and apply again."},
	reason.ConsumerMisplaced.Code: {Text: "{object} did not come back at its position"},
	reason.NameTaken.Code:         {"an object that the migration did not make has one of its names", "The Migrations guide says how to go on."},
	reason.OriginalVanished.Code: {"it vanished before the migration had replaced it, as a stream in memory does at a restart",
		"What was copied of it, if anything, is in a stream named " + procedure.CopyPrefix + " and its name, which is yours to delete."},
	reason.MigrationCompleted.Code: {"its migration was past the last handover, so it was finished as it had been going", "Plan again to migrate it to what the contract says now."},

	reason.NotCounted.Code:        {Text: "its loss cannot be counted: {detail}"},
	reason.PreconditionUnmet.Code: {Text: "{detail}"},
	reason.ReadOnly.Code:          {"the provider has read_only set", "Apply with a provider that may write."},
	reason.WriteDenied.Code:       {"this user may not publish to {detail}", "Allow that subject, or apply as the apply role of natscontract_permissions."},
	reason.StillSubscribed.Code:   {"the server keeps the old deliver_subject while anyone listens on it, through a wildcard too", "Stop that subscriber, then apply again."},
	reason.LossGrew.Code:          {Text: leftAlone + "during this apply its loss grew to {detail} messages, which is more than was approved"},
	reason.Overtaken.Code:         {Text: leftAlone + "someone else changed it during this apply"},
	reason.KeyOvertaken.Code:      {Text: leftAlone + "someone else changed it during this apply, or it expired"},
	reason.RequestFailed.Code:     {Text: "{detail}"},
	reason.OutOfTime.Code:         {"{detail}", "The apply ran out of time, which timeouts can extend."},
	reason.Interrupted.Code:       {Text: "the apply was interrupted"},
	reason.NotReadBack.Code:       {Text: accepted + "it could not be read back: {detail}"},
	reason.StillThere.Code:        {Text: accepted + "it is still there"},
	reason.ReadsBackWrong.Code:    {Text: accepted + "it reads back with other values in {fields}"},
	reason.ReplicasNotReady.Code:  {accepted + "its replicas were not all in place when the apply ended", "timeouts can give it longer."},
	reason.DefaultsNotNoted.Code:  {Text: "it is in place, but the defaults that the server chose for it could not be noted in its metadata: {detail}"},
	reason.SubjectsReturned.Code:  {Text: "{object} did not take its subjects, so it got them back"},
	reason.SubjectsStranded.Code:  {"it gave up subjects that {object} did not take, and NO STREAM CAPTURES THEM NOW: {detail}", "Apply again at once."},
	reason.CanaryNotWritten.Code:  {Text: unproven + "the canary " + seed.CanaryKey + " could not be written: {detail}."},
	reason.CanaryNotAwaited.Code:  {Text: unproven + "the TTL is longer than this apply waits, so the canary " + seed.CanaryKey + " was written and is left to expire."},
	reason.CanaryStayed.Code:      {Text: "the server accepted the TTL, but the canary " + seed.CanaryKey + " did not expire"},
}

// afterRead says what to do about a read that gave no answer.
var afterRead = map[live.State]string{
	live.Denied:    "Allow that subject for the provider's user.",
	live.Failed:    "Plan again once the broker is healthy.",
	live.Unvisited: "Plan again, with a longer observation_timeout if the broker is slow.",
	live.Mismatch:  "Look at the object on the broker, or name it in hold.",
}

// words returns the text of a reason that is about an object of a kind.
func words(kind topology.Kind, r reason.Reason) wording {
	fill := strings.NewReplacer("{object}", text.Printable(r.Object.String()), "{name}", text.Word(r.Object.Name),
		"{fields}", strings.Join(fieldNames(kind, r.Fields), ", "),
		"{detail}", text.Printable(strings.Join(strings.Fields(r.Detail), " ")), "{quoted}", text.Quote(r.Detail)).Replace
	w := wording{Text: fill(wordings[r.Code].Text), Next: cmp.Or(r.Fix, afterRead[r.State], fill(wordings[r.Code].Next))}
	if r.Verdict == verdict.Unobserved {
		w.Text = string(r.State) + ": " + w.Text
	}
	return w
}

// Sentences returns reasons, with what to do about each, as prose.
func Sentences(kind topology.Kind, reasons ...reason.Reason) []string {
	return distinct(reasons, func(r reason.Reason) string {
		w := words(kind, r)
		if !strings.HasSuffix(w.Text, ".") {
			w.Text = text.Sentence(w.Text)
		}
		return strings.TrimSpace(w.Text + " " + w.Next)
	})
}

// fieldNames returns the names under which a contract writes some fields.
func fieldNames(kind topology.Kind, fields topology.FieldSet) []string {
	if fields == 0 {
		return nil
	}
	return distinct(topology.NewConfig(kind).Table().Names(fields), func(name string) string { return topology.OptionName(kind, name) })
}
