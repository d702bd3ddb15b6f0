package accounts

import (
	"slices"
	"strconv"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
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
	if n.purpose != "" {
		return true
	}
	if n.kind == account.Service && !onlySwaps(n.local) {
		d.log.Report(finding.AccountSubject, n.Position, "A server would deliver the request %s with its tokens in the wrong order.", n.Channel.Address).
			WithFix("In as, keep the parameters in their order, or swap them in pairs.")
		return false
	}
	for _, filter := range []string{n.subject, unnumbered(n.local)} {
		if subject.Overlap(filter, "$JS.API.>") || subject.Contains(filter, "_INBOX.*") {
			d.log.Report(finding.AccountSubject, n.Position, "%s cannot cross between accounts, since it also matches JetStream requests or inboxes.", filter).
				WithFix("Start the address with a literal token, or with a parameter that has an enum.")
			return false
		}
	}
	return true
}

// onlySwaps reports whether a subject's reordering of wildcards undoes itself. To reverse a service import, the server
// applies the same reordering again.
func onlySwaps(local string) bool {
	order := slices.DeleteFunc(strings.Split(local, "."), func(token string) bool { return !isNumbered(token) })
	for i, token := range order {
		if position, _ := strconv.Atoi(token[1:]); order[position-1] != "$"+strconv.Itoa(i+1) {
			return false
		}
	}
	return true
}

func (d *derivation) check(h *holdings) {
	for _, kind := range types {
		d.checkExports(h, h.exports[kind])
	}
	for _, imports := range h.importsFrom {
		for i, e := range imports.list {
			if d.log.Full() {
				return
			}
			d.checkImport(h, imports, i)
			d.checkCycle(h, e)
		}
	}
}

// takenForPart reports whether the JWT library takes one filter to lie within another. It lets * stand for >.
func takenForPart(outer, inner string) bool {
	stem, open := strings.CutSuffix(inner, ">")
	return subject.Contains(outer, inner) || open && subject.Contains(outer, stem+"*")
}

func (d *derivation) checkExports(h *holdings, exports *entries) {
	for _, e := range exports.list {
		if !strings.HasSuffix(e.subject, ">") {
			continue
		}
		for _, i := range exports.bySubject.Overlapping(e.subject) {
			if other := exports.list[i]; other != e && takenForPart(other.subject, e.subject) {
				d.log.Report(finding.AccountOverlap, e.Position, "The account %s would export %s and, for %s, %s. Its JWT cannot hold both.", h.name, e.subject, other.Position, other.subject).
					WithFix("Make one of the two lie within the other, or keep them apart.")
			}
		}
	}
}

// checkImport compares an import with the earlier ones from its exporter, and with what that takes in from it.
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
	if e.kind != account.Stream {
		return
	}
	if position > 0 {
		if other := imports.list[position-1]; other.subject == e.subject && !subject.Overlap(other.localFilter, e.localFilter) {
			clash(other, "A server takes a subject under one name only", "Give both links the same as")
		}
	}
	sent := d.accounts[e.Exporter.Account].imports[account.Service]
	for _, i := range sent.byLocal.Overlapping(e.subject) {
		if other := sent.list[i]; other.Exporter.Account == h.name && subject.Overlap(other.subject, e.localFilter) {
			d.log.Report(finding.AccountOverlap, e.Position, "%s would reach the account %s twice: as this event, and as the request or publish at %s.", e.subject, h.name, other.Position).
				WithFix("Send these subjects in one way only, or rename the event with as.")
		}
	}
}

// checkCycle searches as the server does when it adds an import, and so also finds what that mistakes for a cycle.
func (d *derivation) checkCycle(h *holdings, e *entry) {
	filters := []string{e.localFilter}
	if e.kind == account.Stream && e.subject != e.localFilter {
		filters = append(filters, e.subject)
	}
	for _, filter := range filters {
		closing := d.revisit(d.accounts[e.Exporter.Account], e.kind, filter, map[string]bool{h.name: true})
		if closing == nil {
			continue
		}
		fix := "Rename one direction with as, or give each direction subjects of its own."
		if e.purpose != "" {
			fix = "Give the streams different names: these subjects hold the stream's name, and not its account."
		}
		d.log.Report(finding.AccountCycle, e.Position, "The account %s would import %s from %s, and %s would import %s from %s for %s. A server refuses that as a cycle.",
			h.name, e.subject, e.Exporter.Account, closing.Importer.Account, closing.subject, closing.Exporter.Account, closing.Position).WithFix("%s", fix)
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

// checkAcknowledgments finds two consumers that one account acknowledges on the same subjects. Each would take the
// other's acknowledgments for its own, and pass over messages that nobody has processed.
func (d *derivation) checkAcknowledgments(bundle *contract.Bundle) {
	type heard struct {
		account  string
		consumer topology.ID
	}
	bindings := map[heard][]string{}
	for _, deployment := range bundle.Deployments {
		for _, o := range deployment.Objects {
			if key := (heard{bundle.Places[deployment.Binding].Account, o.ID}); o.Consumer() != nil {
				bindings[key] = append(bindings[key], deployment.Binding)
			}
		}
	}
	for _, x := range bundle.Crossings {
		if x.Kind != contract.ConsumeCrossing || x.Target.Consumer().AckPolicy == topology.AckNone {
			continue
		}
		key := heard{x.Importer.Account, x.Target.ID}
		if i := slices.IndexFunc(bindings[key], func(binding string) bool { return binding != x.Exporter.Binding }); i >= 0 {
			d.log.Report(finding.AccountOverlap, x.Position, "%s is in both %s and %s, and an acknowledgment to one would reach the other too.",
				x.Target.ID, x.Exporter, bundle.Places[bindings[key][i]]).WithFix("Give one of the two consumers another name.")
		} else if bindings[key] == nil {
			bindings[key] = []string{x.Exporter.Binding}
		}
	}
}
