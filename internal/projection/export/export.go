// Package export writes a natscontract/v1 contract for what was seen on a broker. The contract is
// minimal, and plans as in sync against the same broker.
package export

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/flow"
)

// Options says what to export, and as whose.
type Options struct {
	// ID is the contract's id, and so the owner mark. It has a default.
	ID string
	// Include and Exclude are patterns for path.Match on the name of a stream or store, or on
	// NAME/CONSUMER. No Include means all.
	Include, Exclude []string
	// External makes every object one that is compared and never written.
	External bool
}

// Result is a contract.
type Result struct {
	YAML []byte
	// Objects counts what it declares.
	Objects int
	// Notes are sentences on what was skipped or needs a second look.
	Notes []string
}

// Validate finds mistakes in the options before anything is read.
func (o Options) Validate() error {
	for _, pattern := range slices.Concat(o.Include, o.Exclude) {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("the pattern %q is malformed; use *, ? and [a-z], and \\ before one that is meant literally", pattern)
		}
	}
	if id, err := url.Parse(o.ID); o.ID != "" && (err != nil || !id.IsAbs() || strings.ContainsAny(o.ID, " {}")) {
		return fmt.Errorf("the id %q is not a URI such as urn:acme:orders", o.ID)
	}
	return nil
}

// Scope returns what Contract needs, given an observation that has the names of all streams.
func Scope(observation *live.Observation, options Options) (live.Scope, error) {
	if observation.NamesListed.State != live.Present {
		return live.Scope{}, incomplete([]string{describeFailedRead("the list of streams", observation.NamesListed)})
	}
	for _, pattern := range options.Include {
		if !slices.ContainsFunc(observation.Names, func(name string) bool { return reaches(pattern, name) }) {
			return live.Scope{}, fmt.Errorf("no stream or store matches %q; names are case-sensitive", pattern)
		}
	}
	names := slices.DeleteFunc(slices.Clone(observation.Names), func(name string) bool { return options.streamOmission(name) != "" })
	if len(names) == 0 {
		return live.Scope{}, errors.New("there is no stream or store to export; check the account, the domain and any exclusions")
	}
	return live.Scope{Streams: names, ConsumersOf: names}, nil
}

// Contract returns the contract for an observation that covers Scope. Anything in scope that was not
// seen in full is an error.
func Contract(observation *live.Observation, options Options) (*Result, error) {
	scope, err := Scope(observation, options)
	if err != nil {
		return nil, err
	}
	e := &exporter{options: options, observation: observation, foreign: map[string]int{}, skipped: map[omission][]string{}}
	e.options.ID = cmp.Or(options.ID, defaultID(observation.Target))
	if observation.Account.State == live.Present {
		e.server = topology.VersionOfLevel(observation.Account.APILevel)
	}
	for _, name := range observation.Names {
		if why := options.streamOmission(name); why != "" {
			e.skip(topology.IDOfStream(name), why)
		}
	}
	for _, name := range scope.Streams {
		e.addStream(name)
	}
	if len(e.problems) == 0 {
		e.ignoreRefusedFields()
	}
	if len(e.problems) > 0 {
		return nil, incomplete(e.problems)
	}
	if err := e.checkConsumerPatterns(); err != nil {
		return nil, err
	}
	document, err := e.write()
	if err != nil {
		return nil, fmt.Errorf("writing the contract: %w", err)
	}
	return &Result{YAML: document, Objects: len(e.entries), Notes: e.notes()}, nil
}

func defaultID(target live.Target) string {
	parts := []string{"urn:nats:export"}
	for _, part := range []string{strings.TrimPrefix(cmp.Or(target.AccountName, target.Account), "$G"), target.Domain} {
		if part != "" {
			parts = append(parts, plainKey(part))
		}
	}
	return strings.Join(parts, ":")
}

func describeFailedRead(what string, o live.Status) string {
	return strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", what, o.State, o.Reason), ": ")
}

// mostListed bounds the objects that one message names.
const mostListed = 20

func incomplete(problems []string) error {
	return fmt.Errorf("the contract would be incomplete, so none was written. Resolve these, or leave the objects out with --exclude:\n  %s", text.Shorten(problems, mostListed, "\n  "))
}

// exporter collects the entries of one export.
type exporter struct {
	options     Options
	observation *live.Observation
	server      topology.Version

	entries []*entry
	// problems say what cannot be exported.
	problems []string
	// foreign counts the objects of each other contract.
	foreign map[string]int
	skipped map[omission][]string
}

func (e *exporter) addStream(name string) {
	id, seen := topology.IDOfStream(name), e.observation.Stream(name)
	consumers := e.wantedConsumers(name)
	listed := e.observation.ConsumersListed[name]
	if !e.options.includes(name) && len(consumers) == 0 && listed.State == live.Present {
		e.skip(id, notIncluded)
		return
	}
	if !e.usable(id, &seen.Object) {
		return
	}
	stream := streamEntry(seen.Stream(), topology.Context{Server: e.server})
	if e.options.includes(name) {
		e.add(stream, &seen.Object)
	} else {
		stream.reduceToName()
		e.entries = append(e.entries, stream)
	}
	if listed.State != live.Present {
		listed.State = cmp.Or(listed.State, live.Unvisited)
		e.problems = append(e.problems, describeFailedRead("the consumers of "+printable(stream.ID), listed))
		return
	}
	in := topology.Context{Server: e.server, StreamLimits: seen.Stream().ConsumerLimits}
	for _, id := range consumers {
		if seen := e.observation.Consumer(id); e.usable(id, &seen.Object) {
			e.add(consumerEntry(stream, seen.Consumer(), in), &seen.Object)
		}
	}
}

// wantedConsumers notes the others as skipped.
func (e *exporter) wantedConsumers(stream string) (wanted []topology.ID) {
	for _, name := range slices.Sorted(maps.Keys(e.observation.Consumers[stream])) {
		id := topology.ConsumerID(stream, name)
		if why := e.options.consumerOmission(id, e.observation.Consumer(id).Consumer()); why != "" {
			e.skip(id, why)
		} else {
			wanted = append(wanted, id)
		}
	}
	return wanted
}

// usable is false, with no gap, for an object that was deleted after it was listed.
func (e *exporter) usable(id topology.ID, seen *live.Object) bool {
	switch {
	case seen.State == live.NotFound:
	case strings.ContainsFunc(id.Name, unicode.IsControl):
		e.problems = append(e.problems, printable(id)+": a name with a control character cannot be managed")
	case seen.State != live.Present:
		e.problems = append(e.problems, describeFailedRead(printable(id), seen.Status))
	case seen.Decoded.UnknownSet > 0:
		e.problems = append(e.problems, printable(id)+": it has a setting that this release does not know; upgrade the provider")
	default:
		return true
	}
	return false
}

func (e *exporter) add(en *entry, seen *live.Object) {
	en.Authority, en.Contract = topology.ByContract, e.options.ID
	if e.options.External {
		en.Authority = topology.External
	} else if owner := topology.Owner(seen.Config); owner != "" && owner != e.options.ID {
		en.Authority = topology.External
		en.comments = append(en.comments, fmt.Sprintf("The contract %q owns this.", owner))
		e.foreign[owner]++
	}
	e.entries = append(e.entries, en)
}

// ignoreRefusedFields ignores each field that the compiler would refuse although the server holds it.
func (e *exporter) ignoreRefusedFields() {
	definitions := &topology.Definitions{}
	byObject := make(map[*topology.Object]*entry, len(e.entries))
	for _, en := range e.entries {
		// Check excuses external objects, but not even those can hold a number that is out of range.
		owned := en.Object
		owned.Authority = topology.ByContract
		definitions.Objects = append(definitions.Objects, &owned)
		byObject[&owned] = en
	}
	definitions.Sort()
	estate := sync.OnceValue(func() *flow.Estate { return flow.NewEstate([]*topology.Definitions{definitions}) })
	for _, p := range append(definitions.Check(), flow.CheckCopies(definitions, estate)...) {
		switch en := byObject[p.Object]; {
		case p.Severity == topology.Refused:
			e.problems = append(e.problems, printable(p.Object.ID)+": no contract can describe it, because "+p.Cause)
		case p.Code == topology.CodeValue || !p.Excused(&en.Object):
			en.ignoreRefusedField(p.Problem)
		}
	}
}

func (e *exporter) notes() []string {
	notes := e.skippedNotes()
	for _, owner := range slices.Sorted(maps.Keys(e.foreign)) {
		notes = append(notes, fmt.Sprintf("Objects exported as external because the contract %q owns them: %d. To write that contract anew, pass its id with --id.", owner, e.foreign[owner]))
	}
	for _, en := range e.entries {
		if en.Ignore != 0 {
			notes = append(notes, fmt.Sprintf("%s has %s under ignore; a comment there says why.", printable(en.ID), strings.Join(en.ignored(), ", ")))
		}
	}
	return notes
}

func printable(id topology.ID) string { return text.Printable(id.String()) }
