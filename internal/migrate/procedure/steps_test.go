package procedure

import (
	"slices"
	"testing"
)

// everyState yields each journal and sight that Decide can be given, possible or not.
func everyState(yield func(*Journal, Seen) bool) {
	objects := []Role{Absent, Foreign, Original, OriginalFenced, SuccessorFilling, SuccessorOpen}
	for _, kind := range []Kind{Relay, StopAndCopy, Consumer} {
		copies := map[Kind][]Role{Relay: {Absent, Foreign, CopyFilling, CopyServing, CopyFenced}, StopAndCopy: {Absent, Foreign, CopyFilling}, Consumer: {Absent}}[kind]
		for _, step := range kind.Steps() {
			for _, deleting := range []bool{false, true} {
				for _, object := range objects {
					for _, copied := range copies {
						if !yield(&Journal{Intent{Kind: kind}, Progress{Step: step, Deleting: deleting}}, Seen{object, copied}) {
							return
						}
					}
				}
			}
		}
	}
}

func TestNoCourseDeletesTheOnlyWholeCopy(t *testing.T) {
	for j, seen := range everyState {
		course, err := Decide(j, seen)
		if err != nil {
			continue
		}
		before := func(steps []Step, first, second Step) bool {
			return !slices.Contains(steps, second) || slices.Contains(steps[:slices.Index(steps, second)], first)
		}
		original, served := seen.Object == Original || seen.Object == OriginalFenced, seen.Copy == CopyServing || seen.Copy == CopyFenced
		for rule, holds := range map[string]bool{
			"a stranger is left alone":                      seen.Object != Foreign && seen.Copy != Foreign,
			"undoing needs the original, and an idle copy":  course.Undo == nil || original && !served && before(course.Undo, Reopen, DeleteCopy),
			"a deletion under way is never undone":          course.Undo == nil || !j.Deleting || j.Kind == Relay || j.Kind == StopAndCopy && seen != Seen{OriginalFenced, CopyFilling},
			"the original goes only after a comparison":     j.Kind == Consumer || j.Deleting || before(course.Steps, VerifyCopy, DeleteOriginal) || before(course.Steps, Reconcile, DeleteOriginal),
			"the copy goes only after its successor's":      seen.Object == SuccessorOpen || before(course.Steps, VerifySuccessor, DeleteCopy),
			"a successor that is open is never made again":  seen.Object != SuccessorOpen || !slices.Contains(course.Steps, Restore) && !slices.Contains(course.Steps, PlaceConsumer),
			"a successor is made only from a copy":          course.Undo != nil || !slices.Contains(course.Steps, Restore) || served || j.Deleting && seen.Copy == CopyFilling,
			"consumers are started, and the lock goes last": slices.Contains(course.Steps, StartConsumers) && course.Steps[len(course.Steps)-1] == Unlock,
		} {
			if !holds {
				t.Fatalf("%s: %s at %s, deleting %v, with %+v gives %v", rule, j.Kind, j.Step, j.Deleting, seen, course)
			}
		}
	}
}

func TestNoRunStopsWhilePublishersWaitForIt(t *testing.T) {
	for _, step := range StopAndCopy.from(DeleteOriginal) {
		if StopAndCopy.MayStopAt(step) {
			t.Errorf("a stop and copy stops at %s", step)
		}
	}
	if Relay.MayStopAt(ReopenCopy) || !Relay.MayStopAt(Restore) || Consumer.MayStopAt(PlaceConsumer) {
		t.Error("a relay or a consumer's migration stops at the wrong steps")
	}
}
