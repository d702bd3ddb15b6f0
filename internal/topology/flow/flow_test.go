package flow_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/flow"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

func parseStreams(t *testing.T, configs ...string) []*topology.Stream {
	t.Helper()
	streams := make([]*topology.Stream, len(configs))
	for i, config := range configs {
		if err := json.Unmarshal([]byte(config), &streams[i]); err != nil {
			t.Fatalf("%s: %v", config, err)
		}
	}
	return streams
}

var shopConfigs = []string{
	`{"name":"ORDERS","subjects":["orders.*.*","legacy.*"],"subject_transform":{"src":"legacy.*","dest":"orders.eu.$1"},
		"republish":{"src":"orders.us.*","dest":"feed.us.$1"}}`,
	`{"name":"FEED","subjects":["feed.us.*"]}`,
	`{"name":"OTHER","subjects":["feed.eu.*"]}`,
	`{"name":"EU","mirror":{"name":"ORDERS","filter_subject":"orders.eu.>"}}`,
	`{"name":"RENAMED","mirror":{"name":"EU"},"subject_transform":{"src":"orders.>","dest":"copy.>"}}`,
	`{"name":"ALL","subjects":["own"],"subject_transform":{"src":"old.>","dest":"kept.>"},
		"sources":[{"name":"EU","subject_transforms":[{"src":"orders.*.*","dest":"old.$2.$1"}]},{"name":"FEED"}]}`,
}

func TestStoredIsWhatTheServerStores(t *testing.T) {
	g, b := flow.New(parseStreams(t, shopConfigs...)), testbroker.Start(t)
	for i, s := range parseStreams(t, shopConfigs...) {
		b.Must(t, "STREAM.CREATE."+s.Name, json.RawMessage(shopConfigs[i]))
	}
	for _, published := range []string{"orders.eu.new", "orders.us.new", "legacy.paid", "own"} {
		b.Fill(t, published, 1)
	}
	for stream, want := range map[string]struct{ filters, subjects string }{
		"ORDERS":  {"orders.*.* orders.eu.*", "orders.eu.new orders.eu.paid orders.us.new"},
		"FEED":    {"feed.us.*", "feed.us.new"},
		"EU":      {"orders.eu.*", "orders.eu.new orders.eu.paid"},
		"RENAMED": {"copy.eu.*", "copy.eu.new copy.eu.paid"},
		"ALL":     {"feed.us.* kept.*.eu own", "feed.us.new kept.new.eu kept.paid.eu own"},
	} {
		if got := strings.Join(g.Stored(stream), " "); got != want.filters {
			t.Errorf("%s is said to store %s, want %s", stream, got, want.filters)
		}
		testbroker.Eventually(t, stream+" fills", func() error {
			held := b.Must(t, "STREAM.INFO."+stream, map[string]string{"subjects_filter": ">"}).Get("state.subjects").Map()
			if got := strings.Join(slices.Sorted(maps.Keys(held)), " "); got != want.subjects {
				return fmt.Errorf("it holds %s, want %s", got, want.subjects)
			}
			return nil
		})
	}
}

func TestEdgesLeadToCopiesAndToWhatCapturesARepublish(t *testing.T) {
	remote := `{"name":"REMOTE","mirror":{"name":"ORDERS","external":{"api":"$JS.hub.API"}}}`
	var got []string
	for _, e := range flow.New(parseStreams(t, append(shopConfigs, remote)...)).From("ORDERS") {
		got = append(got, fmt.Sprint(e.To.Name, " ", e.Republished, " ", flow.Select([]string{"orders.*.new"}, e.Selects)))
	}
	if want := []string{"FEED true [feed.us.new]", "EU false [orders.eu.new]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnOriginThatIsNotKnownMayHoldAnySubject(t *testing.T) {
	g := flow.New(parseStreams(t,
		`{"name":"A","subjects":["a"]}`,
		`{"name":"MISSING","mirror":{"name":"GONE","filter_subject":"x.*"}}`,
		`{"name":"REMOTE","mirror":{"name":"A","external":{"api":"$JS.hub.API"}}}`,
		`{"name":"EAST","subjects":["east.*"],"sources":[{"name":"WEST","filter_subject":"west.>"}]}`,
		`{"name":"WEST","subjects":["west.*"],"sources":[{"name":"EAST","filter_subject":"east.>"}]}`))
	for stream, want := range map[string]string{"GONE": ">", "MISSING": "x.*", "REMOTE": ">", "EAST": "east.* west.*"} {
		if got := strings.Join(g.Stored(stream), " "); got != want {
			t.Errorf("%s stores %s, want %s", stream, got, want)
		}
	}
}

func TestRoutesThatMultiplyAreFollowedInBoundedTime(t *testing.T) {
	const depth = 60
	configs := []string{`{"name":"S0","subjects":["x"]}`}
	for i := range depth {
		configs = append(configs, fmt.Sprintf(`{"name":"S%d","sources":[{"name":"S%d","subject_transforms":[{"dest":"a.>"}]},
			{"name":"S%[2]d","subject_transforms":[{"dest":"b.>"}]}]}`, i+1, i))
	}
	if stored := flow.New(parseStreams(t, configs...)).Stored(fmt.Sprint("S", depth)); !subject.Covers(stored, strings.Repeat("a.b.", depth/2)+"x") {
		t.Errorf("a subject is missing from the %d filters", len(stored))
	}
}

func TestAParameterKeepsItsDomainThroughATransform(t *testing.T) {
	regions, err := subject.Enum("eu", "us")
	if err != nil {
		t.Fatal(err)
	}
	orders, err := subject.ParseAddress("orders.{region}.{id}", map[string]subject.Domain{"region": regions})
	if err != nil {
		t.Fatal(err)
	}
	for transform, want := range map[topology.Transform]string{
		{Src: "orders.*.*", Dest: "by.$2.$1"}:                "by.*.eu by.*.us",
		{Src: "orders.>", Dest: "old.>"}:                     "old.eu.* old.us.*",
		{Src: "orders.*.*", Dest: "p.{{partition(2,1)}}.$1"}: "p.*.eu p.*.us",
		{Src: "orders.eu.*", Dest: "europe.{{wildcard(1)}}"}: "orders.eu.* orders.us.* europe.*",
		{Src: "orders.asia.*", Dest: "asia.{{wildcard(1)}}"}: "orders.eu.* orders.us.*",
	} {
		var got []string
		for _, family := range flow.StoreFamilies(&topology.Stream{SubjectTransform: &transform}, []subject.Family{orders}) {
			got = append(got, family.Expand(8)...)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%v gives %v, want %s", transform, got, want)
		}
	}
}
