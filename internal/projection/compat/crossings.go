package compat

import (
	"reflect"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/flow"
)

// compareRemoteReaders names the copies and consumers that a stream starves in other accounts and domains. The planner
// cannot: it sees one binding.
func (c *comparison) compareRemoteReaders(old, next *contract.Bundle) {
	if len(old.Crossings) == 0 {
		return
	}
	before, after := flow.NewEstate(old.Deployments), flow.NewEstate(next.Deployments)
	for _, d := range old.Deployments {
		for _, o := range d.Objects {
			if o.Stream() == nil || o.Authority != topology.ByContract {
				continue
			}
			was := before.Stream(d.Binding, o.ID.Stream())
			// A stream that is no longer declared, or no longer described, stays on the broker as it is.
			if now := after.Stream(d.Binding, o.ID.Stream()); was == nil || now == nil || reflect.DeepEqual(was, now) {
				continue
			}
			for _, cut := range before.Cuts(was, after) {
				c.contract = o.Contract
				c.add(report.Broken, readerCutOff, o.ID.String(), "new messages on %s no longer reach %s of %s, in %s",
					text.Shorten(cut.Subjects, 5, ", "), cut.Reader.ID, cut.Reader.Contract, next.Places[cut.Reader.In.Binding])
			}
		}
	}
}

// compareLinks names the operations that lose a link to another account, and with it their import.
func (c *comparison) compareLinks(old, next *contract.Bundle) {
	key := func(x *contract.Crossing) [5]string {
		return [5]string{string(x.Kind), x.Importer.Account, x.Exporter.Account, x.Channel.Family.Filter(), x.As.Dest}
	}
	imported := map[[5]string]bool{}
	for _, x := range importedLinks(next) {
		imported[key(x)] = true
	}
	remaining := map[[2]string]bool{}
	for _, of := range next.Contracts {
		for _, o := range of.Operations {
			remaining[[2]string{of.ID, o.Key}] = true
		}
	}
	for _, x := range importedLinks(old) {
		if user := [2]string{x.Contract.ID, x.Operation.Key}; !imported[key(x)] && remaining[user] && (x.Contract.Selected || x.Peer.Contract.Selected) {
			c.contract, remaining[user] = x.Contract.ID, false
			c.add(report.Broken, importRemoved, "operations/"+x.Operation.Key, "%s no longer imports %s from %s", x.Importer, x.Channel.Address, x.Peer.Contract.ID)
		}
	}
}

func importedLinks(bundle *contract.Bundle) (links []*contract.Crossing) {
	for _, x := range bundle.Crossings {
		if x.Peer != nil && x.CrossesAccounts() {
			links = append(links, x)
		}
	}
	return links
}

// usersElsewhere returns, for each channel, the contracts of other bindings that a crossing ties to it.
func usersElsewhere(bundle *contract.Bundle) map[*contract.Channel][]string {
	users := map[*contract.Channel][]string{}
	for _, x := range bundle.Crossings {
		if x.Peer != nil {
			users[x.Peer.Channel] = append(users[x.Peer.Channel], x.Contract.ID)
			users[x.Operation.Channel] = append(users[x.Operation.Channel], x.Peer.Contract.ID)
		}
	}
	return users
}
