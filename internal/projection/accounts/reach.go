package accounts

import (
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// checkReach reports whether subjects that a contract chose lead to no more than it declares.
func (d *derivation) checkReach(n *need) bool {
	if n.purpose != "" && !n.chosen {
		return true
	}
	fix := "Start the address with a literal token, or with a parameter that has an enum."
	if n.chosen {
		fix = "Give the consumer a deliver_subject that nothing else uses."
	}
	for _, end := range []struct {
		account.Place
		filter string
	}{{n.Exporter, n.subject}, {n.Importer, unnumbered(n.local)}} {
		if reached := d.accounts[end.Account].undeclared(n, end.filter, end.API()); reached != "" {
			d.log.Report(finding.AccountSubject, n.Position, "%s cannot cross between accounts, since in %s it also matches %s.", end.filter, end.Account, reached).WithFix("%s", fix)
			return false
		}
	}
	return true
}

// undeclared names what else a need's filter matches in the account, or nothing. A stream may well capture a
// channel, but a store that only a leading wildcard matches is an accident.
func (h *holdings) undeclared(n *need, filter, api string) string {
	if subject.OverlapsAny([]string{"$JS.API.>", api + ".>"}, filter) || subject.Contains(filter, "_INBOX.*") {
		return "JetStream requests or inboxes"
	}
	if !n.chosen && !strings.HasPrefix(filter, "*.") {
		return ""
	}
	for _, id := range h.capturing(filter) {
		if n.chosen || id.Kind != topology.KindStream {
			return "the subjects of " + id.String()
		}
	}
	return ""
}

// captures holds the subjects of an account's streams and stores, each with its owner.
type captures struct {
	index  *subject.Index
	owners []topology.ID
}

func (h *holdings) capturing(filter string) (ids []topology.ID) {
	if h.captures == nil {
		var subjects []string
		var owners []topology.ID
		for _, o := range h.objects {
			if o.Stream() == nil {
				continue
			}
			for _, captured := range o.Stream().Captured() {
				subjects, owners = append(subjects, captured), append(owners, o.ID)
			}
		}
		h.captures = &captures{index: subject.NewIndex(subjects), owners: owners}
	}
	for _, i := range h.captures.index.Overlapping(filter) {
		ids = append(ids, h.captures.owners[i])
	}
	return ids
}
