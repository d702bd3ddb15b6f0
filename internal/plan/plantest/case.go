package plantest

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Case is a change of a topology, on a broker that exists only as an observation.
type Case struct {
	// Old was applied, and Foreign exists beside it. New is declared now.
	Old, Foreign, New string
	Retire, Hold      string
	// Edit, if set, changes the request or the observation before the plan.
	Edit func(*plan.Request, *live.Observation)
	// Want holds, for each row that is not in sync, its id, its verdict and its reason codes. Semicolons part the rows.
	Want string
}

var present = live.Status{State: live.Present}

// Plan returns the plan of the case, on a cluster of the newest server. Whatever the case does not name is absent.
func (c Case) Plan(t testing.TB) *plan.Plan {
	t.Helper()
	seen := live.NewObservation(live.Target{ServerVersion: "2.15.0", Cluster: "east"})
	seen.Account.Status, seen.StreamsListed = present, present
	old := plan.Request{Definitions: Define(t, c.Old)}
	hold(seen, slices.Concat(old.Definitions.Objects, Define(t, c.Foreign).Objects))
	lack(seen, plan.Scope(old))
	request := plan.Request{Definitions: Define(t, c.New), Memory: plan.Draft(old, seen).Applied(nil), Hold: map[topology.ID]string{}}
	for id := range strings.FieldsSeq(c.Retire) {
		request.Retire = append(request.Retire, ID(t, id))
	}
	for id := range strings.FieldsSeq(c.Hold) {
		request.Hold[ID(t, id)] = "an incident"
	}
	if lack(seen, plan.Scope(request)); c.Edit != nil {
		c.Edit(&request, seen)
	}
	for {
		p := plan.Build(request, seen)
		if p.Unread.Empty() {
			return p
		}
		lack(seen, p.Unread)
	}
}

// Rows returns a plan in the form of Case.Want.
func Rows(p *plan.Plan) string {
	var rows []string
	for _, row := range p.Where(func(r *plan.Row) bool { return r.Verdict != verdict.InSync }) {
		words := []string{row.ID.String(), string(row.Verdict)}
		for _, r := range row.Reasons {
			words = append(words, r.Code)
		}
		for _, g := range row.Guards {
			words = append(words, g.Code)
		}
		rows = append(rows, strings.Join(words, " "))
	}
	return strings.Join(rows, "; ")
}

// Check runs cases.
func Check(t *testing.T, cases []Case) {
	t.Helper()
	for _, c := range cases {
		p := c.Plan(t)
		if got := Rows(p); got != c.Want {
			t.Errorf("%s | %s to %s:\n got %s\nwant %s", c.Foreign, c.Old, c.New, got, c.Want)
		}
		if finished := plan.Draft(p.Request, p.Observation).Finish(p.Request); finished != nil && !reflect.DeepEqual(finished, p) {
			t.Errorf("%s | %s to %s: from its draft the plan is %s", c.Foreign, c.Old, c.New, Rows(finished))
		}
	}
}

// CheckEveryRowCounts deletes each row of a table in turn, and requires that some case then fails.
func CheckEveryRowCounts[Row any](t *testing.T, table *[]Row, cases []Case, name func(Row) string) {
	t.Helper()
	whole := *table
	defer func() { *table = whole }()
	for i, row := range whole {
		*table = slices.Delete(slices.Clone(whole), i, i+1)
		if !slices.ContainsFunc(cases, func(c Case) bool { return Rows(c.Plan(t)) != c.Want }) {
			t.Errorf("no case fails without row %d, %s", i, name(row))
		}
	}
	t.Logf("%d rows were deleted in turn", len(whole))
}

func hold(seen *live.Observation, objects []*topology.Object) {
	for _, o := range objects {
		config := topology.NewConfig(o.ID.Kind)
		_, _ = topology.Decode(string(o.CreateRequest()), config) // It is our own JSON.
		config = topology.Baseline(config, topology.Context{})
		metadata := config.Table().Field("metadata").In(config)
		marked := map[string]string{topology.OwnerKey: o.Contract}
		maps.Copy(marked, metadata.Interface().(map[string]string))
		metadata.Set(reflect.ValueOf(marked))
		object := live.Object{Status: present, Config: config, Raw: string(topology.Encode(config)), Created: time.Unix(1800000000, 0), Cluster: live.Cluster{Name: "east"}}
		if o.ID.IsStream() {
			seen.Streams[o.ID.Stream()], seen.ConsumersListed[o.ID.Stream()] = &live.Stream{Object: object}, present
		} else {
			consumersOf(seen, o.ID.Parent)[o.ID.Name] = &live.Consumer{ID: o.ID, Object: object}
		}
	}
	for name, stream := range seen.Streams {
		stream.ConsumerCount = len(seen.Consumers[name])
	}
}

func consumersOf(seen *live.Observation, stream string) map[string]*live.Consumer {
	if seen.Consumers[stream] == nil {
		seen.Consumers[stream] = map[string]*live.Consumer{}
	}
	return seen.Consumers[stream]
}

func lack(seen *live.Observation, scope live.Scope) {
	absent := live.Object{Status: live.Status{State: live.NotFound}}
	for _, name := range slices.Concat(scope.Streams, scope.Related) {
		seen.Streams[name] = cmp.Or(seen.Streams[name], &live.Stream{Object: absent})
	}
	for _, id := range scope.Consumers {
		consumersOf(seen, id.Parent)[id.Name] = cmp.Or(seen.Consumers[id.Parent][id.Name], &live.Consumer{Object: absent})
	}
	for _, id := range scope.Keys {
		seen.Keys[id] = cmp.Or(seen.Keys[id], &live.Key{Status: absent.Status})
	}
	for _, filter := range scope.Capturing {
		seen.Capturing[filter] = seen.AllStreams()
	}
}

// Edit is the type of Case.Edit.
type Edit = func(*plan.Request, *live.Observation)

// Holding makes the key k of the bucket b hold a value that someone else wrote.
func Holding(value string) Edit {
	return func(_ *plan.Request, seen *live.Observation) {
		seen.Keys[topology.KeyID("b", "k")] = &live.Key{Status: present, Revision: 7, Value: []byte(value), Deleted: value == ""}
	}
}

// Reading gives a stream another status.
func Reading(stream string, state live.State) Edit {
	return func(_ *plan.Request, seen *live.Observation) {
		seen.Streams[stream] = &live.Stream{Object: live.Object{Status: live.Status{State: state, Reason: "so it is"}}}
	}
}

// Remade gives the stream A a later creation time.
func Remade(_ *plan.Request, seen *live.Observation) {
	seen.Streams["A"].Created = seen.Streams["A"].Created.Add(time.Hour)
}

// Vouched makes the contracts promise that every server is the newest.
func Vouched(request *plan.Request, _ *live.Observation) {
	request.Definitions.MinimumServer = topology.V2_15
}

// OldServer makes the broker one of the oldest line that is supported.
func OldServer(_ *plan.Request, seen *live.Observation) { seen.Target.ServerVersion = "2.11.9" }
