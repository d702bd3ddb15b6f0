package flow

import "github.com/natscontract/terraform-provider-natscontract/internal/topology"

// CheckCopies returns what Definitions.Check cannot see from one stream alone: each consumer's filter that its stream
// could store, but that no origin brings.
func CheckCopies(d *topology.Definitions, estate func() *Estate) (found []topology.ObjectProblem) {
	copies := map[string]*topology.Stream{}
	for _, o := range d.Objects {
		if s := o.Stream(); s != nil && len(s.Origins()) > 0 {
			copies[s.Name] = s
		}
	}
	if len(copies) == 0 {
		return nil
	}
	stored := map[string][]string{}
	for _, o := range d.Objects {
		consumer, stream := o.Consumer(), copies[o.ID.Parent]
		if consumer == nil || stream == nil || topology.CheckFilters(consumer, stream.Name, stream.Stored()) != nil {
			continue
		}
		if stored[stream.Name] == nil {
			stored[stream.Name] = estate().StoredIn(d.Binding, stream.Name)
		}
		for _, p := range topology.CheckFilters(consumer, stream.Name, stored[stream.Name]) {
			if !p.Excused(o) {
				found = append(found, topology.ObjectProblem{Object: o, Problem: p})
			}
		}
	}
	return found
}
