package deployment_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live/deployment"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
)

// Real servers judge most cases, in the package observe. These are the ones in which they disagree or fall silent.
func TestSilenceIsNeverTakenForAbsence(t *testing.T) {
	wanted := []account.Account{{Name: "A"}, {Name: "B", Imports: []account.Import{{Account: "A", Type: account.Stream, Subject: "e"}}}}
	server := func(name string, b deployment.AccountView, edits ...func(*deployment.Report)) deployment.Report {
		b.Name, b.Server = "B", name
		r := deployment.Report{Server: deployment.Server{Name: name}, Accounts: []deployment.AccountView{{Name: "A", Server: name}, b}}
		for _, edit := range edits {
			edit(&r)
		}
		return r
	}
	linked := func(peer string, spoke bool) func(*deployment.Report) {
		return func(r *deployment.Report) {
			r.Leaves = []deployment.LeafEnd{{Peer: peer, Account: "A", Spoke: spoke}, {Peer: peer, Account: "B", Spoke: spoke}}
		}
	}
	clustered := func(r *deployment.Report) { r.Cluster = "c" }
	linksDown := func(r *deployment.Report) { r.Remotes = []deployment.Remote{{Account: "A"}, {Account: "B"}} }
	linksDenied := func(r *deployment.Report) {
		r.Gaps = []deployment.Gap{{Part: deployment.PartLeafLinks, Server: r.Name, Cause: deployment.Denied}}
	}
	has := deployment.AccountView{Imports: []deployment.Import{{Account: "A", Type: account.Stream, Subject: "e"}}}
	expired := deployment.AccountView{Imports: has.Imports, Unusable: true}
	lacks, absent, timedOut := deployment.AccountView{}, deployment.AccountView{Cause: deployment.Absent}, deployment.AccountView{Cause: deployment.Unreached}
	type reports = []deployment.Report
	for name, c := range map[string]struct {
		reports reports
		want    string
	}{
		"one server of a cluster lacks it":       {reports{server("n1", has, clustered), server("n2", lacks, clustered)}, "missing [n2]"},
		"one server of a cluster is not read":    {reports{server("n1", has, clustered), server("n2", timedOut, clustered)}, "unobserved [n2]"},
		"a leaf has no such account":             {reports{server("hub", has), server("leaf", absent)}, "present [hub]"},
		"the account has expired":                {reports{server("hub", expired)}, "invalid [hub]"},
		"neither end of the links has it":        {reports{server("hub", lacks, linked("leaf", false)), server("leaf", lacks, linked("hub", true))}, "missing [hub leaf]"},
		"the other end is not read":              {reports{server("hub", lacks, linked("leaf", false)), server("leaf", timedOut, linked("hub", true))}, "unobserved [hub leaf]"},
		"the links are down":                     {reports{server("leaf", lacks, linksDown)}, "unobserved [leaf]"},
		"the links are not read":                 {reports{server("hub", lacks, linksDenied)}, "unobserved [hub]"},
		"the account is absent, and a hub unmet": {reports{server("leaf", absent, linksDown)}, "unobserved []"},
		"the account is absent everywhere":       {reports{server("hub", absent)}, "missing []"},
	} {
		if e := deployment.Assemble(time.Time{}, c.reports, nil).Check(wanted)[0]; fmt.Sprintf("%s %v", e.Status, e.Servers) != c.want {
			t.Errorf("%s: %s on %v (%s), want %s", name, e.Status, e.Servers, e.Reason, c.want)
		}
	}
}

// BenchmarkCheck judges 2,000 exports and 2,000 imports of 200 accounts on each of 9 servers.
func BenchmarkCheck(b *testing.B) {
	accounts, views := make([]account.Account, 200), make([]deployment.AccountView, 200)
	name := func(i int) string { return fmt.Sprint("A", i%len(accounts)) }
	for i := range accounts {
		accounts[i].Name, views[i].Name = name(i), name(i)
		for n := range 10 {
			subject := fmt.Sprintf("e.%d.>", n)
			accounts[i].Exports = append(accounts[i].Exports, account.Export{Type: account.Stream, Subject: subject, Accounts: []string{name(i + 199)}})
			accounts[i].Imports = append(accounts[i].Imports, account.Import{Type: account.Stream, Subject: subject, Account: name(i + 1)})
			views[i].Exports = append(views[i].Exports, deployment.Export{Type: account.Stream, Subject: subject})
			views[i].Imports = append(views[i].Imports, deployment.Import{Type: account.Stream, Subject: subject, Account: name(i + 1)})
		}
	}
	reports := make([]deployment.Report, 9)
	for i := range reports {
		reports[i] = deployment.Report{Server: deployment.Server{Name: fmt.Sprint("n", i)}, Accounts: slices.Clone(views)}
		for n := range views {
			reports[i].Accounts[n].Server = reports[i].Name
		}
	}
	d := deployment.Assemble(time.Time{}, reports, nil)
	for b.Loop() {
		if d.Entries = d.Check(accounts); d.Count(deployment.Present) != 4000 {
			b.Fatal(d.Entries[0])
		}
	}
}
