package contract

import (
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

func (c *compiler) readImports(u *unit) {
	u.imports = map[string]*unit{}
	for alias, entry := range c.entries(u.profile.Get("imports")) {
		other := c.unitOf[c.byFile[u.pinned[entry]]]
		if u.imports[alias.Text()] = other; other == nil {
			continue
		}
		u.Imports = append(u.Imports, Import{Alias: alias.Text(), Contract: other.Contract})
		for _, claim := range [][2]string{{"contract", other.ID}, {"version", other.Version}} {
			if written := entry.Get(claim[0]); written.Text() != "" && written.Text() != claim[1] {
				c.report(finding.ImportIdentity, written, "The %s in %s is %q, not %q.", claim[0], other.File, claim[1], written.Text()).
					WithFix("Review that file, and then write what it has.")
			}
		}
	}
}

func (l *loader) checkImportCycles() {
	done := map[*source]bool{}
	var visit func(s *source, trail []string)
	visit = func(s *source, trail []string) {
		done[s], trail = false, append(trail, s.file.Name)
		for alias, entry := range s.profile.Get("imports").Entries() {
			next := l.byFile[s.pinned[entry]]
			if finished, seen := done[next]; next != nil && !seen {
				visit(next, trail)
			} else if seen && !finished {
				circle := append(slices.Clone(trail[slices.Index(trail, next.file.Name):]), next.file.Name)
				l.log.Report(finding.ImportCycle, alias.Position(), "The imports go round a circle: %s.", strings.Join(circle, " imports ")).
					WithFix("Remove one of them. A $ref needs no import, and one side can declare the links of both.")
			}
		}
		done[s] = true
	}
	for _, s := range l.sources {
		if _, seen := done[s]; !seen {
			visit(s, nil)
		}
	}
}

// findOperation returns the operation that a reference names, if it has the action. Otherwise code is reported.
func (c *compiler) findOperation(u *unit, reference *node, action Action, code finding.Code) *operation {
	if reference == nil {
		return nil
	}
	holder, key := c.holder(u, reference, "operation")
	if holder == nil {
		return nil
	}
	op := c.operationNamed(holder, key, finding.ReferenceNotFound, "operation")
	switch {
	case op == nil || op.transportUnknown:
		return nil
	case op.Action != action:
		c.report(code, key, "The operation %q has the action %s, and one to %s is needed here.", op.Key, op.Action, action).WithFix("Name another operation.")
		return nil
	}
	return op
}

// useOperation is findOperation for an interaction or pipeline, which runs on NATS.
func (c *compiler) useOperation(u *unit, reference *node, action Action, code finding.Code) *operation {
	op := c.findOperation(u, reference, action, code)
	if op != nil {
		c.use(op.channel)
	}
	return op
}

// readLinks returns the pairs of channels that are linked, both ways round.
func (c *compiler) readLinks() map[[2]*channel]bool {
	linked := map[[2]*channel]bool{}
	for _, u := range c.units {
		for _, entry := range u.profile.Get("links").Items() {
			var send, receive *operation
			if !u.invalid[entry] {
				send = c.findOperation(u, entry.Get("send"), Send, finding.LinkDirection)
				receive = c.findOperation(u, entry.Get("receive"), Receive, finding.LinkDirection)
			}
			if send == nil || receive == nil {
				linked[[2]*channel{}] = true // The zero pair marks a broken link, which may be the one that seems to be missing.
				continue
			}
			linked[[2]*channel{send.channel, receive.channel}], linked[[2]*channel{receive.channel, send.channel}] = true, true
			u.Links = append(u.Links, Link{Send: send.Operation, Receive: receive.Operation})
			c.checkLink(u, entry, send, receive)
		}
	}
	return linked
}

func (c *compiler) checkLink(u *unit, at *node, send, receive *operation) {
	from, to := send.channel, receive.channel
	var as topology.Transform
	arriving, renames := from.Family, at.Get("as") != nil
	if renames && !from.broken {
		as, arriving = c.readAs(at.Get("as"), send, receive)
	}
	switch c.log.Add(from.unresolved, to.unresolved); {
	case from.broken || to.broken, renames && arriving == nil:
	case (from.OtherProtocol != "" || to.OtherProtocol != "") && from.Address == to.Address:
	case arriving != nil && to.Family != nil && (arriving.Equal(*to.Family) || u.Profile == V1 && to.isWildcardListener() && to.Family.Contains(*arriving)):
		c.crossLink(at, send, receive, as, arriving)
	case renames:
		c.report(finding.LinkLanguage, at, "What %q sends arrives as %q and %q receives on %q, which are not the same subjects.", send.Key, arriving, receive.Key, to.Address).
			WithFix("Give the receiving channel that address and equal domains, or correct as.")
	default:
		c.report(finding.LinkLanguage, at, "%q sends on %q and %q receives on %q, which are not the same subjects.", send.Key, from.Address, receive.Key, to.Address).
			WithFix("Give both channels one address and equal domains, or share one through $ref.")
	}
	for _, sent := range send.Messages {
		if len(receive.Messages) > 0 && !slices.ContainsFunc(receive.Messages, func(m *Message) bool { return m.Payload == nil || c.identical(sent.Payload, m.Payload) }) {
			c.report(finding.LinkMessage, at, "%q sends the message %q, and no message of %q has the same payload.", send.Key, sent.Key, receive.Key).
				WithFix("Share one message or schema through $ref.")
		}
	}
}

// identical reports whether two schemas differ in nothing but annotations and order.
func (c *compiler) identical(a, b *Schema) bool {
	if a == nil || b == nil {
		return a == b
	}
	if a.node == b.node {
		return a.Format == b.Format
	}
	x, y := c.fingerprint(a), c.fingerprint(b)
	return x == "" || y == "" || x == y && a.Format == b.Format
}

// fingerprint is empty for a schema that cannot be written out, and has reported why.
func (c *compiler) fingerprint(s *Schema) string {
	digest, ok := c.fingerprints[s.node]
	if !ok {
		text, problem := s.canonical()
		if c.log.Add(problem); problem == nil {
			digest = document.Digest(text)
		}
		c.fingerprints[s.node] = digest
	}
	return digest
}

// isWildcardListener reports whether the channel only listens, with wildcards. It may then span others.
func (ch *channel) isWildcardListener() bool { return !ch.sent && ch.Family.HasWildcard() }

func (c *compiler) checkChannelOverlaps(linked map[[2]*channel]bool) {
	byBinding := map[string][]*channel{}
	var bindings []string
	// Channels of natscontract/v1 with equal subjects never clash, so only the first of them is compared.
	seen := map[[2]string]bool{}
	for _, u := range c.units {
		for _, ch := range u.channelList {
			if u.Profile == Plain || ch.Family == nil || ch.isWildcardListener() {
				continue
			}
			if u.Profile == V1 {
				key := [2]string{u.Binding, ch.subjectsKey()}
				if seen[key] {
					continue
				}
				seen[key] = true
			}
			if byBinding[u.Binding] == nil {
				bindings = append(bindings, u.Binding)
			}
			byBinding[u.Binding] = append(byBinding[u.Binding], ch)
		}
	}
	for _, binding := range bindings {
		c.checkOverlapsAmong(byBinding[binding], linked)
	}
}

// subjectsKey returns text that is equal for channels with the same tokens and domains.
func (ch *channel) subjectsKey() string {
	parts := []string{ch.Family.Filter()}
	for _, part := range ch.Family.Parts {
		if !part.IsLiteral() {
			parts = append(parts, part.Domain.Text())
		}
	}
	return strings.Join(parts, "\n")
}

func (c *compiler) checkOverlapsAmong(channels []*channel, linked map[[2]*channel]bool) {
	families := make([]subject.Family, len(channels))
	for i, ch := range channels {
		families[i] = *ch.Family
	}
	reported := -1
	for i, j := range subject.OverlappingFamilies(families) {
		earlier, later := channels[i], channels[j]
		draft := earlier.unit.Profile == Draft && later.unit.Profile == Draft
		code, fix := finding.UnlinkedChannelOverlap, "Make their addresses and domains equal, or keep them apart. A channel that only receives may span others if it uses * or >."
		switch {
		case c.log.Full():
			return
		case j == reported, !draft && families[i].Equal(families[j]):
			continue
		case earlier.unit == later.unit:
			if code = finding.ChannelOverlap; draft {
				fix = "Use one channel for both, or keep their addresses apart."
			}
		case linked[[2]*channel{earlier, later}], draft && linked[[2]*channel{}]:
			continue
		case draft:
			fix = "Link an operation of each under links, or keep their addresses apart."
		}
		reported = j
		at := later.at
		if at.File() != later.unit.file {
			at = later.key
		}
		c.report(code, at, "The channel %q (%s) shares subjects with %q (%s) at %s.", later.Key, later.Address, earlier.Key, earlier.Address, earlier.Position).WithFix("%s", fix)
	}
}
