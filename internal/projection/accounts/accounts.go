// Package accounts works out the least exports and imports that a bundle's crossings need.
package accounts

import (
	"cmp"
	"maps"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// Derive returns every account that the contracts name, in the order of their names. It returns none if a finding is an error.
func Derive(bundle *contract.Bundle) ([]account.Account, contract.Findings) {
	d := newDerivation(bundle)
	for _, h := range d.sorted {
		d.check(h)
	}
	if d.checkAcknowledgments(bundle); d.log.Errors() > 0 {
		return nil, d.log.List()
	}
	return d.list(), d.log.List()
}

// Check returns the findings of Derive.
func Check(bundle *contract.Bundle) contract.Findings {
	_, findings := Derive(bundle)
	return findings
}

type derivation struct {
	accounts map[string]*holdings
	sorted   []*holdings
	log      finding.Log
}

func newDerivation(bundle *contract.Bundle) *derivation {
	d := &derivation{accounts: map[string]*holdings{}}
	for _, place := range bundle.Places {
		if place.Account != "" {
			d.accounts[place.Account] = &holdings{name: place.Account, imports: map[account.Type]*entries{}, exports: map[account.Type]*entries{}}
		}
	}
	for _, x := range bundle.Crossings {
		if x.CrossesAccounts() {
			d.addNeeds(x)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.accounts)) {
		d.accounts[name].merge()
		d.sorted = append(d.sorted, d.accounts[name])
	}
	return d
}

func (d *derivation) list() []account.Account {
	accounts := make([]account.Account, len(d.sorted))
	for i, h := range d.sorted {
		accounts[i] = h.account()
	}
	return accounts
}

// holdings is one account while it is being derived.
type holdings struct {
	name             string
	takes, gives     []*need
	imports, exports map[account.Type]*entries
	// importsFrom holds the imports of each type and exporter apart, since thousands of exporters may share a subject.
	importsFrom []*entries
}

var types = []account.Type{account.Stream, account.Service}

func (d *derivation) addNeeds(x *contract.Crossing) {
	of := &needs{Crossing: x, described: text.Printable(describe(x))}
	needsOf[x.Kind](of)
	importer, exporter := d.accounts[x.Importer.Account], d.accounts[x.Exporter.Account]
	for _, n := range of.list {
		if d.checkSubject(n) {
			importer.takes, exporter.gives = append(importer.takes, n), append(exporter.gives, n)
		}
	}
}

// entry is an export or import. It has the subjects of its first need, which cover those of the others.
type entry struct {
	*need
	serves []*need
	// localFilter is local with * for each wildcard.
	localFilter string
}

// entries holds an account's exports, or its imports, of one type.
type entries struct {
	list               []*entry
	bySubject, byLocal *subject.Index
}

func newEntries(list []*entry) *entries {
	subjects, locals := make([]string, len(list)), make([]string, len(list))
	for i, e := range list {
		subjects[i], locals[i] = e.subject, e.localFilter
	}
	return &entries{list, subject.NewIndex(subjects), subject.NewIndex(locals)}
}

func (h *holdings) merge() {
	for _, kind := range types {
		h.exports[kind] = newEntries(least(h.gives, kind, func(n *need) [2]string { return [2]string{n.subject} }, func(_, _ *entry) bool { return true }))
		byExporter := map[string][]*need{}
		for _, n := range h.takes {
			if n.kind == kind {
				byExporter[n.Exporter.Account] = append(byExporter[n.Exporter.Account], n)
			}
		}
		var imports []*entry
		for _, exporter := range slices.Sorted(maps.Keys(byExporter)) {
			from := least(byExporter[exporter], kind, func(n *need) [2]string { return [2]string{n.subject, n.local} }, renamesAlike)
			imports, h.importsFrom = append(imports, from...), append(h.importsFrom, newEntries(from))
		}
		h.imports[kind] = newEntries(imports)
	}
}

// renamesAlike reports whether an import gives the subjects of a narrower one the names that this gives them.
func renamesAlike(wide, narrow *entry) bool {
	template := func(e *entry) string {
		if e.local == e.localFilter {
			return numbered(e.local)
		}
		return e.local
	}
	return topology.Transform{Src: wide.subject, Dest: template(wide)}.Map(numbered(narrow.subject)) == template(narrow)
}

// least returns an entry for the needs of a type that have one key. An entry whose subject lies within another's is
// left to that one, if it can stand in: an account with an export inside another refuses every login.
func least(needs []*need, kind account.Type, key func(*need) [2]string, standsIn func(wide, narrow *entry) bool) []*entry {
	var distinct []*entry
	byKey := map[[2]string]*entry{}
	for _, n := range needs {
		if n.kind != kind {
			continue
		}
		e := byKey[key(n)]
		if e == nil {
			e = &entry{need: n, localFilter: n.local}
			if n.As.Dest != "" {
				e.localFilter = unnumbered(n.local)
			}
			byKey[key(n)], distinct = e, append(distinct, e)
		}
		e.serves = append(e.serves, n)
	}
	if len(distinct) < 2 {
		return distinct
	}
	slices.SortFunc(distinct, func(a, b *entry) int { return cmp.Or(cmp.Compare(a.subject, b.subject), cmp.Compare(a.local, b.local)) })
	index := newEntries(distinct).bySubject
	var kept []*entry
	for _, narrow := range distinct {
		own, covered := narrow.serves, false
		// Each of several wider entries takes the needs over, since a server may consult any of them.
		for _, i := range index.Overlapping(narrow.subject) {
			if wide := distinct[i]; wide.subject != narrow.subject && subject.Contains(wide.subject, narrow.subject) && standsIn(wide, narrow) {
				wide.serves, covered = append(wide.serves, own...), true
			}
		}
		if !covered {
			kept = append(kept, narrow)
		}
	}
	return kept
}

func (h *holdings) account() account.Account {
	a := account.Account{Name: h.name}
	for _, kind := range types {
		for _, e := range h.exports[kind].list {
			a.Exports = append(a.Exports, e.export())
		}
		for _, e := range h.imports[kind].list {
			taken := account.Import{Account: e.Exporter.Account, Subject: e.subject, Type: kind, Reason: e.reasons()}
			if e.local != e.subject {
				taken.LocalSubject = e.local
			}
			a.Imports = append(a.Imports, taken)
		}
	}
	return a
}

func (e *entry) export() account.Export {
	export := account.Export{Subject: e.subject, Type: e.kind, Reason: e.reasons()}
	if e.kind == account.Service {
		export.ResponseType = account.Singleton
	}
	for _, n := range e.serves {
		if export.Accounts = append(export.Accounts, n.Importer.Account); n.streamed {
			export.ResponseType = account.Streamed
		}
	}
	slices.Sort(export.Accounts)
	export.Accounts = slices.Compact(export.Accounts)
	return export
}

func (e *entry) reasons() string {
	const most = 3
	reasons := make([]string, len(e.serves))
	for i, n := range e.serves {
		reasons[i] = n.reason
	}
	slices.Sort(reasons)
	return text.Shorten(slices.Compact(reasons), most, "; ")
}
