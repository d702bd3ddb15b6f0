package plan

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// checkWorkQueue keeps the readers of a workqueue apart at every step, given the rows that write its consumers.
func (p *planner) checkWorkQueue(written []*Row) {
	for _, row := range written {
		if p.server.Before(topology.V2_14) && (row.Action == topology.Create || len(row.NewConsumer.Filters()) > 0) {
			p.keepClearOfCopies(row)
		}
	}
	if placing := placingInterest(written); len(placing) > 0 {
		p.keepFiltersApart(placing)
	}
}

// keepFiltersApart checks new filters against every other consumer's. The server does that only on creation.
func (p *planner) keepFiltersApart(placing []*Row) {
	var filters []string
	var holders []*live.Consumer
	for _, seen := range p.requireConsumers(placing[0]) {
		if config := seen.Consumer(); !config.ServerOwned() {
			for _, filter := range config.Delivers() {
				filters, holders = append(filters, filter), append(holders, seen)
			}
		}
	}
	index := subject.NewIndex(filters)
	var placed []*topology.Consumer
	for _, row := range placing {
		p.requireConsumers(row)
		placed = append(placed, row.NewConsumer)
		for _, filter := range row.NewConsumer.Delivers() {
			for _, i := range index.Overlapping(filter) {
				switch other := p.byID[holders[i].ID]; {
				case other == row:
				case other != nil && other.Writes() && (other.NewConsumer == nil || !subject.OverlapsAny(other.NewConsumer.Delivers(), filter)):
					p.order.before(other, row)
				default:
					row.refuseFor(holders[i], reason.FiltersOverlap)
				}
			}
		}
	}
	// The contract cannot know this where another owner sets the retention.
	for _, clash := range topology.CheckWorkqueue(placing[0].New, placed) {
		placing[clash.Index].refuseInvalid(clash.Problem)
	}
}

// keepClearOfCopies keeps a consumer that is written clear of the hidden one of each copy, which an old server counts like any other.
func (p *planner) keepClearOfCopies(row *Row) {
	overlaps := func(s topology.Source) bool {
		return s.External == nil && s.Name == row.ID.Parent &&
			slices.ContainsFunc(s.Selects(), func(t topology.Transform) bool {
				selected, _ := t.Filters()
				return subject.OverlapsAny(row.NewConsumer.Delivers(), selected)
			})
	}
	for _, copied := range (estate{planner: p, asker: row}).Copies(row.ID.Parent) {
		switch other := p.byID[copied.ID]; {
		case row.Old != nil && slices.ContainsFunc(copied.KeptOrigins(), overlaps):
			row.refuse(reason.CopyOverlaps.About(copied.ID))
		case slices.ContainsFunc(copied.DroppedOrigins(), overlaps):
			p.order.prefer([]*Row{other}, []*Row{row})
		case slices.ContainsFunc(copied.AddedOrigins(), overlaps):
			p.order.prefer([]*Row{row}, []*Row{other})
		}
	}
}
