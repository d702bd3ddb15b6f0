// Package accounts works out the least exports and imports that a bundle's crossings need.
package accounts

import (
	"maps"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
)

// Derive returns every account that the contracts name, in the order of their names. It returns none if a finding is an error.
func Derive(bundle *contract.Bundle) ([]account.Account, contract.Findings) {
	d := newDerivation(bundle)
	for _, h := range d.sorted {
		d.checkImporters(h)
	}
	d.checkAddresses(bundle)
	if d.log.Errors() > 0 {
		return nil, d.log.List()
	}
	return d.list, d.log.List()
}

// Check returns the findings of Derive.
func Check(bundle *contract.Bundle) contract.Findings {
	_, findings := Derive(bundle)
	return findings
}

type derivation struct {
	accounts map[string]*holdings
	sorted   []*holdings
	list     []account.Account
	log      finding.Log
}

func newDerivation(bundle *contract.Bundle) *derivation {
	d := &derivation{accounts: map[string]*holdings{}, list: []account.Account{}}
	for _, place := range bundle.Places {
		if place.Account != "" {
			d.accounts[place.Account] = &holdings{name: place.Account, imports: map[account.Type]*entries{}, exports: map[account.Type]*entries{}}
		}
	}
	for _, deployment := range bundle.Deployments {
		if h := d.accounts[bundle.Places[deployment.Binding].Account]; h != nil {
			h.objects = append(h.objects, deployment.Objects...)
		}
	}
	for _, x := range bundle.Crossings {
		if x.CrossesAccounts() {
			d.addNeeds(x)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.accounts)) {
		// An account is finished in one go, while its needs are in the processor's cache.
		h := d.accounts[name]
		for _, imports := range h.merge() {
			d.checkImports(h, imports)
			exporter := d.accounts[imports[0].Exporter.Account]
			exporter.importedByOthers = append(exporter.importedByOthers, imports...)
		}
		d.checkExports(h)
		d.sorted, d.list = append(d.sorted, h), append(d.list, h.account())
	}
	return d
}

// holdings is one account while it is being derived.
type holdings struct {
	name             string
	takes, gives     []*need
	imports, exports map[account.Type]*entries
	// importedByOthers holds the other accounts' imports from this one.
	importedByOthers []*entry
	// objects holds those of all the account's bindings, and captures is made from them when first needed.
	objects  []*topology.Object
	captures *captures
}

var types = []account.Type{account.Stream, account.Service}

func (d *derivation) addNeeds(x *contract.Crossing) {
	of := &needs{Crossing: x, described: text.Printable(describe(x))}
	needsOf[x.Kind](of)
	importer, exporter := d.accounts[x.Importer.Account], d.accounts[x.Exporter.Account]
	for _, n := range of.list {
		if d.checkSubject(n) && d.checkReach(n) {
			importer.takes, exporter.gives = append(importer.takes, n), append(exporter.gives, n)
		}
	}
}

func (h *holdings) account() account.Account {
	a := account.Account{Name: h.name}
	a.Exports = slices.Grow(a.Exports, len(h.exports[account.Stream].list)+len(h.exports[account.Service].list))
	a.Imports = slices.Grow(a.Imports, len(h.imports[account.Stream].list)+len(h.imports[account.Service].list))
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
	if len(e.serves) == 1 {
		return e.serves[0].reason
	}
	reasons := make([]string, len(e.serves))
	for i, n := range e.serves {
		reasons[i] = n.reason
	}
	slices.Sort(reasons)
	return text.Shorten(slices.Compact(reasons), most, "; ")
}
