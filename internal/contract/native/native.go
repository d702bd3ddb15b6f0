// Package native reads a config as people write it, with units and parameters, into a native one. It walks
// the types of the field table, so a new field needs no code here.
package native

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Origin is who wrote a config, which decides how much is forgiven.
type Origin int

// The origins.
const (
	// Written configs are a natscontract/v1 author's.
	Written Origin = iota
	// Draft configs are a 0.2.0-draft author's, who has no units.
	Draft
	// Saved configs came from a server or a tool, perhaps of another version.
	Saved
)

// Reader reads configs.
type Reader struct {
	Log    *finding.Log
	Origin Origin
	// Bind, if set, returns the text of a name or subject with its parameters bound.
	Bind func(*document.Node) string
}

// Read fills record, a pointer to the struct that table describes, from a mapping. It returns the fields
// that are given, and those of them that have a mistake.
func (r Reader) Read(table *topology.Table, config *document.Node, record any) (given, bad topology.FieldSet) {
	for key, value := range config.Entries() {
		f := table.Field(key.Text())
		switch {
		case f == nil || f.Internal:
			r.unknown(table, key, value)
		case value.Kind() == document.Null && (!value.IsBlank() || r.Origin == Saved):
		default:
			before := r.Log.Errors()
			r.value(f, &f.Type, value, f.In(record))
			if given = given.With(f); r.Log.Errors() > before {
				bad = bad.With(f)
			}
		}
	}
	return given, bad
}

// Names returns the fields of a table that a contract may set.
func Names(table *topology.Table) []string {
	var names []string
	for _, f := range table.Fields {
		if !f.Internal {
			names = append(names, f.Name)
		}
	}
	return names
}

// otherNames holds what other tools, or the other kinds of object, call a field.
var otherNames = map[string][]string{
	"max_age": {"ttl"}, "ttl": {"max_age"}, "name": {"bucket"}, "max_msgs_per_subject": {"history"}, "max_msg_size": {"max_value_size"},
	"subject_delete_marker_ttl": {"marker_ttl"}, "limit_marker_ttl": {"marker_ttl"}, "max_bucket_size": {"max_bytes"},
	"max_messages": {"max_msgs"}, "max_delivery": {"max_deliver"}, "durable": {"durable_name"}, "heartbeat": {"idle_heartbeat"},
	"subjects": {"filter_subjects"}, "subject": {"subjects", "filter_subject"},
}

// Suggest returns the fix for a name that is not in a table.
func Suggest(table *topology.Table, name string) string {
	for _, other := range otherNames[name] {
		if table.Field(other) != nil {
			name = other
		}
	}
	return finding.Suggest(name, Names(table), "")
}

func (r Reader) unknown(table *topology.Table, key, value *document.Node) {
	problem := finding.New(finding.UnknownField, key.Position(), "There is no field %q here.", key.Text())
	switch internal := table.Field(key.Text()) != nil; {
	case r.Origin == Saved && (internal || isZero(value)):
	case r.Origin == Saved:
		r.Log.Add(problem.WithFix("It is not compared. Correct its name, or remove it.").As(finding.Warning))
	case internal:
		r.Log.Report(finding.UnknownField, key.Position(), "%s is the server's own to set.", key.Text()).WithFix("Remove it.")
	case key.Text() == "config" && value.Kind() == document.Map:
		r.Log.Add(problem.WithFix("Remove it and write its fields in its place: an environment gives them right under the object's key."))
	case key.Text() == "renamedFrom":
		r.Log.Add(problem.WithFix("Move it to the object's entry, beside config. It holds for every environment."))
	case !r.Log.Full():
		r.Log.Add(problem.WithFix("%s", Suggest(table, key.Text())))
	}
}

func isZero(n *document.Node) bool {
	return n.Len() == 0 && slices.Contains([]string{"", "0", "false", "0001-01-01T00:00:00Z"}, n.Text())
}

func (r Reader) refuse(f *topology.Field, n *document.Node, want string) *finding.Finding {
	found := n.Kind().String()
	if n.IsScalar() {
		found = fmt.Sprintf("%.80q", n.Text())
	}
	return r.Log.Report(finding.FieldValue, n.Position(), "%s takes %s, but this is %s.", f.Name, want, found)
}

func (r Reader) value(f *topology.Field, t *topology.Type, n *document.Node, to reflect.Value) {
	if !n.IsSet() {
		r.Log.Report(finding.FieldValue, n.Position(), "%s has no value.", f.Name).WithFix("Give it one, or remove it. Text that starts with # needs quotes.")
		return
	}
	switch t.Form {
	case topology.Text:
		to.SetString(r.text(f, n))
	case topology.Enum:
		if !slices.Contains(t.Values, n.Text()) && (r.Origin != Saved || n.Kind() != document.String || n.Text() != "") {
			r.refuse(f, n, "one of "+strings.Join(t.Values, ", ")).WithFix("%s", finding.Suggest(n.Text(), t.Values, ""))
			return
		}
		to.SetString(n.Text())
	case topology.Bool:
		to.SetBool(r.boolean(f, n))
	case topology.Count, topology.Size, topology.Duration:
		if number := r.number(f, t, n); to.CanUint() {
			to.SetUint(uint64(max(number, 0)))
		} else {
			to.SetInt(number)
		}
	case topology.Time:
		if to.Addr().Interface().(*time.Time).UnmarshalText([]byte(n.Text())) != nil {
			r.refuse(f, n, "a time with its zone").WithFix("Write it as 2026-01-31T09:00:00Z.")
		}
	case topology.List:
		r.list(f, t.Elem, n, to)
	case topology.Map:
		to.Set(reflect.ValueOf(r.metadata(f, n)))
	case topology.Record:
		r.record(f, t.Table, n, to)
	}
}

func (r Reader) text(f *topology.Field, n *document.Node) string {
	switch {
	case !n.IsScalar():
		r.refuse(f, n, "text").WithFix("Give one value, in quotes if it starts with { or [.")
	case f.Name == "description":
	case n.IsBareFold():
		r.Log.Report(finding.FieldValue, n.Position(), "YAML reads a bare > as empty text.").WithFix("Write '>'.")
	case r.Bind != nil:
		return r.Bind(n)
	}
	return n.Text()
}

func (r Reader) boolean(f *topology.Field, n *document.Node) bool {
	switch strings.ToLower(n.Text()) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		r.refuse(f, n, "true or false").WithFix("Write one of the two.")
	}
	return false
}

func (r Reader) number(f *topology.Field, t *topology.Type, n *document.Node) int64 {
	text := strings.TrimSpace(n.Text())
	number, bare := document.ParseInt(text)
	unlimited := strings.EqualFold(text, "unlimited") || bare && number == topology.Unlimited
	switch {
	case unlimited && t.Limit:
		return topology.Unlimited
	case unlimited && t.Form == topology.Duration && f.Default == "unlimited":
		return 0
	case bare && r.Origin == Saved:
		return number
	case unlimited:
		r.Log.Report(finding.FieldValue, n.Position(), "%s cannot be unlimited.", f.Name).WithFix("Give an amount, or remove it to get the default.")
		return 0
	case bare && number >= 0:
		if t.Form == topology.Duration && looksLikeAnotherUnit(f, time.Duration(number)) {
			r.reportBareDuration(f, n, time.Duration(number))
		}
		return number
	}
	ok, want, fix := false, "a whole number from 0 to 2^63-1", "Write digits only, with no leading zero, as in 1000000 or 1_000_000"
	switch t.Form {
	case topology.Duration:
		number, ok = topology.ParseDuration(text)
		want, fix = "a duration of up to 292 years", "Write it as 30s, 1h30m or 7d, with the units ns, us, ms, s, m, h, d and w"
	case topology.Size:
		number, ok = topology.ParseSize(text)
		want, fix = "a size", "Write bytes, or one number and a unit: KB, MB, GB, TB for powers of 1000, or KiB, MiB, GiB, TiB for powers of 1024"
	default:
	}
	if ok {
		return number
	}
	if t.Limit || f.Default == "unlimited" {
		fix += "; or write unlimited"
	}
	r.refuse(f, n, want).WithFix("%s.", fix)
	return 0
}

func (r Reader) list(f *topology.Field, elem *topology.Type, n *document.Node, to reflect.Value) {
	if n.Kind() != document.List {
		r.refuse(f, n, "a list").WithFix("Write it as [first, second].")
		return
	}
	to.Set(reflect.MakeSlice(to.Type(), n.Len(), n.Len()))
	for i, item := range n.Items() {
		r.value(f, elem, item, to.Index(i))
	}
}

func (r Reader) metadata(f *topology.Field, n *document.Node) map[string]string {
	if n.Kind() != document.Map {
		r.refuse(f, n, "a mapping of text").WithFix("Write it as {key: value}.")
	}
	entries := make(map[string]string, n.Len())
	for key, value := range n.Entries() {
		switch name := key.Text(); {
		case name == topology.OwnerKey || name == topology.ChosenKey || strings.HasPrefix(name, "_nats."):
			if r.Origin != Saved {
				r.Log.Report(finding.FieldValue, key.Position(), "The metadata key %s belongs to the server or the provider.", name).WithFix("Remove it.")
			}
		case value.IsScalar():
			entries[name] = value.Text()
		case value.IsSet() || value.IsBlank():
			r.refuse(f, value, "text for each key").WithFix("Put the value in quotes.")
		}
	}
	return entries
}

func (r Reader) record(f *topology.Field, table *topology.Table, n *document.Node, to reflect.Value) {
	if n.Kind() != document.Map {
		r.refuse(f, n, "a mapping").WithFix("Give it keys from %s.", strings.Join(Names(table), ", "))
		return
	}
	if to.Kind() == reflect.Pointer {
		to.Set(reflect.New(to.Type().Elem()))
		to = to.Elem()
	}
	r.Read(table, n, to.Addr().Interface())
}
