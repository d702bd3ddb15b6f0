package accounts

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// checkCycle searches as the server does when it adds an import, and so also finds what that mistakes for a cycle.
func (d *derivation) checkCycle(exporter *holdings, e *entry) {
	filters := []string{e.localFilter}
	if e.kind == account.Stream && e.subject != e.localFilter {
		filters = append(filters, e.subject)
	}
	for _, filter := range filters {
		closing := d.revisit(exporter, e.kind, filter, map[string]bool{e.Importer.Account: true})
		if closing == nil {
			continue
		}
		fix := "Rename one direction with as, or give each direction subjects of its own."
		if e.purpose != "" {
			fix = "Give the streams different names: these subjects hold the stream's name, and not its account."
		}
		d.log.Report(finding.AccountCycle, e.Position, "The account %s would import %s from %s, and %s would import %s from %s for %s. A server refuses that as a cycle.",
			e.Importer.Account, e.subject, exporter.name, closing.Importer.Account, closing.subject, closing.Exporter.Account, closing.Position).WithFix("%s", fix)
		return
	}
}

// revisit returns the import by which the search for a filter meets an account again, or nil.
func (d *derivation) revisit(h *holdings, kind account.Type, filter string, visited map[string]bool) *entry {
	imports, index := h.imports[kind], h.imports[kind].bySubject
	if kind == account.Stream {
		exports := h.exports[kind]
		if index = imports.byLocal; !slices.ContainsFunc(exports.bySubject.Overlapping(filter), func(i int) bool { return subject.Contains(exports.list[i].subject, filter) }) {
			return nil
		}
	}
	for _, i := range index.Overlapping(filter) {
		e, narrowed := imports.list[i], filter
		if visited[e.Exporter.Account] {
			return e
		}
		if visited[h.name] = true; subject.Contains(filter, e.localFilter) {
			narrowed = e.localFilter
		}
		if closing := d.revisit(d.accounts[e.Exporter.Account], kind, narrowed, visited); closing != nil {
			return closing
		}
	}
	return nil
}
