package contract

import (
	"cmp"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// bindingSite is the bindings that build the messages of a sending operation.
type bindingSite struct {
	op           *operation
	at, bindings *node
	// inputs is an interaction's.
	inputs map[string]*Input
	// pipeline is set for a step, which has a stage input unless the step before it has no output.
	pipeline bool
	stage    *Schema
}

// payloads returns the payload of each message of an operation; one that declares none may be anything.
func (c *compiler) payloads(op *operation, at *node) []*Schema {
	if len(op.Messages) == 0 {
		c.report(finding.ExampleMessageSelection, at, "The payload of %q is needed, but its channel has no message.", op.Key).WithFix("Give the channel a message with a payload.")
	}
	var payloads []*Schema
	for _, m := range op.Messages {
		if m.Payload == nil || c.require(m.Payload.node) != nil {
			payloads = append(payloads, cmp.Or(m.Payload, &Schema{files: c.files}))
		}
	}
	return payloads
}

// descend returns the schema at a JSON Pointer, which is written at the node at. It goes through properties only.
func (c *compiler) descend(schema *Schema, pointer string, at *node) *Schema {
	n := schema.node
	for _, step := range document.Steps(pointer) {
		properties := c.require(n.Get("properties"))
		if properties.Get(step) == nil {
			c.report(finding.PayloadBinding, at, "%s leads nowhere: the schema has no property %q there.", pointer, step).
				WithFix("%s", finding.Suggest(step, properties.Keys(), "add it to the schema's properties"))
			return nil
		}
		if n = c.require(properties.Get(step)); n == nil {
			return nil
		}
	}
	return &Schema{Format: schema.Format, node: n, files: c.files}
}

func (c *compiler) checkBindings(site bindingSite) {
	c.checkSubjectBindings(site)
	sources := site.bindings.Get("payload")
	if !c.checkTargetsDisjoint(sources) {
		return
	}
	for _, payload := range c.payloads(site.op, site.at) {
		var targets [][]string
		for key, source := range c.entries(sources) {
			if target := c.descend(payload, key.Text(), key); target != nil {
				targets = append(targets, document.Steps(key.Text()))
				c.checkPayloadSource(site, source, target)
			}
		}
		if len(targets) == sources.Len() && payload.node != nil {
			c.checkCovered(payload.node, "", targets, cmp.Or(site.bindings.Key("payload"), site.at))
		}
	}
}

func (c *compiler) checkTargetsDisjoint(sources *node) bool {
	before := c.log.Errors()
	for key := range c.entries(sources) {
		for outer := key.Text(); outer != ""; {
			if outer = outer[:strings.LastIndexByte(outer, '/')]; sources.Key(outer) != nil {
				c.report(finding.OverlappingBindings, key, "%q lies inside %q, which is bound too.", key.Text(), outer).WithFix("Bind either the whole or its parts.")
			}
		}
	}
	return c.log.Errors() == before
}

// buildable lists the keywords that hold for an object whenever they hold for each property that is bound.
var buildable = []string{"type", "properties", "required", "additionalProperties"}

// checkCovered checks that targets, which are paths from location on, give every required value under it.
func (c *compiler) checkCovered(schema *node, location string, targets [][]string, at *node) {
	if slices.ContainsFunc(targets, func(steps []string) bool { return len(steps) == 0 }) {
		return
	}
	plain := !slices.ContainsFunc(schema.Keys(), func(keyword string) bool { return !slices.Contains(buildable, keyword) && !isAnnotation(keyword) })
	if !plain || schema.Get("type").Text() != "object" {
		c.report(finding.PayloadBindingUnsupported, at, "The payload at %q is not a plain object, so it cannot be built from parts.", location).WithFix("Bind %q as a whole.", location)
		return
	}
	below := map[string][][]string{}
	names := texts(schema.Get("required"))
	for _, steps := range targets {
		below[steps[0]], names = append(below[steps[0]], steps[1:]), append(names, steps[0])
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		child := location + "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(name)
		if below[name] == nil {
			c.report(finding.UnboundPayload, at, "The payload requires %s, and nothing is bound to it.", child).WithFix("Add a binding for %s.", child)
			continue
		}
		c.checkCovered(c.require(c.require(schema.Get("properties")).Get(name)), child, below[name], at)
	}
}

// sourceSchema returns the schema of a pipeline's stageInput or context source, or nil.
func (c *compiler) sourceSchema(site bindingSite, source *node) *Schema {
	switch pointer, property := source.Get("stageInput"), source.Get("context"); {
	case property != nil && site.pipeline:
		return c.contextSchema(property.Text())
	case pointer == nil:
	case site.stage == nil:
		c.reportNoOutput(pointer)
	default:
		return c.descend(site.stage, pointer.Text(), pointer)
	}
	return nil
}

func (c *compiler) checkPayloadSource(site bindingSite, source *node, target *Schema) {
	find(c, site.inputs, source.Get("input"), finding.InputReference, "input", "inputs")
	if from := c.sourceSchema(site, source); from != nil && target.node != nil && !c.identical(from, target) {
		c.report(finding.PayloadBindingType, source, "The schema of this source differs from that of its target.").WithFix("Give both the same schema, through $ref, or add an inputAdapter.")
	}
	if literal := source.Get("literal"); literal != nil && !target.accepts(literal) {
		c.report(finding.PayloadBindingType, literal, "The target's schema refuses this literal.").WithFix("Write a value that fits it.")
	}
}

func (c *compiler) checkSubjectBindings(site bindingSite) {
	ch, sources := site.op.channel, site.bindings.Get("subject")
	if ch.broken {
		return
	}
	for _, p := range ch.Parameters {
		if sources.Key(p.Name) == nil {
			c.report(finding.SubjectBinding, cmp.Or(site.bindings.Key("subject"), site.at), "Nothing is bound to {%s} in %s.", p.Name, ch.Address).WithFix("Add a subject binding for %s.", p.Name)
		}
	}
	for key, source := range sources.Entries() {
		if p := ch.parameter(key.Text()); p == nil {
			c.report(finding.SubjectBinding, key, "The channel %q has no parameter {%s}.", ch.Key, key.Text()).WithFix("%s", ch.suggestParameter(key.Text()))
		} else if !c.fitsDomain(site, source, p.Domain) {
			c.report(finding.SubjectBindingType, source, "This source does not fit {%s}, which must be %s.", p.Name, p.Domain).WithFix("Give the source and the parameter the same token type.")
		}
	}
}

// fitsDomain is also true of a source that is checked only at run time, or that has a mistake of its own.
func (c *compiler) fitsDomain(site bindingSite, source *node, domain subject.Domain) bool {
	if input := find(c, site.inputs, source.Get("input"), finding.InputReference, "input", "inputs"); input != nil {
		return input.TokenType != nil && (input.TokenType.Domain.Equal(domain) || site.op.unit.Profile == V1 && domain.Contains(input.TokenType.Domain))
	}
	if literal := source.Get("literal"); literal != nil {
		return literal.Kind() == document.String && domain.Accepts(literal.Text())
	}
	from := c.sourceSchema(site, source)
	switch {
	case from == nil:
		return true
	case source.Get("context") != nil:
		return from.node.Get("type").Text() == "string"
	}
	enum := from.node.Get("enum").Items()
	refused := func(value *node) bool { return value.Kind() != document.String || !domain.Accepts(value.Text()) }
	return len(enum) > 0 && !slices.ContainsFunc(enum, refused) || c.identical(from, c.syntheticSchema(domainSchema(domain)))
}
