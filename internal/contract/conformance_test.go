package contract_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/profile"
)

const coordinator = "review-coordinator.asyncapi.yaml"

type edit struct {
	Op, Path, From string
	Value          any
}

// tree is a document as plain values, for editing.
type tree = map[string]any

func readTree(t testing.TB, name string) tree {
	t.Helper()
	root, findings := document.Parse(name, []byte(readFile(t, name)))
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	return decode(t, string(root.JSON())).(tree)
}

func decode(t testing.TB, text string) any {
	t.Helper()
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func encode(t testing.TB, value any) string {
	t.Helper()
	text, err := json.MarshalIndent(value, "", " ")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func walk(value any, steps []string) any {
	for _, step := range steps {
		if list, ok := value.([]any); ok {
			i, _ := strconv.Atoi(step)
			value = list[i]
		} else {
			value = value.(tree)[step]
		}
	}
	return value
}

func (e edit) apply(t testing.TB, root tree) {
	t.Helper()
	steps := document.Steps(e.Path)
	parent, key := walk(root, steps[:len(steps)-1]).(tree), steps[len(steps)-1]
	switch e.Op {
	case "set":
		parent[key] = e.Value
	case "remove":
		delete(parent, key)
	case "copy":
		parent[key] = decode(t, encode(t, walk(root, document.Steps(e.From))))
	default:
		t.Fatalf("unknown edit %q", e.Op)
	}
}

// mutated compiles the reference bundle with one file edited, and locked again.
func mutated(t *testing.T, file string, edits ...edit) contract.Findings {
	t.Helper()
	dir := referenceBundle(t)
	root := readTree(t, filepath.Join(dir, file))
	for _, e := range edits {
		e.apply(t, root)
	}
	writeFile(t, filepath.Join(dir, file), encode(t, root))
	if locking, findings := contract.Lock(dir); locking == nil {
		return findings
	}
	lock(t, dir)
	_, findings := contract.Compile(contract.Options{Path: dir})
	return findings
}

type conformanceCase struct {
	ID, Kind, Contract, TokenType, Channel, Subject, Source string
	Valid, Invalid, InvalidSubjects                         json.RawMessage
	Parameters                                              map[string]string
	Edits                                                   []edit
	Diagnostic                                              finding.Code
}

func list(t *testing.T, text json.RawMessage) (items []string) {
	t.Helper()
	if err := json.Unmarshal(text, &items); err != nil || len(items) == 0 {
		t.Fatalf("no list in %s: %v", text, err)
	}
	return items
}

func TestStaticConformanceCasesPass(t *testing.T) {
	dir := referenceBundle(t)
	var file struct{ Cases []conformanceCase }
	if err := json.Unmarshal([]byte(readFile(t, filepath.Join(dir, "conformance-cases.json"))), &file); err != nil {
		t.Fatal(err)
	}
	bundle := compile(t, contract.Options{Path: dir})
	runners := map[string]func(*testing.T, conformanceCase, *contract.Contract){
		"token": runTokenCase, "render-parse": runRenderCase,
		"invalid-contract": func(t *testing.T, c conformanceCase, _ *contract.Contract) {
			if findings := mutated(t, c.Contract, c.Edits...); len(findings) == 0 || findings[0].Code != c.Diagnostic {
				t.Errorf("want %s first, got:\n%s", c.Diagnostic, findings)
			}
		},
		"invalid-yaml": func(t *testing.T, c conformanceCase, _ *contract.Contract) {
			_, findings := document.Parse("case.yaml", []byte(c.Source))
			wantCodes(t, findings, c.Diagnostic)
		},
	}
	ran := 0
	for _, c := range file.Cases {
		if run := runners[c.Kind]; run != nil {
			i := max(slices.IndexFunc(bundle.Contracts, func(in *contract.Contract) bool { return in.File == c.Contract }), 0)
			t.Run(c.ID, func(t *testing.T) { run(t, c, bundle.Contracts[i]) })
			ran++
		}
	}
	if ran != 32 || len(file.Cases) != 57 {
		t.Errorf("ran %d of %d cases, and the guide says 32 of 57", ran, len(file.Cases))
	}
}

func runTokenCase(t *testing.T, c conformanceCase, in *contract.Contract) {
	domain := in.TokenTypes[slices.IndexFunc(in.TokenTypes, func(tt *contract.TokenType) bool { return tt.Name == c.TokenType })].Domain
	for _, value := range slices.Concat(list(t, c.Valid), list(t, c.Invalid)) {
		if want := slices.Contains(list(t, c.Valid), value); domain.Accepts(value) != want {
			t.Errorf("accepts %q: want %v", value, want)
		}
	}
}

func runRenderCase(t *testing.T, c conformanceCase, in *contract.Contract) {
	family := in.Channels[slices.IndexFunc(in.Channels, func(ch *contract.Channel) bool { return ch.Key == c.Channel })].Family
	if got, err := family.Render(c.Parameters); got != c.Subject {
		t.Errorf("rendered %q, %v", got, err)
	}
	if got, err := family.Parse(c.Subject); !maps.Equal(got, c.Parameters) {
		t.Errorf("parsed %v, %v", got, err)
	}
	for _, subject := range list(t, c.InvalidSubjects) {
		if _, err := family.Parse(subject); err == nil {
			t.Errorf("parsed %q", subject)
		}
	}
}

func set(path string, value any) edit { return edit{Op: "set", Path: expand(path), Value: value} }

func remove(path string) edit { return edit{Op: "remove", Path: expand(path)} }

func expand(path string) string {
	return strings.NewReplacer("@", "/x-nats-contract", "LIVE", "interactions/reviewGroup", "DURABLE", "interactions/reviewGroupDurable",
		"STEP", "pipelines/reviewAndAnnounce/steps").Replace(path)
}

// The cases name a third of the draft's codes. These edits reach the rest, and the places where the
// upstream checker stops with no code or is stricter than its prose.
func TestEditsOfTheReferenceBundle(t *testing.T) {
	ownedResults := func(field string, value any) []edit {
		return []edit{{Op: "copy", From: expand("@/streams/completed"), Path: expand("@/streams/own")},
			set("@/streams/own/config/name", "OWN"), set("@/streams/own/config/subjects", []string{"own"}), set("@/streams/own/config/"+field, value),
			set("@/consumers/reviewResults/stream", "own")}
	}
	for name, c := range map[string]struct {
		want  finding.Code
		edits []edit
	}{
		"lengths":             {finding.TokenDomain, []edit{set("@/tokenTypes/GroupId/minLength", 40)}},
		"import version":      {finding.ImportIdentity, []edit{set("@/imports/workers/version", "9.0.0")}},
		"import of itself":    {finding.ImportCycle, []edit{set("@/imports/workers/path", coordinator)}},
		"wildcard":            {finding.SubjectGrammar, []edit{set("/channels/completions/address", "demo.v1.{scopeId}.*")}},
		"unmapped":            {finding.ParameterMapping, []edit{remove("@/channels/completions/parameters/scopeId")}},
		"no profile channel":  {finding.ParameterMapping, []edit{remove("@/channels/completions")}},
		"stray channel":       {finding.ChannelReference, []edit{set("@/channels/gone", tree{"parameters": tree{}})}},
		"identity":            {finding.IdentityParameter, []edit{set("@/channels/reviewResults/publisherIdentity/peerParameter", "who")}},
		"stray operation":     {finding.OperationReference, []edit{remove("/operations/observeCompleted")}},
		"reply address":       {finding.RPCReply, []edit{set("/channels/pingReplies/address", "pong"), set("@/channels/pingReplies", tree{"parameters": tree{}})}},
		"reply without rules": {finding.RPCReply, []edit{remove("@/operations/ping/requestReply")}},
		"stream":              {finding.StreamReference, []edit{set("@/operations/publishCompleted/publish/stream", "gone")}},
		"consumer":            {finding.ConsumerReference, []edit{set("@/operations/auditCompleted/subscribe/consumer", "gone")}},
		"artifact":            {finding.NativeStream, []edit{set("@/streams/requests/pointer", "#/streams")}},
		"consumer artifact": {finding.NativeConsumer, []edit{{Op: "copy", From: expand("@/streams/requests"), Path: expand("@/consumers/other")},
			set("@/consumers/other/stream", "requests")}},
		"adapter":          {finding.AdapterReference, []edit{set("@/LIVE/audience/resolver", "gone")}},
		"input":            {finding.InputReference, []edit{set("@/LIVE/audience/input", "gone")}},
		"manifest":         {finding.BranchManifest, []edit{set("@/LIVE/dispatch", tree{"mode": "branches", "branchKey": "declared", "targetParameter": "peerId", "branchesInput": "gone"})}},
		"target":           {finding.TargetParameter, []edit{set("@/LIVE/dispatch/targetParameter", "gone")}},
		"success field":    {finding.PayloadBinding, []edit{set("@/LIVE/completion/success/field", "$message.payload#/gone")}},
		"cancel direction": {finding.CancelOperation, []edit{set("@/DURABLE/completion/cancelOperation", "receiveCancel")}},
		"cancel grace":     {finding.CancelGrace, []edit{set("@/DURABLE/completion/cancelTimeoutMs", 1001)}},
		"core request":     {finding.DurableTransport, []edit{set("@/DURABLE/requestOperation", "sendReview")}},
		"no request entry": {finding.DurableTransport, []edit{remove("@/operations/sendReviewDurable")}},
		"window":           {finding.DurableGrace, []edit{set("@/DURABLE/completion/deadlineMs", 117001)}},
		"equal window":     {"", []edit{set("@/DURABLE/completion/deadlineMs", 117000)}},
		"huge window":      {finding.DurableGrace, []edit{set("@/DURABLE/completion/deadlineMs", 1<<53-1)}},
		"result retention": {finding.DurableResultRetention, ownedResults("discard", "old")},
		"result window":    {finding.DurableResultGrace, ownedResults("duplicate_window", 1e9)},
		"subject type":     {finding.SubjectBindingType, []edit{set("@/LIVE/bindings/subject/scopeId", tree{"input": "operationId"})}},
		"context type":     {finding.SubjectBindingType, []edit{set("@/STEP/1/bindings/subject/scopeId", tree{"context": "nowMs"})}},
		"context fits": {"", []edit{set("@/STEP/1/bindings/payload", tree{"/operationId": tree{"context": "operationId"},
			"/outcome": tree{"literal": "failed"}, "/approvedPeers": tree{"stageInput": "/approvedPeers"}})}},
		"composed payload": {finding.PayloadBindingUnsupported, []edit{set("/components/schemas/ReviewRequest/minProperties", 1)}},
		"no message":       {finding.ExampleMessageSelection, []edit{set("/channels/completions/messages", tree{})}},
		"no payload":       {finding.PayloadBinding, []edit{remove("/components/messages/ReviewRequest/payload")}},
		"two messages":     {"", []edit{{Op: "copy", From: "/channels/reviewRequests/messages/request", Path: "/channels/reviewRequests/messages/again"}}},
		"step":             {finding.PipelineReference, []edit{set("@/STEP/0/interaction", "gone")}},
		"step direction":   {finding.PipelineDirection, []edit{set("@/STEP/1/operation", "auditCompleted")}},
		"first adapter":    {finding.PipelineRootInput, []edit{set("@/STEP/0/inputAdapter", "completedEvent")}},
		"link direction":   {finding.LinkDirection, []edit{set("@/links", []tree{{"send": "receiveReview", "receive": "receiveReview"}})}},
		"link language":    {finding.LinkLanguage, []edit{set("@/tokenTypes/PeerId/maxLength", 31)}},
		"link message":     {finding.LinkMessage, []edit{set("/channels/pingRequests/messages/ping/payload/additionalProperties", true)}},
		"link annotation":  {"", []edit{set("/channels/pingRequests/messages/ping/payload/description", "Are you there?")}},
		"no links":         {finding.UnlinkedChannelOverlap, []edit{remove("@/links")}},
		"anycast, no result": {"", []edit{remove("@/pipelines"), set("@/LIVE/completion", tree{"mode": "none"}),
			{Op: "copy", From: expand("@/adapters/summarize"), Path: expand("@/adapters/pick")}, set("@/adapters/pick/kind", "selection"),
			set("@/LIVE/dispatch/mode", "one-eligible"), set("@/LIVE/dispatch/selector", "pick")}},
		"durable gather": {"", []edit{remove("@/DURABLE/requestOperation"), set("@/DURABLE/dispatch", tree{"mode": "none", "branchKey": "declared", "branchesInput": "groupId"})}},
		"workflow adapter": {finding.AdapterKind, []edit{set("@/workflows", tree{"w": tree{"adapter": "summarize", "artifact": tree{"path": "review-native.json", "sha256": "none"},
			"inputSchema": "#/components/schemas/DocumentRef", "outputSchema": "#/components/schemas/DocumentRef"}})}},
		"old server":  {finding.ServerVersion, []edit{set("@/deployment/minimumServerVersion", "2.10.0")}},
		"not stored":  {finding.StreamCapture, []edit{set("@/streams/completed/config/subjects", []string{"demo.v1.lab.review.completed"})}},
		"wrong read":  {finding.ConsumerChannel, []edit{set("@/operations/auditCompleted/subscribe/consumer", "reviewResults")}},
		"two owners":  {finding.OwnerConflict, []edit{set("@/consumers/reviewResults/stream", "requests"), set("@/consumers/reviewResults/config/durable_name", "review_alfa")}},
		"parent path": {finding.BundlePath, []edit{set("/components/schemas/Other", tree{"$ref": "a/../review-native.json"})}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if findings := mutated(t, coordinator, c.edits...); c.want == "" {
				wantCodes(t, findings)
			} else if !slices.Contains(codes(findings), c.want) {
				t.Errorf("want %s, got:\n%s", c.want, findings)
			}
		})
	}
}

func TestReferenceBundleIsModelled(t *testing.T) {
	dir := referenceBundle(t)
	bundle := compile(t, contract.Options{Path: dir, LockSHA256: document.Digest([]byte(readFile(t, filepath.Join(dir, document.LockName))))})
	c := bundle.Contract("urn:example:review-coordinator")
	durable, step := c.Interactions[1], c.Pipelines[0].Steps[1]
	got := fmt.Sprintln(len(bundle.Definitions.Objects), object(t, bundle, "stream/REVIEW_REQUESTS").Authority, bundle.Definitions.Binding, len(c.Links),
		durable.Request.Stream, durable.Result.Consumer, durable.Sender.Contract.ID, durable.Cancel.Key, *durable.Delivery.Ownership, durable.Completion.Count,
		step.Operation.API, step.Bindings.Subject[0].Name, c.Operations[5].RequestReply.TimeoutMs)
	want := "8 external review-system 9 stream/REVIEW_REQUESTS consumer/REVIEW_RESULTS/review_results urn:example:review-worker sendCancel " +
		"{branchClaims 3000 1000 retry} 2 jetstream scopeId 1000\n"
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	if written := lock(t, dir); written != nil {
		t.Errorf("locking a bundle that is up to date wrote %v", written)
	}
}

func TestDraftIsAlsoValidAsVersion1(t *testing.T) {
	dir := referenceBundle(t)
	want := compile(t, contract.Options{Path: dir}).Definitions.Encode()
	for _, name := range []string{coordinator, "review-worker.asyncapi.yaml"} {
		name = filepath.Join(dir, name)
		writeFile(t, name, strings.Replace(readFile(t, name), "version: 0.2.0-draft", "version: natscontract/v1", 1))
	}
	lock(t, dir)
	if err := os.Remove(filepath.Join(dir, document.LockName)); err != nil {
		t.Fatal(err)
	}
	if compile(t, contract.Options{Path: dir}).Definitions.Encode() != want {
		t.Error("the definitions differ")
	}
}

// upstreamPath stands in for the one pattern of the upstream schema that needs lookahead.
type upstreamPath struct{ *regexp.Regexp }

func (p upstreamPath) MatchString(path string) bool {
	return p.Regexp.MatchString(path) && path[0] != '/' && !slices.Contains(strings.Split(path, "/"), "..")
}

// Each key of the reference profile in turn is removed or given another value: one of every kind, and each
// that the upstream schema or the profile has for a key of that name.
func TestDraftStructureAgreesWithTheUpstreamSchema(t *testing.T) {
	t.Parallel()
	dir := referenceBundle(t)
	compiler := jsonschema.NewCompiler()
	compiler.UseRegexpEngine(func(pattern string) (jsonschema.Regexp, error) {
		if strings.Contains(pattern, "(?!") {
			return upstreamPath{regexp.MustCompile(`^[A-Za-z0-9._/-]+$`)}, nil
		}
		return regexp.Compile(pattern)
	})
	schemaFile := filepath.Join(dir, "nats-contract-profile.schema.json")
	upstream, err := compiler.Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	whole := readTree(t, filepath.Join(dir, coordinator))[profile.Key].(tree)
	whole["tokenTypes"].(tree)["Region"] = tree{"kind": "enum", "values": []any{"eu"}}
	whole["workflows"] = tree{"w": tree{"adapter": "a", "artifact": walk(whole, []string{"streams", "requests", "artifact"}),
		"inputSchema": "#/components/schemas/A", "outputSchema": "#/components/schemas/A"}}
	known := map[string][]any{"fraction": {decode(t, `{"numerator": 1, "denominator": 2}`)}, "selector": {"a"}, "branchesInput": {"a"}, "literal": {"a"}}
	siblings := map[string][]string{"completion": {"fraction"}, "dispatch": {"selector", "branchesInput"}, "scopeId": {"literal"}}
	eachMapping(readTree(t, schemaFile), "", func(m tree, key string) {
		values, _ := m["enum"].([]any)
		if constant, ok := m["const"]; ok {
			values = append(values, constant)
		}
		known[key] = append(known[key], values...)
	})
	eachMapping(whole, "", func(m tree, parent string) {
		for key, value := range m {
			known[key], siblings[parent] = append(known[key], decode(t, encode(t, value))), append(siblings[parent], key)
		}
	})
	for key, values := range known {
		slices.SortFunc(values, func(a, b any) int { return strings.Compare(encode(t, a), encode(t, b)) })
		known[key] = slices.CompactFunc(values, func(a, b any) bool { return encode(t, a) == encode(t, b) })
	}
	kinds := decode(t, `[null, true, 0, 2, 1.0, 1.5, 9007199254740992, "", "a", "/a", "a/../b", "..a", "#/a~", [], ["a", "a"], {}]`).([]any)

	verdicts := map[bool]int{}
	for _, small := range oneEntryEach(t, whole) {
		compare := func(what string) {
			text, _ := json.Marshal(tree{profile.Key: small.profile})
			root, _ := document.Parse("a.json", text)
			var log finding.Log
			profile.Check(nil, root, profile.DraftVersion, &log)
			err := upstream.Validate(small.profile)
			if verdicts[err == nil]++; (err == nil) != (log.Errors() == 0) {
				t.Fatalf("%s: upstream says %v, and we say:\n%s", what, err, log.List())
			}
		}
		eachMapping(small.varied, small.key, func(m tree, parent string) {
			for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(siblings[parent], []string{"other", ""})))) {
				old, had := m[key]
				values := known[key]
				if had {
					values = slices.Concat(values, kinds)
				} else if values == nil {
					values = []any{"a"}
				}
				for _, m[key] = range values {
					compare(fmt.Sprintf("%s.%s = %v", parent, key, m[key]))
				}
				delete(m, key)
				if compare("without " + parent + "." + key); had {
					m[key] = old
				}
			}
		})
	}
	if verdicts[true] < 500 || verdicts[false] < 3000 {
		t.Errorf("too few comparisons: %v", verdicts)
	}
}

type smallProfile struct {
	profile tree
	key     string
	varied  any
}

// oneEntryEach splits a profile into small valid ones, which validate quickly.
func oneEntryEach(t *testing.T, whole tree) []smallProfile {
	base := func() tree {
		return decode(t, `{"version": "0.2.0-draft", "deployment": {"binding": "b", "minimumServerVersion": "2.11.0"}, "channels": {"c": {"parameters": {}}},
			"tokenTypes": {"T": {"kind": "enum", "values": ["a"]}}, "operations": {"o": {"subscribe": {"api": "core"}}}}`).(tree)
	}
	root, linked := base(), base()
	linked["links"] = whole["links"].([]any)[:2]
	all := []smallProfile{{root, "", root}, {linked, "links", linked["links"]}}
	for section, entries := range whole {
		if entries, ok := entries.(tree); ok && section != "deployment" {
			for key, entry := range entries {
				small := base()
				small[section] = tree{key: entry}
				all = append(all, smallProfile{small, section, entry})
			}
		}
	}
	return all
}

// eachMapping visits the mappings in and under value, each with the key that it stands under.
func eachMapping(value any, key string, visit func(m tree, key string)) {
	switch value := value.(type) {
	case tree:
		visit(value, key)
		for key, child := range value {
			eachMapping(child, key, visit)
		}
	case []any:
		for _, item := range value {
			eachMapping(item, key, visit)
		}
	}
}
