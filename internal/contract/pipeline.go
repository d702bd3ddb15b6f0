package contract

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

func (c *compiler) readPipelines(u *unit) {
	for key, entry := range c.entries(u.profile.Get("pipelines")) {
		if u.invalid[entry] {
			continue
		}
		p := &Pipeline{Key: key.Text(), Position: key.Position(), OnFailure: "stop"}
		var output *Schema
		for _, written := range entry.Get("steps").Items() {
			var ok bool
			// After a mistake, what the next step is given is not known.
			if output, ok = c.readStep(u, p, written, output); !ok {
				break
			}
		}
		u.Pipelines = append(u.Pipelines, p)
	}
}

// readStep adds a step, and returns its output.
func (c *compiler) readStep(u *unit, p *Pipeline, written *node, stage *Schema) (*Schema, bool) {
	name, adapter := cmp.Or(written.Get("interaction"), written.Get("operation")), written.Get("inputAdapter")
	step := Step{InputAdapter: adapter.Text(), Bindings: describeBindings(written.Get("bindings"))}
	step.Interaction = find(c, u.interactions, written.Get("interaction"), finding.PipelineReference, "interaction", "interactions")
	op := c.useOperation(u, written.Get("operation"), Send, finding.PipelineDirection)
	var own *Schema
	if step.Interaction != nil {
		own = c.argumentSchema(step.Interaction)
	} else if op != nil && len(c.payloads(op, name)) > 0 {
		step.Operation, own = op.Operation, c.payloads(op, name)[0]
	}
	switch {
	case own == nil:
		return nil, false
	case len(p.Steps) == 0 && adapter != nil:
		c.report(finding.PipelineRootInput, adapter, "The first step has no earlier output to transform.").WithFix("Remove its inputAdapter.")
		return nil, false
	case len(p.Steps) == 0:
		stage = own
	case adapter != nil:
		transform := c.findAdapter(u, adapter, "transform")
		if transform == nil || transform.Input == nil || transform.Output == nil || !c.checkFeeds(stage, transform.Input, adapter) {
			return nil, false
		}
		stage = transform.Output
	}
	p.Steps = append(p.Steps, step)
	if op != nil {
		c.checkBindings(bindingSite{op: op, at: name, bindings: written.Get("bindings"), pipeline: true, stage: stage})
		return nil, true
	}
	ok := c.checkFeeds(stage, own, name)
	if step.Interaction.Aggregation == "" {
		return nil, ok
	}
	aggregation := u.adapters[step.Interaction.Aggregation]
	if aggregation == nil {
		return nil, false
	}
	return aggregation.Output, ok && aggregation.Output != nil
}

func (c *compiler) checkFeeds(stage, wanted *Schema, at *node) bool {
	switch {
	case stage == nil:
		c.reportNoOutput(at)
	case !c.identical(stage, wanted):
		c.report(finding.PipelineSchema, at, "%q takes another schema than it is given here.", at.Text()).WithFix("Give both the same schema, or put a transform adapter between them.")
	default:
		return true
	}
	return false
}

func (c *compiler) reportNoOutput(at *node) {
	c.report(finding.PipelineOutputUnsupported, at, "The step before this one declares no output.").WithFix("Only an interaction with an aggregation has one.")
}

// syntheticSchema returns a schema that no file holds. Its references, if any, must be local.
func (c *compiler) syntheticSchema(text []byte) *Schema {
	root, _ := document.Parse("schema.json", text)
	return &Schema{node: root, files: c.files}
}

// argumentSchema returns the schema of the object that holds an interaction's arguments.
func (c *compiler) argumentSchema(in *Interaction) *Schema {
	var properties *node
	required := []string{}
	for _, input := range in.Inputs {
		if input.Source != "argument" {
			continue
		}
		schema := input.Schema
		if input.TokenType != nil {
			schema = c.syntheticSchema(domainSchema(input.TokenType.Domain))
		}
		if schema == nil {
			return nil
		}
		properties, required = properties.With(input.Name, schema.node), append(required, input.Name)
	}
	s := c.syntheticSchema(marshal(map[string]any{"type": "object", "properties": struct{}{}, "required": required, "additionalProperties": false}))
	if properties != nil {
		s.node = s.node.With("properties", properties)
	}
	return s
}

func marshal(plain any) []byte {
	text, _ := json.Marshal(plain) // Maps, lists and scalars always encode.
	return text
}

// domainSchema returns the schema that the profile gives a token domain. Its text is fixed, since it is compared.
func domainSchema(domain subject.Domain) []byte {
	p, ok := domain.Pattern()
	switch {
	case domain.IsAny():
		return marshal(map[string]any{"type": "string"})
	case !ok:
		return marshal(map[string]any{"type": "string", "enum": domain.Values()})
	}
	const digits, upper, lower = "0123456789", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz"
	letters, all := lower, `\-`+digits+"_"+lower
	switch p.Alphabet {
	case subject.ASCII:
		letters, all = upper+lower, `\-`+digits+upper+"_"+lower
	case subject.Hex:
		letters, all = "abcdef", digits+"abcdef"
	case subject.Lower:
	}
	pattern := "^" + strings.ReplaceAll(p.Prefix, "-", `\-`)
	if p.FirstLetter {
		pattern += "[" + letters + "]"
	}
	return marshal(map[string]any{"type": "string", "minLength": p.MinLength, "maxLength": p.MaxLength, "pattern": pattern + "[" + all + `]*(?![\s\S])`})
}

// contextSchema returns the schema of a property of the runtime context.
func (c *compiler) contextSchema(property string) *Schema {
	const milliseconds = `{"type": "integer", "minimum": 0, "maximum": 9007199254740991}`
	special := map[string]string{
		"contractDigest": `{"type": "string", "pattern": "^[0-9a-f]{64}$"}`,
		"operationId":    `{"type": "string", "pattern": "^op[0-9a-f]{64}$"}`,
		"nowMs":          milliseconds,
		"deadlineMs":     `{"anyOf": [` + milliseconds + `, {"type": "null"}]}`,
	}
	return c.syntheticSchema([]byte(cmp.Or(special[property], `{"type": "string", "minLength": 1}`)))
}
