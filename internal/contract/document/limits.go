package document

import (
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

// The limits on input.
const (
	// MaxFileSize is the largest file that is read, in bytes.
	MaxFileSize = 16 << 20
	// MaxValues bounds a file's line breaks, commas, list dashes and opening brackets. They are counted
	// before parsing, because the parser takes a hundred times the bytes of a short value to hold it.
	MaxValues = 1_500_000
	// MaxDepth is how deep lists and mappings may nest, also through aliases.
	MaxDepth = 100
	// MaxExpansion is how much a file's aliases, or one reference, may stand for, as Size measures it.
	MaxExpansion = 32 << 20
	// MaxReferenceDepth is how many references may lie inside one another.
	MaxReferenceDepth = 1000
)

const valueOverhead = 16

// Size measures a tree with its aliases written out: each key and value counts its text and 16 bytes.
func (n *Node) Size() int {
	if n == nil {
		return 0
	}
	size := valueOverhead + len(n.text)
	for _, child := range n.inner() {
		size += child.Size()
	}
	return size
}

func tooManyValues(text string) bool {
	values := 0
	for _, mark := range []string{"\n", ",", "- ", "? ", "[", "{"} {
		values += strings.Count(text, mark)
	}
	return values+strings.Count(text, "\r")-strings.Count(text, "\r\n") > MaxValues
}

func fileTooLarge(name string) *finding.Finding {
	return finding.New(finding.LimitExceeded, finding.Position{File: name}, "The file is larger than %d MiB.", MaxFileSize>>20).
		WithFix("Split it, or move it out of the bundle's folder if it is no part of a contract.")
}

func tooDeep(at finding.Position) *finding.Finding {
	return finding.New(finding.LimitExceeded, at, "Lists and mappings nest more than %d deep.", MaxDepth).
		WithFix("Move the inner part to a place of its own and refer to it with $ref.")
}

// TooLarge is the finding for aliases or references, as named by what, that pass MaxExpansion.
func TooLarge(at finding.Position, what string) *finding.Finding {
	return finding.New(finding.LimitExceeded, at, "Written out, %s would take more than %d MiB.", what, MaxExpansion>>20).
		WithFix("Repeat less: each use counts in full, and uses inside one another multiply.")
}
