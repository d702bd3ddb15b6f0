package accounts

import (
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// checkSubject reports whether a need can become an export and an import.
func (d *derivation) checkSubject(n *need) bool {
	written := n.subject
	if n.Channel != nil && n.As.Dest != "" {
		written = n.Channel.Address
	}
	for token := range strings.SplitSeq(written, ".") {
		if isNumbered(token) || strings.HasPrefix(token, "{{") {
			d.log.Report(finding.AccountSubject, n.Position, "%s cannot be imported: a server reads its token %s as a mapping.", written, token).WithFix("Rename that token.")
			return false
		}
	}
	if n.purpose == "" && n.kind == account.Service && !onlySwaps(n.local) {
		d.log.Report(finding.AccountSubject, n.Position, "A server would deliver the request %s with its tokens in the wrong order.", n.Channel.Address).
			WithFix("In as, keep the parameters in their order, or swap them in pairs.")
		return false
	}
	return true
}

// checkImports compares an account's imports of one type from one exporter.
func (d *derivation) checkImports(h *holdings, list []*entry) {
	imports := newEntries(list)
	for i, e := range list {
		if d.log.Full() {
			return
		}
		d.checkImport(h, imports, i)
		d.checkPublish(h, e)
	}
}

// checkImporters compares what others import from an account with what it imports itself.
func (d *derivation) checkImporters(exporter *holdings) {
	for _, e := range exporter.importedByOthers {
		if d.log.Full() {
			return
		}
		if e.kind == account.Stream {
			d.checkEventAlsoSent(exporter, e)
		}
		d.checkCycle(exporter, e)
	}
}

// takenForPart reports whether the JWT library takes one filter to lie within another. It lets * stand for >.
func takenForPart(outer, inner string) bool {
	stem, open := strings.CutSuffix(inner, ">")
	return subject.Contains(outer, inner) || open && subject.Contains(outer, stem+"*")
}

func (d *derivation) checkExports(h *holdings) {
	for _, e := range slices.Concat(h.exports[account.Stream].list, h.exports[account.Service].list) {
		if !strings.HasSuffix(e.subject, ">") {
			continue
		}
		exports := h.exports[e.kind]
		for _, i := range exports.bySubject.Overlapping(e.subject) {
			if other := exports.list[i]; other != e && takenForPart(other.subject, e.subject) {
				d.log.Report(finding.AccountOverlap, e.Position, "The account %s would export %s and, for %s, %s. Its JWT cannot hold both.", h.name, e.subject, other.Position, other.subject).
					WithFix("Make one of the two lie within the other, or keep them apart.")
			}
		}
	}
}

// checkImport compares an import with the earlier ones from its exporter.
func (d *derivation) checkImport(h *holdings, imports *entries, position int) {
	e := imports.list[position]
	clash := func(other *entry, effect, fix string) {
		d.log.Report(finding.AccountOverlap, e.Position, "The account %s would import %s from %s as %s, beside %s as %s for %s. %s.",
			h.name, e.subject, e.Exporter.Account, e.local, other.subject, other.local, other.Position, effect).WithFix("%s.", fix)
	}
	for _, i := range imports.byLocal.Overlapping(e.localFilter) {
		other := imports.list[i]
		switch {
		case i >= position || e.api && other.api:
		case e.kind == account.Service || subject.Overlap(e.subject, other.subject):
			clash(other, "A message that matches both would arrive twice", "Keep their subjects apart, or add a link whose channel covers both under one name")
		}
	}
	if e.kind == account.Stream && position > 0 {
		if other := imports.list[position-1]; other.subject == e.subject && !subject.Overlap(other.localFilter, e.localFilter) {
			clash(other, "A server takes a subject under one name only", "Give both links the same as")
		}
	}
}

// checkEventAlsoSent finds an imported event that its exporter also sends to the importer through a service.
func (d *derivation) checkEventAlsoSent(exporter *holdings, e *entry) {
	importer, sent := e.Importer.Account, exporter.imports[account.Service]
	for _, i := range sent.byLocal.Overlapping(e.subject) {
		if other := sent.list[i]; other.Exporter.Account == importer && subject.Overlap(other.subject, e.localFilter) {
			d.log.Report(finding.AccountOverlap, e.Position, "%s would reach the account %s twice: as this event, and as the request or publish at %s.", e.subject, importer, other.Position).
				WithFix("Send these subjects in one way only, or rename the event with as.")
		}
	}
}

// checkPublish finds a publish that the imports would take to a second account.
func (d *derivation) checkPublish(h *holdings, e *entry) {
	i := slices.IndexFunc(e.serves, func(n *need) bool { return n.Kind == contract.PublishCrossing })
	if i < 0 {
		return
	}
	publish, services := e.serves[i], h.imports[account.Service]
	for _, i := range services.byLocal.Overlapping(e.localFilter) {
		if other := services.list[i]; other.Exporter.Account != e.Exporter.Account {
			d.log.Report(finding.AccountOverlap, publish.Position, "%s would reach both %s and, for %s, %s, so the publisher may take the wrong answer for the acknowledgment of %s.",
				e.local, e.Exporter.Account, other.Position, other.Exporter.Account, publish.Target.ID).WithFix("Give each account subjects of its own, or publish to one and let the other copy it.")
			return
		}
	}
}
