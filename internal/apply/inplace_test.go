package apply_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// inPlace is a change of one field that needs no approval. Its texts are the fields of stream A or of its consumer c.
type inPlace struct {
	field    *topology.Field
	old, new string
	// level is the oldest JetStream API level that takes the change.
	level     int
	clustered bool
	// others is declared too, before and after.
	others string
}

var (
	ofStream, ofConsumer = topology.OfStream, topology.OfConsumer

	inPlaceChanges = []inPlace{
		{field: ofStream.Description, new: "description: orders"},
		{field: ofStream.Metadata, new: "metadata: {team: shop}"},
		{field: ofStream.Compression, new: "compression: s2"},
		{field: ofStream.Compression, old: "compression: s2"},
		{field: ofStream.DuplicateWindow, old: "duplicate_window: 1m", new: "duplicate_window: 1s"},
		{field: ofStream.DuplicateWindow, old: "duplicate_window: 1s", new: "duplicate_window: 1m"},
		{field: ofStream.NoAck, old: "no_ack: true"},
		{field: ofStream.AllowDirect, new: "allow_direct: true"},
		{field: ofStream.AllowRollup, new: "allow_rollup_hdrs: true"},
		{field: ofStream.Republish, new: "republish: {src: a.>, dest: out.>}"},
		{field: ofStream.SubjectDeleteMarkerTTL, old: markers, new: markers + ", subject_delete_marker_ttl: 1m"},
		{field: ofStream.SubjectDeleteMarkerTTL, old: markers + ", subject_delete_marker_ttl: 1m", new: markers},
		{field: ofStream.SubjectTransform, new: "subject_transform: {src: b.>, dest: a.b.>}"},
		{field: ofStream.Republish, old: "republish: {src: a.1, dest: out.1}", new: "republish: {src: a.>, dest: out.>}"},
		{field: ofStream.AllowAtomic, new: "allow_atomic: true", level: 2},
		{field: ofStream.AllowBatched, new: "allow_batched: true", level: 4},
		{field: ofStream.Subjects, old: "subjects: [a.1]", new: "subjects: [a.>]"},
		{field: ofStream.Retention, old: "retention: interest", new: "retention: limits"},
		{field: ofStream.Replicas, new: "num_replicas: 3", level: 5, clustered: true},
		{field: ofStream.Replicas, old: "num_replicas: 2", new: "num_replicas: 3", clustered: true},
		{field: ofStream.Placement, new: "placement: {tags: [ssd]}"},
		{field: ofStream.MaxConsumers, old: "max_consumers: 5", new: "max_consumers: 9", level: 3},
		{field: ofStream.MaxMsgSize, old: "max_msg_size: 100", new: "max_msg_size: 1000"},
		{field: ofStream.MaxMsgs, old: "max_msgs: 3, discard: new", new: "max_msgs: 9, discard: new"},
		{field: ofStream.MaxBytes, old: "max_bytes: 1000", new: "max_bytes: 2000"},
		{field: ofStream.MaxAge, old: "max_age: 1h", new: "max_age: 2h"},
		{field: ofStream.MaxMsgsPerSubject, old: "max_msgs_per_subject: 3", new: "max_msgs_per_subject: 9"},
		{field: ofStream.Discard, new: "discard: new"},
		{field: ofStream.DiscardNewPerSubject, old: "discard: new, max_msgs_per_subject: 3, discard_new_per_subject: true", new: "discard: new"},
		{field: ofStream.FirstSeq, old: "first_seq: 100", new: "first_seq: 10"},
		{field: ofStream.Sources, old: "sources: [{name: B}]", new: "sources: [{name: B}, {name: C}]", others: "stream/B: {}; stream/C: {}", level: 4},
		{field: ofStream.ConsumerLimits, old: "consumer_limits: {inactive_threshold: 1h, max_ack_pending: 1000}", new: "consumer_limits: {inactive_threshold: 2h, max_ack_pending: 1000}"},

		{field: ofConsumer.Description, new: "description: billing"},
		{field: ofConsumer.Metadata, new: "metadata: {team: shop}"},
		{field: ofConsumer.AckWait, old: "ack_wait: 1h", new: "ack_wait: 2m"},
		{field: ofConsumer.AckWait, old: "ack_wait: 2m", new: "ack_wait: 1h"},
		{field: ofConsumer.Backoff, new: "backoff: [2m, 5m]"},
		{field: ofConsumer.Backoff, old: "backoff: [2m, 5m]"},
		{field: ofConsumer.RateLimit, old: pushed, new: pushed + ", rate_limit_bps: 1000000"},
		{field: ofConsumer.RateLimit, old: pushed + ", rate_limit_bps: 1000000", new: pushed},
		{field: ofConsumer.SampleFreq, new: "sample_freq: 50%"},
		{field: ofConsumer.MaxAckPending, old: "max_ack_pending: 100", new: "max_ack_pending: 1"},
		{field: ofConsumer.MaxAckPending, old: pushed + ", max_ack_pending: 100", new: pushed + ", max_ack_pending: 1"},
		{field: ofConsumer.MaxAckPending, old: pushed + ", max_ack_pending: 1", new: pushed + ", max_ack_pending: 100"},
		{field: ofConsumer.MaxBatch, old: "max_batch: 1", new: "max_batch: 10"},
		{field: ofConsumer.MaxExpires, old: "max_expires: 1m", new: "max_expires: 2m"},
		{field: ofConsumer.MaxBytes, old: "max_bytes: 1000", new: "max_bytes: 2000"},
		{field: ofConsumer.PriorityGroups, old: "priority_policy: overflow, priority_groups: [jobs]", new: "priority_policy: overflow, priority_groups: [jobs, more]"},
		{field: ofConsumer.PriorityPolicy, old: "priority_policy: overflow, priority_groups: [jobs]"},
		{field: ofConsumer.PriorityTimeout, old: pinned + ", priority_timeout: 5m", new: pinned + ", priority_timeout: 9m"},
		{field: ofConsumer.HeadersOnly, old: "headers_only: true"},
		{field: ofConsumer.FilterSubject, new: "filter_subject: '>'"},
		{field: ofConsumer.FilterSubjects, old: "filter_subjects: [a.>]", new: "filter_subjects: [a.*, a.*.>]"},
		{field: ofConsumer.MaxDeliver, old: "max_deliver: 2", new: "max_deliver: 5"},
		{field: ofConsumer.InactiveThreshold, old: "inactive_threshold: 1h"},
		{field: ofConsumer.Replicas, new: "num_replicas: 1"},
		{field: ofConsumer.DeliverSubject, old: pushed, new: "deliver_subject: push.second"},
	}
)

const (
	markers = "allow_msg_ttl: true, allow_rollup_hdrs: true"
	pushed  = "deliver_subject: push.first"
	pinned  = "priority_policy: pinned_client, priority_groups: [jobs]"
)

func (c inPlace) onConsumer() bool { return slices.Contains(topology.ConsumerTable.Fields, c.field) }

func (c inPlace) topology(fields string) string {
	stream, consumer := "A{"+fields+"}", "c{}"
	switch {
	case c.onConsumer():
		stream, consumer = "A{}", "c{"+fields+"}"
	case c.field == ofStream.Subjects:
		stream = "stream/A: {" + fields + "}"
	}
	return strings.Join([]string{stream, consumer, c.others}, "; ")
}

// A server can accept a change, show it in the config, and deliver nothing afterwards.
func TestMessagesStillFlowAfterAChangeInPlace(t *testing.T) {
	t.Parallel()
	for _, c := range inPlaceChanges {
		t.Run(c.field.Name+" from "+c.old+" to "+c.new, func(t *testing.T) {
			t.Parallel()
			var options []testbroker.Option
			if c.clustered {
				options = append(options, testbroker.Cluster())
			}
			s := newSite(t, options...)
			s.broker.NeedLevel(t, c.level)
			c.run(s)
		})
	}
}

func (c inPlace) run(s *site) {
	s.declare(c.topology(c.old)).approve().converge()
	app := s.startApplication()
	for _, text := range []string{"processed", "waiting"} {
		must(s, s.broker.Conn.Publish("a.1", []byte(text)))
	}
	app.next()
	s.waitForLastMessage("waiting")

	object := id(s, "stream/A")
	if c.onConsumer() {
		object = id(s, "consumer/A/c")
	}
	if c.field == ofConsumer.DeliverSubject {
		must(s, app.pushes.Unsubscribe())
		must(s, s.broker.Conn.Flush())
	}
	p, _ := s.declare(c.topology(c.new)).plan()
	if row := p.Row(object); row.Verdict != verdict.Update || !row.Alters(c.field) {
		s.Fatalf("the plan does not update %s unasked:\n%s", c.field.Name, explain(p))
	}
	s.converge()
	// A client cannot keep a delivery subject or a priority policy that is gone.
	if c.field == ofConsumer.DeliverSubject || c.field == ofConsumer.PriorityPolicy {
		app = s.startApplication()
	}

	testbroker.Eventually(s, "a publish to be acknowledged", func() error {
		_, err := s.broker.JS.Publish(s.Context(), "a.1", []byte("later"), jetstream.WithMsgID("later"))
		return err
	})
	for _, want := range []string{"waiting", "later"} {
		if got := app.next(); got != want {
			s.Fatalf("the consumer got %q, want %q", got, want)
		}
	}
}

func (s *site) waitForLastMessage(text string) {
	s.Helper()
	stream, err := s.broker.JS.Stream(s.Context(), "A")
	must(s, err)
	testbroker.Eventually(s, "the stream to store "+text, func() error {
		last, err := stream.GetLastMsgForSubject(s.Context(), "a.1")
		if err == nil && string(last.Data) != text {
			return jetstream.ErrMsgNotFound
		}
		return err
	})
}

// application reads consumer c, by pull or by push, as its config stood when it started.
type application struct {
	*site
	pushes *nats.Subscription
	pulls  jetstream.Consumer
	group  string
}

func (s *site) startApplication() application {
	s.Helper()
	config := s.broker.Must(s, "CONSUMER.INFO.A.c", nil).Get("config")
	app := application{site: s, group: config.Get("priority_groups.0").Str}
	var err error
	if subject := config.Get("deliver_subject").Str; subject != "" {
		app.pushes, err = s.broker.Conn.SubscribeSync(subject)
	} else {
		app.pulls, err = s.broker.JS.Consumer(s.Context(), "A", "c")
	}
	must(s, err)
	return app
}

// next takes one message, acknowledges it, and returns its payload.
func (a application) next() string {
	a.Helper()
	const wait = 20 * time.Second
	if a.pushes != nil {
		message, err := a.pushes.NextMsg(wait)
		must(a, err)
		must(a, message.AckSync(nats.AckWait(wait)))
		return string(message.Data)
	}
	options := []jetstream.FetchOpt{jetstream.FetchMaxWait(wait)}
	if a.group != "" {
		options = append(options, jetstream.FetchPriorityGroup(a.group))
	}
	message, err := a.pulls.Next(options...)
	must(a, err)
	must(a, message.DoubleAck(a.Context()))
	return string(message.Data())
}

// The rules are private to their package, so this test reads their source.
func TestEverySafeRuleHasAChangeInPlace(t *testing.T) {
	t.Parallel()
	file, err := parser.ParseFile(token.NewFileSet(), "../plan/rules.go", nil, 0)
	must(t, err)
	handles := map[string]any{"stream": ofStream, "consumer": ofConsumer}
	safe := map[*topology.Field]bool{}
	for node := range ast.Preorder(file) {
		literal, ok := node.(*ast.CompositeLit)
		if !ok || literal.Type != nil {
			continue
		}
		keyed := map[string]ast.Expr{}
		for _, element := range literal.Elts {
			if pair, ok := element.(*ast.KeyValueExpr); ok {
				keyed[pair.Key.(*ast.Ident).Name] = pair.Value
			}
		}
		if handle, ok := keyed["field"].(*ast.SelectorExpr); ok && keyed["refusal"] == nil {
			table := reflect.Indirect(reflect.ValueOf(handles[handle.X.(*ast.Ident).Name]))
			safe[table.FieldByName(handle.Sel.Name).Interface().(*topology.Field)] = true
		}
	}
	for _, c := range inPlaceChanges {
		if !safe[c.field] {
			t.Errorf("%s has a case and no safe rule", c.field.Name)
		}
	}
	// The server derives mirror_direct from a local origin, and it decides who answers reads, not who gets messages.
	delete(safe, ofStream.MirrorDirect)
	for field := range safe {
		if !slices.ContainsFunc(inPlaceChanges, func(c inPlace) bool { return c.field == field }) {
			t.Errorf("a rule calls a change of %s safe, and no case shows that messages still flow", field.Name)
		}
	}
}
