// Package permissions works out the subjects that a NATS user must be allowed: for the application that a contract
// describes, and for planning and applying a topology.
package permissions

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// Nothing fills a list that would be empty, since the server takes an empty allow list to allow everything.
const Nothing = "_natscontract.nothing"

// Permissions are those of one user. Each allow list is sorted, never empty, and has no entry that another covers.
type Permissions struct {
	Publish []string
	// Subscribe holds subjects, each followed by a space and a queue group where it is allowed only in that group.
	Subscribe []string
	// SubscribeDeny is a deny list, which may be empty.
	SubscribeDeny []string
	// AllowResponses is set where the user answers requests, whose reply subjects cannot be listed.
	AllowResponses bool
	// Notes are sentences on where the lists are wider or narrower than the contract.
	Notes []string
}

// Connection holds the client's settings that change its subjects.
type Connection struct{ Domain, APIPrefix, InboxPrefix string }

const localAPI = "$JS.API."

// Check says what is wrong with the settings. A wildcard in one would widen every entry made from it.
func (c Connection) Check() error {
	switch {
	case c.Domain != "" && c.APIPrefix != "":
		return errors.New("domain and api_prefix are both set; keep one")
	case c.Domain != "" && !subject.ValidToken(c.Domain):
		return errors.New("domain must be one token without wildcards, such as hub")
	case c.APIPrefix != "" && !subject.ValidSubject(strings.TrimSuffix(c.APIPrefix, ".")):
		return errors.New("api_prefix must be a subject without wildcards, such as JS.orders.API")
	case c.InboxPrefix != "" && !subject.ValidSubject(c.InboxPrefix):
		return errors.New("inbox_prefix must be a subject without wildcards or a final dot, such as _INBOX_orders")
	}
	return nil
}

// prefixes returns what JetStream requests start with when the server checks them. A server rewrites its own domain to
// the local prefix before it checks, and we cannot know which server the user connects to.
func (c Connection) prefixes() []string {
	switch {
	case c.Domain != "":
		return []string{localAPI, "$JS." + c.Domain + ".API."}
	case c.APIPrefix != "":
		return []string{strings.TrimSuffix(c.APIPrefix, ".") + "."}
	default:
		return []string{localAPI}
	}
}

// grants collects entries.
type grants struct {
	Connection
	publish, subscribe map[string]bool
	responses          bool
	notes              []string
}

func newGrants(c Connection) *grants {
	return &grants{Connection: c, publish: map[string]bool{}, subscribe: map[string]bool{}}
}

func (g *grants) inbox() { g.subscribe[cmp.Or(g.InboxPrefix, "_INBOX")+".>"] = true }

func (g *grants) request(subject string) {
	g.publish[subject] = true
	g.inbox()
}

// api allows the JetStream request that the tokens spell.
func (g *grants) api(tokens ...string) {
	for _, prefix := range g.prefixes() {
		g.request(prefix + strings.Join(tokens, "."))
	}
}

// put allows writing keys. Clients send those under the API prefix unless it is the local one.
func (g *grants) put(bucket, key string) {
	for _, prefix := range g.prefixes() {
		g.request(strings.TrimPrefix(prefix, localAPI) + "$KV." + bucket + "." + key)
	}
}

func (g *grants) listen(subject, queue string) {
	g.subscribe[strings.TrimSpace(subject+" "+queue)] = true
}

func (g *grants) permissions() Permissions {
	p := Permissions{Publish: least(g.publish), Subscribe: least(g.subscribe), AllowResponses: g.responses}
	p.SubscribeDeny = g.denyBelow(p.Subscribe)
	p.Notes = sortedSet(g.notes)
	return p
}

func (g *grants) note(format string, args ...any) {
	g.notes = append(g.notes, fmt.Sprintf(format, args...))
}

// denyBelow closes a gap in the server: where a.* is allowed it accepts a subscription to a.>, and delivers a.b.c.
func (g *grants) denyBelow(allowed []string) []string {
	filters, _ := split(allowed)
	index := subject.NewIndex(filters)
	var denied []string
	for _, filter := range filters {
		switch below := filter + ".>"; {
		case filter != "*" && !strings.HasSuffix(filter, ".*"):
		case len(index.Overlapping(below)) == 0:
			denied = append(denied, below)
		default:
			g.note("The server lets a user who may subscribe to %s also receive %s. That is not denied, since the user needs a part of it.", filter, below)
		}
	}
	return sortedSet(denied)
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

func split(entries []string) (filters, queues []string) {
	filters, queues = make([]string, len(entries)), make([]string, len(entries))
	for i, entry := range entries {
		filters[i], queues[i], _ = strings.Cut(entry, " ")
	}
	return filters, queues
}

// least drops the entries that another covers.
func least(set map[string]bool) []string {
	if len(set) == 0 {
		return []string{Nothing}
	}
	entries := slices.Sorted(maps.Keys(set))
	filters, queues := split(entries)
	index := subject.NewIndex(filters)
	var kept []string
	for i, entry := range entries {
		covers := func(j int) bool {
			return j != i && (queues[j] == "" || queues[j] == queues[i]) && subject.Contains(filters[j], filters[i])
		}
		if !slices.ContainsFunc(index.Overlapping(filters[i]), covers) {
			kept = append(kept, entry)
		}
	}
	return kept
}
