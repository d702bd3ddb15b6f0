package contract

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
)

// survey is what a selection needs to know of the whole bundle. It is the same for every selection.
type survey struct {
	*loader
	findings Findings
	// bindings holds those that contracts name, and used the parameters.
	bindings      []string
	used          map[string]bool
	places        map[string]account.Place
	remoteReaders map[boundID][]topology.RemoteReader
	byID          map[string][]*document.File
	// namedIDs holds the contracts that each one names, and neededFiles those that it needs without naming them.
	namedIDs    map[*document.File][]string
	neededFiles map[*document.File][]*document.File
}

func (l *loader) surveyFor(options Options) *survey {
	key := fmt.Sprintf("%q %q %q", options.Environment, options.Binding, options.Parameters)
	once, _ := l.surveys.LoadOrStore(key, sync.OnceValue(func() *survey { return l.newSurvey(options) }))
	return once.(func() *survey)()
}

// newSurvey compiles every contract with none selected.
func (l *loader) newSurvey(options Options) *survey {
	options.Select, options.AnyBinding, options.surveying = nil, true, true
	c := l.newCompiler(options)
	_, findings := c.run()
	s := &survey{
		loader: l, findings: findings, bindings: c.bindings, used: c.used, places: c.places, remoteReaders: c.remoteReaders(),
		byID: map[string][]*document.File{}, namedIDs: map[*document.File][]string{}, neededFiles: map[*document.File][]*document.File{},
	}
	owners := map[boundID][]*document.File{}
	for _, u := range c.units {
		s.byID[u.ID], s.namedIDs[u.file] = append(s.byID[u.ID], u.file), u.namedIDs
		for _, o := range u.objectList {
			if at := (boundID{o.Binding, serverID(o.ID)}); o.Authority == topology.ByContract {
				owners[at] = append(owners[at], u.file)
			}
		}
	}
	for _, u := range c.units {
		var needed []*document.File
		for _, o := range u.objectList {
			needed = append(needed, owners[boundID{o.Binding, serverID(o.ID)}]...)
			for _, name := range streamsNeededBy(o.Object) {
				needed = append(needed, owners[boundID{o.Binding, topology.StreamID(name)}]...)
			}
		}
		for _, ch := range u.channelList {
			needed = append(needed, ch.holder.file)
		}
		s.neededFiles[u.file] = slices.Compact(needed)
	}
	return s
}

// needs returns the files of some contracts, and all that those depend on.
func (s *survey) needs(ids []string) map[*document.File]bool {
	needed := map[*document.File]bool{}
	for queue := s.filesOf(ids); len(queue) > 0; queue = queue[1:] {
		if f := queue[0]; !needed[f] {
			needed[f] = true
			queue = append(queue, slices.Concat(s.files.OpenedFrom(f), s.neededFiles[f], s.filesOf(s.namedIDs[f]))...)
		}
	}
	return needed
}

// filesOf looks for a contract that is missing among the files that could not be read.
func (s *survey) filesOf(ids []string) (files []*document.File) {
	for _, id := range ids {
		if files = append(files, s.byID[id]...); s.byID[id] == nil {
			files = append(files, s.unreadableWith(id)...)
		}
	}
	return files
}

func (l *loader) unreadableWith(text string) []*document.File {
	return slices.DeleteFunc(slices.Clone(l.unreadable), func(f *document.File) bool { return !strings.Contains(f.Text(), text) })
}

// usesParameter and definesEnvironment take the word of a file that could not be read. Both accept a nil survey.
func (s *survey) usesParameter(name string) bool {
	return s != nil && (s.used[name] || len(s.unreadableWith(name)) > 0)
}

func (s *survey) definesEnvironment(name string) bool {
	return s != nil && (slices.Contains(s.environments(), name) || slices.ContainsFunc(s.unreadable, func(f *document.File) bool { return f.Mentions(name) }))
}
