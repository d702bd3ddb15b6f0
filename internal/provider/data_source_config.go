package provider

import (
	"context"
	"fmt"
	"maps"

	"github.com/agext/levenshtein"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

var _ datasource.DataSourceWithConfigure = (*configDataSource)(nil)

// configDataSource is natscontract_stream or natscontract_consumer.
type configDataSource struct {
	dataSource
	kind topology.Kind
}

func newStreamDataSource() datasource.DataSource   { return newConfigDataSource(topology.KindStream) }
func newConsumerDataSource() datasource.DataSource { return newConfigDataSource(topology.KindConsumer) }

func newConfigDataSource(kind topology.Kind) datasource.DataSource {
	return &configDataSource{dataSource{name: string(kind)}, kind}
}

func (d *configDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	const streamName = "Name of the stream. For a store, that of its backing stream: `KV_<bucket>` or `OBJ_<bucket>`."
	attributes := fieldAttributes(topology.NewConfig(d.kind).Table())
	maps.Copy(attributes, map[string]schema.Attribute{
		"definitions": schema.StringAttribute{Required: true, Sensitive: true, MarkdownDescription: "The `definitions` of a `natscontract_bundle`."},
		"name":        schema.StringAttribute{Required: true, MarkdownDescription: streamName},
		"id":          schema.StringAttribute{Computed: true, MarkdownDescription: "The object's id in `rows`, `hold` and `retire`."},
		"authority":   schema.StringAttribute{Computed: true, MarkdownDescription: "`contract` or `external`."},
		"contract":    schema.StringAttribute{Computed: true, MarkdownDescription: "Id of the contract that declares the object."},
		"config_json": schema.StringAttribute{Computed: true, MarkdownDescription: "The native config, as JSON."},
	})
	if d.kind == topology.KindConsumer {
		attributes["stream"] = attributes["name"]
		attributes["name"] = schema.StringAttribute{Required: true, MarkdownDescription: "Durable name of the consumer."}
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: fmt.Sprintf("One declared %s, with every native field typed. It opens no connection.\n\n"+
			"Defaults are filled in, durations are nanoseconds, and a limit of -1 is unlimited. "+
			"A string, time or record that is not set is null, as is a default that only the server can choose.", d.kind),
		Attributes: attributes,
	}
}

func (d *configDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var encoded, name, stream string
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("definitions"), &encoded)...)
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("name"), &name)...)
	if d.kind == topology.KindConsumer {
		resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("stream"), &stream)...)
	}
	if resp.Diagnostics.HasError() {
		return
	}
	definitions := d.session.decodeDefinitions(encoded, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	o := definitions.Backing(name)
	if d.kind == topology.KindConsumer {
		o = definitions.Object(topology.ConsumerID(stream, name))
	}
	if o == nil {
		resp.Diagnostics.AddAttributeError(path.Root("name"), "No such "+string(d.kind), d.undeclared(definitions, stream, name))
		return
	}

	typ := resp.State.Schema.Type().TerraformType(ctx).(tftypes.Object)
	values := configValues(o, typ)
	for attribute, text := range map[string]string{
		"definitions": encoded, "name": name, "stream": stream, "id": o.ID.String(),
		"authority": string(o.Authority), "contract": o.Contract, "config_json": string(topology.Encode(o.Native())),
	} {
		if typ.AttributeTypes[attribute] != nil {
			values[attribute] = tftypes.NewValue(tftypes.String, text)
		}
	}
	resp.State.Raw = tftypes.NewValue(typ, values)
}

// undeclared says that there is no such object, and which one is closest.
func (d *configDataSource) undeclared(definitions *topology.Definitions, stream, name string) string {
	describe := func(stream, name string) string {
		if d.kind == topology.KindConsumer {
			return fmt.Sprintf("%q on the stream %q", name, stream)
		}
		return fmt.Sprintf("%q", name)
	}
	wanted, closest, least := describe(stream, name), "", 0
	for _, o := range definitions.Objects {
		if o.ID.IsStream() != (d.kind == topology.KindStream) {
			continue
		}
		candidate := describe(o.ID.Parent, o.ID.Name)
		if o.ID.IsStream() {
			candidate = describe("", o.ID.Stream())
		}
		if distance := levenshtein.Distance(wanted, candidate, nil); closest == "" || distance < least {
			closest, least = candidate, distance
		}
	}
	const selected = "With select, they hold only what those contracts declare and read."
	if closest == "" {
		return fmt.Sprintf("The definitions hold no %s at all. %s", d.kind, selected)
	}
	return fmt.Sprintf("The definitions hold no %s %s. The closest is %s. Use the name that it has on the server, not its key in the contract. %s", d.kind, wanted, closest, selected)
}
