package permissions

import (
	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// mostFilters bounds the entries for one channel, since a user's JWT has to fit the server's max_control_line.
const mostFilters = 64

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
