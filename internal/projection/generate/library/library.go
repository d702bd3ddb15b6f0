// Package library writes a bundle's subjects as a standalone package in Rust or TypeScript: validated
// tokens, builders, parsers, filters and descriptors. The packages hold no broker client.
package library

import (
	"cmp"
	"embed"
	"fmt"
	"path"
	"regexp"
	"strings"
	"text/template"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/markdown"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
)

//go:embed templates
var templates embed.FS

// What a package is called unless Package says otherwise.
const (
	DefaultName    = "subjects"
	DefaultVersion = "0.0.0"
)

const semanticVersion = `^((0|[1-9]\d*)\.){2}(0|[1-9]\d*)(-[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?(\+[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?$`

// Package is what the manifest of a library says.
type Package struct{ Name, Version string }

// Files returns, by path, the library for the bundle's selected contracts.
func Files(language *Language, bundle *contract.Bundle, pkg Package) (map[string]string, error) {
	pkg = Package{cmp.Or(pkg.Name, DefaultName), cmp.Or(pkg.Version, DefaultVersion)}
	if !regexp.MustCompile(language.packageName).MatchString(pkg.Name) {
		return nil, fmt.Errorf("%q cannot name a %s package; write lower-case letters, digits and hyphens, such as acme-subjects", pkg.Name, language.name)
	}
	if !regexp.MustCompile(semanticVersion).MatchString(pkg.Version) {
		return nil, fmt.Errorf("the package version %q is not a semantic version such as 1.4.0", pkg.Version)
	}
	all, err := modules(language, bundle)
	if err != nil {
		return nil, err
	}
	descriptors := newRecords(language)
	layouts, err := template.New("").Funcs(template.FuncMap{
		"quote": quote, "literal": descriptors.literal, "pascal": pascal, "lower": strings.ToLower,
		"text": func(text string) string { return comment(markdown.Text(text)) },
		"code": func(text string) string { return comment(code(text)) },
	}).ParseFS(templates, "templates/"+language.folder+"/*")
	if err != nil {
		return nil, err
	}

	files := map[string]string{}
	render := func(file, layout string, data any) {
		var out strings.Builder
		err = cmp.Or(err, layouts.ExecuteTemplate(&out, layout, data))
		files[file] = out.String()
	}
	root := struct {
		Package
		Digest  string
		Modules []*module
		Records []*record
	}{pkg, bundle.Digest, all, descriptors.Declared}
	for _, file := range language.files {
		render(file, path.Base(file)+".tmpl", root)
	}
	for _, m := range all {
		render(fmt.Sprintf(language.moduleFile, m.File), "module.tmpl", m)
	}
	return files, err
}

// code is markdown.Code for text that may hold what ends a comment, which no code span can escape.
func code(text string) string {
	if strings.Contains(text, "*/") {
		return markdown.Text(text)
	}
	return markdown.Code(text)
}

// comment keeps one line of Markdown from ending the comment that holds it. It also escapes invisible
// characters: rustc refuses those that change the direction of text.
func comment(line string) string { return strings.ReplaceAll(text.Printable(line), "*/", `*\/`) }
