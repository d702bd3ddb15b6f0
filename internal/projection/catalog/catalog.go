// Package catalog describes a compiled bundle for people and for programs: Markdown pages with Mermaid
// diagrams, and one JSON graph. Both are drawn from the same nodes and edges.
package catalog

import (
	"cmp"
	"embed"
	"regexp"
	"strings"
	"text/template"
	"unicode"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/catalog/descriptor"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/markdown"
)

//go:embed templates
var templates embed.FS

// Files returns the catalog by path. The inspection is the JSON of a report.Inspection, or nil.
func Files(bundle *contract.Bundle, inspection []byte) (map[string]string, error) {
	g := Build(bundle)
	if inspection != nil {
		in, err := decodeInspection(inspection)
		if err != nil {
			return nil, err
		}
		if err := g.overlay(bundle, in); err != nil {
			return nil, err
		}
	}
	s := newPageWriter(g, bundle)
	layouts, err := template.New("").Funcs(template.FuncMap{
		"text": markdown.Text, "code": markdown.Code, "codes": codes, "tally": tally, "legend": drawnRelations,
		"ofKind": ofKind, "names": s.names, "link": s.link, "rules": s.rules, "step": s.step, "captures": s.captures, "milliseconds": milliseconds,
		"parameters": parameters, "payload": payload, "settings": settings, "observed": observed, "selection": selection,
	}).ParseFS(templates, "templates/*")
	if err != nil {
		return nil, err
	}

	files := map[string]string{}
	files["graph.json"], err = g.JSON()
	render := func(path, layout string, data any) {
		var out strings.Builder
		err = cmp.Or(err, layouts.ExecuteTemplate(&out, layout, data))
		files[path] = strings.Map(dropBidiControl, out.String())
	}
	render("README.md", "overview.md.tmpl", s)
	render("data-flow.md", "data-flow.md.tmpl", s)
	for _, c := range bundle.Contracts {
		s.currentApp = g.Node(applicationID(c.ID))
		render(applicationsFolder+s.pages[s.currentApp], "application.md.tmpl", s.application(s.currentApp))
	}
	return files, err
}

// dropBidiControl drops the characters with which one description could reverse the text after it.
func dropBidiControl(r rune) rune {
	if r > unicode.MaxASCII && unicode.Is(unicode.Bidi_Control, r) {
		return -1
	}
	return r
}

const applicationsFolder = "applications/"

// pageNames gives each application a file name that every system can hold, and that differs from the
// others in more than case.
func pageNames(g *Graph, contracts []*contract.Contract) map[*Node]string {
	const longest = 80
	unsafe := regexp.MustCompile(`[^a-z0-9]+`)
	slugs, uses := make([]string, len(contracts)), map[string]int{"": 1, "readme": 1}
	for i, c := range contracts {
		slug := unsafe.ReplaceAllString(strings.ToLower(descriptor.ShortName(c)), "-")
		slugs[i] = strings.Trim(slug[:min(len(slug), longest)], "-")
		uses[slugs[i]]++
	}
	names := map[*Node]string{}
	for i, c := range contracts {
		if uses[slugs[i]] > 1 {
			slugs[i] += "_" + shortDigest(c.ID)
		}
		names[g.Node(applicationID(c.ID))] = slugs[i] + ".md"
	}
	return names
}
