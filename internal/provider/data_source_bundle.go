package provider

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/sourcegraph/conc/iter"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

var _ datasource.DataSourceWithConfigure = (*bundleDataSource)(nil)

func newBundleDataSource() datasource.DataSource {
	return &bundleDataSource{dataSource{name: "bundle"}}
}

type bundleDataSource struct{ dataSource }

func (*bundleDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	attributes := bundleInputAttributes()
	maps.Copy(attributes, map[string]schema.Attribute{
		"details": schema.BoolAttribute{Optional: true,
			MarkdownDescription: "Set to `false` to leave `contracts`, `channels`, `streams`, `consumers`, `buckets` and `object_stores` null. They are most of a large plan's time and state."},
		"definitions": schema.StringAttribute{Computed: true, Sensitive: true,
			MarkdownDescription: "The compiled topology, for `natscontract_topology` and the other data sources. It is opaque, and changes only when the topology does. With `select`, it holds what those contracts declare and the streams that their consumers and copies read."},
		"digest":        schema.StringAttribute{Computed: true, MarkdownDescription: "SHA-256 of `bundle.lock.json` or, without one, of the names and digests of all files read."},
		"contracts":     contractColumns.attribute("The contracts, by id."),
		"channels":      channelColumns.attribute("The channels, by key; by `CONTRACT_ID#key` where contracts give one key different addresses. The subject functions take an entry."),
		"streams":       streamColumns.attribute("The streams, by name."),
		"consumers":     consumerColumns.attribute("The consumers, by `STREAM/name`."),
		"buckets":       storeColumns.attribute("The key-value buckets, by name."),
		"object_stores": storeColumns.attribute("The object stores, by name."),
	})
	resp.Schema = schema.Schema{Attributes: attributes,
		MarkdownDescription: "Compiles AsyncAPI contracts to native JetStream definitions, and reports every mistake with its file and line. It opens no connection."}
}

func (d *bundleDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var details types.Bool
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("details"), &details)...)
	brief := details.Equal(types.BoolValue(false))
	bundle := d.session.compileBundle(ctx, readBundleInputs(ctx, req.Config, &resp.Diagnostics), contract.Options{SelectionOnly: brief}, &resp.Diagnostics)
	if bundle == nil {
		return
	}
	encoded := make(chan string)
	go d.session.encodeAndPrepare(bundle.Definitions, encoded)
	outputs := wireObject{}
	if !brief {
		outputs = bundleDetails(bundle)
	}
	outputs["digest"] = bundle.Digest // From here on the bundle, which is most of the memory, can be freed.
	outputs["definitions"] = <-encoded
	setLargeOutputs(ctx, outputs)
}

// bundleDetails returns the maps as wire values, since the framework's would take longer than compiling.
func bundleDetails(bundle *contract.Bundle) wireObject {
	objects := map[topology.Kind]map[string]*topology.Object{}
	for _, o := range bundle.Deployment(bundle.Definitions.Binding).Objects {
		key := o.ID.Name
		if o.ID.Parent != "" {
			key = o.ID.Parent + "/" + key
		}
		if objects[o.ID.Kind] == nil {
			objects[o.ID.Kind] = map[string]*topology.Object{}
		}
		objects[o.ID.Kind][key] = o
	}
	contracts := map[string]*contract.Contract{}
	for _, c := range bundle.Contracts {
		contracts[c.ID] = c
	}
	return wireObject{
		"contracts": contractColumns.value(contracts), "channels": channelColumns.value(channelsByKey(bundle)),
		"streams": streamColumns.value(objects[topology.KindStream]), "consumers": consumerColumns.value(objects[topology.KindConsumer]),
		"buckets": storeColumns.value(objects[topology.KindBucket]), "object_stores": storeColumns.value(objects[topology.KindObjectStore]),
	}
}

func channelsByKey(bundle *contract.Bundle) map[string]*contract.Channel {
	sharing := map[string][]*contract.Channel{}
	for _, c := range bundle.Contracts {
		if c.Binding == bundle.Definitions.Binding || c.Binding == "" {
			for _, ch := range c.Channels {
				sharing[ch.Key] = append(sharing[ch.Key], ch)
			}
		}
	}
	byKey := make(map[string]*contract.Channel, len(sharing))
	for key, channels := range sharing {
		alike := true
		for _, ch := range channels[1:] {
			alike = alike && ch.Address == channels[0].Address && maps.Equal(parameterDomains(ch), parameterDomains(channels[0]))
		}
		if alike {
			byKey[key] = channels[0]
			continue
		}
		for _, ch := range channels {
			byKey[ch.Contract.ID+"#"+key] = ch
		}
	}
	return byKey
}

func parameterDomains(ch *contract.Channel) map[string]string {
	if ch.Family == nil {
		return nil
	}
	return ch.Family.DomainTexts()
}

// column is one attribute of a map's entries, which stand for values of type T.
type column[T any] struct {
	name   string
	schema schema.Attribute
	value  func(T) any
}

type columns[T any] []column[T]

func (cs columns[T]) attribute(doc string) schema.MapNestedAttribute {
	attributes := map[string]schema.Attribute{}
	for _, c := range cs {
		attributes[c.name] = c.schema
	}
	return schema.MapNestedAttribute{Computed: true, MarkdownDescription: doc, NestedObject: schema.NestedAttributeObject{Attributes: attributes}}
}

func (cs columns[T]) value(entries map[string]T) wireObject {
	keys := slices.Collect(maps.Keys(entries))
	encoded := iter.Map(keys, func(key *string) msgpack.RawMessage {
		attributes := make(wireObject, len(cs))
		for _, c := range cs {
			attributes[c.name] = c.value(entries[*key])
		}
		entry, _ := msgpack.Marshal(attributes) // Text, lists and maps always encode.
		return entry
	})
	values := make(wireObject, len(keys))
	for i, key := range keys {
		values[key] = encoded[i]
	}
	return values
}

func textColumn[T any](name, doc string, get func(T) string) column[T] {
	return column[T]{name, schema.StringAttribute{Computed: true, MarkdownDescription: doc}, func(entry T) any { return wireText(get(entry)) }}
}

func listColumn[T any](name, doc string, get func(T) []string) column[T] {
	return column[T]{name, schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: doc}, func(entry T) any {
		return append([]string{}, get(entry)...) // A nil list would be null.
	}}
}

func objectColumns(more ...column[*topology.Object]) columns[*topology.Object] {
	return append(more,
		textColumn("name", "Its name.", func(o *topology.Object) string { return o.ID.Name }),
		textColumn("authority", "`contract` if it is created and updated, `external` if it is only compared.", func(o *topology.Object) string { return string(o.Authority) }),
		textColumn("contract", "Id of the contract that declares it.", func(o *topology.Object) string { return o.Contract }),
		textColumn("config_json", "Its native config; for a store, that of its stream.", func(o *topology.Object) string { return string(topology.Encode(o.Native())) }),
	)
}

var (
	streamColumns = objectColumns(listColumn("subjects", "Subjects that it captures; empty where they are left to another owner.", func(o *topology.Object) []string {
		s := topology.Normal(o.Stream())
		if o.Ignore.Has(topology.OfStream.Subjects) {
			return s.Subjects
		}
		return s.Captured()
	}))
	consumerColumns = objectColumns(
		textColumn("stream", "Name of its stream.", func(o *topology.Object) string { return o.ID.Parent }),
		listColumn("filters", "Subjects that it delivers; empty for all.", func(o *topology.Object) []string { return topology.Normal(o.Consumer()).Filters() }),
	)
	storeColumns = objectColumns(textColumn("stream", "Name of the stream that backs it.", func(o *topology.Object) string { return o.ID.Stream() }))

	contractColumns = columns[*contract.Contract]{
		textColumn("title", "Its `info.title`.", func(c *contract.Contract) string { return c.Title }),
		textColumn("version", "Its `info.version`.", func(c *contract.Contract) string { return c.Version }),
		textColumn("file", "Its path from the bundle's folder.", func(c *contract.Contract) string { return c.File }),
		textColumn("digest", "SHA-256 of that file.", func(c *contract.Contract) string { return c.Digest }),
		textColumn("profile", "Version of its `x-nats-contract`; null for plain AsyncAPI.", func(c *contract.Contract) string { return string(c.Profile) }),
		textColumn("binding", "Its deployment binding, if any.", func(c *contract.Contract) string { return c.Binding }),
	}
	channelColumns = columns[*contract.Channel]{
		textColumn("address", "Its address, with `parameters` bound; null if it has none.", func(ch *contract.Channel) string { return ch.Address }),
		textColumn("filter", "The address with `*` for each parameter; null if it is no NATS subject.", func(ch *contract.Channel) string {
			if ch.Family == nil {
				return ""
			}
			return ch.Family.Filter()
		}),
		{"parameters", schema.MapAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: "Domain of each parameter; `*` is any token."},
			func(ch *contract.Channel) any {
				domains := wireObject{}
				for name, domain := range parameterDomains(ch) {
					domains[name] = wireText(domain)
				}
				return domains
			}},
	}
)
