package catalog

import (
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/projection/export"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/markdown"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Everything here returns Markdown that fits in a table cell.

// maxCellItems keeps a table readable. The graph has the rest.
const maxCellItems = 12

func list[T any](items []T, separator string, word func(T) string) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = word(item)
	}
	return text.Shorten(words, maxCellItems, separator)
}

func codes(texts []string) string { return list(texts, ", ", markdown.Code) }

func (s *pageWriter) applicationPath(app *Node) string {
	return applicationsFolder + s.slugs[app] + ".md"
}

// relative returns the way to a page from the one that is being written.
func (s *pageWriter) relative(path string) string {
	if below, ok := strings.CutPrefix(path, s.currentFolder); ok {
		return below
	}
	return strings.Repeat("../", strings.Count(s.currentFolder, "/")) + path
}

func (s *pageWriter) link(app *Node) string {
	return "[" + markdown.Text(app.Name) + "](" + s.relative(s.applicationPath(app)) + ")"
}

func (s *pageWriter) messageLink(message *Node) string {
	return "[" + markdown.Text(message.Name) + "](" + s.relative(message.Message.page.path) + ")"
}

// name says whose a node is, unless it is the page's own.
func (s *pageWriter) name(n *Node) string {
	switch {
	case n.Kind == KindApplication:
		return s.link(n)
	case n.Owner != nil && n.Owner != s.currentApp:
		return markdown.Code(n.Name) + " of " + s.link(n.Owner)
	default:
		return markdown.Code(n.Name)
	}
}

func (s *pageWriter) names(nodes any) string {
	if n, one := nodes.(*Node); one {
		return s.name(n)
	}
	return list(nodes.([]*Node), ", ", s.name)
}

func (s *pageWriter) captures(family *Node) string {
	edges := slices.DeleteFunc(slices.Clone(family.out), func(e *Edge) bool { return e.Relation != Capture })
	return list(edges, ", ", func(e *Edge) string { return joinNonEmpty(" ", s.name(e.To), e.Detail) })
}

func parameters(all []Parameter) string {
	return list(all, "<br>", func(p Parameter) string {
		domain := "any token"
		if !p.domain.IsAny() {
			domain = markdown.Text(p.domain.String())
		}
		return markdown.Code(p.Name) + ": " + domain + ifSet(" (%s)", markdown.Code(p.TokenType)) + ifSet(". %s", markdown.Text(p.Description))
	})
}

func payload(p *Payload) string {
	if p == nil {
		return ""
	}
	fields := list(p.Fields, ", ", func(f Field) string {
		if f.Required {
			return markdown.Code(f.Name)
		}
		return markdown.Code(f.Name) + " (optional)"
	})
	shape := joinNonEmpty(" with ", markdown.Text(p.Type+p.Format), fields)
	return joinNonEmpty(": ", markdown.Code(p.Name), shape)
}

func joinNonEmpty(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// shownElsewhere names the fields that have a column or a page of their own.
var shownElsewhere = []string{"name", "durable_name", "bucket", "description", "filter_subject", "ack_policy", "deliver_subject", "deliver_group"}

// settings lists an object's declared values that are not lists or records, spelled as in a contract.
func settings(n *Node) string {
	o := n.Object.definition
	var record any = o.Config
	table := o.Config.Table()
	if o.ID.Kind == topology.KindBucket || o.ID.Kind == topology.KindObjectStore {
		if options := topology.Lift(o.Stream()); options != nil {
			record, table = options, options.Table()
		}
	}
	var pairs []string
	for _, f := range table.Fields {
		composite := f.Type.Form == topology.List || f.Type.Form == topology.Map || f.Type.Form == topology.Record
		if !composite && !f.IsZero(record) && !slices.Contains(shownElsewhere, f.Name) {
			pairs = append(pairs, markdown.Code(f.Name+": "+export.Scalar(&f.Type, f.In(record))))
		}
	}
	for _, invariant := range o.Invariants {
		pairs = append(pairs, "invariant "+markdown.Code(string(invariant)))
	}
	return strings.Join(pairs, ", ")
}

func observed(o *Observed) string {
	switch o.Status {
	case InSync:
		return string(o.Status)
	case Unknown:
		return "unknown (" + markdown.Text(string(o.Observation)) + ")"
	default:
		return joinNonEmpty(": ", "**"+string(o.Status)+"** ("+markdown.Text(string(o.Verdict))+")", codes(o.Fields))
	}
}

func selection(selects []topology.Transform) string {
	if len(selects) == 0 {
		return "all, unchanged"
	}
	return list(selects, "<br>", func(t topology.Transform) string {
		in, _ := t.Filters()
		return joinNonEmpty(" becomes ", markdown.Code(in), markdown.Code(t.Dest))
	})
}
