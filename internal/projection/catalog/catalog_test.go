package catalog_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/catalog"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/generate/generatetest"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
)

const regions = "testdata/regions"

func files(t *testing.T, bundle *contract.Bundle, inspection []byte) map[string]string {
	t.Helper()
	made, err := catalog.Files(bundle, inspection, nil)
	if err != nil {
		t.Fatal(err)
	}
	return made
}

func wantText(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("want %q in:\n%s", phrase, text)
		}
	}
}

func TestGraphKeepsDifferentRelationsApart(t *testing.T) {
	var edges []string
	shorten := strings.NewReplacer("binding/shop/", "", "operation/urn:test:", "", "application/urn:test:", "")
	for _, e := range gjson.Get(files(t, generatetest.Compile(t, regions), nil)["graph.json"], "edges").Array() {
		if relation := e.Get("relation").Str; !slices.Contains([]string{"declares", "deployed-in", "addresses", "uses"}, relation) {
			edges = append(edges, strings.TrimSpace(shorten.Replace(fmt.Sprint(e.Get("from"), " ", relation, " ", e.Get("to"), " ", e.Get("detail")))))
		}
	}
	want := []string{
		"orders/place jetstream-publish family/orders.*.placed",
		"orders/cancel core-publish family/orders.*.cancelled",
		"family/orders.*.placed capture stream/ORDERS",
		"family/orders.*.cancelled capture stream/ORDERS in part",
		"stream/ORDERS stream-ack orders/place",
		"stream/ORDERS consume consumer/ORDERS/billing",
		"consumer/ORDERS/billing deliver billing/bill",
		"billing/bill consumer-ack consumer/ORDERS/billing",

		"orders/ask core-publish family/quotes.ask",
		"family/quotes.ask queue-subscribe family/quotes.ask/queue-group/billing",
		"family/quotes.ask/queue-group/billing queue-deliver billing/quote",
		"billing/quote reply orders/ask",

		"stream/ORDERS republish family/feed.*",
		"family/feed.* match filter/feed.>",
		"filter/feed.> core-subscribe archive/watch",
		"stream/ORDERS mirror stream/COPY",
		"stream/COPY consume consumer/COPY/pushed",
		"consumer/COPY/pushed push family/push.copy",
		"stream/ORDERS source stream/ALL",
		"stream/LEGACY source stream/ALL",
		"remote-stream/$JS.edge.API/ORDERS source stream/ALL from domain edge",
		"remote-stream/partner.API/LEDGER source stream/ALL from another account, through partner.API",
		"stream/ALL consume consumer/ALL/refunds",
		"stream/ORDERS placed-on placement/east/ssd",

		"orders writes bucket/settings",
		"bucket/settings holds key/settings/defaults",

		"binding/partner/family/orders.*.placed capture binding/partner/stream/ORDERS",
		"binding/partner/family/orders.*.placed core-subscribe partner/listen",
	}
	slices.Sort(edges)
	slices.Sort(want)
	if !slices.Equal(edges, want) {
		t.Errorf("got the edges\n%s\nwant\n%s", strings.Join(edges, "\n"), strings.Join(want, "\n"))
	}
}

func TestPagesFollowMessagesThroughFiltersAndTransforms(t *testing.T) {
	made := files(t, generatetest.Compile(t, regions), nil)
	wantText(t, made["README.md"],
		"| [Refunds](applications/refunds.md) | `urn:test:refunds` | 1.0.0 | [Orders](applications/orders.md) |  |",
		"| [Partner](applications/partner.md) | `urn:test:partner` | 1.0.0 |  |  |")
	for _, page := range []struct{ name, shown, hidden string }{{"refunds", "cancelled", "placed"}, {"billing", "placed", "cancelled"}} {
		if drawn := strings.Join(diagrams(made["applications/"+page.name+".md"]), ""); !strings.Contains(drawn, page.shown) || strings.Contains(drawn, page.hidden) {
			t.Errorf("%s must get orders that are %s, and none that are %s:\n%s", page.name, page.shown, page.hidden, drawn)
		}
	}
	wantText(t, made["data-flow.md"], "`orders.*.cancelled` becomes `old.{{wildcard(1)}}`", "| `old.>` | `kept.>` |", "cluster east, servers tagged ssd")
	wantText(t, made["applications/orders.md"], "`max_bytes: 1GiB`, `max_age: 7d`", "`history: 5`", "| `ORDERS` in part |", "the first within 500ms")
	for name, content := range made {
		if strings.Contains(content, "hunter2") {
			t.Errorf("%s holds a seeded value", name)
		}
	}
}

func TestIdentitiesOutliveRenamedParametersAndMovedFiles(t *testing.T) {
	ids := func(dir string) string {
		return gjson.Get(files(t, generatetest.Compile(t, dir), nil)["graph.json"], "nodes.#.id").Raw
	}
	dir := t.TempDir()
	names, _ := filepath.Glob(regions + "/*")
	for i, name := range names {
		content, err := os.ReadFile(name)
		if err == nil {
			edited := strings.NewReplacer("region", "zone", "[eu, us]", "[eu, us, ap]", "title: ", "title: New ").Replace(string(content))
			err = os.WriteFile(filepath.Join(dir, fmt.Sprintf("%d.yaml", len(names)-i)), []byte(edited), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if before, after := ids(regions), ids(dir); before != after {
		t.Errorf("the ids changed from\n%s\nto\n%s", before, after)
	}
}

func TestLookalikesGetIdentitiesAndPagesOfTheirOwn(t *testing.T) {
	channel := func(region string) string {
		return "channels: {c: {address: 'a.{r}', parameters: {r: {enum: [" + region + "]}}}}"
	}
	made := files(t, generatetest.Bundle(t, map[string]string{"urn:a:Orders": channel("eu"), "urn:b:orders": channel("us"), "../..": ""}), nil)
	if ids := gjson.Get(made["graph.json"], `nodes.#(kind=="family")#.id`).Array(); len(ids) != 2 || ids[0].Str == ids[1].Str {
		t.Errorf("want two families, got %v", ids)
	}
	pages := 0
	for name := range made {
		if regexp.MustCompile(`^applications/[a-z0-9_]+\.md$`).MatchString(name) {
			pages++
		}
	}
	if pages != 3 {
		t.Errorf("want three plainly named pages, got %d", pages)
	}
}

func TestEveryPatternsRulesReachItsPage(t *testing.T) {
	made := files(t, generatetest.Compile(t, "../../../examples/patterns/contracts"), nil)
	page := made["applications/dispatch.md"]
	const noResults, noOwner = "No result protocol", "No ownership protocol"
	for name, phrases := range map[string][]string{
		"unicast":         {"One peer (`peer`)", "(`direct`)", noResults, noOwner},
		"multicast":       {"(`group`)", "(`independent`)", "The sender is left out", noResults},
		"scopedBroadcast": {"(`scope`)", "The sender is included", noResults},
		"durableFanOut": {
			"Offline peers are included", "(`durable-per-recipient`)", "`leases` leases each branch for 15s, renewed every 5s",
			"up to 5 times, 30s apart", "(`all-successful`)", "(`resume`)", "The deadline is 10m",
		},
		"anycast":       {"(`one-eligible`)", "`nearest` chooses it", "(`first-success`)", "fence `$message.payload#/fence`", noOwner},
		"scatter":       {"(`branches`)", "The input `legs` declares the branches", noResults},
		"gather":        {"No request is sent", "| Request | None. |", "(`all-terminal`)", "(`partial`)"},
		"scatterGather": {"The quorum is 2/3", "`$message.payload#/outcome` is `\"accepted\"`", "(`cooperative`)", "`receiveWithdrawn` awaits their answers for 1s500ms"},
		"assignAndAnnounce": {
			"1. Run the interaction `scatterGather`.", "1. Send with `announceAssignment`. Subject: `cityId` from context `scopeId`.", "When a step fails: `stop`",
		},
	} {
		_, section, _ := strings.Cut(page, "\n### "+name+"\n")
		section, _, _ = strings.Cut(section, "\n#")
		wantText(t, section, phrases...)
		if strings.Contains(section, noResults) != slices.Contains(phrases, noResults) {
			t.Errorf("%s is wrong about having results:\n%s", name, section)
		}
	}
	wantText(t, made["applications/tracking.md"], "| Core subscription | none |", "| Core queue group `notifiers` | none |", "| durable consumer `billing` on `ASSIGNMENTS` | explicit |")
	if got := gjson.Get(made["graph.json"], `nodes.#(id=="interaction/urn:acme:dispatch/scatterGather").interaction.completion.fraction`).Raw; got != `{"numerator":2,"denominator":3}` {
		t.Errorf("the graph has the quorum %s", got)
	}
}

func inspectionOf(bundle *contract.Bundle, binding string) report.Inspection {
	return report.Inspection{
		Binding: binding, Definitions: bundle.Deployment(binding).Digest(), ObservedAt: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC),
		Server: report.Server{Name: "n1", Version: "2.12.0", Domain: "hub"}, Account: "SHOP", Undeclared: []string{"stream/STRAY"},
		Matching: []string{"stream/ORDERS"},
		Rows: map[string]report.InspectionRow{
			"stream/COPY":             {Verdict: "update", Observation: live.Present, Fields: []string{"max_msgs"}, Reason: "max_msgs raised from 31337"},
			"stream/ALL":              {Verdict: "create", Observation: live.NotFound},
			"consumer/ORDERS/billing": {Verdict: verdict.Unobserved, Observation: live.Denied},
		},
	}
}

func TestOverlayShowsWhatWasNotObservedAsUnknown(t *testing.T) {
	bundle := generatetest.Compile(t, regions)
	in := inspectionOf(bundle, "shop")
	made := files(t, bundle, []byte(in.JSON()))
	for id, want := range map[string]string{
		"shop/stream/ORDERS": "in-sync", "shop/stream/COPY": "differs", "shop/stream/ALL": "absent",
		"shop/consumer/ORDERS/billing": "unknown", "shop/bucket/settings": "unknown", "shop/stream/LEGACY": "unknown",
		"shop/remote-stream/$JS.edge.API/ORDERS": "unknown", "partner/stream/ORDERS": "unknown",
	} {
		if got := gjson.Get(made["graph.json"], `nodes.#(id=="binding/`+id+`").observed.status`).Str; got != want {
			t.Errorf("%s is %q, want %s", id, got, want)
		}
	}
	const scope = "Observed at 2030-01-02T03:04:05Z on server `n1` (2.12.0), domain `hub`, account `SHOP`, for the binding `shop`. **The inspection is incomplete.**"
	wantText(t, made["README.md"], scope, "`stream/STRAY`")
	wantText(t, made["applications/billing.md"], scope, "| unknown (denied) |", `billing<br>unknown"]]:::unknown`)
	wantText(t, made["applications/archive.md"], "| **differs** (update): `max_msgs` |", "| **absent** (create) |")
	for name, content := range made {
		if strings.Contains(content, "from 31337") {
			t.Errorf("%s holds an observed value", name)
		}
	}

	utf16 := []byte{0xff, 0xfe}
	for _, b := range []byte(in.JSON()) {
		utf16 = append(utf16, b, 0)
	}
	if files(t, bundle, utf16)["README.md"] != made["README.md"] {
		t.Error("an inspection saved as UTF-16 gives another catalog")
	}
}

func TestOverlayRefusesWhatIsNoInspectionOfTheseContracts(t *testing.T) {
	bundle := generatetest.Compile(t, regions)
	elsewhere, stale := inspectionOf(bundle, "shop"), inspectionOf(bundle, "shop")
	elsewhere.Binding, stale.Definitions = "moon", bundle.Deployment("partner").Digest()
	for text, want := range map[string]string{
		"": "cannot be read", "OBJECT VERDICT": "cannot be read", "{}": "lacks observed_at",
		elsewhere.JSON(): `binding "moon"`, stale.JSON(): "other definitions",
	} {
		if _, err := catalog.Files(bundle, []byte(text), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func diagrams(page string) []string {
	var found []string
	for _, rest := range strings.Split(page, "```mermaid\n")[1:] {
		diagram, _, _ := strings.Cut(rest, "```")
		found = append(found, diagram)
	}
	return found
}

func TestDiagramsStaySmallInALargeEstate(t *testing.T) {
	const size = 60
	contracts := map[string]string{}
	for i := range size {
		var channels, operations, streams string
		for j := range size {
			if action := "receive"; i == j || (i+j)%7 == 0 || i == 0 {
				if i == j {
					action = "send"
				}
				channels += fmt.Sprintf("c%d: {address: events.%d}, ", j, j)
				operations += fmt.Sprintf("o%d: {action: %s, channel: {$ref: '#/channels/c%d'}}, ", j, action, j)
			}
			if i == 0 {
				streams += fmt.Sprintf("s%d: {channels: [c%d]}, m%d: {config: {mirror: {name: s%d}}}, ", j, j, j, j)
			}
		}
		contracts[fmt.Sprint("urn:test:app", i)] = fmt.Sprintf(
			"channels: {%s}\noperations: {%s}\nx-nats-contract: {version: natscontract/v1, streams: {%s}}", channels, operations, streams)
	}
	made := files(t, generatetest.Bundle(t, contracts), nil)
	for name, page := range made {
		drawn := diagrams(page)
		if name != "graph.json" && (len(drawn) == 0 || len(drawn) > 12) {
			t.Errorf("%s has %d diagrams", name, len(drawn))
		}
		for _, diagram := range drawn {
			if boxes, arrows := strings.Count(diagram, ":::"), strings.Count(diagram, "-->"); boxes > 24 || arrows > 36 {
				t.Errorf("%s has a diagram of %d boxes and %d arrows", name, boxes, arrows)
			}
		}
	}
	wantText(t, made["applications/app0.md"], "A box with a count", "| `m59` |")
	wantText(t, made["README.md"], "| [urn:test:app59](applications/app59.md) |")
}

func TestGraphAndLinksAreWhole(t *testing.T) {
	bundles := generatetest.Bundles(t)
	bundles["regions"], bundles["messages"] = generatetest.Compile(t, regions), generatetest.Compile(t, messages)
	for name, bundle := range bundles {
		made := files(t, bundle, nil)
		var graph struct {
			Nodes []struct{ ID string }
			Edges []struct{ From, To string }
		}
		if err := json.Unmarshal([]byte(made["graph.json"]), &graph); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		ids := map[string]bool{}
		for _, n := range graph.Nodes {
			ids[n.ID] = true
		}
		if len(ids) != len(graph.Nodes) {
			t.Errorf("%s: two nodes share an id", name)
		}
		for _, e := range graph.Edges {
			if !ids[e.From] || !ids[e.To] {
				t.Errorf("%s: an edge from %s to %s lacks a node", name, e.From, e.To)
			}
		}
		for path, page := range made {
			for _, link := range regexp.MustCompile(`[^\\]\]\(([^)#]+\.md)`).FindAllStringSubmatch(page, -1) {
				if made[filepath.ToSlash(filepath.Join(filepath.Dir(path), link[1]))] == "" {
					t.Errorf("%s: %s links to %s", name, path, link[1])
				}
			}
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	bundle := generatetest.Awkward(t)
	made := files(t, bundle, nil)
	if got, want := gjson.Get(made["graph.json"], `nodes.#(id=="application/urn:test:static").application.description`).Str, bundle.Contract("urn:test:static").Description; got != want {
		t.Errorf("the graph has the description %q, want %q", got, want)
	}
	delete(made, "graph.json")
	ours := regexp.MustCompile("\\\\.|`[^`]+`|</?code>|<br>|^<!-- Generated.*-->$")
	codeFence := regexp.MustCompile("^```+(json|text)$")
	label := regexp.MustCompile(`^(flowchart LR|  classDef .*|  n\d+[^"]*("([\pL\pN {},/._←-]|#\d+;|<br>)*"[^"]*)?)$`)
	for name, page := range made {
		inDiagram, fence, cells := false, "", 0
		for line := range strings.SplitSeq(page, "\n") {
			bare := ours.ReplaceAllString(line, "")
			switch pipes := strings.Count(strings.ReplaceAll(line, `\|`, ""), "|"); {
			case fence != "":
				if strings.HasPrefix(strings.TrimSpace(line), fence) {
					fence = ""
				}
			case codeFence.MatchString(line):
				fence = line[:len(line)-len("json")]
			case line == "```mermaid" || inDiagram && line == "```":
				inDiagram = !inDiagram
			case inDiagram:
				if !label.MatchString(line) || strings.Contains(line, "#36;#36;") {
					t.Errorf("%s: markup in the diagram line %s", name, line)
				}
			case strings.ContainsAny(bare, "<`*\u202e") || strings.HasPrefix(line, "# Heading"):
				t.Errorf("%s: markup in %s", name, line)
			case cells != 0 && pipes != 0 && pipes != cells:
				t.Errorf("%s: the wrong number of cells in %s", name, line)
			default:
				cells = pipes
			}
		}
	}
	wantText(t, made["messages/static/m-i.md"], "````text\nTick `a` ``` | pipe", `\u202e\u2028`, "# Heading\n--> %%{init: {}}%%\\\n````\n")
	wantText(t, made["applications/static.md"], "Tick \\`a\\` \\`\\`\\` \\| pipe &#60;script&#62;")
}
