package contract

import (
	"cmp"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/native"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// This file gives each {$parameter: NAME, default: VALUE} its value.

// valueParameter is such a mapping, checked. Fallback is nil where it has no default.
type valueParameter struct {
	name         string
	at, fallback *node
}

// readValueParameter returns false if it has reported a mistake.
func (c *compiler) readValueParameter(n *node) (valueParameter, bool) {
	before := c.log.Errors()
	p := valueParameter{name: n.Get(document.ParameterKey).Text(), at: n, fallback: n.Get("default")}
	if c.used[p.name] = true; p.name == "" {
		c.report(finding.ProfileStructure, n, "$parameter has no name.").WithFix("Write {$parameter: NAME, default: VALUE}.")
	}
	for key, value := range n.Entries() {
		switch {
		case key.Text() == document.ParameterKey:
		case key.Text() != "default":
			c.report(finding.ProfileStructure, key, "A $parameter has the unknown key %q.", key.Text()).WithFix("%s", finding.Suggest(key.Text(), []string{"default"}, "remove it"))
		case value.IsBlank():
			c.report(finding.ProfileStructure, key, "The default of %s has no value.", p.name).WithFix("Give it one, or remove it.")
		case holdsParameter(value):
			c.report(finding.ProfileStructure, key, "The default of %s holds another $parameter.", p.name).WithFix("Write a value.")
		}
	}
	return p, c.log.Errors() == before
}

func holdsParameter(n *node) bool {
	for _, value := range n.Entries() {
		if holdsParameter(value) {
			return true
		}
	}
	return n.IsParameter() || slices.ContainsFunc(n.Items(), holdsParameter)
}

// given reports whether the options have a value for p. Terraform's null arrives as empty text.
func (c *compiler) given(p valueParameter) bool { return c.options.Parameters[p.name] != "" }

// valueOf returns the given value as a node of a kind, where Absent is any JSON, or else the default. It is nil
// after a finding, which never quotes the value: that may be a seed's.
func (c *compiler) valueOf(o *object, p valueParameter, kind document.Kind) *node {
	if !c.given(p) {
		if p.fallback == nil {
			c.leaveUnbound(o, finding.New(finding.ParameterUnbound, p.at.Position(), "The parameter %s has no value and no default.", p.name).
				WithFix("Give it one in parameters, or by --parameter %s=VALUE, or add default: VALUE here.", p.name))
		}
		return p.fallback
	}
	text := c.options.Parameters[p.name]
	value := document.TextAt(p.at, text)
	if kind != document.String {
		value = document.JSONAt(p.at, text)
	}
	if value == nil || kind != document.Absent && value.Kind() != kind {
		wanted := "JSON"
		if kind != document.Absent {
			wanted = kind.String()
		}
		c.report(finding.ParameterValue, p.at, "The parameter %s must be %s here, and its value is not.", p.name, wanted).
			WithFix("Give it as JSON, which in Terraform is jsonencode(VALUE).")
		return nil
	}
	c.substituted[p.at.Position()] = p.name
	return value
}

// checkDefaults reads a config with every parameter at its default, so that a slip does not wait until it is in effect.
func (c *compiler) checkDefaults(s section, config *node) {
	config = native.Substitute(s.table, config, func(n *node, _ *topology.Field, _ document.Kind) *node {
		if p, ok := c.readValueParameter(n); ok {
			return p.fallback
		}
		return nil
	})
	config, _ = withoutReferences(config)
	native.Reader{Log: &c.log, Bind: func(n *node) string { return c.bindOpen(n.Text()) }}.Read(s.table, config, newRecord(s.kind))
}

// substituteConfig resolves the parameters in the object's config.
func (c *compiler) substituteConfig(o *object, s section) {
	if written := o.entry.Get("config"); holdsParameter(written) {
		c.checkDefaults(s, written)
	}
	o.config = native.Substitute(s.table, o.config, func(n *node, f *topology.Field, kind document.Kind) *node {
		p, ok := c.readValueParameter(n)
		if ok && !o.Selected && !c.given(p) && !s.identifies(f) {
			o.varying = o.varying.With(f)
			return p.fallback
		}
		var value *node
		if ok {
			value = c.valueOf(o, p, kind)
		}
		if value == nil {
			o.bad = append(o.bad, f.Name)
		}
		return value
	})
}

// substituteSeed resolves the parameters in a seed's value, which schema describes if it is not nil.
func (c *compiler) substituteSeed(o *object, value, schema *node) *node {
	if !value.IsParameter() {
		return value.Rewrite(func(key, part *node) *node {
			if key == nil {
				return c.substituteSeed(o, part, schema.Get("items"))
			}
			return c.substituteSeed(o, part, cmp.Or(schema.Get("properties", key.Text()), schema.Get("additionalProperties")))
		})
	}
	p, ok := c.readValueParameter(value)
	switch {
	case !ok:
		return nil
	case !o.Selected && !c.given(p) && p.fallback == nil:
		o.seedsVary = true
		return nil
	}
	return c.valueOf(o, p, seedKind(schema, p.fallback))
}

var schemaKinds = map[string]document.Kind{
	"string": document.String, "integer": document.Number, "number": document.Number, "boolean": document.Bool, "array": document.List, "object": document.Map,
}

// seedKind takes a seeded value's kind from its schema, or else from its default. With neither it is text.
func seedKind(schema, fallback *node) document.Kind {
	types, values := texts(schema.Get("type")), schema.Get("enum").Items()
	switch kind := schemaKinds[schema.Get("type").Text()]; {
	case kind != document.Absent:
		return kind
	case len(types) > 0 && !slices.Contains(types, "string"):
		return document.Absent
	case len(values) > 0 && !slices.ContainsFunc(values, func(v *node) bool { return v.Kind() != values[0].Kind() }):
		return values[0].Kind()
	case fallback.IsSet():
		return fallback.Kind()
	}
	return document.String
}

// nameParameters says where the value came from in each finding about one that the file does not show.
func (c *compiler) nameParameters(findings Findings) {
	for i, f := range findings {
		if name, ok := c.substituted[f.Position]; ok {
			findings[i] = finding.New(f.Code, f.Position, "%s The value is that of the parameter %s.", f.Problem, name).WithFix("%s", f.Fix).As(f.Severity)
		}
	}
}
