package contract

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// compileSelection compiles the selected contracts with those that they depend on and no others, so that nothing
// in the others can change what they declare or stop them.
func (l *loader) compileSelection(options Options) (*Bundle, Findings) {
	whole := l.surveyFor(options)
	if whole.findings.Full() { // The survey was cut short, and may have missed a dependency.
		return l.newCompiler(options).run()
	}
	part := l.restrictedTo(whole.needs(options.Select))
	c := part.newCompiler(options)
	c.whole = whole
	bundle, findings := c.run()
	for _, f := range whole.findings {
		if !findings.Has(f.Code, f.Position) {
			findings.Add(asWarning(f))
		}
	}
	if findings.Sort(); bundle == nil {
		return nil, findings
	}
	definitions := selectedDefinitions(bundle)
	bundle.Partial = len(part.sources) < len(l.sources) || l.partial()
	if bundle.Partial && !options.SelectionOnly && !whole.findings.Failed() {
		if all, _ := l.newCompiler(options).run(); all != nil {
			bundle = all
		}
	}
	bundle.Definitions = definitions
	return bundle, findings
}

func asWarning(f *finding.Finding) *finding.Finding {
	if f.Severity == finding.Warning {
		return f
	}
	return finding.New(f.Code, f.Position, "%s", f.Problem).WithFix("%s It fails check, but does not stop the selected contracts.", f.Fix).As(finding.Warning)
}

// restrictedTo returns the loader less the other files and what is wrong in them. What is wrong with the folder or
// its lock stays.
func (l *loader) restrictedTo(needed map[*document.File]bool) *loader {
	others := map[string]bool{}
	for _, f := range slices.Concat(l.files.Files(), l.unreadable) {
		others[f.Path] = !needed[f]
	}
	elsewhere := func(f *finding.Finding) bool { return others[f.File] }
	part := &loader{
		files: l.files, byFile: l.byFile,
		sources:    slices.DeleteFunc(slices.Clone(l.sources), func(s *source) bool { return !needed[s.file] }),
		unreadable: slices.DeleteFunc(slices.Clone(l.unreadable), func(f *document.File) bool { return !needed[f] }),
		unresolved: slices.DeleteFunc(slices.Clone(l.unresolved), elsewhere),
	}
	part.log.Add(slices.DeleteFunc(l.log.List(), elsewhere)...)
	return part
}

// selectedDefinitions keeps what the selected contracts declare, the streams of their consumers, and the origins
// of the copies that they own. The planner finds every other party on the broker.
func selectedDefinitions(bundle *Bundle) *topology.Definitions {
	all := bundle.Definitions
	if all == nil {
		return nil
	}
	kept := map[*topology.Object]bool{}
	for _, c := range bundle.Contracts {
		for _, entry := range c.Objects {
			if entry.Selected && entry.Binding == all.Binding {
				kept[entry.Definition] = true
				for _, name := range streamsNeededBy(entry) {
					kept[all.Backing(name)] = true
				}
			}
		}
	}
	narrow := *all
	narrow.Objects = slices.DeleteFunc(slices.Clone(all.Objects), func(o *topology.Object) bool { return !kept[o] })
	return &narrow
}

// streamsNeededBy names a consumer's stream, or an owned copy's origins in its own account and domain.
func streamsNeededBy(o *Object) (names []string) {
	if !o.ID.IsStream() {
		return []string{o.ID.Stream()}
	}
	for _, origin := range o.Definition.Stream().Origins() {
		if origin.External == nil && o.Authority == topology.ByContract {
			names = append(names, origin.Name)
		}
	}
	return names
}
