package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

type jsonBuilder struct {
	builder
	cursor cursor
}

func parseJSON(f *File) *Node {
	b := jsonBuilder{builder: builder{file: f}, cursor: cursor{text: f.text}}
	if err, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(f.text), &struct{}{})); ok {
		at := b.cursor.position(f, int(err.Offset)-1)
		if strings.Contains(err.Error(), "exceeded max depth") {
			b.fail(tooDeep(at))
		}
		b.fail(finding.New(finding.Syntax, at, "The file is not valid JSON: %v.", err).
			WithFix("JSON has one value to a file, double quotes, no comments and no comma after a last item; a .yaml file may have comments."))
		return nil
	}
	root := b.convert(gjson.Parse(f.text), 1)
	if b.failed {
		return nil
	}
	return root
}

func (b *jsonBuilder) convert(from gjson.Result, depth int) *Node {
	line, column := b.cursor.advance(from.Index)
	switch from.Type {
	case gjson.String:
		return b.node(String, from.Str, line, column)
	case gjson.Number:
		return b.node(Number, from.Raw, line, column)
	case gjson.True, gjson.False:
		return b.node(Bool, from.Raw, line, column)
	case gjson.Null:
		return b.node(Null, "null", line, column)
	default:
	}
	n := b.node(List, "", line, column).become(List, 0)
	if from.IsObject() {
		n.kind = Map
	}
	if depth > MaxDepth {
		b.fail(tooDeep(n.Position()))
		return n
	}
	from.ForEach(func(key, value gjson.Result) bool {
		if n.kind == Map {
			b.addOnce(n, b.convert(key, depth), b.convert(value, depth+1))
		} else {
			n.children = append(n.children, b.convert(value, depth+1))
		}
		return !b.failed
	})
	return n
}

// JSON returns the tree as compact JSON with sorted keys, so that equal values give equal text.
// It is nil for an absent node.
func (n *Node) JSON() json.RawMessage {
	if n == nil {
		return nil
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	n.writeJSON(&out, func(text string) {
		_ = encoder.Encode(text) // Text always encodes, and a buffer takes every write.
		out.Truncate(out.Len() - 1)
	})
	return out.Bytes()
}

func (n *Node) writeJSON(out *bytes.Buffer, writeText func(string)) {
	switch n.kind {
	case Bool:
		out.WriteString(strconv.FormatBool(n.True()))
	case Number:
		out.WriteString(jsonNumber(n.text))
	case String:
		writeText(n.text)
	case List:
		out.WriteByte('[')
		for i, item := range n.children {
			if i > 0 {
				out.WriteByte(',')
			}
			item.writeJSON(out, writeText)
		}
		out.WriteByte(']')
	case Map:
		out.WriteByte('{')
		keys := n.Keys()
		slices.Sort(keys)
		for i, key := range keys {
			if i > 0 {
				out.WriteByte(',')
			}
			writeText(key)
			out.WriteByte(':')
			n.Get(key).writeJSON(out, writeText)
		}
		out.WriteByte('}')
	default:
		out.WriteString("null")
	}
}

// jsonNumber keeps a number's digits, and respells only the forms that YAML alone has.
func jsonNumber(text string) string {
	if gjson.Valid(text) {
		return text
	}
	if n, ok := ParseInt(text); ok {
		return strconv.FormatInt(n, 10)
	}
	plain := strings.TrimPrefix(strings.ReplaceAll(text, "_", ""), "+")
	if gjson.Valid(plain) {
		return plain
	}
	if n, err := strconv.ParseUint(plain, 0, 64); err == nil {
		return strconv.FormatUint(n, 10)
	}
	f, err := strconv.ParseFloat(plain, 64)
	if err != nil {
		return strconv.Quote(text)
	}
	return strconv.FormatFloat(f, 'g', -1, 64)
}
