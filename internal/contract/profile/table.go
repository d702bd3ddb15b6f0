package profile

import (
	"sync"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// The extension's key and versions.
const (
	Key          = "x-nats-contract"
	DraftVersion = "0.2.0-draft"
	Version1     = "natscontract/v1"
)

// maxSafe is the largest integer that every JSON reader keeps exact.
const maxSafe = 1<<53 - 1

var (
	draftShape = sync.OnceValue(tableBuilder{}.profile)
	v1Shape    = sync.OnceValue(tableBuilder{v1: true}.profile)
)

// tableBuilder builds the table of one version. Version 1 is a superset: it adds keys and requires fewer.
type tableBuilder struct{ v1 bool }

// requiredInDraft makes a field that only the draft requires.
func (d tableBuilder) requiredInDraft(name string, s *shape, doc string) field {
	return field{name, s, doc, !d.v1}
}

func (d tableBuilder) either(draft, v1 *shape) *shape {
	if d.v1 {
		return v1
	}
	return draft
}

func (d tableBuilder) profile() *shape {
	var least int64
	if !d.v1 {
		least = 1
	}
	root := record(
		required("version", d.either(oneOf(DraftVersion), oneOf(Version1)), "Version of the profile."),
		d.requiredInDraft("deployment", d.deployment(), "Where the contract's objects live."),
		optional("imports", dictOf(d.importEntry(), 0), "Other contracts, by alias."),
		optional("links", listOf(d.link(), 0), "Operations that talk to each other. Their subjects and payloads must agree."),
		d.requiredInDraft("tokenTypes", dictOf(d.tokenType(), least), "Named domains for the parameters of addresses."),
		d.requiredInDraft("channels", dictOf(d.channel(), least), "NATS details of the document's channels, by the same keys."),
		d.requiredInDraft("operations", dictOf(d.operation(), least), "NATS details of the document's operations, by the same keys."),
		optional("streams", dictOf(d.stream(), 0), "Streams, by a key that is also their default name."),
		optional("consumers", dictOf(d.consumer(), 0), "Durable consumers, by a key that is also their default name."),
		optional("adapters", dictOf(adapter(), 0), "Typed interfaces that the application implements."),
		optional("interactions", dictOf(d.interaction(), 0), "Requests to an audience, and the rules for their results."),
		optional("pipelines", dictOf(d.pipeline(), 0), "Sequences of interactions and publications."),
		optional("workflows", dictOf(d.workflow(), 0), "Processes that another engine defines."),
	)
	if !d.v1 {
		return root
	}
	overrides := func(table *topology.Table) *shape { return dictOf(config(table), 0) }
	return root.and(
		optional("separator", oneOf(".", "/"), "What separates the tokens of addresses; . by default. With /, lamp/{id}/lit is the subject lamp.{id}.lit."),
		optional("buckets", dictOf(d.bucket(), 0), "Key-value buckets, by a key that is also their default name."),
		optional("objectStores", dictOf(d.store(topology.ObjectStoreTable), 0), "Object stores, by a key that is also their default name."),
		optional("environments", dictOf(record(
			optional("deployment", d.deployment(), "Overrides of the deployment."),
			optional("streams", overrides(topology.StreamTable), "Config fields to override, by the stream's key."),
			optional("consumers", overrides(topology.ConsumerTable), "Config fields to override, by the consumer's key."),
			optional("buckets", overrides(topology.BucketTable), "Config fields to override, by the bucket's key."),
			optional("objectStores", overrides(topology.ObjectStoreTable), "Config fields to override, by the store's key."),
		), 0), "Overrides, by the name of the environment."),
	)
}

func (d tableBuilder) link() *shape {
	s := record(
		required("send", d.reference("operation"), "The sending operation."),
		required("receive", d.reference("operation"), "The receiving operation."),
	)
	if d.v1 {
		s.and(optional("as", text(), "The address that the receiver's account knows the sender's subjects by, with the sender's parameters."))
	}
	return s
}

func (d tableBuilder) deployment() *shape {
	s := record(
		d.requiredInDraft("binding", text(), "Name of the system, account and domain. Contracts with one binding share a topology."),
		d.requiredInDraft("minimumServerVersion", matching(`^[0-9]+\.[0-9]+\.[0-9]+$`, "a version such as 2.11.0"), "Oldest server to support. Newer fields are refused."),
	)
	if !d.v1 {
		return s
	}
	// Both become tokens of subjects.
	name := matching(`^[^\x00-\x20\x7f.*>{}$]{1,128}$`, "a name of up to 128 characters, with no whitespace and none of . * > { } $")
	return s.and(
		optional("account", name, "The binding's NATS account. What crosses to another account gets exports and imports."),
		optional("domain", name, "The binding's JetStream domain."),
	)
}

func (d tableBuilder) path() *shape {
	const segment = `(?:\.?|\.?[A-Za-z0-9_-][A-Za-z0-9._-]*|\.\.[A-Za-z0-9._-]+)` // anything but ".."
	inside := matching(`^(?:\.|\.?[A-Za-z0-9_-][A-Za-z0-9._-]*|\.\.[A-Za-z0-9._-]+)(?:/`+segment+`)*$`, "a path inside the bundle, of letters, digits and . _ - /")
	return d.either(inside, text())
}

func digest() *shape {
	return matching(`^[0-9a-f]{64}$`, "64 hexadecimal digits in lower case, or '' for the lock command to fill in")
}

func (d tableBuilder) importEntry() *shape {
	return record(
		d.requiredInDraft("contract", text(), "The id that the file must have."),
		d.requiredInDraft("version", text(), "The info.version that the file must have."),
		required("path", d.path(), "Path of the file, from this one."),
		d.requiredInDraft("sha256", digest(), "Digest that the file must have."),
	)
}

func (d tableBuilder) artifact() *shape {
	s := record(
		required("path", d.path(), "Path of the file, from this one."),
		d.requiredInDraft("sha256", digest(), "Digest that the file must have."),
	)
	s.orText = d.v1
	return s
}

// reference makes the shape of a key of this contract, or of another's.
func (d tableBuilder) reference(what string) *shape {
	if !d.v1 && what != "operation" {
		return text()
	}
	s := record(
		required("contract", text(), "Id or import alias of the other contract."),
		required(what, text(), "Key of the "+what+" in that contract."),
	)
	s.orText, s.keepsRef = true, what == "channel"
	return s
}

func (d tableBuilder) tokenType() *shape {
	length := integer(1, subject.MaxTokenLength)
	pattern := []string{"alphabet", "first", "minLength", "maxLength", "prefix"}
	s := record(
		d.requiredInDraft("kind", oneOf("token", "enum"), "Whether the type is a pattern or a list of values."),
		optional("values", setOf(d.either(matching(`^[A-Za-z0-9_-]{1,128}$`, "up to 128 letters, digits, _ and -"), text()), 1), "The tokens of an enum."),
		optional("alphabet", oneOf("lower", "ascii", "hex"), "Characters after the prefix; ascii by default."),
		optional("first", oneOf("letter", "any"), "The first character after the prefix; any by default."),
		optional("minLength", length, "Least length, with the prefix; 1 by default."),
		optional("maxLength", length, "Greatest length, with the prefix; 128 by default."),
		optional("prefix", matching(`^[A-Za-z0-9_-]*$`, "letters, digits, _ and -"), "Text that every token starts with."),
	).where(when("kind", "enum").need("values"), when("kind", "token").forbid("values"), when("values").forbid(pattern...))
	if d.v1 {
		return s
	}
	return s.where(when("kind", "token").need(pattern...))
}

func (d tableBuilder) channel() *shape {
	return record(
		d.requiredInDraft("parameters", dictOf(text(), 0), "Token type of each parameter."),
		optional("filters", dictOf(text(), 0), "Named subscriptions to parts of the channel."),
		optional("publisherIdentity", record(
			d.requiredInDraft("kind", oneOf("subject-permission"), "How the identity is enforced."),
			required("peerParameter", text(), "The parameter that holds the publisher's identity."),
		), "Ties a parameter to whoever publishes."),
	)
}

func (d tableBuilder) operation() *shape {
	api := d.requiredInDraft("api", oneOf("core", "jetstream"), "Core NATS or JetStream; jetstream by default where a stream or consumer is named.")
	return record(
		optional("publish", record(
			api,
			d.requiredInDraft("confirmation", oneOf("none", "stream-ack"), "What the publisher waits for."),
			optional("stream", d.reference("stream"), "The stream that acknowledges."),
		).where(
			when("api", "core").fix("confirmation", "none").forbid("stream"),
			when("api", "jetstream").need("stream"),
			when("stream").fix("confirmation", "stream-ack"),
			when("confirmation", "stream-ack").need("stream"),
		), "How a send is published."),
		optional("subscribe", record(
			api,
			optional("consumer", d.reference("consumer"), "The consumer to read through."),
		).where(when("api", "core").forbid("consumer"), when("api", "jetstream").need("consumer")), "How a receive subscribes."),
		optional("requestReply", record(
			d.requiredInDraft("routing", oneOf("native-inbox"), "Where the reply goes."),
			d.requiredInDraft("completion", oneOf("first-response"), "When the request is over."),
			d.requiredInDraft("timeoutMs", integer(1, maxSafe), "How long to wait."),
		), "Makes a Core send a request."),
	).where(always().one("publish", "subscribe"), when("requestReply").need("publish").forbid("publish.stream"))
}

func config(table *topology.Table) *shape { return &shape{form: configForm, table: table} }

func (d tableBuilder) object(config *shape) *shape {
	s := record(
		d.requiredInDraft("authority", oneOf(string(topology.ByContract), string(topology.External)), "Who owns the config; contract by default. An external object is compared and never written."),
		optional("config", config, "Native fields."),
		optional("artifact", d.artifact(), "File that holds an external object's config."),
		optional("pointer", matching(`^#(?:/(?:[^~]|~[01])*)?$`, "a pointer such as '#/streams/orders', in quotes"), "Where in the artifact the config is."),
	).where(when("artifact").need("authority").fix("authority", "external").forbid("config"), when("pointer").need("artifact"))
	if d.v1 {
		return s.and(
			optional("ignore", setOf(text(), 0), "Fields that another owner sets: not compared, and kept on update."),
			optional("createdBy", oneOf(string(topology.ByApplication), string(topology.ByTerraform)),
				"Who creates the object; whoever did, by default. With application it gets no owner mark, and the application may create and update it."),
			optional("renamedFrom", text(), "The name that the object had on the broker. While it exists only under that, its row is a migration."),
		).where(when("authority", "external").forbid("createdBy", "renamedFrom"))
	}
	return s.where(when("authority", "contract").need("config"), when("authority", "external").need("artifact", "pointer"))
}

func invariants() field {
	var names []string
	for _, invariant := range topology.Invariants() {
		names = append(names, string(invariant))
	}
	return optional("invariants", setOf(oneOf(names...), 0), "Properties that it has from its creation on.")
}

func (d tableBuilder) stream() *shape {
	if d.v1 {
		return d.object(config(topology.StreamTable)).and(
			optional("channels", setOf(d.reference("channel"), 1), "Channels to store. They give the subjects, unless config has them."), invariants())
	}
	positive := integer(1, maxSafe)
	return d.object(allRequired(map[string]*shape{
		"name": text(), "subjects": setOf(text(), 1), "retention": oneOf("limits", "interest", "workqueue"), "storage": oneOf("file", "memory"),
		"num_replicas": {form: integerForm, values: []string{"1", "3", "5"}}, "discard": oneOf("old", "new"),
		"max_age": positive, "max_msgs": positive, "max_bytes": positive, "duplicate_window": positive,
	}, topology.StreamTable))
}

func (d tableBuilder) consumer() *shape {
	stream := required("stream", d.reference("stream"), "The stream or store to read.")
	if d.v1 {
		return d.object(config(topology.ConsumerTable)).and(stream,
			optional("channels", setOf(d.reference("channel"), 1), "Channels to deliver. They give the filters, unless config has them."),
			optional("draining", &shape{form: booleanForm}, "The consumer reads the backlog of a subject that its stream no longer stores."))
	}
	positive := integer(1, maxSafe)
	return d.object(allRequired(map[string]*shape{
		"durable_name": text(), "filter_subject": text(), "ack_policy": oneOf("explicit"), "deliver_policy": oneOf("all", "new"),
		"replay_policy": oneOf("instant"), "ack_wait": positive, "max_deliver": positive, "max_ack_pending": positive,
	}, topology.ConsumerTable)).and(stream)
}

// allRequired makes one of the draft's closed configs, in the order of the field table.
func allRequired(shapes map[string]*shape, table *topology.Table) *shape {
	s := record()
	for _, f := range table.Fields {
		if shapes[f.Name] != nil {
			s.and(required(f.Name, shapes[f.Name], f.Doc))
		}
	}
	return s
}

func (d tableBuilder) store(table *topology.Table) *shape {
	return d.object(config(table)).and(invariants(),
		optional("access", oneOf("none", "read", "write"), "What the application does with the contents; write by default, and read where external."),
		optional("from", d.reference("stream"), "Another contract's store, in any binding, that the application uses. Only access may stand beside it."),
	).where(when("from").forbid("authority", "config", "artifact", "ignore", "createdBy", "renamedFrom", "invariants", "seeds", "schema"))
}

func (d tableBuilder) bucket() *shape {
	data := &shape{form: dataForm}
	return d.store(topology.BucketTable).and(
		optional("seeds", dictOf(record(
			optional("set", data, "Fields to overwrite, or the whole value as text."),
			optional("fill", data, "Fields to add where absent, or text for a missing key."),
		), 0), "Wanted content, by key."),
		optional("schema", data, "JSON Schema of the seeded values. It closes their fields."),
	)
}
