package accounts

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// An address is subjects that keep their names in every account, and so must belong to one consumer or store there.
type address struct {
	*sharing
	name string
}

// sharing says what happens where two owners have one address.
type sharing struct{ effect, fix string }

var (
	sharedAcknowledgments = &sharing{"an acknowledgment to one would reach the other too", "Give one of the two consumers another name."}
	sharedDeliveries      = &sharing{"the readers of one would get the messages of the other too", "Give each consumer a deliver_subject of its own."}
	sharedChunks          = &sharing{"an object put into one would be stored in the other too", "Give one of the two stores another name."}
)

type owner struct {
	id      topology.ID
	binding string
}

func addressesOf(o *topology.Object) (addresses []address) {
	if o.ID.Kind == topology.KindObjectStore {
		return []address{{sharedChunks, o.ID.Name}}
	}
	if c := o.Consumer(); c != nil {
		addresses = append(addresses, address{sharedAcknowledgments, o.ID.String()})
		if c.Push() {
			addresses = append(addresses, address{sharedDeliveries, c.DeliverSubject})
		}
	}
	return addresses
}

// addressesUsed returns the consumer or store that a crossing uses, and those of its addresses that cross.
func addressesUsed(x *contract.Crossing) (topology.ID, []address) {
	switch {
	case x.Kind == contract.CopyCrossing && x.Source.Consumer != nil:
		return topology.ConsumerID(x.Source.Name, x.Source.Consumer.Name), []address{{sharedDeliveries, x.Source.Consumer.DeliverSubject}}
	case x.Kind == contract.StoreCrossing && x.Entry.Access == contract.Write:
		return x.Target.ID, addressesOf(x.Target)
	case x.Kind == contract.ConsumeCrossing:
		return x.Target.ID, slices.DeleteFunc(addressesOf(x.Target), func(a address) bool {
			return a.sharing == sharedAcknowledgments && x.Target.Consumer().AckPolicy == topology.AckNone
		})
	}
	return topology.ID{}, nil
}

// checkAddresses finds each crossing whose address has another owner in the account at either end.
func (d *derivation) checkAddresses(bundle *contract.Bundle) {
	type inAccount struct {
		account string
		address
	}
	owners := map[inAccount][]owner{}
	for _, deployment := range bundle.Deployments {
		for _, o := range deployment.Objects {
			for _, a := range addressesOf(o) {
				key := inAccount{bundle.Places[deployment.Binding].Account, a}
				owners[key] = append(owners[key], owner{o.ID, deployment.Binding})
			}
		}
	}
	for _, x := range bundle.Crossings {
		id, addresses := addressesUsed(x)
		used := owner{id, x.Exporter.Binding}
		for _, a := range addresses {
			for _, key := range []inAccount{{x.Importer.Account, a}, {x.Exporter.Account, a}} {
				if i := slices.IndexFunc(owners[key], func(o owner) bool { return o != used }); i >= 0 {
					other := owners[key][i]
					d.log.Report(finding.AccountOverlap, x.Position, "%s (%s) shares its subjects with %s (%s), so %s.",
						id, x.Exporter, other.id, bundle.Places[other.binding], a.effect).WithFix("%s", a.fix)
					break
				}
				if owners[key] == nil {
					owners[key] = []owner{used}
				}
			}
		}
	}
}
