package contract

import (
	"cmp"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
)

// readPlaces gives each binding the account and the domain that any of its contracts names.
func (c *compiler) readPlaces() {
	named := map[[2]string]*node{}
	for _, u := range c.units {
		for _, key := range []string{"account", "domain"} {
			switch written, earlier := u.deployment(key), named[[2]string{u.Binding, key}]; {
			case written == nil:
			case u.invalid[written]:
				c.misplaced[u.Binding] = true
			case earlier == nil:
				named[[2]string{u.Binding, key}] = written
			case earlier.Text() != written.Text():
				c.misplaced[u.Binding] = true
				c.report(finding.BindingPlace, written, "The %s is %q here, and %q for the same binding at %s.", key, written.Text(), earlier.Text(), earlier.Position()).
					WithFix("Make the two agree, or give each contract a deployment.binding of its own.")
			}
		}
	}
	for _, u := range c.units {
		var elsewhere account.Place
		if c.whole != nil {
			elsewhere = c.whole.places[u.Binding]
		}
		c.places[u.Binding] = account.Place{
			Binding: u.Binding,
			Account: cmp.Or(named[[2]string{u.Binding, "account"}].Text(), elsewhere.Account),
			Domain:  cmp.Or(named[[2]string{u.Binding, "domain"}].Text(), elsewhere.Domain),
		}
	}
}

func (c *compiler) route(importer, exporter string) account.Route {
	return account.Route{Importer: c.places[importer], Exporter: c.places[exporter]}
}

// checkAccountsNamed reports whether both ends of a route name an account, or neither does.
func (c *compiler) checkAccountsNamed(r account.Route, code finding.Code, at *node) bool {
	silent, other := r.Importer, r.Exporter
	if c.misplaced[silent.Binding] || c.misplaced[other.Binding] {
		return false
	}
	if silent.Account != "" {
		silent, other = other, silent
	}
	if silent.Account != "" || other.Account == "" {
		return true
	}
	c.report(code, at, "This leads between the binding %q, in the account %s, and the binding %q, which names no account.", other.Binding, other.Account, silent.Binding).
		WithFix("Give both a deployment.account.")
	return false
}

// checkReachable reports whether the JetStream of one binding can be reached from another.
func (c *compiler) checkReachable(importer, exporter string, at *node) bool {
	switch r := c.route(importer, exporter); {
	case !r.Remote():
	case !c.checkAccountsNamed(r, finding.StreamReference, at):
		return false
	case !r.CrossesAccounts() && (r.Exporter.Domain == "" || r.Exporter.Domain == r.Importer.Domain):
		c.report(finding.StreamReference, at, "This is in the binding %q, and nothing says how the binding %q reaches that.", exporter, importer).
			WithFix("Give the two a different deployment.account, or give %q a deployment.domain of its own.", exporter)
		return false
	}
	return true
}
