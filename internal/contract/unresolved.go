package contract

import (
	"cmp"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

// A reference that cannot be followed is an error where the profile depends on it, and elsewhere a warning.

// follow returns nil for a reference that cannot be followed, which is no error.
func (c *compiler) follow(n *node) *node {
	target, problem := c.files.Follow(n)
	if problem != nil {
		c.lastUnresolved = problem
	}
	return target
}

// require is follow for a reference that the profile depends on.
func (c *compiler) require(n *node) *node {
	target, problem := c.files.Follow(n)
	c.log.Add(problem)
	return target
}

// unresolvedIn runs read, and returns the finding of the last reference that it could not follow, or nil.
func (c *compiler) unresolvedIn(read func()) *finding.Finding {
	c.lastUnresolved = nil
	read()
	return c.lastUnresolved
}

// sortUnresolved keeps as errors the findings that a lock or the draft profile cannot let pass.
func (l *loader) sortUnresolved(problems []*finding.Finding) {
	leadsToNoFile := []finding.Code{finding.NetworkReference, finding.ReferenceNotFound, finding.InvalidPointer, finding.ReferenceCycle}
	for _, problem := range problems {
		if l.files.Strict || l.locking && !slices.Contains(leadsToNoFile, problem.Code) {
			l.log.Add(problem)
			continue
		}
		warning := *problem
		warning.Problem += " No topology depends on it, so it is left unread."
		l.unresolved = append(l.unresolved, warning.As(finding.Warning))
	}
}

// warnOfUnresolved passes over the references that are errors already, and those that only another protocol's
// channels lead to.
func (c *compiler) warnOfUnresolved() {
	if len(c.unresolved) == 0 {
		return
	}
	nats, others := c.files.NewSweep(), c.files.NewSweep()
	for _, u := range c.units {
		for _, ch := range u.channelList {
			if ch.OtherProtocol == "" {
				nats.Visit(ch.definition)
			} else {
				others.Visit(ch.definition)
			}
		}
	}
	silent := map[finding.Position]bool{}
	for _, problem := range others.Unresolved {
		silent[problem.Position] = true
	}
	for _, problem := range nats.Unresolved {
		delete(silent, problem.Position)
	}
	for _, reported := range c.log.List() {
		silent[reported.Position] = true
	}
	for _, warning := range c.unresolved {
		if !silent[warning.Position] {
			c.log.Add(warning)
		}
	}
}

// noteUnknownOperations tells those who need all of a contract's operations, such as permissions, if one is not known.
func noteUnknownOperations(u *unit) {
	for _, ch := range u.channelList {
		// In AsyncAPI 2 the operations are part of the channel.
		if u.Unresolved == nil && ch.OtherProtocol == "" && (ch.operated || u.v2) {
			u.Unresolved = cmp.Or(ch.unresolved, ch.unresolvedOperation)
		}
	}
}
