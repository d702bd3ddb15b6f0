package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/report/markdown"
)

// look is how a kind of node is drawn.
type look struct {
	kind      Kind
	one, many string
	shape     [2]string
	class     string
}

var looks = []look{
	{KindApplication, "application", "applications", [2]string{"[", "]"}, "application"},
	{KindOperation, "operation", "operations", [2]string{"(", ")"}, "operation"},
	{KindFamily, "subjects", "subject families", [2]string{"([", "])"}, "subjects"},
	{KindChannel, "channel", "channels", [2]string{"([", "])"}, "subjects"},
	{KindFilter, "filter", "filters", [2]string{"[/", "/]"}, "subjects"},
	{KindQueueGroup, "queue group", "queue groups", [2]string{"{{", "}}"}, "subjects"},
	{KindStream, "stream", "streams", [2]string{"[(", ")]"}, "stored"},
	{KindBucket, "bucket", "buckets", [2]string{"[(", ")]"}, "stored"},
	{KindObjectStore, "object store", "object stores", [2]string{"[(", ")]"}, "stored"},
	{KindRemoteStream, "remote stream", "remote streams", [2]string{"[(", ")]"}, "stored"},
	{KindConsumer, "consumer", "consumers", [2]string{"[[", "]]"}, "stored"},
}

func lookOf(n *Node) look {
	return looks[slices.IndexFunc(looks, func(l look) bool { return l.kind == n.Kind })]
}

var styles = map[string]string{
	"application": "fill:#b6d7f7,stroke:#0550ae",
	"operation":   "fill:#ddf0ff,stroke:#0550ae",
	"subjects":    "fill:#ffffff,stroke:#57606a",
	"stored":      "fill:#eee2ff,stroke:#6639ba",
	"matching":    "fill:#d3f5dc,stroke:#116329",
	"differing":   "fill:#ffdcb8,stroke:#b34700,stroke-width:2px",
	"unknown":     "fill:#e6e8eb,stroke:#57606a,stroke-dasharray:4 3",
}

// classOf colours a box by the worst status in it, and without one by its kind.
func classOf(b *box) string {
	has := func(wanted ...Status) bool {
		return slices.ContainsFunc(b.nodes, func(n *Node) bool { return n.Observed != nil && slices.Contains(wanted, n.Observed.Status) })
	}
	switch {
	case has(Differs, Absent):
		return "differing"
	case has(Unknown):
		return "unknown"
	case has(InSync):
		return "matching"
	default:
		return lookOf(b.nodes[0]).class
	}
}

func (v *view) caption(b *box) string {
	n := b.nodes[0]
	l := lookOf(n)
	if len(b.nodes) > 1 {
		if n.Operation != nil {
			l.many = n.Operation.Action + " " + l.many
		}
		return caption(fmt.Sprintf("%d %s", len(b.nodes), l.many), tally(b.nodes))
	}
	kind, note, status := l.one, "", ""
	switch {
	case n.Operation != nil:
		kind = n.Operation.Action
	case n.Kind == KindApplication:
		kind = ""
	case n.Object != nil && n.owner == nil:
		kind = string(n.Object.Authority) + " " + kind
	case n.Object != nil && n.owner != v.home:
		note = "of " + n.owner.Name
	}
	if stream := n.Stream(); stream != nil && stream.SubjectTransform != nil {
		kind = "transforming " + kind
	}
	if n.Observed != nil {
		status = string(n.Observed.Status)
	}
	return caption(kind, n.Name, note, status)
}

// A box is as wide as its longest line.
const (
	lineLength  = 22
	mostLetters = 88
)

// caption returns a label with one or more lines for each text that is not empty.
func caption(texts ...string) string {
	var lines []string
	for _, text := range texts {
		letters := []rune(text)
		if len(letters) > mostLetters {
			letters = append(letters[:mostLetters-1], '…')
		}
		for len(letters) > 0 {
			end := lineEnd(letters)
			lines, letters = append(lines, markdown.Label(strings.TrimSpace(string(letters[:end])))), letters[end:]
		}
	}
	return strings.Join(lines, "<br>")
}

// lineEnd prefers to break after a separator.
func lineEnd(letters []rune) int {
	if len(letters) <= lineLength {
		return len(letters)
	}
	for end := lineLength; end > 1; end-- {
		if strings.ContainsRune(" .,_-/:", letters[end-1]) {
			return end
		}
	}
	return lineLength
}
