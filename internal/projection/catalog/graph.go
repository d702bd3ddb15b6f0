package catalog

import (
	"encoding/json"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/catalog/descriptor"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// Kind is what a node stands for.
type Kind string

// The kinds of node.
const (
	KindApplication  Kind = "application"
	KindBinding      Kind = "binding"
	KindChannel      Kind = "channel"
	KindFamily       Kind = "family"
	KindFilter       Kind = "filter"
	KindMessage      Kind = "message"
	KindOperation    Kind = "operation"
	KindQueueGroup   Kind = "queue-group"
	KindStream            = Kind(topology.KindStream)
	KindConsumer          = Kind(topology.KindConsumer)
	KindBucket            = Kind(topology.KindBucket)
	KindObjectStore       = Kind(topology.KindObjectStore)
	KindKey               = Kind(topology.KindKey)
	KindRemoteStream Kind = "remote-stream"
	KindPlacement    Kind = "placement"
	KindAdapter      Kind = "adapter"
	KindInteraction  Kind = "interaction"
	KindPipeline     Kind = "pipeline"
	KindWorkflow     Kind = "workflow"
)

// Node is one thing in the catalog. Of the details, it has those that fit its kind.
type Node struct {
	ID      string `json:"id"`
	Kind    Kind   `json:"kind"`
	Name    string `json:"name"`
	Binding string `json:"binding,omitempty"`
	// Account and Domain are those of a binding.
	Account string `json:"account,omitempty"`
	Domain  string `json:"domain,omitempty"`
	// Sources holds the entries that declare it.
	Sources []Source `json:"sources,omitempty"`

	Application *descriptor.Contract    `json:"application,omitempty"`
	Contact     *contract.Contact       `json:"contact,omitempty"`
	Channel     *descriptor.Channel     `json:"channel,omitempty"`
	Parameters  []Parameter             `json:"parameters,omitempty"`
	Operation   *descriptor.Operation   `json:"operation,omitempty"`
	Interaction *descriptor.Interaction `json:"interaction,omitempty"`
	Pipeline    *descriptor.Pipeline    `json:"pipeline,omitempty"`
	Subjects    *Subjects               `json:"subjects,omitempty"`
	Message     *Message                `json:"message,omitempty"`
	Object      *Object                 `json:"object,omitempty"`
	Adapter     *Adapter                `json:"adapter,omitempty"`
	Workflow    *Workflow               `json:"workflow,omitempty"`
	Observed    *Observed               `json:"observed,omitempty"`

	// Owner is the application that performs an operation or owns an object, or nil.
	Owner   *Node `json:"-"`
	in, out []*Edge
	place   string
}

// Source is an entry of a contract. The contract's application has its version and digest.
type Source struct {
	Contract string `json:"contract"`
	Key      string `json:"key"`
}

// Subjects details a family or a filter.
type Subjects struct {
	// Filter is the address with * for each parameter.
	Filter string `json:"filter"`

	family subject.Family
}

// Parameter is a token that varies in a channel's address. Domain is as subject.Domain.Text writes it.
type Parameter struct {
	Name        string `json:"name"`
	Domain      string `json:"domain"`
	TokenType   string `json:"tokenType,omitempty"`
	Description string `json:"description,omitempty"`

	domain subject.Domain
}

// Message details a message.
type Message struct {
	Title         string   `json:"title,omitempty"`
	Description   string   `json:"description,omitempty"`
	ContentType   string   `json:"contentType,omitempty"`
	CorrelationID string   `json:"correlationId,omitempty"`
	Payload       *Payload `json:"payload,omitempty"`
	Headers       *Payload `json:"headers,omitempty"`

	page *messagePage
}

// Payload outlines a schema.
type Payload struct {
	Name   string  `json:"name,omitempty"`
	Format string  `json:"format,omitempty"`
	Type   string  `json:"type,omitempty"`
	Fields []Field `json:"fields,omitempty"`
}

// Field is a top-level property of a schema.
type Field struct {
	Name     string `json:"name"`
	Required bool   `json:"required"`
}

// Object details a stream, consumer, store or seeded key.
type Object struct {
	// ID is the object's id in a plan or an inspection.
	ID topology.ID `json:"id"`
	// Authority is contract, external or, for an origin that is only named, undeclared.
	Authority topology.Authority `json:"authority"`
	// Owner is the id of the contract that has the authority.
	Owner      string               `json:"owner,omitempty"`
	Invariants []topology.Invariant `json:"invariants,omitempty"`
	Config     json.RawMessage      `json:"config,omitempty"`

	// definition and baseline are nil for a key and an undeclared origin.
	definition *topology.Object
	baseline   topology.Config
}

const undeclared topology.Authority = "undeclared"

// Adapter details an adapter.
type Adapter struct {
	Kind        string `json:"kind"`
	Version     string `json:"version,omitempty"`
	Description string `json:"description,omitempty"`
	Input       string `json:"input,omitempty"`
	Output      string `json:"output,omitempty"`
}

// Workflow details a workflow.
type Workflow struct {
	Adapter  string `json:"adapter"`
	Artifact string `json:"artifact"`
	Digest   string `json:"digest"`
}

// Edge relates two nodes. Where messages travel along it, they go from From to To.
type Edge struct {
	From, To *Node
	Relation Relation
	// Selects holds the filters and transforms that messages pass on the way; none means all, unchanged.
	Selects []topology.Transform
	Detail  string

	// walked is the last address whose messages were followed along the edge, and followed their subjects at its end.
	walked   *Node
	followed []subject.Family
}

// Graph is the whole catalog.
type Graph struct {
	Digest     string
	Inspection *Inspection
	Nodes      []*Node
	Edges      []*Edge

	byID map[string]*Node
}

// Node returns the node with an id, or nil.
func (g *Graph) Node(id string) *Node { return g.byID[id] }

// add returns the node that has n's id, which is n unless there already is one.
func (g *Graph) add(n *Node) *Node {
	if known := g.byID[n.ID]; known != nil {
		return known
	}
	g.byID[n.ID], g.Nodes = n, append(g.Nodes, n)
	return n
}

// connect relates two nodes, unless either is nil.
func (g *Graph) connect(from *Node, relation Relation, to *Node) *Edge {
	e := &Edge{From: from, To: to, Relation: relation}
	if from != nil && to != nil {
		g.Edges, from.out, to.in = append(g.Edges, e), append(from.out, e), append(to.in, e)
	}
	return e
}

// To returns the nodes that n has any of the relations to.
func (n *Node) To(relations ...Relation) []*Node {
	return ends(n.out, relations, func(e *Edge) *Node { return e.To })
}

// From returns the nodes that have any of the relations to n.
func (n *Node) From(relations ...Relation) []*Node {
	return ends(n.in, relations, func(e *Edge) *Node { return e.From })
}

func ends(edges []*Edge, relations []Relation, end func(*Edge) *Node) []*Node {
	var nodes orderedSet[*Node]
	for _, e := range edges {
		if slices.Contains(relations, e.Relation) {
			nodes.add(end(e))
		}
	}
	return nodes.items
}

func (n *Node) sends() bool { return n.Operation != nil && n.Operation.Action == string(contract.Send) }

// Stream returns the config, with its defaults, of a declared stream or store, and otherwise nil.
func (n *Node) Stream() *topology.Stream { return baselineOf[*topology.Stream](n) }

// Consumer returns the config, with its defaults, of a consumer, and otherwise nil.
func (n *Node) Consumer() *topology.Consumer { return baselineOf[*topology.Consumer](n) }

func baselineOf[C topology.Config](n *Node) (config C) {
	if n.Object != nil {
		config, _ = n.Object.baseline.(C)
	}
	return config
}

func ofKind(nodes []*Node, kinds ...Kind) []*Node {
	var found []*Node
	for _, n := range nodes {
		if slices.Contains(kinds, n.Kind) {
			found = append(found, n)
		}
	}
	return found
}

// orderedSet keeps its items in the order of their first addition, so that output is deterministic.
type orderedSet[T comparable] struct {
	items []T
	has   map[T]bool
}

// add reports whether the item is new.
func (s *orderedSet[T]) add(item T) bool {
	if s.has[item] {
		return false
	}
	if s.has == nil {
		s.has = map[T]bool{}
	}
	s.has[item], s.items = true, append(s.items, item)
	return true
}
