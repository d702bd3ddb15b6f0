package document

import (
	"errors"
	"io"
	"regexp"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

// The library reads YAML 1.2 but refuses a directive that says so.
var versionDirective = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\A((?:\s|#.*)*%YAML +1\.)2`) })

func parseYAML(f *File) *Node {
	if root := parseInPieces(f, pieceSize); root != nil {
		return root
	}
	return parseWholeYAML(f)
}

func parseWholeYAML(f *File) *Node {
	b := yamlBuilder{builder: builder{file: f}, anchors: map[*yaml.Node]measured{}}
	text := f.text
	if strings.Contains(text, "%YAML") {
		text = versionDirective().ReplaceAllString(text, "${1}1")
	}
	deep := false
	limit := loaderlimits.New(loaderlimits.DepthFunc(func(depth int, _ *yaml.DepthContext) error {
		if deep = depth > MaxDepth; deep {
			return errors.ErrUnsupported
		}
		return nil
	}))
	loader, err := yaml.NewLoader(strings.NewReader(text), yaml.WithPlugin(limit))
	root := b.node(Null, "", 1, 1)
	for err == nil && !b.failed {
		var doc yaml.Node
		if err = loader.Load(&doc); err != nil {
			break
		}
		// A stray "---" makes an empty document, which is no second one.
		switch next := b.convert(doc.Content[0], 1).node; {
		case !next.IsSet():
		case root.IsSet():
			b.fail(finding.New(finding.Syntax, next.Position(), "A second YAML document starts here.").WithFix("Give each document a file of its own."))
		default:
			root = next
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		b.fail(syntaxFinding(f, err, deep))
	}
	if b.failed {
		return nil
	}
	return root
}

func syntaxFinding(f *File, err error, deep bool) *finding.Finding {
	at, message := f.whole(), "it cannot be parsed"
	cause, ok := errors.AsType[*yaml.LoadError](err)
	if ok {
		at.Line, at.Column, message = cause.Mark.Line, cause.Mark.Column, cause.Message
	}
	if ok && cause.Stage == yaml.ReaderStage {
		at = (&cursor{text: f.text}).position(f, cause.Mark.Index)
		return finding.New(finding.Syntax, at, "The file holds a control character.").WithFix("Remove it, or write it as an escape inside double quotes.")
	}
	if deep {
		return tooDeep(at)
	}
	fix := "Check the indentation, and put text in quotes if it starts with one of * { [ > & ! % @ or holds \": \"."
	switch line := lineOf(f.text, at.Line); {
	case strings.HasPrefix(message, "unknown anchor"):
		// The library quotes the text, which may be a secret.
		message, fix = "a value that starts with * is an alias, and this one has no anchor", "Put the value in quotes."
	case strings.Contains(line[:len(line)-len(strings.TrimLeft(line, " \t"))], "\t"):
		fix = "Indent with spaces: YAML does not allow tabs there."
	case strings.ContainsRune(line, '\u00a0') || strings.Contains(f.text, ":\u00a0"):
		fix = "Replace the no-break spaces (U+00A0) on or before this line with ordinary ones."
	case strings.HasPrefix(line, "```"):
		fix = "Remove the Markdown code fence."
	case strings.HasPrefix(line, "<<<<<<<") || strings.Contains(f.text, "\n<<<<<<< "):
		fix = "Resolve the merge conflict in this file."
	case strings.Contains(message, "',' or ']'") && strings.Contains(line, "{"):
		fix = "Inside [ ], put text that holds { in quotes, as in ['lamp/{id}/lit'], and close every bracket."
	case ok && cause.ContextMark.Line > 0 && cause.ContextMark.Line != at.Line:
		message += " (" + cause.ContextMsg + " that starts at " + cause.ContextMark.String() + ")"
	}
	return finding.New(finding.Syntax, at, "The file is not valid YAML: %s.", message).WithFix("%s", fix)
}

func lineOf(text string, number int) string {
	for line := range strings.Lines(text) {
		if number--; number == 0 {
			return line
		}
	}
	return ""
}

// yamlBuilder does what the library leaves undone on nodes: duplicate keys, merges and a bound on aliases.
type yamlBuilder struct {
	builder
	anchors map[*yaml.Node]measured
	aliased int
}

type measured struct {
	node         *Node
	size, height int
}

func (b *yamlBuilder) position(n *yaml.Node) finding.Position {
	return finding.Position{File: b.file.Path, Line: n.Line, Column: n.Column}
}

func (b *yamlBuilder) convert(from *yaml.Node, depth int) measured {
	if from.Kind == yaml.AliasNode {
		return b.alias(from, depth)
	}
	if from.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(from.Tag, "!!") {
		b.fail(finding.New(finding.Syntax, b.position(from), "A value that starts with ! is a YAML tag, and tags are not supported.").
			WithFix("Put text in quotes; to include a file, use $ref."))
	}
	m := measured{node: b.node(scalarKind(from), from.Value, int32(from.Line), int32(from.Column)), size: valueOverhead + len(from.Value)}
	m.node.folded = from.Style&yaml.FoldedStyle != 0
	switch {
	case from.Kind == yaml.ScalarNode || b.failed:
	case depth > MaxDepth:
		b.fail(tooDeep(b.position(from)))
	case from.Kind == yaml.MappingNode:
		b.mapping(&m, from, depth)
	default:
		list := m.node.become(List, len(from.Content))
		for _, item := range from.Content {
			list.children = append(list.children, m.include(b.convert(item, depth+1)))
		}
	}
	if from.Anchor != "" {
		b.anchors[from] = m
	}
	return m
}

func (m *measured) include(child measured) *Node {
	m.size, m.height = m.size+child.size, max(m.height, child.height+1)
	return child.node
}

func scalarKind(n *yaml.Node) Kind {
	switch n.Tag {
	case "!!null":
		return Null
	case "!!bool":
		return Bool
	case "!!int", "!!float":
		if leadingZero(n.Value) || strings.ContainsAny(n.Value, "nN") { // JSON has no .inf or .nan.
			return String
		}
		if n.Style&yaml.TaggedStyle == 0 || strings.Trim(n.Value, "+-.0123456789") == "" {
			return Number
		}
	}
	return String
}

func (b *yamlBuilder) alias(from *yaml.Node, depth int) measured {
	m, ok := b.anchors[from.Alias]
	b.aliased += m.size
	switch {
	case !ok:
		b.fail(finding.New(finding.Syntax, b.position(from), "This alias stands inside its own anchor.").WithFix("For a recursive schema, use $ref."))
	case b.aliased > MaxExpansion:
		b.fail(TooLarge(b.position(from), "the aliases"))
	case depth+m.height-1 > MaxDepth:
		b.fail(tooDeep(b.position(from)))
	}
	return m
}

func (b *yamlBuilder) mapping(m *measured, from *yaml.Node, depth int) {
	n := m.node.become(Map, len(from.Content))
	var merged []*Node
	for i := 0; i < len(from.Content) && !b.failed; i += 2 {
		key, value := m.include(b.convert(from.Content[i], depth+1)), m.include(b.convert(from.Content[i+1], depth+1))
		switch {
		case key.Kind() >= List:
			b.fail(finding.New(finding.Syntax, key.Position(), "A key must be text, but this is %s.", key.Kind()).
				WithFix("Put text that starts with { or [ in quotes."))
		case b.failed:
		case from.Content[i].Tag != "!!merge":
			b.addOnce(n, b.asKey(key), value)
		case merged != nil:
			b.file.findings.Add(finding.New(finding.DuplicateKey, key.Position(), "The mapping has a second merge key.").
				WithFix("Merge several anchors as <<: [*first, *second]."))
		case value.Kind() == List:
			merged = value.children
		default:
			merged = []*Node{value}
		}
	}
	// A key of the mapping itself wins, and then the first of the merged ones.
	for _, source := range merged {
		if source.Kind() != Map {
			b.fail(finding.New(finding.Syntax, b.position(from), "A merge key takes mappings, but is given %s.", source.Kind()).WithFix("Write <<: *anchor."))
		}
		for key, value := range source.Entries() {
			if n.find(key.text) < 0 {
				n.add(key, value)
			}
		}
	}
}

// asKey makes a key such as 200 or null the text that it was written as.
func (b *yamlBuilder) asKey(key *Node) *Node {
	if key.kind == String {
		return key
	}
	return b.node(String, key.text, key.line, key.column)
}
