package procedure

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
)

// Step is one thing that a migration does. Each can be done again. The names are public.
type Step string

// The steps.
const (
	CheckReplicas   Step = "check-replicas"
	CheckReaders    Step = "check-readers"
	ProbeRoom       Step = "probe-room"
	CheckFit        Step = "check-fit"
	DetachSources   Step = "detach-sources"
	Copy            Step = "copy"
	VerifyCopy      Step = "verify-copy"
	StopConsumers   Step = "stop-consumers"
	CountLoss       Step = "count-loss"
	Fence           Step = "fence"
	HandOver        Step = "hand-over"
	Reconcile       Step = "reconcile"
	DetachReaders   Step = "detach-readers"
	HoldMessages    Step = "hold-messages"
	DeleteOriginal  Step = "delete-original"
	Restore         Step = "restore"
	VerifySuccessor Step = "verify-successor"
	HandBack        Step = "hand-back"
	VerifyTail      Step = "verify-tail"
	Open            Step = "open"
	Settle          Step = "settle"
	PlaceConsumer   Step = "place-consumer"
	ReleaseMessages Step = "release-messages"
	StartConsumers  Step = "start-consumers"
	AttachReaders   Step = "attach-readers"
	DeleteCopy      Step = "delete-copy"
	Unlock          Step = "unlock"

	// Reopen puts the original back as it was, and ReopenCopy gives the copy its subjects again.
	Reopen     Step = "reopen"
	ReopenCopy Step = "reopen-copy"
)

var (
	forward = map[Kind][]Step{
		Relay: {
			CheckReplicas, CheckReaders, ProbeRoom, CheckFit, DetachSources, HoldMessages, Copy, VerifyCopy, StopConsumers, CountLoss, HandOver, Reconcile, DetachReaders, DeleteOriginal,
			Restore, VerifySuccessor, HandBack, VerifyTail, Settle, StartConsumers, AttachReaders, DeleteCopy, Unlock,
		},
		StopAndCopy: {
			CheckReplicas, CheckReaders, ProbeRoom, CheckFit, DetachSources, HoldMessages, StopConsumers, CountLoss, Fence, Copy, VerifyCopy, DetachReaders, DeleteOriginal,
			Restore, VerifySuccessor, Open, Settle, StartConsumers, AttachReaders, DeleteCopy, Unlock,
		},
		Consumer: {CheckReplicas, HoldMessages, StopConsumers, CountLoss, DeleteOriginal, PlaceConsumer, ReleaseMessages, StartConsumers, Unlock},
	}
	// Reopen goes first. The server refuses it once the copy has the subjects, which keeps a copy that took publishes from being deleted.
	undo = map[Kind][]Step{
		Relay:       {Reopen, StartConsumers, DeleteCopy},
		StopAndCopy: {Reopen, StartConsumers, AttachReaders, DeleteCopy},
		Consumer:    {StartConsumers, ReleaseMessages},
	}
)

// Steps returns the steps of a whole procedure.
func (k Kind) Steps() []Step { return slices.Clone(forward[k]) }

func (k Kind) from(step Step) []Step { return k.Steps()[slices.Index(forward[k], step):] }

// MayStopAt reports whether a run that is interrupted gives a step up, or does not begin it. It goes on wherever
// publishers wait for it, and once the successor is open.
func (k Kind) MayStopAt(step Step) bool {
	at := slices.Index(forward[k], step)
	if k == Relay {
		return at >= 0 && at <= slices.Index(forward[k], HandBack)
	}
	return at >= 0 && at < slices.Index(forward[k], DeleteOriginal)
}

// Tidies reports whether a step only gives clients their service back, or cleans up. No later step rests on a note of it.
func (s Step) Tidies() bool {
	return slices.Contains([]Step{ReopenCopy, VerifyTail, Settle, ReleaseMessages, StartConsumers, AttachReaders, DeleteCopy, Unlock}, s)
}

// Seen is what a migration's names hold. Object is the original or its successor; one name never holds both.
type Seen struct{ Object, Copy Role }

// Course is what remains to be done.
type Course struct {
	// Undo takes back all that earlier runs did. It is set as long as the original is the only stream that has served anyone.
	Undo []Step
	// Steps lead to the end. After Undo they are the whole procedure.
	Steps []Step
}

// Decide is the one place that says how a migration goes on, after a crash as after an error. It fails where no step is safe.
func Decide(j *Journal, seen Seen) (Course, error) {
	k := j.Kind
	tookPublishes := seen.Copy == CopyServing || seen.Copy == CopyFenced
	original := seen.Object == Original || seen.Object == OriginalFenced
	switch {
	case seen.Object == Foreign, seen.Copy == Foreign:
		return Course{}, reason.NameTaken
	case seen.Object == SuccessorOpen && k == Consumer:
		return Course{Steps: k.from(ReleaseMessages)}, nil
	case seen.Object == SuccessorOpen && k == Relay && tookPublishes && !j.pastVerifyTail():
		return Course{Steps: k.from(VerifyTail)}, nil
	case seen.Object == SuccessorOpen:
		return Course{Steps: k.from(Settle)}, nil

	case original && tookPublishes:
		return Course{Steps: k.from(Reconcile)}, nil
	// A deletion that was sent can still arrive, so from then on there is no way back that keeps the original.
	case original && j.Deleting && (k == Consumer || k == StopAndCopy && seen.Object == OriginalFenced && seen.Copy == CopyFilling):
		return Course{Steps: k.from(DeleteOriginal)}, nil
	case original:
		return Course{Undo: slices.Clone(undo[k]), Steps: k.Steps()}, nil

	case k == Consumer && j.Deleting:
		return Course{Steps: k.from(PlaceConsumer)}, nil
	case k == Relay && tookPublishes:
		return Course{Steps: append([]Step{ReopenCopy}, k.from(Restore)...)}, nil
	case k == StopAndCopy && j.Deleting && seen.Copy == CopyFilling:
		return Course{Steps: k.from(Restore)}, nil
	}
	return Course{}, reason.OriginalVanished
}

// pastVerifyTail reports whether retention or consumers may have removed messages from the successor since it was verified.
func (j *Journal) pastVerifyTail() bool { return slices.Contains(Relay.from(Settle), j.Step) }

// Ending says in what state a run left its migration.
type Ending string

// The endings.
const (
	// Finished migrations have left nothing behind, and Undone ones have left the object as it was.
	Finished Ending = "finished"
	Undone   Ending = "undone"
	// Unfinished migrations wait for the next run.
	Unfinished Ending = "unfinished"
	// Locked migrations are another run's.
	Locked Ending = "locked"
)

// Result is what became of a migration in one run.
type Result struct {
	Kind   Kind
	Ending Ending
	// Step is where the run met the error that stopped it.
	Step Step
}
