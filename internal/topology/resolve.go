package topology

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// Past is what is known of how a live object came to be.
type Past struct {
	// Declared holds the fields that the contract set when the object was last applied.
	Declared FieldSet
	// Inherited is what Object.Inherited returned then.
	Inherited map[string]int64
	// Chosen is what Resolution.Chosen returned then.
	Chosen string
	// StreamLimits are the consumer_limits that a consumer's stream has now.
	StreamLimits ConsumerLimits
	// CaughtUp names the origins whose pinned sources were seen to have copied everything.
	CaughtUp []string
}

// Resolution is a declaration set against an observed config.
type Resolution struct {
	// Have is the observed config and Want the one that an update would leave, both in normal form.
	Have, Want Config
	Changed    FieldSet
	// Undeclared holds the fields that were never declared and are not at their default. Want keeps them.
	Undeclared FieldSet
	// LeftToServer holds the fields of Want that are only our guess at what the server will choose.
	LeftToServer FieldSet
}

// Resolve works out the config that the object should have, given the one it has.
func (o *Object) Resolve(observed Config, in Context, past Past) Resolution {
	table := o.Config.Table()
	ignore, owned := table.linked(o.Ignore), table.linked(o.Declared|o.Ignore|past.Declared)
	r, chosen := Resolution{Have: Normal(observed)}, chosenIn(observed, past.Chosen)
	request := Normal(o.Config)
	for f := range table.In(ignore) {
		f.copy(request, r.Have)
	}
	r.Want = Baseline(request, in)
	if want, ok := r.Want.(*Stream); ok {
		want.keepPins(r.Have.(*Stream), past.CaughtUp)
		want.keepMigrationPins(r.Have.(*Stream), Mark(observed, PinsKey))
	}

	differing := Diff(r.Have, r.Want)
	for f := range table.In(differing) {
		switch {
		case chosen.Has(f) && f.IsZero(request) && (f.IsZero(r.Want) || f.In(r.Have).Int() < f.In(r.Want).Int()),
			o.tolerates(f, r, f.IsZero(request), in):
			f.copy(r.Want, r.Have)
		case !(owned | chosen).Has(f) && !atDefault(f, r.Have, in, past):
			f.copy(r.Want, r.Have)
			r.Undeclared = r.Undeclared.With(f)
		default:
			r.Changed = r.Changed.With(f)
		}
	}
	if owner := Owner(observed); r.Changed != 0 || owner != "" && (owner != o.Contract || o.CreatedBy == ByApplication) && o.Authority == ByContract {
		// Any update, if only of the owner mark, makes the server fill defaults again, also those tolerated above.
		r.Want = Baseline(r.Want, in)
		r.Changed = Diff(r.Have, r.Want)
		r.LeftToServer = leftToServer(request, in) & r.Changed
	}
	return r
}

// keepPins takes over each source that an apply left with opt_start_seq: 1, until it has caught up.
func (s *Stream) keepPins(have *Stream, caughtUp []string) {
	s.replaceSources(func(source Source) Source {
		if pinned := source.Pinned(); !slices.Contains(caughtUp, source.Name) && slices.ContainsFunc(have.Sources, pinned.Equal) {
			return pinned
		}
		return source
	})
}

// Unpinned returns a stream without those pins that another config leaves off: taking one off makes no new source.
func (s *Stream) Unpinned(want *Stream) *Stream {
	if len(s.Sources) == 0 {
		return s
	}
	unpinned := *s
	unpinned.replaceSources(func(source Source) Source {
		if i := slices.IndexFunc(want.Sources, func(wanted Source) bool { return wanted.Pinned().Equal(source) }); i >= 0 {
			return want.Sources[i]
		}
		return source
	})
	return &unpinned
}

// Pinned returns the source told to start at the first sequence, if it says nothing of its start.
func (s Source) Pinned() Source {
	if s.Pinnable() {
		s.OptStartSeq = 1
	}
	return s
}

func (s *Stream) replaceSources(replace func(Source) Source) {
	s.Sources = slices.Clone(s.Sources)
	for i, source := range s.Sources {
		s.Sources[i] = replace(source)
	}
	if len(s.Sources) > 1 {
		s.normalize()
	}
}

// ResolveAbsent is Resolve for an object that has yet to be created.
func (o *Object) ResolveAbsent(in Context) Resolution {
	return Resolution{Want: Baseline(o.Config, in), LeftToServer: leftToServer(o.Config, in)}
}

func leftToServer(request Config, in Context) FieldSet {
	var set FieldSet
	for f := range request.Table().In(request.Table().ServerChosen()) {
		if f.IsZero(request) && (f != OfConsumer.MaxAckPending || in.StreamLimits.MaxAckPending == 0) {
			set = set.With(f)
		}
	}
	return set
}

// linked adds the other filter field to a set that holds one: they are two spellings of one setting.
func (t *Table) linked(set FieldSet) FieldSet {
	if t.Holds(set, FilterFields...) {
		return set | SetOf(FilterFields...)
	}
	return set
}

// tolerates reports whether a live value that differs from the wanted one is as good.
func (o *Object) tolerates(f *Field, r Resolution, unset bool, in Context) bool {
	if have, ok := r.Have.(*Consumer); ok {
		// The default of max_ack_pending goes with the ack policy.
		return unset && have.predatesLimits(f, in) && (f != OfConsumer.MaxAckPending || have.AckPolicy == r.Want.(*Consumer).AckPolicy)
	}
	have, want := r.Have.(*Stream), r.Want.(*Stream)
	switch f {
	case OfStream.AllowDirect:
		return o.ID.Kind == KindObjectStore
	case OfStream.AllowMsgTTL:
		// It outlasts the marker_ttl that turned it on, and a bucket has no option to declare it by.
		return o.ID.Kind == KindBucket && have.AllowMsgTTL
	case OfStream.MirrorDirect:
		return want.mirrorsLocally()
	case OfStream.DuplicateWindow:
		if o.ID.Kind == KindBucket && want.MaxAge > 0 && have.DuplicateWindow > 0 && have.DuplicateWindow < want.DuplicateWindow {
			return true
		}
		// Servers disagree on whether a sourced stream gets a window.
		return unset && len(want.Sources) > 0 && (have.DuplicateWindow == 0 || have.DuplicateWindow == DefaultDuplicateWindow(want.MaxAge))
	}
	return false
}

// predatesLimits reports whether a field has the default of a consumer made before its stream had limits.
func (c *Consumer) predatesLimits(f *Field, in Context) bool {
	switch f {
	case OfConsumer.InactiveThreshold:
		return c.InactiveThreshold == 0
	case OfConsumer.MaxAckPending:
		limit := in.StreamLimits.MaxAckPending
		return (limit == 0 || c.MaxAckPending <= limit) && isDefault(f, c, Context{})
	}
	return false
}

func (s *Stream) mirrorsLocally() bool { return s.Mirror != nil && s.Mirror.External == nil }

// ParkingSubject keeps a stream valid while it waits, between two steps of an apply, for its subjects.
func ParkingSubject(stream string) string { return "_natscontract.parked." + stream }

func (s *Stream) parked() bool {
	return len(s.Subjects) == 1 && s.Subjects[0] == ParkingSubject(s.Name)
}

// atDefault reports whether some server could have given the field its value unasked.
func atDefault(f *Field, have Config, in Context, past Past) bool {
	if s, ok := have.(*Stream); ok && (f == OfStream.MirrorDirect && s.mirrorsLocally() || f == OfStream.Subjects && s.parked()) {
		return true
	}
	if inherited, ok := past.Inherited[f.Name]; ok && f.In(have).Int() == inherited {
		return true
	}
	in.StreamLimits = past.StreamLimits
	return isDefault(f, have, in) || isDefault(f, have, Context{}) || isDefault(f, have, Context{Server: V2_11})
}

func isDefault(f *Field, have Config, in Context) bool {
	without := have.clone()
	f.In(without).SetZero()
	return f.Equal(have, Baseline(without, in))
}

// Unmet returns the fields on which a config read back after a write is not what was wanted.
func (r Resolution) Unmet(observed Config) FieldSet {
	have, want, excused := Normal(observed), r.Want.clone(), r.LeftToServer
	if s, ok := want.(*Stream); ok {
		if s.keepMigrationPins(have.(*Stream), Mark(observed, PinsKey)); s.mirrorsLocally() {
			excused |= SetOf(OfStream.MirrorDirect)
		}
	}
	return Diff(have, want) &^ excused
}

// UpdateRequest edits the live config JSON into the wanted one, under an owner mark or, if that is empty, no mark
// of ours. An update replaces the whole config, so everything that does not change, known to us or not, goes back as it came.
func (r Resolution) UpdateRequest(live, owner string, declared *Object) (json.RawMessage, error) {
	want := declared.spelled(r.Want).clone()
	*metadata(want) = marked(*metadata(want), owner)
	if chosen := gjson.Get(live, metadataPath(ChosenKey)); chosen.Exists() && owner != "" {
		(*metadata(want))[ChosenKey] = chosen.Str
	}
	for _, key := range []string{StartKey, PinsKey} {
		if note := gjson.Get(live, metadataPath(key)).Str; note != "" {
			want = WithMark(want, key, note)
		}
	}
	table := want.Table()
	edited := table.linked(r.Changed) | table.Set("metadata")
	if s, ok := want.(*Stream); ok && s.Mirror != nil {
		// A window that the normal form hides must still fit max_age.
		edited |= SetOf(OfStream.DuplicateWindow)
		declared.addClientsWindow(want)
	}
	var err error
	for f := range table.In(edited) {
		if f.IsZero(want) || r.LeftToServer.Has(f) {
			live, err = sjson.Delete(live, f.Name)
		} else {
			live, err = sjson.SetRaw(live, f.Name, string(f.JSON(want)))
		}
		if err != nil {
			return nil, fmt.Errorf("setting %s: %w", f.Name, err)
		}
	}
	return json.RawMessage(live), nil
}

// Successor returns the config with which a migration makes the object again: what an update would send, if it could.
func (r Resolution) Successor(live, owner string, declared *Object) (Config, error) {
	request, err := r.UpdateRequest(live, owner, declared)
	if err != nil {
		return nil, err
	}
	successor := NewConfig(declared.ID.Kind)
	if _, err := Decode(string(request), successor); err != nil {
		return nil, err
	}
	taken := SetOf(OfStream.Name)
	if declared.ID.Kind == KindConsumer {
		successor = WithMark(successor, StartKey, "")
		taken = ConsumerTable.Set("name", "durable_name", "deliver_policy", "opt_start_seq", "opt_start_time")
	} else if declared.ID.Kind != KindStream {
		taken = taken.With(OfStream.Subjects)
	}
	for f := range successor.Table().In(taken) {
		f.copy(successor, r.Want)
	}
	return successor, nil
}
