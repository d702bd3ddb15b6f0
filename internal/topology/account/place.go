package account

import "strings"

// Place is where the streams and applications of one binding are. Account and Domain are empty where no contract names them.
type Place struct{ Binding, Account, Domain string }

// String names the place for a reader.
func (p Place) String() string {
	var parts []string
	if p.Account != "" {
		parts = append(parts, "account "+p.Account)
	}
	if p.Domain != "" {
		parts = append(parts, "domain "+p.Domain)
	}
	if parts == nil {
		return "binding " + p.Binding
	}
	return strings.Join(parts, ", ")
}

// API returns the prefix under which the place's own account reaches its JetStream from any server.
func (p Place) API() string {
	if p.Domain == "" {
		return "$JS.API"
	}
	return "$JS." + p.Domain + ".API"
}

// Route is the way by which one place uses what another has. The subjects that it names end up in streams' configs and
// accounts' claims, so they never change.
type Route struct{ Importer, Exporter Place }

// Remote reports whether the route leaves its binding.
func (r Route) Remote() bool { return r.Importer.Binding != r.Exporter.Binding }

// CrossesAccounts reports whether the route needs exports and imports. Between two domains of one account it does not.
func (r Route) CrossesAccounts() bool { return r.Importer.Account != r.Exporter.Account }

// APIPrefix returns what the importer's JetStream requests start with, or nothing within one binding.
func (r Route) APIPrefix() string {
	switch {
	case !r.Remote():
		return ""
	case !r.CrossesAccounts():
		return r.Exporter.API()
	case r.Exporter.Domain == "" || r.Exporter.Domain == r.Importer.Domain:
		return "$JS.ACCOUNT." + r.Exporter.Account + ".API"
	}
	return "$JS.ACCOUNT." + r.Exporter.Account + "." + r.Exporter.Domain + ".API"
}

// DeliverPrefix returns what the importer's copies receive under, or nothing within one account. It names both
// accounts, so that no importer hears what another copies, and opposite copies form no cycle.
func (r Route) DeliverPrefix() string {
	if !r.CrossesAccounts() {
		return ""
	}
	return "$JS.DELIVER." + r.Exporter.Account + "." + r.Importer.Account
}

// InboxPrefix returns the inbox prefix that a client needs to watch a store, or nothing within one account. The
// exporter exports all under it, which for _INBOX would be the replies to its own clients.
func (r Route) InboxPrefix() string {
	if !r.CrossesAccounts() {
		return ""
	}
	return "_INBOX_" + r.Importer.Account
}
