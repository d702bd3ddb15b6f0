package contract

import (
	"cmp"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/profile"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// preferBindingSubject takes bindings.nats.subject for the address. FastStream writes the subject there, and adds
// the name of a handler to the address.
func (c *compiler) preferBindingSubject(ch *channel) {
	bound := c.follow(c.follow(c.follow(ch.definition.Get("bindings")).Get("nats")).Get("subject"))
	if bound.Text() != "" && ch.unit.Profile != Draft {
		ch.address, ch.at, ch.fromBinding = bound, bound, true
	}
}

// separatorFile returns the contract whose separator applies to a channel: the one that defines the channel, so that
// all who share it agree on its subjects, or else the one that refers to it.
func (ch *channel) separatorFile() *document.File {
	if f := ch.address.File(); f.Root.Key(profile.Key) != nil {
		return f
	}
	return ch.unit.file
}

// dotted returns an address or filter of a channel with dots between its tokens. A / at either end separates nothing.
func (c *compiler) dotted(ch *channel, address string) string {
	if !strings.Contains(address, "/") || ch.fromBinding {
		return address
	}
	if c.follow(c.follow(ch.separatorFile().Root.Get(profile.Key)).Get("separator")).Text() != "/" {
		return address
	}
	return cmp.Or(withDots(address), ".") // The address / has no token, and must not read as having no address.
}

func withDots(address string) string { return strings.ReplaceAll(strings.Trim(address, "/"), "/", ".") }

// hasMQTTWildcard finds a + or # between slashes, which a stream would take for a literal token.
func (ch *channel) hasMQTTWildcard() bool {
	address := ch.address.Text()
	return !ch.slashed && !ch.fromBinding && strings.Contains(address, "/") &&
		slices.ContainsFunc(strings.Split(address, "/"), func(level string) bool { return level == "+" || level == "#" })
}

// subjectsOf returns the subjects of a channel that is named at a node, where they are needed.
func (c *compiler) subjectsOf(ch *channel, at *node) *subject.Family {
	switch c.use(ch); {
	case ch.Family != nil:
		return ch.Family
	case ch.unresolved != nil, ch.broken && ch.unit.Profile != Plain:
	case ch.Address == "":
		c.report(finding.ChannelAddress, at, "The channel %q has no address, so its subjects are not known.", ch.Key).WithFix("Give it an address.")
	case ch.slashed:
		c.refuseSlashes(ch, at)
	default:
		c.report(finding.ChannelAddress, at, "The address %q of the channel %q is not a NATS subject.", ch.address.Text(), ch.Key).
			WithFix("Make each token a literal, a whole {parameter}, * or a final >. NATS does not know the wildcards + and #.")
	}
	return nil
}

func (c *compiler) refuseSlashes(ch *channel, at *node) {
	where, otherwise := profile.Key, ""
	if f := ch.separatorFile(); f != at.File() {
		where += " in " + f.Name
	}
	if ch.Family != nil {
		otherwise = " If the / is really part of a token, give the subjects in config."
	}
	c.report(finding.ChannelAddress, at, "The address %q has a /, and NATS separates tokens by dots.", ch.Address).
		WithFix(`To read it as %s, add the line "separator: /" to %s.%s`, withDots(ch.Address), where, otherwise)
}

// maxExpanded bounds the subjects that one channel's enums are written out as, apart from its first token's.
const maxExpanded = 64

// generateFilters returns a filter for each listed channel, with * for each parameter.
func (c *compiler) generateFilters(o *object) []string {
	var filters []string
	for _, ch := range o.channels {
		if ch.slashed {
			c.refuseSlashes(ch.channel, ch.at)
		}
		filters = append(filters, ch.Family.Filter())
	}
	return widest(filters)
}

// generateSubjects is generateFilters for a stream. Where the server would refuse a *, a parameter's enum is written
// out: a first * takes in the server's own subjects, and a stream's subjects may not overlap in part.
func (c *compiler) generateSubjects(o *object, stream *topology.Stream) []string {
	subjects := c.generateFilters(o)
	if !stream.NoAck && slices.ContainsFunc(subjects, func(s string) bool { return strings.HasPrefix(s, "*.") }) {
		subjects = expandedSubjects(o, 0)
	}
	if len(subjects) > 1 {
		for range subject.OverlappingFilters(subjects) {
			return expandedSubjects(o, maxExpanded)
		}
	}
	return subjects
}

// expandedSubjects writes out the enum of each channel's first token, and other enums up to so many subjects for each value.
func expandedSubjects(o *object, most int) []string {
	var subjects []string
	for _, ch := range o.channels {
		if len(ch.Family.Parts) == 0 || ch.Family.Parts[0].Domain.Values() == nil {
			subjects = append(subjects, ch.Family.Expand(most)...)
			continue
		}
		head := ch.Family.Parts[0]
		for _, value := range head.Domain.Values() {
			bound, _ := ch.Family.Bind(map[string]string{head.Parameter: value}) // The value is from the token's own domain.
			subjects = append(subjects, bound.Expand(most)...)
		}
	}
	return widest(subjects)
}

// widest sorts filters and drops those that another contains, because the server refuses overlaps.
func widest(filters []string) []string {
	slices.Sort(filters)
	if filters = slices.Compact(filters); len(filters) == 1 {
		return filters
	}
	index := subject.NewIndex(filters)
	return slices.DeleteFunc(slices.Clone(filters), func(filter string) bool {
		return slices.ContainsFunc(index.Overlapping(filter), func(i int) bool { return filters[i] != filter && subject.Contains(filters[i], filter) })
	})
}
