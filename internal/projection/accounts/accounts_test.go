package accounts_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nkeys"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/accounts"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/permissions"
)

// estate holds contracts by id. Each has a binding of that name, and an account of that name in capitals unless names has another.
type estate struct {
	contracts map[string]parts
	names     map[string]string
	keys      int
}

func newEstate() *estate { return &estate{contracts: map[string]parts{}, names: map[string]string{}} }

func (e *estate) add(id string, more ...parts) *estate {
	if e.contracts[id] == nil {
		e.contracts[id] = parts{}
	}
	for _, p := range more {
		for section, entries := range p {
			for _, entry := range entries {
				if !slices.Contains(e.contracts[id][section], entry) {
					e.contracts[id][section] = append(e.contracts[id][section], entry)
				}
			}
		}
	}
	return e
}

func (e *estate) key() string {
	e.keys++
	return fmt.Sprint("k", e.keys)
}

// link adds an event or, where reply is "+reply", a request. It is renamed if arrives is another address.
func (e *estate) link(sender, address, receiver, arrives, reply string) *estate {
	key, as := e.key(), ""
	if arrives != address {
		as = fmt.Sprintf(", as: %q", arrives)
	}
	return e.add(sender, operation(key, "send"+reply, address)).
		add(receiver, operation(key, "receive"+reply, arrives), parts{"links": {fmt.Sprintf("- {send: {contract: %s, operation: %s}, receive: %[2]s%s}", sender, key, as)}})
}

func (e *estate) stream(id, name string) *estate {
	return e.add(id, parts{"streams": {fmt.Sprintf("%q: {config: {subjects: [%s.s%x.>]}}", name, id, name)}})
}

func (e *estate) copies(id, origin, name, selection string) *estate {
	return e.stream(origin, name).add(id, parts{"streams": {fmt.Sprintf("%s: {config: {sources: [{contract: %s, stream: %q%s}]}}", e.key(), origin, name, selection)}})
}

func (e *estate) pulls(id, origin, name, consumer string) *estate {
	key := e.key()
	return e.stream(origin, name).add(id, operation(key, "receive", fmt.Sprintf("%s.s%x.>", origin, name)), parts{
		"transports": {fmt.Sprintf("%s: {subscribe: {consumer: %[1]s}}", key)},
		"consumers":  {fmt.Sprintf("%s: {stream: {contract: %s, stream: %q}, config: {durable_name: %q}}", key, origin, name, consumer)},
	})
}

func (e *estate) publishes(id, origin, name string) *estate {
	key := e.key()
	return e.stream(origin, name).add(id, operation(key, "send", fmt.Sprintf("%s.s%x.>", origin, name)),
		parts{"transports": {fmt.Sprintf("%s: {publish: {stream: {contract: %s, stream: %q}}}", key, origin, name)}})
}

func (e *estate) uses(id, origin, bucket, access string) *estate {
	return e.add(origin, parts{"buckets": {bucket + ": {}"}}).
		add(id, parts{"buckets": {fmt.Sprintf("%s: {from: {contract: %s, stream: %s}, access: %s}", e.key(), origin, bucket, access)}})
}

// copiesThrough adds a copy that reads through a consumer of its origin.
func (e *estate) copiesThrough(id, origin, name, deliverSubject string) *estate {
	return e.copies(id, origin, name, fmt.Sprintf(", consumer: {name: k, deliver_subject: %q}", deliverSubject))
}

// putsObjects adds a write to the object store named files.
func (e *estate) putsObjects(id, origin string) *estate {
	return e.add(origin, parts{"objectStores": {"files: {}"}}).
		add(id, parts{"objectStores": {fmt.Sprintf("%s: {from: {contract: %s, stream: files}, access: write}", e.key(), origin)}})
}

// publishesShared adds a publish on a subject that every such origin captures.
func (e *estate) publishesShared(id, origin string) *estate {
	key := e.key()
	return e.add(origin, parts{"streams": {"S: {config: {subjects: [shared]}}"}}).
		add(id, operation(key, "send", "shared"), parts{"transports": {fmt.Sprintf("%s: {publish: {stream: {contract: %s, stream: S}}}", key, origin)}})
}

func (e *estate) documents() map[string]string {
	documents := map[string]string{}
	for id, p := range e.contracts {
		name, ok := e.names[id]
		if !ok {
			name = strings.ToUpper(id)
		}
		documents[id+".yaml"] = p.document(id, map[string]string{"binding": id, "account": name})
	}
	return documents
}

func TestEntriesAreMergedAndSpelledOut(t *testing.T) {
	enum := parts{"channels": {"e: {address: 'e.{region}.{id}', parameters: {region: {enum: [eu, us]}, id: {}}}"}}
	e := newEstate().
		copies("b", "a", "S", ", filter_subject: a.s53.>").copies("b", "a", "S", ", filter_subject: a.s53.x").copies("c", "a", "S", ", filter_subject: a.s53.y").
		add("a", enum, parts{"operations": {"e: {action: send, channel: {$ref: '#/channels/e'}}"}}).
		add("c", operation("all", "receive", "theirs.>"), parts{"links": {"- {send: {contract: a, operation: e}, receive: all, as: 'theirs.{id}.{region}'}"}})
	var got []string
	for _, a := range derive(t, compile(t, e.documents())) {
		for _, x := range a.Exports {
			got = append(got, fmt.Sprint(a.Name, " exports ", x.Subject, " ", x.Accounts))
		}
		for _, m := range a.Imports {
			got = append(got, strings.TrimSpace(fmt.Sprint(a.Name, " imports ", m.Subject, " ", m.LocalSubject)))
		}
	}
	want := `A exports $JS.DELIVER.A.B.> [B]
A exports $JS.DELIVER.A.C.> [C]
A exports e.eu.* [C]
A exports e.us.* [C]
A exports $JS.API.CONSUMER.CREATE.S.*.a.s53.> [B C]
A exports $JS.FC.*.*.S.*.* [B C]
A exports $JS.FC.S.*.* [B C]
B imports $JS.DELIVER.A.B.>
B imports $JS.API.CONSUMER.CREATE.S.*.a.s53.> $JS.ACCOUNT.A.API.CONSUMER.CREATE.S.*.a.s53.>
B imports $JS.FC.*.*.S.*.*
B imports $JS.FC.S.*.*
C imports $JS.DELIVER.A.C.>
C imports e.eu.* theirs.*.eu
C imports e.us.* theirs.*.us
C imports $JS.API.CONSUMER.CREATE.S.*.a.s53.y $JS.ACCOUNT.A.API.CONSUMER.CREATE.S.*.a.s53.y
C imports $JS.FC.*.*.S.*.*
C imports $JS.FC.S.*.*`
	if strings.Join(got, "\n") != want {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}

func TestWhatAServerWouldRefuseOrGetWrongIsAFinding(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		estate *estate
		code   finding.Code
		says   string
		// unloadable is set where a server refuses the configuration.
		unloadable bool
	}{
		"opposite copies of one name": {newEstate().copies("a", "b", "S", "").copies("b", "a", "S", ""), finding.AccountCycle, "different names", true},
		"a ring of copies":            {newEstate().copies("a", "b", "S", "").copies("b", "c", "S", "").copies("c", "a", "S", ""), finding.AccountCycle, "different names", true},
		"an event both ways":          {newEstate().link("a", "e", "b", "e", "").link("b", "e", "a", "e", ""), finding.AccountCycle, "with as", true},
		"a request both ways":         {newEstate().link("a", "q", "b", "q", "+reply").link("b", "q", "a", "q", "+reply"), finding.AccountCycle, "with as", true},
		"one event under two names":   {newEstate().link("a", "e", "b", "x", "").link("a", "e", "b", "y", ""), finding.AccountOverlap, "same as", true},
		"one request to two names":    {newEstate().link("a", "q", "b", "x", "+reply").link("a", "q", "b", "y", "+reply"), finding.AccountOverlap, "twice", true},
		"an event and a request":      {newEstate().link("a", "q", "b", "q", "+reply").link("a", "q", "b", "q", ""), finding.AccountOverlap, "twice", false},
		"* beside >":                  {newEstate().copies("b", "a", "S", ", filter_subject: a.s53.x.>").copies("c", "a", "S", ", filter_subject: a.s53.*.*"), finding.AccountOverlap, "JWT", false},
		"one consumer's name twice":   {newEstate().pulls("a", "b", "S", "c").pulls("a", "c", "S", "c"), finding.AccountOverlap, "another name", false},
		"the name of a local one":     {newEstate().pulls("a", "b", "S", "c").pulls("a", "a", "S", "c"), finding.AccountOverlap, "another name", false},
		"two object stores of a name": {newEstate().putsObjects("a", "b").putsObjects("a", "c"), finding.AccountOverlap, "stored in the other", false},
		"a local store of that name":  {newEstate().putsObjects("a", "b").add("a", parts{"objectStores": {"files: {}"}}), finding.AccountOverlap, "stored in the other", false},
		"one publish to two accounts": {newEstate().publishesShared("a", "b").publishesShared("a", "c"), finding.AccountOverlap, "wrong answer", false},
		"deliveries from two":         {newEstate().copiesThrough("a", "b", "S", "in").copiesThrough("a", "c", "T", "in"), finding.AccountOverlap, "of its own", false},
		"deliveries to two":           {newEstate().copiesThrough("b", "a", "S", "in").copiesThrough("c", "a", "T", "in"), finding.AccountOverlap, "of its own", false},
		"deliveries on a stream":      {newEstate().stream("a", "T").copiesThrough("b", "a", "S", "a.s54.x"), finding.AccountSubject, "subjects of stream", false},
		"deliveries on the API":       {newEstate().copiesThrough("b", "a", "S", "$JS.API.STREAM.CREATE.T"), finding.AccountSubject, "JetStream requests", false},
		"a bucket's keys":             {newEstate().add("a", parts{"buckets": {"K: {}"}}).link("a", "{x}.K.{y}", "b", "{x}.K.{y}", ""), finding.AccountSubject, "subjects of bucket", false},
		"the JetStream API":           {newEstate().link("a", "{x}.>", "b", "{x}.>", "+reply"), finding.AccountSubject, "literal", false},
		"a name that is a mapping":    {newEstate().copies("b", "a", "$1", ""), finding.AccountSubject, "Rename", false},
		"a rotated request":           {newEstate().link("a", "q.{x}.{y}.{z}", "b", "q.{z}.{x}.{y}", "+reply"), finding.AccountSubject, "in pairs", false},
	} {
		t.Run(name, func(t *testing.T) {
			documents := c.estate.documents()
			bundle := compile(t, documents)
			derived, findings := accounts.Derive(bundle)
			if derived != nil || len(findings) == 0 {
				t.Fatal("there is no finding")
			}
			for _, f := range findings {
				line := strings.Split(documents[f.File], "\n")[f.Line-1]
				if f.Code != c.code || !strings.Contains(f.String(), c.says) || !strings.Contains(line, "contract:") && !strings.Contains(line, "consumer:") {
					t.Errorf("%s\npoints to %s", f, line)
				}
			}
			b, err := testbroker.New(configMode(t, accounts.Unchecked(bundle), "", permissions.Permissions{}).server("A")...)
			if err == nil {
				b.Close()
			}
			if (err != nil) != c.unloadable {
				t.Errorf("loading the configuration: %v", err)
			}
		})
	}
}

// awkwardNames would each end a string, a list or a line of the configuration, or start a comment, if they were not quoted.
var awkwardNames = []string{`a"b`, `a'b`, `#x`, `x],[y`, `é:=;`, `true`, `10`, `a,b`, `include`, `<b&`}

// generate returns accounts with crossings of every kind. With few names, many crossings meet on one stream or subject.
func generate(random *rand.Rand, accountCount, crossings, names int) *estate {
	e := newEstate()
	for i := range accountCount {
		e.add(fmt.Sprint("c", i))
	}
	for range crossings {
		i := random.IntN(accountCount)
		user, origin := fmt.Sprint("c", i), fmt.Sprint("c", (i+1+random.IntN(accountCount-1))%accountCount)
		n := random.IntN(names)
		stream := fmt.Sprint("S", n)
		if n < len(awkwardNames) {
			stream = awkwardNames[n]
		}
		switch random.IntN(8) {
		case 0:
			e.link(origin, fmt.Sprint("e", n, ".{x}.{y}"), user, fmt.Sprint("e", n, ".{x}.{y}"), "")
		case 1:
			e.link(origin, fmt.Sprint("f", n, ".{x}.{y}"), user, fmt.Sprint("of.", origin, ".f", n, ".{y}.{x}"), "")
		case 2:
			e.link(user, fmt.Sprint("ask.", origin, ".q", n, ".{x}.{y}"), origin, fmt.Sprint("q", n, ".{y}.{x}"), "+reply")
		case 3:
			e.publishes(user, origin, stream)
		case 4:
			e.copies(user, origin, stream, "")
		case 5:
			e.copies(user, origin, stream, fmt.Sprintf(", filter_subject: %s.s%x.%s", origin, stream, []string{">", "a.*", "*.b", "a.b"}[random.IntN(4)]))
		case 6:
			e.pulls(user, origin, stream, e.key())
		default:
			e.uses(user, origin, fmt.Sprint("B", n), []string{"read", "write"}[random.IntN(2)])
		}
	}
	return e
}

func TestGeneratedBundlesLoadAndValidate(t *testing.T) {
	t.Parallel()
	seeds, loaded := map[bool]uint64{true: 300, false: 10}[whole], uint64(0)
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			e := generate(random, 4, 16, 4+random.IntN(8))
			for i, id := range slices.Sorted(maps.Keys(e.contracts)) {
				e.names[id] = awkwardNames[(int(seed)+i)%len(awkwardNames)]
			}
			derived, findings := accounts.Derive(compile(t, e.documents()))
			if derived == nil {
				if slices.ContainsFunc(findings, func(f *finding.Finding) bool { return f.Code != finding.AccountCycle || f.Line == 0 || f.Fix == "" }) {
					t.Errorf("findings:\n%s", findings)
				}
				return
			}
			loaded++
			for name, m := range modes {
				a := m(t, derived, "", permissions.Permissions{})
				if lacking := a.lacking(t, testbroker.Start(t, a.server(derived[0].Name)...), derived); len(lacking) > 0 {
					t.Errorf("in %s mode the server lacks %+v", name, lacking)
				}
			}
		})
	}
	if t.Logf("%d of %d bundles had no cycle", loaded, seeds); loaded < seeds/2 {
		t.Error("too few bundles reached a server")
	}
}

func TestAContractsIDCannotLeaveItsComment(t *testing.T) {
	documents := newEstate().add("b", parts{"streams": {"c: {config: {mirror: {contract: a, stream: S}}}"}}).stream("a", "S").documents()
	documents["b.yaml"] = strings.Replace(documents["b.yaml"], "id: b", `id: "b\n{stream: \">\"}\r]"`, 1)
	derived := derive(t, compile(t, documents))
	if config := accounts.Config(derived[0]); strings.Count(config, "\n") != 4+2*len(derived[0].Exports) || strings.Contains(config, "\r") {
		t.Errorf("got:\n%s", config)
	}
}

func TestPublicKeysAreAllValidOrAbsent(t *testing.T) {
	derived := derive(t, compile(t, newEstate().copies("b", "a", "S", "").documents()))
	key := testbroker.NewOperator(t).System().PublicKey
	seed, err := nkeys.EncodeSeed(nkeys.PrefixByteAccount, make([]byte, 32))
	succeeds(t, err)
	for says, keys := range map[string]map[string]string{
		"account 'B' has no": {"A": key}, "account 'A' has no": {"A": "SAASEED", "B": key}, `Did you mean "A"`: {"a": key},
		"a secret seed stands": {string(seed): "A"},
	} {
		if err := accounts.SetPublicKeys(derived, keys); err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "SEED") {
			t.Errorf("want %q, got %v", says, err)
		}
	}
}

func TestAStoresReaderKeepsToTheImportedInboxes(t *testing.T) {
	bundle := compile(t, newEstate().uses("b", "a", "K", "read").documents())
	for prefix, want := range map[string]string{"": "[_INBOX_B.>]", "_INBOX_B.app": "[_INBOX_B.app.>]", "_INBOX_BB": "[]", "_INBOX": "[]"} {
		granted, err := permissions.Application{Connection: permissions.Connection{InboxPrefix: prefix}, Bundle: bundle, Contract: bundle.Contract("b")}.Permissions()
		if fmt.Sprint(granted.Subscribe) != want || (err != nil) != (want == "[]") {
			t.Errorf("%q gives %v and %v", prefix, granted.Subscribe, err)
		}
	}
}

// BenchmarkDerive times a compiled bundle's way to every file, and BenchmarkCompileAndDerive that from the contracts' text.
func BenchmarkDerive(b *testing.B) {
	benchmark(b, func(_ map[string]string, bundle *contract.Bundle) *contract.Bundle { return bundle })
}

func BenchmarkCompileAndDerive(b *testing.B) {
	benchmark(b, func(documents map[string]string, _ *contract.Bundle) *contract.Bundle { return compile(b, documents) })
}

// shapes holds ways to give some accounts ten crossings each.
var shapes = map[string]func(size int) *estate{
	"random": func(size int) *estate { return generate(rand.New(rand.NewPCG(1, 0)), size, 10*size, 5*size) },
	"into one": func(size int) *estate {
		e := newEstate().add("hub")
		for i := range 10 * size {
			spoke, name := fmt.Sprint("c", i/10), fmt.Sprint("S", i%10)
			e.stream(spoke, name).contracts["hub"].add(parts{"streams": {fmt.Sprintf("%s: {config: {mirror: {contract: %s, stream: %s}}}", e.key(), spoke, name)}})
		}
		return e
	},
}

func benchmark(b *testing.B, prepare func(map[string]string, *contract.Bundle) *contract.Bundle) {
	for name, shape := range shapes {
		for _, size := range []int{200, 2000} {
			b.Run(fmt.Sprint(name, " ", size), func(b *testing.B) {
				documents := shape(size).documents()
				bundle := compile(b, documents)
				for b.Loop() {
					_, err := accounts.Files(derive(b, prepare(documents, bundle)))
					succeeds(b, err)
				}
				b.ReportMetric(float64(len(bundle.Crossings)), "crossings")
			})
		}
	}
}
