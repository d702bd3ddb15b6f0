// Package catalog describes a compiled bundle for people and for programs: Markdown pages with Mermaid
// diagrams, and one JSON graph. Both are drawn from the same nodes and edges.
package catalog

import (
	"cmp"
	"embed"
	"path"
	"strings"
	"text/template"
	"unicode"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/markdown"
)

//go:embed templates
var templates embed.FS

// Files returns the catalog by path. The inspection is the JSON of a report.Inspection and the deployment that of a
// deployment.Deployment; either may be nil.
func Files(bundle *contract.Bundle, inspection, deployment []byte) (map[string]string, error) {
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
	if deployment != nil {
		var err error
		if s.Deployment, err = newDeploymentPage(deployment); err != nil {
			return nil, err
		}
	}
	layouts, err := template.New("").Funcs(template.FuncMap{
		"text": markdown.Text, "code": markdown.Code, "codes": codes, "tally": tally, "legend": drawnRelations,
		"ofKind": ofKind, "names": s.names, "link": s.link, "rules": s.rules, "step": s.step, "captures": s.captures, "milliseconds": milliseconds,
		"parameters": parameters, "payload": payload, "settings": settings, "observed": observed, "selection": selection,
		"messageLink": s.messageLink, "contact": contact, "describeSchema": describeSchema, "codeBlock": codeBlock,
	}).ParseFS(templates, "templates/*")
	if err != nil {
		return nil, err
	}

	files := map[string]string{}
	files["graph.json"], err = g.JSON()
	render := func(name, layout string, data any) {
		var out strings.Builder
		s.currentFolder = strings.TrimSuffix(name, path.Base(name))
		err = cmp.Or(err, layouts.ExecuteTemplate(&out, layout, data))
		files[name] = strings.Map(dropBidiControl, out.String())
	}
	render("README.md", "overview.md.tmpl", s)
	render("data-flow.md", "data-flow.md.tmpl", s)
	if s.Deployment != nil {
		render("deployment.md", "deployment.md.tmpl", s.Deployment)
	}
	if s.Accounts != nil {
		render("accounts.md", "accounts.md.tmpl", s.Accounts)
	}
	for _, page := range s.messagePages {
		render(page.path, "message.md.tmpl", page)
	}
	for _, c := range bundle.Contracts {
		s.currentApp = g.Node(applicationID(c.ID))
		render(s.applicationPath(s.currentApp), "application.md.tmpl", s.application(s.currentApp))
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

// fileNames gives each item a file name that every system can hold, and that differs from the others in more than case.
// Items with like names are told apart by their ids.
func fileNames[T any](items []T, identify func(T) (name, id string)) []string {
	const longest = 80
	// Hosts show a README in place of its folder, and Windows keeps the other names for devices.
	uses := map[string]int{"": 1, "readme": 1, "aux": 1, "con": 1, "nul": 1, "prn": 1}
	slugs, ids := make([]string, len(items)), make([]string, len(items))
	for i, item := range items {
		name, id := identify(item)
		words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
		slug := strings.Join(words, "-")
		slugs[i], ids[i] = strings.TrimSuffix(slug[:min(len(slug), longest)], "-"), id
		uses[slugs[i]]++
	}
	for i, slug := range slugs {
		if uses[slug] > 1 {
			slugs[i] += "_" + shortDigest(ids[i])
		}
	}
	return slugs
}
