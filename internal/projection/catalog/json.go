package catalog

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

const graphFormat = "natscontract.catalog.1"

type wireEdge struct {
	From     string               `json:"from"`
	Relation Relation             `json:"relation"`
	To       string               `json:"to"`
	Selects  []topology.Transform `json:"selects,omitempty"`
	Detail   string               `json:"detail,omitempty"`
}

// JSON returns the graph in order of ids, with a line for each node and edge so that a change to the
// contracts is a small diff.
func (g *Graph) JSON() (string, error) {
	var out bytes.Buffer
	var err error
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	write := func(before string, value any) {
		if out.WriteString(before); err == nil {
			err = encoder.Encode(value)
			out.Truncate(out.Len() - 1) // The encoder's newline would stand before the comma.
		}
	}
	separator := func(i int) string {
		if i == 0 {
			return "\n    "
		}
		return ",\n    "
	}
	write("{\n  \"format\": ", graphFormat)
	write(",\n  \"bundleDigest\": ", g.Digest)
	write(",\n  \"inspection\": ", g.Inspection)
	out.WriteString(",\n  \"nodes\": [")
	nodes := slices.SortedFunc(slices.Values(g.Nodes), func(a, b *Node) int { return strings.Compare(a.ID, b.ID) })
	for i, n := range nodes {
		write(separator(i), n)
	}
	out.WriteString("\n  ],\n  \"edges\": [")
	written := 0
	for _, n := range nodes {
		for _, e := range n.out {
			write(separator(written), wireEdge{n.ID, e.Relation, e.To.ID, e.Selects, e.Detail})
			written++
		}
	}
	out.WriteString("\n  ]\n}\n")
	return out.String(), err
}
