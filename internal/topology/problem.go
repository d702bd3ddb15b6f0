package topology

import (
	"slices"
	"strconv"
	"strings"
)

// Code names a kind of Problem. The findings guide is made from the comment beside each.
type Code string

// The server's own rules.
const (
	CodeName           Code = "OBJECT_NAME" // A stream, consumer or store has a name that the server refuses.
	CodeValue          Code = "FIELD_VALUE"
	CodeConflict       Code = "FIELD_CONFLICT"     // Two fields exclude each other, or one needs another.
	CodeSubject        Code = "STREAM_SUBJECT"     // A stream's subject is invalid, overlaps another of its subjects, or captures the server's own API.
	CodeStreamOverlap  Code = "STREAM_OVERLAP"     // Two streams would capture the same subject.
	CodeTransform      Code = "SUBJECT_TRANSFORM"  // A subject transform or `republish` mapping is invalid.
	CodeOrigin         Code = "STREAM_ORIGIN"      // A mirror or source is invalid, repeated, or takes smaller messages than its origin.
	CodeOriginCycle    Code = "ORIGIN_CYCLE"       // Mirrors and sources lead back to a stream that was already passed.
	CodeDeliveryCycle  Code = "DELIVERY_CYCLE"     // A stream would capture what it republishes, or what its consumer pushes.
	CodeFilter         Code = "CONSUMER_FILTER"    // A consumer's filter is invalid or lies within another of its filters.
	CodeFilterStream   Code = "FILTER_STREAM"      // A consumer's filter matches no subject of its stream.
	CodePushPull       Code = "PUSH_PULL"          // A push consumer has a pull-only field, or the reverse.
	CodeConsumerStream Code = "CONSUMER_STREAM"    // A consumer exceeds its stream's replicas, `consumer_limits` or `max_consumers`.
	CodeWorkqueue      Code = "WORKQUEUE_CONSUMER" // A workqueue's consumers must acknowledge explicitly, deliver all and have disjoint filters.
	CodeServerVersion  Code = "SERVER_VERSION"
	CodeStoreOption    Code = "STORE_OPTION" // An option of a bucket or object store cannot be mapped to its backing stream.
	CodeInvariant      Code = "INVARIANT"    // A config breaks one of its `invariants`.
)

// Severity says how the server treats a problem.
type Severity int

// The severities.
const (
	// Refused configs exist on no server.
	Refused Severity = iota
	// RefusedOnWrite configs are turned down, yet a live object can be found in that state: something
	// around it changed later, or an older server let it through.
	RefusedOnWrite
	// Tolerated configs are accepted and then do not do what they say.
	Tolerated
)

// Problem is one broken rule. Only Value holds anything from a config.
type Problem struct {
	Code     Code
	Severity Severity
	// Field is the wire name of the top-level field at fault.
	Field string
	// Path leads to the place at fault, from the config down, by key or list index. Where a
	// step is absent from the author's text, the last one present is the place to report.
	Path []string
	// Cause is a clause that names fields and never their values.
	Cause string
	// Value shows what offends. It may be empty.
	Value string
	// Fix is a sentence.
	Fix string
}

// Text returns the cause with the offending value. Use Cause alone where values may have been observed.
func (p Problem) Text() string {
	if p.Value == "" {
		return p.Cause
	}
	return p.Cause + " (" + p.Value + ")"
}

// For words a problem of a backing stream in the option names of its kind of store.
func (p Problem) For(kind Kind) Problem {
	var pairs []string
	for _, r := range renamedOptions(kind) {
		pairs = append(pairs, r.field, r.option)
	}
	if pairs == nil {
		return p
	}
	names := strings.NewReplacer(pairs...)
	p.Cause, p.Value, p.Fix = names.Replace(p.Cause), names.Replace(p.Value), names.Replace(p.Fix)
	p.Path = append([]string{OptionName(kind, p.Field)}, p.Path[1:]...)
	return p
}

// Excused reports whether the contract of o need not answer for the problem: a live object can have
// it, and the field belongs to someone else.
func (p Problem) Excused(o *Object) bool {
	return p.Severity != Refused && (o.Authority == External || o.Ignore&o.Config.Table().Set(p.Field) != 0)
}

// rule is a row of a rule table over values of type T.
type rule[T any] struct {
	code     Code
	severity Severity
	field    string
	cause    string
	fix      string
	broken   func(T) bool
}

// place is a path that can be extended without disturbing its other extensions.
type place []string

func at(field string) place { return place{field} }

func (p place) key(name string) place { return append(slices.Clip(p), name) }

func (p place) item(i int) place { return p.key(strconv.Itoa(i)) }

// String gives the field names of the path: an index would mislead once a list is sorted.
func (p place) String() string {
	return strings.Join(slices.DeleteFunc(slices.Clone(p), func(step string) bool { return step[0] <= '9' }), ".")
}

type problems []Problem

func (ps *problems) add(code Code, severity Severity, where place, cause, value, fix string) {
	*ps = append(*ps, Problem{Code: code, Severity: severity, Field: where[0], Path: where, Cause: cause, Value: value, Fix: fix})
}

// applyRules checks subject, and shows each broken rule's field as record holds it.
func applyRules[T any](ps *problems, rules []rule[T], subject T, table *Table, record any, under place) {
	for _, r := range rules {
		if r.broken(subject) {
			ps.add(r.code, r.severity, under.key(r.field), r.cause, show(table.Field(r.field), record), r.fix)
		}
	}
}

const longestShown = 120

func show(f *Field, record any) string {
	if f.IsZero(record) || f.Type.Form == Bool {
		return ""
	}
	value := string(f.JSON(record))
	if f.Type.Form == Duration {
		value = f.In(record).Interface().(interface{ String() string }).String()
	}
	if len(value) > longestShown {
		return ""
	}
	return f.Name + " is " + value
}

func quotePair(a, b string) string { return strconv.Quote(a) + " and " + strconv.Quote(b) }
