package provider

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

type topologyModel struct {
	Definitions  types.String   `tfsdk:"definitions"`
	Approvals    types.Map      `tfsdk:"approvals"`
	Migrate      types.Map      `tfsdk:"migrate"`
	Allow        types.List     `tfsdk:"allow"`
	Hold         types.Map      `tfsdk:"hold"`
	Retire       types.Set      `tfsdk:"retire"`
	AdoptFrom    types.Set      `tfsdk:"adopt_from"`
	After        types.List     `tfsdk:"after"`
	ForceDestroy types.Bool     `tfsdk:"force_destroy"`
	Timeouts     timeouts.Value `tfsdk:"timeouts"`

	Declared types.String `tfsdk:"declared"`
	Rows     types.Map    `tfsdk:"rows"`
	Refused  types.Map    `tfsdk:"refused"`
	Adopted  types.Map    `tfsdk:"adopted"`
	Target   types.String `tfsdk:"target"`
	Revision types.String `tfsdk:"revision"`
}

// inputsKnown reports whether everything that decides the rows is known.
func (m *topologyModel) inputsKnown(ctx context.Context) bool {
	for _, input := range []attr.Value{m.Definitions, m.Approvals, m.Migrate, m.Allow, m.Hold, m.Retire, m.AdoptFrom, m.After} {
		if value, err := input.ToTerraformValue(ctx); err != nil || !value.IsFullyKnown() {
			return false
		}
	}
	return true
}

// sameInputs reports whether every input but the definitions is as it was.
func (m *topologyModel) sameInputs(prior *topologyModel) bool {
	inputs := func(m *topologyModel) []attr.Value {
		return []attr.Value{m.Approvals, m.Migrate, m.Allow, m.Hold, m.Retire, m.AdoptFrom, m.After, m.ForceDestroy, m.Timeouts}
	}
	return slices.EqualFunc(inputs(m), inputs(prior), attr.Value.Equal)
}

// request decodes known inputs. The definitions are nil where that failed.
func (m *topologyModel) request(ctx context.Context, s *session, memory history.Memory, diags *diag.Diagnostics) plan.Request {
	request := plan.Request{Definitions: s.decodeDefinitions(m.Definitions.ValueString(), diags), Memory: memory}
	if request.Definitions == nil {
		return request
	}
	request.Hold = m.holds(request, diags)
	var retire []string
	request.Approvals = guard.Approvals{Tokens: tokensOf(m.Approvals), Migrations: tokensOf(m.Migrate), Standing: allowances(ctx, m.Allow, diags)}
	diags.Append(m.AdoptFrom.ElementsAs(ctx, &request.AdoptFrom, false)...)
	diags.Append(m.Retire.ElementsAs(ctx, &retire, false)...)
	for _, key := range retire {
		request.Retire = append(request.Retire, idOf(key, request, diags))
	}
	return request
}

// destruction is the request of a forced destroy.
func (m *topologyModel) destruction(memory history.Memory, diags *diag.Diagnostics) plan.Request {
	return plan.Destruction(memory, m.holds(plan.Request{Definitions: &topology.Definitions{}, Memory: memory}, diags))
}

func (m *topologyModel) holds(known plan.Request, diags *diag.Diagnostics) map[topology.ID]string {
	holds := map[topology.ID]string{}
	for key, reason := range linesOf(m.Hold) {
		holds[idOf(key, known, diags)] = reason
	}
	return holds
}

// idOf is the reverse of keyOf. Only a name beyond ASCII can have another spelling on the broker.
func idOf(key string, known plan.Request, diags *diag.Diagnostics) topology.ID {
	if utf8.RuneCountInString(key) < len(key) {
		ids := slices.Collect(maps.Keys(known.Memory.Objects))
		for _, o := range known.Definitions.Objects {
			ids = append(ids, o.ID)
		}
		if i := slices.IndexFunc(ids, func(id topology.ID) bool { return keyOf(id) == key }); i >= 0 {
			return ids[i]
		}
	}
	id, err := topology.ParseID(key)
	if err != nil {
		diags.AddError("Invalid object id", err.Error()+".")
	}
	return id
}

// tokensOf, linesOf and linesValue convert maps without the framework's reflection, which is slow on thousands of rows.
func tokensOf(value types.Map) map[string]int64 {
	tokens := map[string]int64{}
	for token, limit := range value.Elements() {
		if number := limit.(types.Number).ValueBigFloat(); number != nil {
			tokens[token], _ = number.Int64() // ValidateConfig has refused any other number.
		}
	}
	return tokens
}

func linesOf(value types.Map) map[string]string {
	elements := value.Elements()
	lines := make(map[string]string, len(elements))
	for id, line := range elements {
		lines[id] = line.(types.String).ValueString()
	}
	return lines
}

func linesValue(lines map[string]string) types.Map {
	elements := make(map[string]attr.Value, len(lines))
	for id, line := range lines {
		elements[id] = types.StringValue(line)
	}
	return types.MapValueMust(types.StringType, elements)
}

// privateState is the framework's type of that name, which it does not export.
type privateState interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

// The keys of private state.
const (
	memoryKey    = "memory"
	instanceKey  = "instance"
	deletionsKey = "deletions"
)

// readPrivate decodes a key into value, and leaves value alone where the key is absent.
func readPrivate(ctx context.Context, private privateState, key string, value any, diags *diag.Diagnostics) {
	stored, d := private.GetKey(ctx, key)
	diags.Append(d...)
	if len(stored) > 0 {
		addPrivateError(diags, json.Unmarshal(stored, value))
	}
}

func writePrivate(ctx context.Context, private privateState, key string, value any, diags *diag.Diagnostics) {
	stored, err := json.Marshal(value)
	addPrivateError(diags, err)
	diags.Append(private.SetKey(ctx, key, stored)...)
}

func decodeMemory(stored string, diags *diag.Diagnostics) history.Memory {
	if stored == "" {
		return history.Memory{}
	}
	memory, err := history.Decode(stored)
	addPrivateError(diags, err)
	return memory
}

func storedMemory(ctx context.Context, private privateState, diags *diag.Diagnostics) (stored string) {
	readPrivate(ctx, private, memoryKey, &stored, diags)
	return stored
}

// writeMemory returns the stored form.
func writeMemory(ctx context.Context, private privateState, memory history.Memory, diags *diag.Diagnostics) string {
	stored, err := memory.Encode()
	addPrivateError(diags, err)
	writePrivate(ctx, private, memoryKey, stored, diags)
	return stored
}

func addPrivateError(diags *diag.Diagnostics, err error) {
	if err != nil {
		diags.AddError("Unreadable private state", "The topology's history cannot be read: "+err.Error()+
			". To start afresh, remove the resource with `terraform state rm`; that deletes nothing, and the next apply adopts what exists.")
	}
}
