package contract

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/native"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// reportInput reports a mistake in the options, which have no place in a file.
func (c *compiler) reportInput(code finding.Code, format string, args ...any) *finding.Finding {
	return c.log.Report(code, c.wholeBundle(c.options), format, args...)
}

// parameter returns the value for {name}. It refuses $, which starts the server's own subjects and, in a transform,
// names a wildcard.
func (c *compiler) parameter(name string) (string, bool) {
	c.used[name] = true
	value, ok := c.options.Parameters[name]
	if ok && (!subject.ValidToken(value) || strings.ContainsAny(value, "*>{}$")) {
		c.notTokens[name] = true
	}
	return value, ok
}

// tokenFindings stands in for the compiler's findings, most of which would only follow from these.
func (c *compiler) tokenFindings() Findings {
	findings := c.loader.log.List()
	for _, name := range slices.Sorted(maps.Keys(c.notTokens)) {
		findings.Add(finding.New(finding.ParameterValue, c.wholeBundle(c.options), "The parameter %s is %q, which is not one plain token.", name, c.options.Parameters[name]).
			WithFix("Give a value that is not empty and has no whitespace and none of . * > { } $."))
	}
	return findings
}

// bind returns a name or subject of an object with its parameters bound.
func (c *compiler) bind(o *object, n *node) string {
	return native.Bind(n.Text(), func(name string) (string, bool) {
		value, ok := c.parameter(name)
		if ok {
			return value, true
		}
		c.leaveUnbound(o, finding.New(finding.ParameterUnbound, n.Position(), "%q holds the parameter {%s}, which has no value.", n.Text(), name).
			WithFix("Give it one in parameters, or by --parameter %s=VALUE. To match any token in a subject, write *.", name))
		return "", false
	})
}

// leaveUnbound reports a parameter with no value only in a selected contract, because a template for tenants may
// share the folder.
func (c *compiler) leaveUnbound(o *object, problem *finding.Finding) {
	if o.Selected {
		c.log.Add(problem)
	} else {
		o.unbound = problem
	}
}

// checkParametersUsed catches a misspelt name, which would leave a wildcard where one tenant was meant.
func (c *compiler) checkParametersUsed() {
	if c.partial() || c.log.Full() {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(c.options.Parameters)) {
		if !c.used[name] && !c.whole.usesParameter(name) {
			c.reportInput(finding.ParameterUnused, "No contract holds {%s} or $parameter: %s.", name, name).
				WithFix("%s", finding.Suggest(name, slices.Sorted(maps.Keys(c.used)), "remove it"))
		}
	}
}

func (c *compiler) checkEnvironment() {
	name, known := c.options.Environment, c.environments()
	if name == "" || c.partial() {
		return
	}
	if !slices.Contains(known, name) && !c.whole.definesEnvironment(name) {
		c.reportInput(finding.EnvironmentUnknown, "No contract defines the environment %q.", name).
			WithFix("%s", finding.Suggest(name, known, "add "+name+": {} under environments"))
		return
	}
	for _, u := range c.units {
		if own := u.profile.Get("environments"); own.Len() > 0 && u.environment == nil {
			c.log.Add(finding.New(finding.EnvironmentUnknown, u.profile.Key("environments").Position(), "This contract has no environment %q, so its base values apply.", name).
				WithFix("Add it, as %s: {} if nothing differs.", name).As(finding.Warning))
		}
	}
}

func (u *unit) deployment(key string) *node {
	return cmp.Or(u.environment.Get("deployment", key), u.profile.Get("deployment", key))
}

func (c *compiler) readDeployment(u *unit) {
	u.Binding = u.deployment("binding").Text()
	minimum := u.deployment("minimumServerVersion")
	if minimum == nil || u.invalid[minimum] {
		return
	}
	if version, err := topology.ParseVersion(minimum.Text()); err == nil && !version.Before(topology.V2_11) {
		u.MinimumServer = version
	} else {
		c.report(finding.ServerVersion, minimum, "Server %s is not supported.", minimum.Text()).WithFix("Write %s or later.", topology.V2_11)
	}
}

func (u *unit) hasObjects() bool {
	return slices.ContainsFunc(sections, func(s section) bool { return u.profile.Get(s.key).Len() > 0 })
}

func bindingsOf(units []*unit, counts func(*unit) bool) []string {
	var names []string
	for _, u := range units {
		if u.Binding != "" && counts(u) {
			names = append(names, u.Binding)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// chooseBinding settles each contract's binding and whether it is selected, and returns the binding to deploy.
func (c *compiler) chooseBinding() (binding string, chosen bool) {
	if c.bindings = bindingsOf(c.units, func(*unit) bool { return true }); c.whole != nil {
		c.bindings = c.whole.bindings
	}
	named := c.bindings
	if len(named) == 0 {
		named = []string{c.options.Binding}
	}
	for _, u := range c.units {
		u.Selected = u.owned && len(c.options.Select) == 0 && !c.options.surveying || slices.Contains(c.options.Select, u.ID)
		if len(named) == 1 {
			u.Binding = named[0]
		} else if u.Binding == "" && u.hasObjects() {
			c.report(finding.BindingAmbiguous, u.profile, "This contract names no binding, and others name %s.", strings.Join(named, " and ")).WithFix("Add deployment.binding.")
		}
	}
	candidates := bindingsOf(c.units, func(u *unit) bool { return u.Selected && u.hasObjects() })
	if len(candidates) == 0 {
		candidates = bindingsOf(c.units, func(u *unit) bool { return u.Selected })
	}
	switch binding, chosen = c.options.Binding, true; {
	case binding != "" && !slices.Contains(named, binding) && !c.partial():
		c.reportInput(finding.BindingUnknown, "No contract has the binding %q.", binding).WithFix("%s", finding.Suggest(binding, named, ""))
	case binding == "" && len(candidates) == 1:
		binding = candidates[0]
	case binding == "" && len(candidates) > 1:
		if chosen = false; !c.options.AnyBinding {
			c.reportInput(finding.BindingAmbiguous, "The contracts are deployed to several bindings.").WithFix("Choose one of %s as the binding.", strings.Join(candidates, ", "))
		}
	}
	if chosen && (!c.options.AnyBinding || c.options.Binding != "") {
		c.deployed = &binding
	}
	for _, u := range c.units {
		u.wanted = u.Selected
		u.Selected = c.selects(u, u.Binding)
	}
	return binding, chosen
}

// selects reports whether what a contract has in a binding is selected. Its consumers are in the bindings of their streams.
func (c *compiler) selects(u *unit, binding string) bool {
	return u.wanted && (c.deployed == nil || binding == *c.deployed || binding == "")
}

// contractIDs yields those of the whole bundle.
func (c *compiler) contractIDs() iter.Seq[string] {
	if c.whole != nil {
		return maps.Keys(c.whole.byID)
	}
	return maps.Keys(c.byID)
}

func (c *compiler) checkSelect(binding string) {
	for _, id := range c.options.Select {
		switch u := c.byID[id]; {
		case u == nil && !c.partial():
			c.reportInput(finding.SelectUnknown, "There is no contract %q to select.", id).WithFix("%s", finding.Suggest(id, slices.Sorted(c.contractIDs()), ""))
		case u != nil && !u.Selected && !slices.ContainsFunc(u.objectList, func(o *object) bool { return o.Selected }):
			c.reportInput(finding.SelectUnknown, "The contract %q has the binding %s, not %s.", id, u.Binding, binding).WithFix("Select it with that binding.")
		}
	}
}
