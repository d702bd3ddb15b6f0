package export_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natscontract/terraform-provider-natscontract/internal/apply"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/cli"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/applytest"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/preview"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/topologytest"
)

type printed struct {
	code           int
	stdout, stderr string
}

func run(t testing.TB, url string, flags ...string) printed {
	var stdout, stderr strings.Builder
	code := cli.Run(t.Context(), "test", append([]string{"export", "--server", url}, flags...), &stdout, &stderr)
	return printed{code, stdout.String(), stderr.String()}
}

func createConsumer(b *testbroker.Broker, stream, name, config string) error {
	_, err := b.Request("CONSUMER.CREATE."+stream+"."+name, map[string]any{"stream_name": stream, "config": json.RawMessage(config)})
	return err
}

// populate takes lines of the form `STREAM CONFIG` and `STREAM.CONSUMER CONFIG`.
func populate(t testing.TB, b *testbroker.Broker, lines ...string) {
	t.Helper()
	for _, line := range lines {
		name, config, _ := strings.Cut(line, " ")
		if stream, consumer, ok := strings.Cut(name, "."); !ok {
			b.Must(t, "STREAM.CREATE."+name, config)
		} else if err := createConsumer(b, stream, consumer, config); err != nil {
			t.Fatal(err)
		}
	}
}

// adopt exports the broker, and requires the contract to compile, to be wholly in sync and to apply without a write.
func adopt(t *testing.T, b *testbroker.Broker, flags ...string) (printed, *topology.Definitions) {
	t.Helper()
	tap := b.Tap(t)
	out := run(t, tap.URL(), flags...)
	if out.code != 0 {
		t.Fatal(out.stderr)
	}
	file := filepath.Join(t.TempDir(), "estate.yaml")
	if err := os.WriteFile(file, []byte(out.stdout), 0o600); err != nil {
		t.Fatal(err)
	}
	bundle, findings := contract.Compile(contract.Options{Path: file})
	if len(findings) > 0 {
		t.Fatalf("%v\nin:\n%s", findings, out.stdout)
	}
	conn, err := broker.Connect(t.Context(), broker.Settings{Servers: []string{tap.URL()}})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	p, err := preview.Inspect(t.Context(), conn.Reader(), preview.Options{}, bundle.Definitions)
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range p.Rows {
		if row.Verdict != verdict.InSync {
			t.Errorf("%s is %s: %v %v\n%s", row.ID, row.Verdict, report.Fields(row), row.Reasons, row.Live.Raw)
		}
	}
	if applytest.Converge(t, conn, plan.Request{Definitions: bundle.Definitions}, apply.Options{}); len(tap.Writes()) > 0 {
		t.Errorf("apply wrote %v: %v", tap.Writes(), err)
	}
	return out, bundle.Definitions
}

func ids(d *topology.Definitions) []string {
	var all []string
	for _, o := range d.Objects {
		all = append(all, o.ID.String())
	}
	return all
}

var (
	hostileNames = []string{
		"{tenant}", "a{b}c", "{{x}}", "{{x}", "{a}{b}", "{a}}{b}", "{}", "{f(1)}", "$ref", "<<", "true", "null", "no", "1e3", "010", "2024-01-02", "-", "~", "#x", "a:b", "&a", "!t", "[a]", "a,b",
		"'", `"`, "%s", "é", "日本語", "😀", "a\u200bb", "\u202eabc", "a_b", "a@b", "KV_", "KV_x", "OBJ_x", "x-a", "__proto__", strings.Repeat("n", 200),
	}
	hostileTexts = append([]string{
		"", " padded ", "a: b", "a #b", "line\nbreak\n", "\r\n\ttab", "---\nx: 1", "*alias", "> folded", "| literal", "${var} %{if}", "\x00", "\x1b[31m", "a\u2028b", "\u0085\ufeff", `back\slash`,
	}, hostileNames...)
)

func hostileProse(g *topologytest.Generator) (string, map[string]string) {
	text := func() string { return topologytest.Pick(g, hostileTexts...) }
	return text(), map[string]string{text(): text()}
}

// generateEstate keeps whatever the server accepts, whether or not our rules would, and returns the streams and consumers made.
func generateEstate(t *testing.T, b *testbroker.Broker, g *topologytest.Generator) map[string]bool {
	t.Helper()
	made := map[string]bool{}
	var origins []string
	for i := range 40 {
		s := g.AnyStream(fmt.Sprint("S", i), origins...)
		switch i % 8 {
		case 0:
			s, _, _ = topology.Lower(g.Bucket(fmt.Sprint("S", i+1), "S1"), 0)
		case 1:
			s, _, _ = topology.Lower(g.ObjectStore(fmt.Sprint("S", i+1)), 0)
		case 2, 3:
			s = g.AnyStream(topologytest.Pick(g, hostileNames...))
		}
		if g.IntN(2) == 0 {
			s.Description, s.Metadata = hostileProse(g)
		}
		if made[s.Name] {
			continue
		}
		if _, err := b.Request("STREAM.CREATE."+s.Name, []byte(topology.Encode(s))); err != nil {
			continue
		}
		made[s.Name] = true
		if i%8 > 3 {
			origins = append(origins, s.Name)
		}
		for range g.IntN(4) {
			c := g.AnyConsumer(topologytest.Pick(g, "worker", "audit", topologytest.Pick(g, hostileNames...)), s)
			if g.IntN(2) == 0 {
				c.Description, c.Metadata = hostileProse(g)
			}
			if createConsumer(b, s.Name, c.DurableName, string(topology.Encode(c))) == nil {
				made[s.Name+"/"+c.DurableName] = true
			}
		}
		// An update can leave consumers in a state that they could not be created in.
		if len(topology.CheckStream(s))+len(topology.CheckVersion(s, g.Server)) == 0 && g.IntN(2) == 0 {
			_, _ = b.Request("STREAM.UPDATE."+s.Name, []byte(topology.Encode(g.ChangedStream(s))))
		}
	}
	return made
}

func TestAnyEstateExportsToAContractThatIsInSync(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			b := testbroker.Start(t)
			made := generateEstate(t, b, topologytest.New(seed, topology.VersionOfLevel(b.APILevel)))
			_, d := adopt(t, b, fmt.Sprint("--external=", seed%4 == 3))
			exported := map[string]bool{}
			for _, o := range d.Objects {
				if o.ID.IsStream() {
					exported[o.ID.Stream()] = true
				} else {
					exported[o.ID.Parent+"/"+o.ID.Name] = true
				}
			}
			if len(made) < 30 || !maps.Equal(made, exported) {
				t.Errorf("of %d objects: %s", len(made), cmp.Diff(made, exported))
			}
		})
	}
}

func TestHostileTextSurvivesAsText(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t)
	for i, text := range hostileTexts {
		s := &topology.Stream{Name: fmt.Sprint("T", i), Storage: topology.StorageMemory, Description: text, Metadata: map[string]string{text: text}}
		b.Must(t, "STREAM.CREATE."+s.Name, []byte(topology.Encode(s)))
	}
	for _, name := range hostileNames {
		s := &topology.Stream{Name: name, Storage: topology.StorageMemory, Subjects: []string{name + ".*"}}
		c := &topology.Consumer{DurableName: name, FilterSubject: name + "." + name}
		populate(t, b, name+" "+string(topology.Encode(s)), name+"."+name+" "+string(topology.Encode(c)))
	}
	out, d := adopt(t, b)
	if want := len(hostileTexts) + 2*len(hostileNames); len(d.Objects) != want {
		t.Errorf("%d of %d objects", len(d.Objects), want)
	}
	if strings.Count(out.stdout, "ignore:") != 1 || strings.ContainsAny(out.stdout+out.stderr, "\x1b\x00") {
		t.Errorf("only metadata with the key $ref may be left out, and no control character written:\n%s", out.stdout)
	}

	populate(t, b, "a\x1bb "+`{"name":"a\u001bb"}`)
	wantRefusal(t, run(t, b.URL()), `stream/a\x1bb: a name with a control character`)
}

func smallEstate(t *testing.T) *testbroker.Broker {
	t.Helper()
	b := testbroker.Start(t)
	populate(t, b,
		`ORDERS {"name":"ORDERS","description":"Order events","subjects":["orders.*.>"],"max_age":604800000000000,"max_bytes":1073741824}`,
		`ORDERS.billing {"durable_name":"billing","ack_policy":"explicit","ack_wait":90000000000,"filter_subject":"orders.eu.>","pause_until":"2999-01-01T00:00:00Z"}`,
		`ORDERS.typo {"durable_name":"typo","filter_subject":"order.>"}`,
		`ORDERS.passing {"name":"passing","inactive_threshold":3600000000000}`,
		`AUDIT {"name":"AUDIT","sources":[{"name":"ORDERS"}],"metadata":{"natscontract.owner":"urn:acme:audit"}}`)
	kv, err := b.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "settings", History: 5, TTL: time.Hour})
	if err == nil {
		_, err = kv.PutString(t.Context(), "password", "SECRET")
	}
	if err == nil {
		_, err = b.JS.CreateObjectStore(t.Context(), jetstream.ObjectStoreConfig{Bucket: "invoices"})
	}
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestNoKeyIsTheNameOfAnAbsentOrigin(t *testing.T) {
	b := testbroker.Start(t)
	populate(t, b, `a@b {"name": "a@b"}`, `COPY {"name": "COPY", "sources": [{"name": "a-b"}]}`)
	adopt(t, b)
}

func TestTheContractIsMinimalAndReadable(t *testing.T) {
	t.Parallel()
	out, _ := adopt(t, smallEstate(t), "--id", "urn:acme:shop")
	const golden = "testdata/shop.asyncapi.yaml"
	if os.Getenv("UPDATE_GOLDEN") == "1" {
		if err := os.WriteFile(golden, []byte(out.stdout), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if diff := cmp.Diff(string(want), out.stdout); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	for _, note := range []string{"Objects exported: 6.", "the server's own: consumer/ORDERS/passing", `"urn:acme:audit" owns them: 1`, "consumer/ORDERS/typo has filter_subject under ignore"} {
		if !strings.Contains(out.stderr, note) {
			t.Errorf("no %q in:\n%s", note, out.stderr)
		}
	}
}

func TestConsumersAreExportedWithOnlyTheNameOfTheirStream(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t)
	populate(t, b, `A {"name": "A", "subjects": ["a.>"], "max_msgs": 7, "consumer_limits": {"max_ack_pending": 5}}`, `B {"name": "B"}`, `C {"name": "C"}`,
		`A.billing {"durable_name": "billing", "filter_subject": "a.b"}`, `A.audit {"durable_name": "audit"}`)
	if _, err := b.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "settings", History: 7}); err != nil {
		t.Fatal(err)
	}
	populate(t, b, `KV_settings.billing {"durable_name": "billing"}`)
	out, d := adopt(t, b, "--include", "*/billing", "--exclude", "C")
	if want := []string{"bucket/settings", "consumer/A/billing", "consumer/KV_settings/billing", "stream/A"}; !slices.Equal(ids(d), want) {
		t.Fatalf("exported %v", ids(d))
	}
	for _, o := range d.Objects {
		if (o.Authority == topology.External) != o.ID.IsStream() {
			t.Errorf("%s is %s", o.ID, o.Authority)
		}
	}
	if strings.Contains(out.stdout, "7") {
		t.Errorf("the contract holds another owner's config:\n%s", out.stdout)
	}
	if want := "Skipped by --exclude: stream/C.\nSkipped as no --include matches: consumer/A/audit, stream/B.\n"; !strings.Contains(out.stderr, want) {
		t.Errorf("want %q in:\n%s", want, out.stderr)
	}
	if out := run(t, b.URL(), "--include", "A/biling"); out.code != 1 || out.stdout != "" || !strings.Contains(out.stderr, `matches "A/biling"`) {
		t.Errorf("a misspelt consumer gave %+v", out)
	}
}

func TestFlagsChooseObjectsAndTheirAuthority(t *testing.T) {
	t.Parallel()
	b := smallEstate(t)
	for flags, want := range map[string][]string{
		"--include ORD* --include settings --exclude ORDERS/typo": {"bucket/settings", "consumer/ORDERS/billing", "stream/ORDERS"},
		"--exclude ORDERS --exclude KV_*":                         {"object-store/invoices", "stream/AUDIT"},
	} {
		if _, d := adopt(t, b, strings.Fields(flags)...); !slices.Equal(ids(d), want) {
			t.Errorf("%s: %v", flags, ids(d))
		}
	}
	for flags, want := range map[string]topology.Authority{
		"--include AUDIT": topology.External, "--include AUDIT --id urn:acme:audit": topology.ByContract,
		"--include invoices": topology.ByContract, "--include invoices --external": topology.External,
	} {
		if _, d := adopt(t, b, strings.Fields(flags)...); d.Objects[0].Authority != want {
			t.Errorf("%s: %s", flags, d.Objects[0].Authority)
		}
	}
	for flags, want := range map[string]string{
		"--include orders": `no stream or store matches "orders"`, "--exclude *": "no stream or store to export",
		"--include [": "is malformed", "--id shop": "is not a URI",
	} {
		wantRefusal(t, run(t, b.URL(), strings.Fields(flags)...), want)
	}
}

func wantRefusal(t *testing.T, out printed, phrase string) {
	t.Helper()
	if out.code != 1 || out.stdout != "" || !strings.Contains(out.stderr, phrase) {
		t.Errorf("want a refusal with %q, got %+v", phrase, out)
	}
}

func TestAnIncompleteObservationWritesNothing(t *testing.T) {
	t.Parallel()
	b := testbroker.Start(t, testbroker.Admin(nats.UserInfo("admin", "pw")), testbroker.Config(`authorization { users: [
		{user: admin, password: pw}
		{user: least, password: pw, permissions: {publish: ["$SYS.REQ.USER.INFO", "$JS.API.STREAM.NAMES", "$JS.API.STREAM.INFO.*", "$JS.API.CONSUMER.LIST.*"]}}
		{user: noStreams, password: pw, permissions: {publish: {deny: "$JS.API.STREAM.>"}}}
		{user: noConsumers, password: pw, permissions: {publish: {deny: "$JS.API.CONSUMER.*.B"}}}
	]}`))
	populate(t, b, `A {"name":"A"}`, `B {"name":"B"}`, `B.c {"durable_name":"c"}`)
	as := func(user string, flags ...string) printed {
		return run(t, b.URL(), append(flags, "--user", user, "--password", "pw")...)
	}
	if out := as("least"); !strings.Contains(out.stderr, "exported: 3.") {
		t.Errorf("with the documented permissions: %s", out.stderr)
	}
	wantRefusal(t, as("noStreams"), "the list of streams: denied")
	wantRefusal(t, as("noConsumers"), "the consumers of stream/B: denied")
	if out := as("noConsumers", "--exclude", "B"); out.code != 0 {
		t.Errorf("excluding what is denied: %s", out.stderr)
	}

	tap := b.Tap(t)
	tap.EditReply(testbroker.Subject("STREAM.INFO.A"), func(reply []byte) []byte {
		return []byte(strings.Replace(string(reply), `"name":"A"`, `"name":"A","from_the_future":7`, 1))
	})
	wantRefusal(t, run(t, tap.URL(), "--user", "admin", "--password", "pw"), "stream/A: it has a setting that this release does not know")
}

// BenchmarkExport runs the whole command against a broker with 2,000 objects.
func BenchmarkExport(b *testing.B) {
	server := testbroker.Start(b)
	for i := range 500 {
		populate(b, server, fmt.Sprintf(`S%d {"name":"S%[1]d","subjects":["s%[1]d.*.>"],"storage":"memory","max_age":3600000000000}`, i))
		for _, name := range []string{"a", "b", "c"} {
			populate(b, server, fmt.Sprintf(`S%d.%s {"durable_name":%[2]q,"ack_policy":"explicit","filter_subject":"s%[1]d.%[2]s.>","max_deliver":5}`, i, name))
		}
	}
	b.ReportAllocs()
	for b.Loop() {
		if out := run(b, server.URL()); !strings.Contains(out.stderr, "exported: 2000.") {
			b.Fatal(out.stderr)
		}
	}
}
