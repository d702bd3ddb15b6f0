package profile

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

// Checked is a profile whose references are written out.
type Checked struct {
	Root *document.Node
	// Invalid holds the nodes of Root that have a mistake in or under them.
	Invalid map[*document.Node]bool
}

// Check checks the structure of the profile that root holds under Key. Its version must be DraftVersion or Version1.
func Check(files *document.Set, root *document.Node, version string, log *finding.Log) Checked {
	c := checker{files: files, log: log, code: finding.ProfileStructure, v1: version == Version1, invalid: map[*document.Node]bool{}}
	table := draftShape
	if c.v1 {
		table = v1Shape
	}
	return Checked{c.check(table(), root.Get(Key), root.Key(Key)), c.invalid}
}

// CheckDraftStream reports whether an artifact is a stream config of the closed draft profile.
func CheckDraftStream(config *document.Node, log *finding.Log) bool {
	return checkArtifact(draftShape().field("streams"), finding.NativeStream, config, log)
}

// CheckDraftConsumer reports whether an artifact is a consumer config of the closed draft profile.
func CheckDraftConsumer(config *document.Node, log *finding.Log) bool {
	return checkArtifact(draftShape().field("consumers"), finding.NativeConsumer, config, log)
}

func checkArtifact(section *field, code finding.Code, config *document.Node, log *finding.Log) bool {
	c := checker{log: log, code: code, invalid: map[*document.Node]bool{}}
	return !c.invalid[c.check(section.shape.elem.field("config").shape, config, config)]
}

type checker struct {
	files   *document.Set
	log     *finding.Log
	code    finding.Code
	v1      bool
	invalid map[*document.Node]bool
	// expanded adds up what references have stood for, and enclosing holds the parts of a config being written out.
	expanded  int
	enclosing []*document.Node
}

func (c *checker) report(at *document.Node, format string, args ...any) *finding.Finding {
	return c.log.Report(c.code, at.Position(), format, args...)
}

// nameOf is how findings speak of the value under key.
func nameOf(key *document.Node) string {
	if key.Kind() != document.String {
		return "The config"
	}
	return strconv.Quote(key.Text())
}

// check returns n with its references written out. Key is the nearest key above n.
func (c *checker) check(s *shape, n, key *document.Node) *document.Node {
	before := c.log.Errors()
	switch target := c.follow(s, n); {
	case target == nil || c.log.Full():
		c.invalid[n] = true
	case s.form == recordForm:
		n = c.record(s, target, key)
	case s.form == dictForm || s.form == listForm:
		n = c.collection(s, target, key)
	case s.form == configForm:
		if n = target; !n.IsSet() || c.is(document.Map, n, key) {
			n = c.inline(n)
		}
	case s.form != dataForm:
		n = target
		c.scalar(s, n, key)
	}
	if c.log.Errors() > before {
		c.invalid[n] = true
	}
	return n
}

func (c *checker) follow(s *shape, n *document.Node) *document.Node {
	if !c.v1 || n.Ref() == nil || s.form == dataForm || s.keepsRef {
		return n
	}
	if n.Len() > 1 {
		c.report(n.Ref(), "Keys beside $ref would be ignored.").WithFix("Move them to the target, or combine mappings with an anchor and a merge key.")
	}
	if c.expanded > document.MaxExpansion {
		return nil
	}
	target, problem := c.files.Follow(n)
	c.log.Add(problem)
	if c.expanded += target.Size(); c.expanded > document.MaxExpansion {
		c.log.Add(document.TooLarge(n.Ref().Position(), "the references in "+Key))
		return nil
	}
	return target
}

// inline writes out the references inside a config.
func (c *checker) inline(n *document.Node) *document.Node {
	c.enclosing = append(c.enclosing, n)
	defer func() { c.enclosing = c.enclosing[:len(c.enclosing)-1] }()
	return n.Rewrite(func(_, value *document.Node) *document.Node {
		switch target := c.follow(&shape{}, value); {
		case target.Kind() < document.List || c.log.Full():
			return target
		case value.Ref() != nil && (slices.Contains(c.enclosing, target) || len(c.enclosing) > document.MaxDepth):
			c.log.Report(finding.ReferenceCycle, value.Ref().Position(), "This reference puts a config inside itself.").WithFix("Replace it with a value.")
			return nil
		default:
			return c.inline(target)
		}
	})
}

func (c *checker) is(kind document.Kind, n, key *document.Node) bool {
	if n.Kind() == kind {
		return true
	}
	problem := c.report(n, "%s must be %s, but is %s.", nameOf(key), kind, n.Kind())
	switch {
	case kind == document.List:
		problem.WithFix("Write it as [first, second].")
	case kind == document.Map:
		problem.WithFix("Write it as key: value pairs, indented below its own key.")
	case kind == document.String && n.IsSet():
		problem.WithFix("Put it in quotes.")
	case !n.IsSet():
		problem.WithFix("Give it a value, or remove it. Text that starts with # needs quotes.")
	default:
		problem.WithFix("Write %s, with no quotes.", kind)
	}
	return false
}

// spelling is a scalar's text, with one form for each whole number.
func spelling(n *document.Node) string {
	if number, ok := n.Int(); ok {
		return strconv.FormatInt(number, 10)
	}
	return n.Text()
}

func (c *checker) scalar(s *shape, n, key *document.Node) {
	switch s.form {
	case booleanForm:
		c.is(document.Bool, n, key)
	case scalarForm:
		if n.Kind() >= document.List {
			c.is(document.String, n, key)
		}
	case integerForm:
		number, whole := n.Int()
		switch {
		case !c.is(document.Number, n, key):
		case s.values != nil:
			c.listed(s, spelling(n), n, key)
		case !whole || number < s.least || number > s.most:
			c.report(n, "%s is %s.", nameOf(key), n.Text()).WithFix("Write a whole number from %d to %d.", s.least, s.most)
		}
	default:
		// Version 1 reads an unquoted 1.0 or 404 as the text that it was written as.
		if c.v1 && n.IsScalar() || c.is(document.String, n, key) {
			c.text(s, n, key)
		}
	}
}

func (c *checker) text(s *shape, n, key *document.Node) {
	switch value := n.Text(); {
	case s.values != nil:
		c.listed(s, value, n, key)
	case value == "" && !s.mayBeEmpty:
		c.report(n, "%s has an empty name or value.", nameOf(key)).WithFix("Fill it in, or remove it.")
	case s.pattern != nil && !s.pattern.MatchString(value):
		c.report(n, "%s cannot be %q.", nameOf(key), value).WithFix("Write %s.", s.example)
	}
}

func (c *checker) listed(s *shape, value string, n, key *document.Node) {
	if !slices.Contains(s.values, value) {
		c.report(n, "%s cannot be %q.", nameOf(key), value).WithFix("%s", finding.Suggest(value, s.values, ""))
	}
}

func (c *checker) collection(s *shape, n, key *document.Node) *document.Node {
	kind := document.Map
	if s.form == listForm {
		kind = document.List
	}
	if (!c.v1 || n.IsSet()) && !c.is(kind, n, key) {
		return n
	}
	if int64(n.Len()) < s.least {
		c.report(n, "%s is empty.", nameOf(key)).WithFix("Give it at least one entry.")
	}
	seen := map[string]bool{}
	return n.Rewrite(func(name, value *document.Node) *document.Node {
		if name != nil {
			c.text(s.key, name, key)
		}
		if s.unique && value.IsScalar() {
			if seen[value.Text()] {
				c.report(value, "%s lists %q twice.", nameOf(key), value.Text()).WithFix("Remove one.")
			}
			seen[value.Text()] = true
		}
		return c.check(s.elem, value, cmp.Or(name, key))
	})
}

func (c *checker) record(s *shape, n, key *document.Node) *document.Node {
	switch {
	case s.keepsRef && n.Ref() != nil:
		return n
	case s.orText && n.Kind() != document.Map:
		c.scalar(text(), n, key)
		return n
	case (!c.v1 || n.IsSet()) && !c.is(document.Map, n, key):
		return n
	}
	before := c.log.Errors()
	var meant []string
	n = n.Rewrite(func(name, value *document.Node) *document.Node {
		if f := s.field(name.Text()); f != nil {
			return c.check(f.shape, value, name)
		}
		if !c.v1 || !strings.HasPrefix(name.Text(), "x-") {
			meant = append(meant, c.unknown(s, name, key))
		}
		return value
	})
	for _, f := range s.fields {
		if f.required && n.Get(f.name) == nil && !slices.Contains(meant, f.name) {
			c.report(key, "%s lacks %s.", nameOf(key), f.name).WithFix("Add %s%s.", f.name, f.shape.hint())
		}
	}
	// The rules compare values, so they run only if every value is valid.
	if c.log.Errors() == before {
		for _, r := range s.rules {
			if c.log.Errors() == before && r.applies(n) {
				c.apply(r, n, key)
			}
		}
	}
	return n
}

func (s *shape) hint() string {
	switch {
	case s.values != nil:
		return ": " + strings.Join(s.values, " or ")
	case s.example != "":
		return ", as " + s.example
	}
	return ""
}

// unknown reports a key that the record does not have, and returns the one that was probably meant.
func (c *checker) unknown(s *shape, name, key *document.Node) string {
	problem := c.report(name, "%s has the unknown key %q.", nameOf(key), name.Text())
	if config := s.field("config"); config != nil && config.shape.table != nil && config.shape.table.Field(name.Text()) != nil {
		problem.WithFix("Move it under config.")
		return ""
	}
	otherwise := ""
	if !c.v1 {
		otherwise = "see whether version " + Version1 + " takes it"
	}
	problem.WithFix("%s", finding.Suggest(name.Text(), s.names(), otherwise))
	return finding.Nearest(name.Text(), s.names())
}

func (c *checker) apply(r rule, n, key *document.Node) {
	because := func() string {
		switch value, _ := lookup(n, r.path); {
		case r.path == "":
			return "In " + nameOf(key)
		case value == nil:
			return "Without " + r.path
		case len(r.values) == 0:
			return "With " + r.path
		default:
			return fmt.Sprintf("With %s %s", r.path, value.Text())
		}
	}
	for _, path := range r.needs {
		if value, last := lookup(n, path); value == nil {
			c.report(cmp.Or(last, key), "%s, %s is required.", because(), path).WithFix("Add %s%s.", path, r.hint(path))
		}
	}
	for _, path := range r.forbids {
		if value, last := lookup(n, path); value != nil {
			c.report(last, "%s, %s is not allowed.", because(), path).WithFix("Remove it.")
		}
	}
	for _, path := range r.empties {
		if value, last := lookup(n, path); value.Len() > 0 {
			c.report(last, "%s, %s must be empty.", because(), path).WithFix("Write {}.")
		}
	}
	for _, fixed := range r.fixed {
		if value, _ := lookup(n, fixed[0]); value != nil && spelling(value) != fixed[1] {
			c.report(value, "%s, %s cannot be %s.", because(), fixed[0], value.Text()).WithFix("Write %s.", fixed[1])
		}
	}
	present := 0
	for _, name := range r.exactlyOne {
		if n.Get(name) != nil {
			present++
		}
	}
	if r.exactlyOne != nil && present != 1 {
		c.report(key, "%s, %d of %s are given.", because(), present, strings.Join(r.exactlyOne, ", ")).WithFix("Give exactly one.")
	}
}
