package report_test

import (
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// planOf plans one declared object against an observed one; both are native JSON without the name.
func planOf(t *testing.T, id topology.ID, observed, declared string) *plan.Plan {
	t.Helper()
	decode := func(kind topology.Kind, name, native string) (topology.Config, topology.Decoded) {
		config, key := topology.NewConfig(kind), "name"
		if kind == topology.KindConsumer {
			key = "durable_name"
		}
		decoded, err := topology.Decode(`{"`+key+`":"`+name+`",`+native+`}`, config)
		if err != nil {
			t.Fatal(err)
		}
		return config, decoded
	}
	present := func(config topology.Config, decoded topology.Decoded) live.Object {
		return live.Object{Status: live.Status{State: live.Present}, Config: topology.Baseline(config, topology.Context{}), Decoded: decoded}
	}
	observation := live.NewObservation(live.Target{ServerVersion: "2.15.0"})
	observation.Account.State, observation.StreamsListed.State = live.Present, live.Present
	observation.Streams["DECLARED"] = &live.Stream{Object: live.Object{Status: live.Status{State: live.NotFound}}}
	name := id.Stream()
	if id.IsStream() {
		observation.Streams[name] = &live.Stream{Object: present(decode(id.Kind, name, observed))}
	} else {
		observation.Streams[name] = &live.Stream{Object: present(decode(topology.KindStream, name, `"subjects":["a.>"]`))}
		observation.Consumers = map[string]map[string]*live.Consumer{name: {id.Name: {ID: id, Object: present(decode(id.Kind, id.Name, observed))}}}
		name = id.Name
	}
	config, decoded := decode(id.Kind, name, declared)
	object := &topology.Object{ID: id, Authority: topology.ByContract, Contract: "urn:test", Config: config, Declared: decoded.Present}
	return plan.Build(plan.Request{Definitions: &topology.Definitions{Objects: []*topology.Object{object}}}, observation)
}

var (
	stream   = topology.StreamID("S")
	consumer = topology.ConsumerID("S", "c")
	bucket   = topology.ID{Kind: topology.KindBucket, Name: "b"}
)

func TestExplanationsGiveNamesDirectionAndDeclaredValues(t *testing.T) {
	for _, c := range []struct {
		id                       topology.ID
		observed, declared, want string
	}{
		{stream, `"max_msgs":-1`, `"max_msgs":100`, "guard-required: limit-reduction: max_msgs lowered to 100"},
		{stream, `"max_bytes":5`, `"max_bytes":1073741824`, "update: max_bytes raised to 1GiB"},
		{stream, `"max_age":3600000000000`, `"max_age":0`, "update: max_age raised to unlimited"},
		{stream, `"max_age":3600000000000`, `"max_age":91800000000000`, "update: max_age raised to 1d1h30m"},
		{stream, `"compression":"s2"`, `"compression":"none"`, "update: compression changed to none"},
		{stream, `"no_ack":false`, `"deny_purge":true`, "guard-required: one-way: deny_purge turned on"},
		{stream, `"description":"old"`, `"description":"two\nlines \"quoted\""`, `update: description changed to 'two\nlines "quoted"'`},
		{stream, `"no_ack":false`, `"republish":{"dest":"copy.>"},"metadata":{"b":"2","a":"1"}`,
			"update: republish set to {src: >, dest: copy.>}, metadata set to {a: 1, b: 2}"},
		{stream, `"storage":"memory"`, `"storage":"file"`, "migration-required: storage is fixed at creation (declared file)"},
		{bucket, `"max_msgs_per_subject":5`, `"max_msgs_per_subject":1`, "guard-required: limit-reduction: history lowered to 1"},
		{consumer, `"filter_subject":"a.x"`, `"filter_subjects":["a.y","a.x"]`,
			"guard-required: delivery-change: filter_subjects changed to a.x, a.y"},
	} {
		row := planOf(t, c.id, c.observed, c.declared).Rows[0]
		if got := report.Explanation(row, report.DeclaredValues); got != c.want {
			t.Errorf("%s to %s:\n got %s\nwant %s", c.observed, c.declared, got, c.want)
		}
	}
}

func TestObservedValuesAppearOnlyOnRequest(t *testing.T) {
	for _, c := range []struct{ observed, declared string }{
		{`"description":"MARKER"`, `"description":"DECLARED"`},
		{`"metadata":{"MARKER":"MARKER"}`, `"metadata":{"key":"DECLARED"}`},
		{`"subjects":["MARKER"]`, `"subjects":["DECLARED"]`},
		{`"mirror":{"name":"MARKER"}`, `"mirror":{"name":"DECLARED"}`},
		{`"description":"MARKER"`, `"no_ack":false`},
	} {
		p := planOf(t, stream, c.observed, c.declared)
		text := func(detail report.Detail) string {
			all := report.Line(p.Rows[0]) + report.Declared(p.Request.Definitions, report.Drifted(p), detail) + report.Failure(&plan.Outcome{Plan: p, Decision: guard.Decide(p.Review(), p.Review(), nil, guard.Approvals{})}, detail).Detail
			for _, notice := range report.Warnings(p, nil, detail) {
				all += notice.Detail //nolint:modernize // A few short notices.
			}
			return all
		}
		inspection := report.Inspect(report.Inspected{Plan: p}, false)
		if public := inspection.JSON() + inspection.Table() + inspection.Markdown(); strings.Contains(public, "MARKER") || strings.Contains(public, "to DECLARED") {
			t.Errorf("the inspection of %s holds a value:\n%s", c.observed, public)
		}
		if plain := text(report.DeclaredValues); strings.Contains(plain, "MARKER") {
			t.Errorf("the plan of %s holds an observed value:\n%s", c.observed, plain)
		}
		if !strings.Contains(text(report.AllValues), "MARKER") {
			t.Errorf("show_values does not show %s", c.observed)
		}
	}
}

func TestGuardWarningLabelsBoundsAndEndsWithValidHCL(t *testing.T) {
	id := topology.StreamID("a${b}")
	p := planOf(t, id, `"max_msgs":-1`, `"max_msgs":100`)
	loss := guard.NoLoss(1234567)
	loss.Removed, loss.Unprocessed = guard.AtMost(1200), []guard.Share{{Consumer: "billing", Cost: guard.AtMost(7)}}
	got := report.Warnings(p, map[topology.ID]guard.Loss{id: loss}, report.DeclaredValues)[0].Detail
	if want := "This removes up to 1,200 of 1,234,567 messages; consumer billing has not yet processed up to 7 of them. That is an upper bound"; !strings.Contains(got, want) {
		t.Errorf("got %s\nwant it to hold %s", got, want)
	}
	if want := `"stream/a$${b}@` + p.Rows[0].Digest + `" = 1200`; !strings.HasSuffix(got, want) {
		t.Errorf("got %s\nwant it to end in %s", got, want)
	}
}
