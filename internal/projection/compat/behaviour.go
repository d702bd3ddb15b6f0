package compat

import (
	"cmp"
	"reflect"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
)

// behaviour is a link, adapter, interaction, pipeline or workflow. Nothing here runs one, so no change to one is proven.
type behaviour struct {
	item string
	// content is equal for two that say the same, wherever they stand in their files.
	content []any
}

func (c *comparison) compareBehaviour(old, next *contract.Contract) {
	for a, b := range paired(c.behaviours(old), c.behaviours(next), func(b *behaviour) string { return b.item }) {
		switch item := cmp.Or(a, b).item; {
		case a == nil:
			c.add(report.Proven, behaviourAdded, item, "")
		case b == nil:
			c.add(report.Broken, behaviourRemoved, item, "")
		case !reflect.DeepEqual(a.content, b.content):
			c.add(report.Unproven, behaviourChanged, item, "")
		}
	}
}

func (c *comparison) behaviours(of *contract.Contract) []*behaviour {
	var all []*behaviour
	add := func(item string, content ...any) { all = append(all, &behaviour{item, content}) }
	schema := func(s *contract.Schema) string {
		if s == nil {
			return ""
		}
		return string(c.schemas.text(s))
	}
	name := func(o *contract.Operation) string {
		switch {
		case o == nil:
			return ""
		case o.Contract == of:
			return o.Key
		default:
			return o.Contract.ID + "#" + o.Key
		}
	}
	for _, link := range of.Links {
		add("links/" + name(link.Send) + " to " + name(link.Receive))
	}
	for _, a := range of.Adapters {
		add("adapters/"+a.Key, a.Kind, a.Version, schema(a.Input), schema(a.Output))
	}
	for _, i := range of.Interactions {
		var inputs []string
		for _, input := range i.Inputs {
			inputs = append(inputs, input.Name, input.Source, schema(input.Schema), cmp.Or(input.TokenType, &contract.TokenType{}).Domain.Text())
		}
		add("interactions/"+i.Key, name(i.Request), name(i.Result), name(i.Receiver), name(i.Sender), name(i.Cancel), name(i.CancelResult),
			inputs, i.Bindings, i.Audience, i.Dispatch, i.Delivery, i.Correlation, i.Completion, i.Aggregation)
	}
	for _, p := range of.Pipelines {
		content := []any{p.OnFailure}
		for _, step := range p.Steps {
			content = append(content, cmp.Or(step.Interaction, &contract.Interaction{}).Key, name(step.Operation), step.InputAdapter, step.Bindings)
		}
		add("pipelines/"+p.Key, content...)
	}
	for _, w := range of.Workflows {
		add("workflows/"+w.Key, w.Adapter, w.Digest, schema(w.Input), schema(w.Output))
	}
	return all
}
