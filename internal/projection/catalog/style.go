package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/report/markdown"
)

// nodeStyle is how a kind of node is drawn.
type nodeStyle struct {
	kind             Kind
	singular, plural string
	// open and close are the Mermaid brackets that give the box its shape.
	open, close string
	class       string
}

var nodeStyles = []nodeStyle{
	{kind: KindApplication, singular: "application", plural: "applications", open: "[", close: "]", class: "application"},
	{kind: KindOperation, singular: "operation", plural: "operations", open: "(", close: ")", class: "operation"},
	{kind: KindFamily, singular: "subjects", plural: "subject families", open: "([", close: "])", class: "subjects"},
	{kind: KindChannel, singular: "channel", plural: "channels", open: "([", close: "])", class: "subjects"},
	{kind: KindFilter, singular: "filter", plural: "filters", open: "[/", close: "/]", class: "subjects"},
	{kind: KindQueueGroup, singular: "queue group", plural: "queue groups", open: "{{", close: "}}", class: "subjects"},
	{kind: KindStream, singular: "stream", plural: "streams", open: "[(", close: ")]", class: "stored"},
	{kind: KindBucket, singular: "bucket", plural: "buckets", open: "[(", close: ")]", class: "stored"},
	{kind: KindObjectStore, singular: "object store", plural: "object stores", open: "[(", close: ")]", class: "stored"},
	{kind: KindRemoteStream, singular: "remote stream", plural: "remote streams", open: "[(", close: ")]", class: "stored"},
	{kind: KindConsumer, singular: "consumer", plural: "consumers", open: "[[", close: "]]", class: "stored"},
}

func styleOf(n *Node) nodeStyle {
	return nodeStyles[slices.IndexFunc(nodeStyles, func(s nodeStyle) bool { return s.kind == n.Kind })]
}

var classDefs = map[string]string{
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
		return styleOf(b.nodes[0]).class
	}
}

func (v *view) boxLabel(b *box) string {
	n := b.nodes[0]
	style := styleOf(n)
	if len(b.nodes) > 1 {
		if n.Operation != nil {
			style.plural = n.Operation.Action + " " + style.plural
		}
		return wrapLabel(fmt.Sprintf("%d %s", len(b.nodes), style.plural), tally(b.nodes))
	}
	kind, note, status := style.singular, "", ""
	switch {
	case n.Operation != nil:
		kind = n.Operation.Action
	case n.Kind == KindApplication:
		kind = ""
	case n.Object != nil && n.Owner == nil:
		kind = string(n.Object.Authority) + " " + kind
	case n.Object != nil && n.Owner != v.currentApp:
		note = "of " + n.Owner.Name
	}
	if stream := n.Stream(); stream != nil && stream.SubjectTransform != nil {
		kind = "transforming " + kind
	}
	if n.Observed != nil {
		status = string(n.Observed.Status)
	}
	return wrapLabel(kind, n.Name, note, status)
}

// A box is as wide as its longest line.
const (
	lineLength     = 22
	maxLabelLength = 88
)

// wrapLabel returns a Mermaid label with one or more lines for each text that is not empty.
func wrapLabel(texts ...string) string {
	var lines []string
	for _, text := range texts {
		letters := []rune(text)
		if len(letters) > maxLabelLength {
			letters = append(letters[:maxLabelLength-1], '…')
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
