package catalog

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology/flow"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// Flow says that messages pass from one application to another, and how.
type Flow struct {
	From, To *Node
	Ways     []string
}

// routes is where the messages of each application go and come from.
type routes struct {
	flows  []*Flow
	byEnds map[[2]*Node]*Flow
	// edges holds, for each application, those that its messages travel along.
	edges    map[*Node]*orderedSet[*Edge]
	reached  map[*Node]bool
	outEdges map[*Node]*outEdges
}

// trace follows what each operation sends. It adds a Reply edge wherever a request reaches an
// operation that answers.
func (g *Graph) trace() *routes {
	r := &routes{byEnds: map[[2]*Node]*Flow{}, edges: map[*Node]*orderedSet[*Edge]{}, reached: map[*Node]bool{}, outEdges: map[*Node]*outEdges{}}
	for _, app := range ofKind(g.Nodes, KindApplication) {
		r.edges[app] = &orderedSet[*Edge]{}
	}
	for _, address := range ofKind(g.Nodes, KindFamily, KindChannel) {
		w := walk{Graph: g, routes: r, address: address}
		for _, e := range address.in {
			if e.From.sends() && e.Relation.row().arrowKind == messageArrow {
				w.publications = append(w.publications, e)
			}
		}
		if w.publications == nil {
			continue
		}
		var subjects subject.Family // A channel that is not on NATS has none.
		if address.Subjects != nil {
			subjects = address.Subjects.family
		}
		w.follow(address, []subject.Family{subjects}, nil)
	}
	// Streams also fill from publishers that no contract describes.
	for _, e := range g.Edges {
		if e.Relation == Mirror || e.Relation == Sourcing {
			r.addFlow(e.From.Owner, e.To.Owner, e.Relation.row().Label)
		} else if e.Relation == Consume && !r.reached[e.To] {
			r.addFlow(e.From.Owner, e.To.Owner, viaConsumer)
		}
	}
	return r
}

// The ways of a flow, besides the labels of copies.
const (
	viaCore       = "Core"
	viaQueueGroup = "queue group"
	viaRequest    = "request and reply"
	viaConsumer   = "consumer"
	viaCapture    = "capture"
)

// ways names a flow by the relation along which its messages arrive.
var ways = map[Relation]string{
	CoreSubscribe: viaCore,
	QueueDeliver:  viaQueueGroup,
	Consume:       viaConsumer,
	Deliver:       viaConsumer,
	Capture:       viaCapture,
}

func (r *routes) addFlow(from, to *Node, way string) {
	if from == nil || to == nil || from == to {
		return
	}
	f := r.byEnds[[2]*Node{from, to}]
	if f == nil {
		f = &Flow{From: from, To: to}
		r.byEnds[[2]*Node{from, to}], r.flows = f, append(r.flows, f)
	}
	if i, found := slices.BinarySearch(f.Ways, way); !found {
		f.Ways = slices.Insert(f.Ways, i, way)
	}
}

// walk follows the messages that are published on one address.
type walk struct {
	*Graph
	*routes
	publications []*Edge
	address      *Node
	answered     orderedSet[[2]*Node]
}

// follow goes on from n, which the messages reached along path and under the given subjects.
func (w *walk) follow(n *Node, subjects []subject.Family, path []*Edge) {
	if stream := n.Stream(); stream != nil {
		subjects = flow.StoreFamilies(stream, subjects)
	}
	for _, e := range w.outEdgesOf(n, subjects) {
		// An account does not export again what it has imported.
		if slices.Contains(path, e) || e.Relation == Import && len(path) > 0 && path[len(path)-1].Relation == Import {
			continue
		}
		if passing := w.unfollowed(e, passingAlong(e, subjects)); passing != nil {
			longer := append(slices.Clip(path), e)
			w.arrive(longer)
			w.follow(e.To, passing, longer)
		}
	}
}

// passingAlong returns the subjects by which messages are routed at the end of an edge.
func passingAlong(e *Edge, subjects []subject.Family) []subject.Family {
	switch {
	case e.Relation == Push: // A pushed message keeps its subject, but is routed by the delivery subject.
		return []subject.Family{e.To.Subjects.family}
	case len(e.Selects) > 0:
		return flow.SelectFamilies(subjects, e.Selects)
	default:
		return subjects
	}
}

// mostRoutes bounds how often one address is followed along one edge, since transforms can multiply its routes.
const mostRoutes = 1024

// unfollowed returns those of the subjects that this walk has not yet taken along an edge, and records them.
func (w *walk) unfollowed(e *Edge, subjects []subject.Family) []subject.Family {
	if e.walked != w.address {
		e.walked, e.followed = w.address, e.followed[:0]
	}
	before := len(e.followed)
	for _, family := range subjects {
		if len(e.followed) >= mostRoutes {
			family = subject.FromFilter(">")
		}
		if !slices.ContainsFunc(e.followed, family.Equal) {
			e.followed = append(e.followed, family)
		}
	}
	if len(e.followed) == before {
		return nil
	}
	return slices.Clip(e.followed[before:])
}

// outEdges indexes the edges that carry messages on from a node, since a stream may have thousands of consumers.
type outEdges struct {
	open []*Edge
	// filtered holds an edge for each filter of index.
	filtered []*Edge
	index    *subject.Index
}

// outEdgesOf returns the edges from n that some of the subjects may pass.
func (r *routes) outEdgesOf(n *Node, subjects []subject.Family) []*Edge {
	x := r.outEdges[n]
	if x == nil {
		x = newOutEdges(n)
		r.outEdges[n] = x
	}
	if x.filtered == nil {
		return x.open
	}
	var filtered orderedSet[*Edge]
	for _, family := range subjects {
		for _, i := range x.index.Overlapping(family.Filter()) {
			filtered.add(x.filtered[i])
		}
	}
	return append(slices.Clip(x.open), filtered.items...)
}

func newOutEdges(n *Node) *outEdges {
	x := &outEdges{}
	var filters []string
	for _, e := range n.out {
		if len(e.Selects) == 0 && e.Relation.row().arrowKind == messageArrow {
			x.open = append(x.open, e)
		}
		for _, t := range e.Selects {
			in, _ := t.Filters()
			x.filtered, filters = append(x.filtered, e), append(filters, in)
		}
	}
	x.index = subject.NewIndex(filters)
	return x
}

func (w *walk) arrive(path []*Edge) {
	last := path[len(path)-1]
	receiver := last.To.Owner
	w.reached[last.To] = true
	for _, publication := range w.publications {
		sender := publication.From
		w.edges[sender.Owner].add(last)
		if receiver == nil {
			continue
		}
		w.edges[receiver].add(publication)
		way := ways[last.Relation]
		if way == viaCore || way == viaQueueGroup {
			if w.answers(last.To, sender, path) {
				way = viaRequest
			}
		}
		if way != "" {
			w.addFlow(sender.Owner, receiver, way)
		}
	}
	if receiver != nil {
		for _, e := range path {
			w.edges[receiver].add(e)
		}
	}
}

// answers relates a responder to a requester. A stream does not keep a message's reply subject.
func (w *walk) answers(responder, requester *Node, path []*Edge) bool {
	if responder.Operation.Reply == nil || requester.Operation.Reply == nil || path[0].Relation == Capture {
		return false
	}
	if w.answered.add([2]*Node{responder, requester}) {
		w.connect(responder, Reply, requester)
	}
	return true
}
