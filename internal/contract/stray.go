package contract

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agext/levenshtein"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/profile"
)

// The checks in this file keep a damaged contract from reading as an unrelated file, or as one with no topology.

// checkNonContracts looks at the files that nothing refers to, which are known only if every contract could be read,
// and at those that lack what a reference expects of them.
func (l *loader) checkNonContracts() {
	if l.partial() {
		return
	}
	for _, f := range l.nonContracts {
		if l.files.File(f.Name) == nil || f.Root == nil || f.Missed() {
			l.checkDamagedContract(f)
		}
	}
}

func (l *loader) checkDamagedContract(f *document.File) {
	fix := "If it is a contract, restore it, with asyncapi: 3.1.0 and " + profile.Key + " at its top level. If not, move it out of the folder."
	if f.Given() {
		fix = "Give a contract's text, as file(PATH) does, and not its path; or leave the document out."
	}
	sign := signOfContract(f)
	if sign == "" {
		return
	}
	l.unreadable = append(l.unreadable, f)
	l.log.Add(f.Findings()...)
	l.log.Report(finding.NoContract, finding.Position{File: f.Path}, "This may be a damaged contract: %s.", sign).WithFix("%s", fix)
}

// signOfContract says why a file with no key asyncapi may have been meant as a contract, or returns "".
func signOfContract(f *document.File) string {
	root, text := f.Root, strings.TrimSpace(f.Text())
	switch stem := strings.TrimSuffix(f.Name, path.Ext(f.Name)); {
	case text == "":
		return "the file is empty"
	case root == nil && strings.Contains(text, "\x00"):
		return "the file is not text"
	case root.IsScalar(), root == nil && !strings.Contains(text, ":") && !strings.Contains(text, "{{"): // Not a template.
		return "the file has no keys"
	case path.Ext("."+path.Base(stem)) == ".asyncapi":
		return "it is named like one, and has no key asyncapi at its top level"
	case !root.IsSet() && (strings.Contains(text, profile.Key) || strings.Contains(text, string(V1)) || f.Mentions("asyncapi") || f.Mentions("info") && f.Mentions("channels")):
		return "it mentions the keys of one, and none can be read"
	case search(nil, root, func(key, value *node) bool { return isProfile(key, value) || isDocument(value) }) != nil:
		return "it has the keys of one, but no key asyncapi at its top level"
	}
	return ""
}

func isDocument(n *node) bool {
	return n.Get("info", "title").IsScalar() && n.Key("openapi") == nil && n.Key("swagger") == nil &&
		slices.ContainsFunc(n.Keys(), func(key string) bool { return key == "channels" || key == "id" || resembles(key, "asyncapi") })
}

// isProfile knows a profile by its version, or by its key and a section. A schema of the profile has neither.
func isProfile(key, value *node) bool {
	return hasProfileVersion(key, value) || resembles(key.Text(), profile.Key) && (value.Get("version").Text() != "" || value.Ref() != nil || hasSection(value))
}

func hasProfileVersion(key, value *node) bool {
	version := Profile(value.Get("version").Text())
	return version == V1 || version == Draft && key.Text() != "info" && value.Key("deployment") != nil
}

func hasSection(n *node) bool {
	return slices.ContainsFunc(sections, func(s section) bool { return n.Key(s.key) != nil })
}

// resembles allows two slips, and any case. The library's MaxCost is no shortcut: it returns too small a distance.
func resembles(text, want string) bool {
	const slips = 2
	return len(text) >= len(want)-slips && len(text) <= len(want)+2*slips && levenshtein.Distance(strings.ToLower(text), want, nil) <= slips
}

// search returns the key of the first value that matches, or the value if it has no key. It leaves out what
// only describes data.
func search(key, value *node, matches func(key, value *node) bool) *node {
	if matches(key, value) {
		if key != nil {
			return key
		}
		return value
	}
	for inner, child := range value.Entries() {
		if name := inner.Text(); name != "properties" && name != "examples" {
			if found := search(inner, child, matches); found != nil {
				return found
			}
		}
	}
	for _, item := range value.Items() {
		if found := search(nil, item, matches); found != nil {
			return found
		}
	}
	return nil
}

// profileInText matches a profile that is indented into the text above it.
var profileInText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(profile.Key + `:\s+version: *['"]?(` + string(V1) + `|` + string(Draft) + `)`)
})

// checkNoStrayProfile reports a profile that is misspelt, indented or put on a part of the document. A key that only
// resembles the profile's counts at the top level alone: below it, keys are the author's own names.
func (l *loader) checkNoStrayProfile(root *node) bool {
	matches := func(key, value *node) bool {
		return key.Text() == profile.Key || hasProfileVersion(key, value) || strings.Contains(value.Text(), profile.Key) && profileInText().MatchString(value.Text())
	}
	misspelt := isProfile
	if written := root.Get(profile.Key); written != nil {
		// Other keys may hold the profile, or anchors for it.
		own, _ := l.files.Follow(written)
		matches = func(key, value *node) bool { return value != own && key.Text() == profile.Key }
		misspelt = func(key, value *node) bool {
			return value != own && hasSection(value) && resembles(key.Text(), profile.Key)
		}
	}
	for key, value := range root.Entries() {
		if key.Text() == profile.Key {
			continue
		}
		stray := key
		if !misspelt(key, value) {
			stray = search(key, value, matches)
		}
		if stray != nil {
			l.log.Report(finding.ProfileStructure, stray.Position(), "What is under %q here is not read as the profile.", stray.Text()).
				WithFix("Write it under %s, at the top level of the document.", profile.Key)
			return false
		}
	}
	return true
}
