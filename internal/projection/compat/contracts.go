package compat

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// comparison collects the changes between two bundles, one contract at a time.
type comparison struct {
	// operations holds the old ones that have subjects, in the order of index.
	operations []*contract.Operation
	index      *subject.Index
	elsewhere  map[*contract.Channel][]string
	schemas    schemaCache
	contract   string
	changes    []report.ContractChange
}

func newComparison(old *contract.Bundle) *comparison {
	c := &comparison{schemas: newSchemaCache(), elsewhere: usersElsewhere(old)}
	var filters []string
	for _, of := range old.Contracts {
		for _, o := range of.Operations {
			if o.Channel.Family != nil {
				c.operations, filters = append(c.operations, o), append(filters, o.Channel.Family.Filter())
			}
		}
	}
	c.index = subject.NewIndex(filters)
	return c
}

func (c *comparison) add(compatibility report.Compatibility, kind, item, format string, args ...any) {
	c.changes = append(c.changes, report.ContractChange{
		Compatibility: compatibility, Kind: kind, Contract: c.contract, Item: item, Detail: fmt.Sprintf(format, args...),
	})
}

// paired yields the old and the new item of each key, old ones first. The side that lacks a key is nil.
func paired[T any](old, next []*T, key func(*T) string) iter.Seq2[*T, *T] {
	return func(yield func(*T, *T) bool) {
		unmatched := make(map[string]*T, len(next))
		for _, item := range next {
			unmatched[key(item)] = item
		}
		for _, item := range old {
			match := unmatched[key(item)]
			if delete(unmatched, key(item)); !yield(item, match) {
				return
			}
		}
		for _, item := range next {
			if unmatched[key(item)] != nil && !yield(nil, item) {
				return
			}
		}
	}
}

func compareContracts(old, next *contract.Bundle, replanned map[string]bool) []report.ContractChange {
	c := newComparison(old)
	for a, b := range paired(old.Contracts, next.Contracts, contractKey(old, next)) {
		if (a == nil || !a.Selected) && (b == nil || !b.Selected) {
			continue
		}
		switch c.contract = cmp.Or(a, b).ID; {
		case a == nil:
			c.add(report.Proven, contractAdded, "", "version %s", text.Quote(b.Version))
		case b == nil:
			c.add(report.Broken, contractRemoved, "", "version %s", text.Quote(a.Version))
		default:
			if was, is := old.Places[a.Binding], next.Places[b.Binding]; was.Account != "" && was.Account != is.Account || was.Domain != "" && was.Domain != is.Domain {
				c.add(report.Broken, placeChanged, "deployment", "from %s to %s; what it stored does not move", was, is)
			}
			c.compareContract(a, b, replanned[a.ID])
		}
	}
	c.compareRemoteReaders(old, next)
	c.compareLinks(old, next)
	return c.changes
}

// contractKey pairs contracts by id. Where a bundle holds an id twice, drafts differ by version and plain documents by file.
func contractKey(bundles ...*contract.Bundle) func(*contract.Contract) string {
	repeated := map[string]bool{}
	for _, bundle := range bundles {
		seen := map[string]bool{}
		for _, c := range bundle.Contracts {
			repeated[c.ID], seen[c.ID] = repeated[c.ID] || seen[c.ID], true
		}
	}
	return func(c *contract.Contract) string {
		switch {
		case !repeated[c.ID]:
			return c.ID
		case c.Profile == contract.Draft:
			return c.ID + "\x00" + c.Version
		default:
			return c.ID + "\x00" + c.File
		}
	}
}

func (c *comparison) compareContract(a, b *contract.Contract, replanned bool) {
	before := len(c.changes)
	c.compareChannels(a, b)
	c.compareOperations(a, b)
	c.compareAccess(a, b)
	c.compareBehaviour(a, b)
	// Importers pin a draft contract by its bytes. Elsewhere prose, comments and layout are not content.
	repinned := a.Profile == contract.Draft && a.Digest != b.Digest
	if a.Version == b.Version && (len(c.changes) > before || replanned || repinned) {
		c.add(report.Broken, versionReused, "info/version", "%s now stands for other content; raise it", text.Quote(b.Version))
	}
}

func (c *comparison) compareChannels(old, next *contract.Contract) {
	wasUsed, isUsed := usesOf(old), usesOf(next)
	for a, b := range paired(old.Channels, next.Channels, func(ch *contract.Channel) string { return ch.Key }) {
		switch item := "channels/" + cmp.Or(a, b).Key; {
		case a == nil:
			c.add(report.Proven, channelAdded, item, "%s", b.Address)
		case b == nil:
			c.add(report.Broken, channelRemoved, item, "%s%s", a.Address, c.linked(a))
		default:
			c.compareAddresses(item, a, b)
			c.compareFilters(item, a, b)
			c.compareMessages(item, a, b, wasUsed[a]|isUsed[b])
		}
	}
}

// linked names the other contracts that use subjects of a channel, as the end of a detail.
func (c *comparison) linked(channel *contract.Channel) string {
	if channel.Family == nil {
		return ""
	}
	ids := slices.Clone(c.elsewhere[channel])
	for _, i := range c.index.Overlapping(channel.Family.Filter()) {
		if o := c.operations[i]; o.Contract.ID != c.contract && o.Contract.Binding == channel.Contract.Binding && o.Channel.Family.Overlaps(*channel.Family) {
			ids = append(ids, o.Contract.ID)
		}
	}
	if len(ids) == 0 {
		return ""
	}
	return "; linked with " + strings.Join(slices.Compact(ids), ", ")
}

func (c *comparison) compareAddresses(item string, a, b *contract.Channel) {
	if a.PublisherParameter != b.PublisherParameter {
		c.add(report.Unproven, addressChanged, item, "the publisher's parameter was %s, and is %s", orNone(a.PublisherParameter), orNone(b.PublisherParameter))
	}
	if a.Address != b.Address {
		c.add(containment(a.Family, b.Family), addressChanged, item, "from %s to %s%s", orNone(a.Address), orNone(b.Address), c.linked(a))
		return
	}
	for i, was := range a.Parameters[:min(len(a.Parameters), len(b.Parameters))] {
		compatibility, kind, is := report.Broken, tokenDomainNarrowed, b.Parameters[i].Domain
		if is.Contains(was.Domain) {
			compatibility, kind = report.Proven, tokenDomainWidened
		}
		if !is.Equal(was.Domain) {
			c.add(compatibility, kind, item, "{%s} was %s, and is %s%s", was.Name, was.Domain, is, c.linked(a))
		}
	}
}

func orNone(text string) string { return cmp.Or(text, "none") }

func (c *comparison) compareFilters(channel string, old, next *contract.Channel) {
	for a, b := range paired(pointers(old.Filters), pointers(next.Filters), func(f *contract.Filter) string { return f.Name }) {
		switch item := channel + "/filters/" + cmp.Or(a, b).Name; {
		case a == nil:
			c.add(report.Proven, filterAdded, item, "%s", b.Family)
		case b == nil:
			c.add(report.Broken, filterRemoved, item, "%s", a.Family)
		case a.Family.String() != b.Family.String():
			c.add(containment(&a.Family, &b.Family), filterChanged, item, "from %s to %s", a.Family, b.Family)
		}
	}
}

// containment judges a change of subjects. Nil stands for a channel that has none.
func containment(old, next *subject.Family) report.Compatibility {
	if old != nil && next != nil && next.Contains(*old) {
		return report.Proven
	}
	return report.Broken
}

func pointers[T any](items []T) []*T {
	all := make([]*T, len(items))
	for i := range items {
		all[i] = &items[i]
	}
	return all
}

func (c *comparison) compareAccess(old, next *contract.Contract) {
	for a, b := range paired(old.Objects, next.Objects, func(o *contract.Object) string { return o.ID.String() }) {
		if a != nil && b != nil && a.Access != b.Access {
			c.add(report.Unproven, accessChanged, a.ID.String(), "from %s to %s, so its permissions change", a.Access, b.Access)
		}
	}
}
