package plan

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// checkOrigins applies the rules between copies and their origins to the streams as the apply leaves them, declared or not.
func (p *planner) checkOrigins() {
	var dropping, adding []*Row
	for _, row := range p.Rows {
		if !row.ID.IsStream() {
			continue
		}
		for _, source := range slices.Concat(row.KeptOrigins(), row.AddedOrigins()) {
			if source.External == nil {
				p.checkOrigin(row, source)
			}
		}
		if row.writesStream() && p.shutsOutCopies(row.New) && !p.shutsOutCopies(row.Old) {
			p.checkCopiesCanRead(row)
		}
		if row.Writes() && len(row.AddedOrigins()) > 0 {
			adding = append(adding, row)
		} else if row.writesStream() && len(row.DroppedOrigins()) > 0 {
			dropping = append(dropping, row)
		}
		// A new stream must not meet the copy that this apply takes off its name.
		for _, dropped := range row.DroppedOrigins() {
			if origin := p.byStream[dropped.Name]; row.Writes() && origin != nil && origin.Action == topology.Create && !slices.Contains(localOrigins(row.New), dropped.Name) {
				p.order.prefer([]*Row{row}, []*Row{origin})
			}
		}
	}
	// Origins are dropped before others are added, so that there is no cycle along the way.
	p.order.prefer(dropping, adding)
	streams := p.upstream()
	for _, clash := range topology.CheckCycles(streams) {
		if row := p.byStream[streams[clash.Index].Name]; row != nil && row.Writes() {
			row.refuseInvalid(clash.Problem)
		}
	}
}

func (p *planner) checkOrigin(row *Row, source topology.Source) {
	after, originRow := p.resultingStream(source.Name), p.byStream[source.Name]
	origin := topology.IDOfStream(source.Name)
	added := row.Writes() && slices.ContainsFunc(row.AddedOrigins(), func(s topology.Source) bool { return s.Name == source.Name })
	switch {
	case after == nil && added && p.Observation.Stream(source.Name).Known():
		row.Notes = append(row.Notes, reason.OriginAbsent.About(origin))
	case added && source.Consumer == nil && p.shutsOutCopies(after):
		row.refuse(reason.OriginUnreadable.About(origin))
	}
	if originRow == nil || originRow == row || originRow.Action == topology.Delete || row.Action == "" {
		return
	}
	if originRow.Status.State == live.NotFound {
		p.order.needs(row, originRow)
	}
	// A copy makes room for larger messages before its origin takes them.
	if originRow.Alters(stream.MaxMsgSize) && row.Alters(stream.MaxMsgSize) && !guard.Tightens(stream.MaxMsgSize)(row.Change) {
		p.order.prefer([]*Row{row}, []*Row{originRow})
	} else {
		p.order.prefer([]*Row{originRow}, []*Row{row})
	}
}

// checkCopiesCanRead refuses the change that leaves a copy, anyone's, with an origin that it cannot read. The server accepts that change.
func (p *planner) checkCopiesCanRead(row *Row) {
	for _, copied := range (estate{planner: p, asker: row}).Copies(row.New.Name) {
		if slices.ContainsFunc(copied.KeptOrigins(), func(s topology.Source) bool { return s.Name == row.New.Name && s.External == nil && s.Consumer == nil }) {
			row.refuse(reason.StopsCopy.About(copied.ID))
		}
	}
}

// shutsOutCopies reports whether no copy can read a stream. The copy's hidden consumer inherits max_ack_pending,
// which is invalid unless it acknowledges, as it does from 2.14 where acknowledgments remove messages.
func (p *planner) shutsOutCopies(origin *topology.Stream) bool {
	return origin != nil && origin.ConsumerLimits.MaxAckPending > 0 && (origin.Retains(topology.RetentionLimits) || p.server.Before(topology.V2_14))
}

// upstream returns the copies that the apply writes, and every local stream that they copy from, directly or not.
func (p *planner) upstream() (streams []*topology.Stream) {
	listed := map[string]bool{}
	for _, row := range p.Where((*Row).writesStream) {
		visited := map[string]bool{}
		for queue := []string{row.New.Name}; len(row.New.Origins()) > 0 && len(queue) > 0; queue = queue[1:] {
			name := queue[0]
			config := p.resultingStream(name)
			// A role may ask for a copy's own origins by name. Those further up it sees only in a listing.
			if slices.Contains(localOrigins(row.New), name) {
				p.requireStream(row, name)
			} else if !p.Observation.Stream(name).Known() {
				p.requireAllStreams(row)
			}
			if visited[name] || config == nil {
				continue
			}
			if visited[name], queue = true, append(queue, localOrigins(config)...); !listed[name] {
				listed[name], streams = true, append(streams, config)
			}
		}
	}
	return streams
}
