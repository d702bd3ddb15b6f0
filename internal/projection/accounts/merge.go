package accounts

import (
	"cmp"
	"maps"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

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

// merge makes the account's entries. It returns the imports of each type and exporter apart, since thousands of
// exporters may share a subject.
func (h *holdings) merge() (groups [][]*entry) {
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
			imports, groups = append(imports, from...), append(groups, from)
		}
		h.imports[kind] = newEntries(imports)
	}
	return groups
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
