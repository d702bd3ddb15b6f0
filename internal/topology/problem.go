package topology

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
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
	CodeFilterStream   Code = "FILTER_STREAM"      // A consumer's filter matches no subject of its stream. A warning, except in `check`: see [draining](contracts.md#draining-a-subject).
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

	// ofField is set where Value is that of the field at Path.
	ofField bool
}

// Text returns the cause with the offending value. Use Cause alone where values may have been observed.
func (p Problem) Text() string {
	switch {
	case p.Value == "":
		return p.Cause
	case p.ofField:
		return p.Cause + " (" + place(p.Path).String() + " is " + p.Value + ")"
	}
	return p.Cause + " (" + p.Value + ")"
}

// AsWritten shows an amount as its author spelt it at Path, such as 1w for 7d. Empty text changes nothing.
func (p Problem) AsWritten(text string) Problem {
	if p.ofField && text != "" && p.Value != "" && p.Value[0] != '"' {
		p.Value = text
	}
	return p
}

// For words a problem of a backing stream in the option names of its kind of store. Value is the user's
// own text, and stays.
func (p Problem) For(kind Kind) Problem {
	var pairs []string
	for _, r := range renamedOptions(kind) {
		pairs = append(pairs, r.field, r.option)
	}
	if pairs == nil {
		return p
	}
	names := strings.NewReplacer(pairs...)
	p.Cause, p.Fix = names.Replace(p.Cause), names.Replace(p.Fix)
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

// addField adds a problem that shows the value of the field at fault.
func (ps *problems) addField(code Code, severity Severity, where place, cause, value, fix string) {
	ps.add(code, severity, where, cause, value, fix)
	(*ps)[len(*ps)-1].ofField = true
}

// applyRules checks a value against rules, and shows each broken rule's field as config holds it.
func applyRules[T any](ps *problems, rules []rule[T], checked T, table *Table, config any, under place) {
	for _, r := range rules {
		if r.broken(checked) {
			f := table.Field(r.field)
			ps.addField(r.code, r.severity, under.key(r.field), r.cause, show(&f.Type, f.In(config)), r.fix)
		}
	}
}

// show writes a value as a contract would. It leaves out one that says nothing, or is too long for a line.
func show(t *Type, v reflect.Value) string {
	const longest = 120
	switch value := string(marshal(v.Interface())); {
	case v.IsZero() || t.Form == Bool || len(value) > longest:
		return ""
	case t.Form == Duration:
		return FormatDuration(time.Duration(v.Int()))
	case t.Form == Size:
		return FormatSize(v.Int())
	case t.Form == List && t.Elem.Form == Duration:
		items := make([]string, v.Len())
		for i := range items {
			items[i] = FormatDuration(time.Duration(v.Index(i).Int()))
		}
		return "[" + strings.Join(items, ", ") + "]"
	default:
		return value
	}
}

func quotePair(a, b string) string { return strconv.Quote(a) + " and " + strconv.Quote(b) }
