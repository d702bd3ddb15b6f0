package permissions

import (
	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// mostFilters bounds the entries for one channel, since a user's JWT has to fit the server's max_control_line.
const mostFilters = 64

// expandEnums returns a filter for each combination of a family's enums. An enum that would make too many becomes *.
func expandEnums(family subject.Family) []string {
	families := []subject.Family{family}
	seen := map[string]bool{"": true}
	for _, part := range family.Parts {
		values := part.Domain.Values()
		if seen[part.Parameter] || len(values) == 0 || len(families)*len(values) > mostFilters {
			continue
		}
		seen[part.Parameter] = true
		var bound []subject.Family
		for _, f := range families {
			for _, value := range values {
				one, _ := f.Bind(map[string]string{part.Parameter: value}) // The value is from the parameter's own domain.
				bound = append(bound, one)
			}
		}
		families = bound
	}
	filters := make([]string, len(families))
	for i, f := range families {
		filters[i] = f.Filter()
	}
	return filters
}

// channelIndex holds the channels of one binding.
type channelIndex struct {
	channels []*contract.Channel
	index    *subject.Index
}

func newChannelIndex(bundle *contract.Bundle, binding string) channelIndex {
	var channels []*contract.Channel
	var filters []string
	for _, c := range bundle.Contracts {
		for _, channel := range c.Channels {
			if c.Binding == binding && channel.Family != nil {
				channels, filters = append(channels, channel), append(filters, channel.Family.Filter())
			}
		}
	}
	return channelIndex{channels, subject.NewIndex(filters)}
}

// unrelatedChannel returns a channel that a filter reaches although it shares no subject with a family, or nil.
func (x channelIndex) unrelatedChannel(family subject.Family, filter string) *contract.Channel {
	for _, i := range x.index.Overlapping(filter) {
		if other := x.channels[i]; other.Family.OverlapsFilter(filter) && !other.Family.Overlaps(family) {
			return other
		}
	}
	return nil
}

func describe(channel *contract.Channel) string {
	return channel.Address + " of contract " + text.Quote(channel.Contract.ID)
}
