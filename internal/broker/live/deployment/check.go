package deployment

import (
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
)

// Status is what the servers show of an export or import.
type Status string

// The statuses.
const (
	Present Status = "present"
	// Unobserved says nothing of whether the entry is there.
	Unobserved Status = "unobserved"
	// Invalid is an entry that is there and does not do what the contracts need.
	Invalid Status = "invalid"
	Missing Status = "missing"
)

// Statuses lists them from best to worst. An entry has the worst that any server gives it.
var Statuses = []Status{Present, Unobserved, Invalid, Missing}

// Kind tells exports from imports.
type Kind string

// The kinds.
const (
	KindExport Kind = "export"
	KindImport Kind = "import"
)

// Entry is the judgment of one export or import that the contracts need.
type Entry struct {
	Account string       `json:"account" tfsdk:"account"`
	Kind    Kind         `json:"kind" tfsdk:"kind"`
	Type    account.Type `json:"type" tfsdk:"type"`
	Subject string       `json:"subject" tfsdk:"subject"`
	// From is an import's exporter, and LocalSubject its other name, if it has one.
	From         string `json:"from" tfsdk:"from"`
	LocalSubject string `json:"local_subject" tfsdk:"local_subject"`
	Status       Status `json:"status" tfsdk:"status"`
	// Servers names those that give the entry its status.
	Servers []string `json:"servers" tfsdk:"servers"`
	// Reason explains the status, and NeededFor says what in the contracts needs the entry.
	Reason    string `json:"reason" tfsdk:"reason"`
	NeededFor string `json:"needed_for" tfsdk:"needed_for"`
}

type judgment struct {
	status Status
	reason string
}

// Check judges every export and import of the accounts, in their order. The observation must have asked for them.
func (d *Deployment) Check(accounts []account.Account) []Entry {
	c := newChecker(d, accounts)
	entries := []Entry{}
	for _, a := range accounts {
		for _, e := range a.Exports {
			entry := Entry{Account: a.Name, Kind: KindExport, Type: e.Type, Subject: e.Subject, NeededFor: e.Reason}
			entries = append(entries, c.judge(entry, e.Accounts, func(h *holding, importers []string) judgment { return h.judgeExport(e, importers) }))
		}
		for _, i := range a.Imports {
			entry := Entry{Account: a.Name, Kind: KindImport, Type: i.Type, Subject: i.Subject, From: i.Account, LocalSubject: i.LocalSubject, NeededFor: i.Reason}
			entries = append(entries, c.judge(entry, []string{i.Account}, func(h *holding, _ []string) judgment { return h.judgeImport(i) }))
		}
	}
	return entries
}

// Count returns the number of entries with a status.
func (d *Deployment) Count(status Status) (n int) {
	for _, e := range d.Entries {
		if e.Status == status {
			n++
		}
	}
	return n
}
