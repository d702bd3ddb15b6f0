package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live/deployment"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
)

// Deployment words an observation of the servers. Of streams it gives only the number, and of entries those that are not present.
func Deployment(d *deployment.Deployment) string {
	var out strings.Builder
	fmt.Fprintf(&out, "Observed %s and %s at %s, through %s.\n\n",
		text.Count(len(d.Servers), "server"), text.Count(len(d.Streams), "stream"), d.ObservedAt.Format(time.RFC3339), text.Word(d.ConnectedTo))
	servers := table{{"Server", "Version", "Cluster", "Domain"}}
	for _, s := range d.Servers {
		servers = append(servers, []string{s.Name, s.Version, cmp.Or(s.Cluster, "-"), cmp.Or(s.Domain, "-")})
	}
	out.WriteString(strings.TrimSuffix(servers.terminal(), "\n"))

	var links, unseen, entries []string
	state := map[bool]string{true: "connected", false: "not connected"}
	for _, g := range d.Gateways {
		links = append(links, fmt.Sprintf("gateway from %s to %s: %s", text.Word(g.From), text.Word(g.To), state[g.Connected]))
	}
	for _, l := range d.LeafLinks {
		links = append(links, fmt.Sprintf("leaf link from %s to %s: %s", linkEnd(l.Leaf, l.LeafAccount), linkEnd(l.Hub, l.HubAccount), state[l.Connected]))
	}
	for _, g := range d.Unseen {
		unseen = append(unseen, fmt.Sprintf("%s: %s (%s)", unseenThing(g), g.Cause, g.Reason))
	}
	counts := map[deployment.Status]int{}
	for _, e := range d.Entries {
		counts[e.Status]++
		if e.Status != deployment.Present {
			entries = append(entries, entryLine(e))
		}
	}
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(&out, "\n%s\n  %s\n", title, strings.Join(lines, "\n  "))
		}
	}
	section("Links:", links)
	section("Not seen:", unseen)
	if len(counts) > 0 {
		total := "Exports and imports: " + strings.Join(tally(counts, deployment.Statuses), ", ") + "."
		fmt.Fprintf(&out, "\n%s\n", strings.Join(append([]string{total}, entries...), "\n  "))
	}
	return out.String()
}

func linkEnd(server, account string) string {
	switch {
	case server == "":
		return "its hub"
	case account == "":
		return text.Word(server)
	}
	return text.Word(server) + " (account " + text.Word(account) + ")"
}

func unseenThing(g deployment.Gap) string {
	switch {
	case g.Part == deployment.PartServer && g.Server == "":
		return "other servers"
	case g.Part == deployment.PartServer || g.Part == deployment.PartCluster:
		return string(g.Part) + " " + text.Word(cmp.Or(g.Name, g.Server))
	case g.Name != "":
		return string(g.Part) + " " + text.Word(g.Name) + " on " + text.Word(g.Server)
	}
	return string(g.Part) + " of " + text.Word(g.Server)
}

func entryLine(e deployment.Entry) string {
	line := fmt.Sprintf("%s: %s %s of %s in %s", e.Status, e.Type, e.Kind, text.Quote(e.Subject), text.Word(e.Account))
	if e.From != "" {
		line += ", from " + text.Word(e.From)
	}
	if e.LocalSubject != "" {
		line += " as " + text.Quote(e.LocalSubject)
	}
	if len(e.Servers) > 0 {
		line += ", on " + text.Printable(text.Shorten(e.Servers, 3, ", "))
	}
	line += "\n    " + text.Sentence(e.Reason)
	if e.NeededFor != "" {
		line += "\n    Needed for: " + text.Printable(e.NeededFor)
	}
	return line
}
