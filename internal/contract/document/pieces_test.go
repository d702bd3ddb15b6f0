package document

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func describeTree(out *strings.Builder, n *Node) {
	fmt.Fprintf(out, "(%s %d %q %t", n.Position(), n.kind, n.text, n.folded)
	for _, child := range n.inner() {
		describeTree(out, child)
	}
	out.WriteString(")\n")
}

// wantPiecesAsWhole reports whether the text could be parsed in pieces.
func wantPiecesAsWhole(t *testing.T, text string, size int) bool {
	t.Helper()
	cut, whole := &File{Path: "f", text: text}, &File{Path: "f", text: text}
	if cut.Root = parseInPieces(cut, size); cut.Root == nil {
		return false
	}
	if whole.Root = parseWholeYAML(whole); len(whole.findings) > 0 {
		t.Fatalf("pieces of %d hid %sin %q", size, whole.findings, text)
	}
	var got, want strings.Builder
	for f, out := range map[*File]*strings.Builder{cut: &got, whole: &want} {
		for _, n := range append(f.Numbers, f.Root) {
			describeTree(out, n)
		}
	}
	if got.String() != want.String() {
		t.Fatalf("pieces of %d of %q gave\n%s\nand not\n%s", size, text, &got, &want)
	}
	return true
}

func TestOurContractsParseInPiecesAsTheyDoWhole(t *testing.T) {
	names, _ := filepath.Glob("../../../examples/*/contracts/*.yaml")
	cut := 0
	for _, name := range names {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, size := range []int{1, 40, 200} {
			if wantPiecesAsWhole(t, string(text), size) && wantPiecesAsWhole(t, strings.ReplaceAll(string(text), "\n", "\r\n"), size) {
				cut++
			}
		}
	}
	if cut <= 2*len(names) {
		t.Errorf("only %d of %d were parsed in pieces", cut, 3*len(names))
	}
}

func TestRandomLinesParseInPiecesAsTheyDoWholeOrNotAtAll(t *testing.T) {
	forms := []string{
		"K:", "K:", "K:", "K:", "K: 1", "K: v", "K: v", "K: [a, 2]", "K: # c", "a: 1", "a:", "7: x", "'K': y", "K", "", "# c", "\t", "\tK: 1", "K: |", "K: |+", "K: >-", "K: |2",
		`K: "open`, `K: shut"`, "K: 'open", "K'", "K: [", "K: {", "K,", "]", "}", "- x", "- K: 1", "-", "? K", ": v", "K: &x 1", "K: [*x]", "&x", "!!map", "K: !!str", "---", "...", "%YAML 1.2", "{K: 1}",
	}
	random, cut := rand.New(rand.NewPCG(1, 1)), 0
	for range 60_000 {
		var text strings.Builder
		indent := 0
		for line := range 2 + random.IntN(6) {
			form := forms[random.IntN(1+random.IntN(len(forms)))]
			fmt.Fprintf(&text, "%*s%s\n", indent, "", strings.ReplaceAll(form, "K", fmt.Sprint("k", line)))
			indent = []int{indent, indent, indent + 2, indent + 1, max(indent-2, 0), 0}[random.IntN(6)]
		}
		if wantPiecesAsWhole(t, text.String(), 1+random.IntN(12)) {
			cut++
		}
	}
	if cut < 5000 {
		t.Errorf("only %d texts were parsed in pieces", cut)
	}
}
