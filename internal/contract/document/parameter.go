package document

// ParameterKey marks a mapping that stands for a value given from outside.
const ParameterKey = "$parameter"

// IsParameter reports whether n is such a mapping.
func (n *Node) IsParameter() bool { return n.Key(ParameterKey) != nil }

// TextAt returns text as a node at the position of another.
func TextAt(at *Node, text string) *Node { return textNode(at, text) }

// JSONAt returns a JSON value with all its parts at the position of a node. It is nil if text is not JSON.
func JSONAt(at *Node, text string) *Node {
	root, findings := Parse("value.json", []byte(text))
	if root == nil || findings.Failed() {
		return nil
	}
	root.moveTo(at)
	return root
}

// moveTo is only for a tree that nothing shares yet.
func (n *Node) moveTo(at *Node) {
	n.file, n.line, n.column = at.file, at.line, at.column
	for _, child := range n.inner() {
		child.moveTo(at)
	}
}
