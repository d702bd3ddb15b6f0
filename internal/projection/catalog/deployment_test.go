package catalog_test

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live/deployment"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/catalog"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/generate/generatetest"
)

// twoClusters has a gateway that is down, a leaf that answers, and so many that do not. Every name ends in the suffix.
func twoClusters(silentLeaves int, suffix string) *deployment.Deployment {
	east, west, hub, edge, orders := "east"+suffix, "west"+suffix, "e1"+suffix, "shop"+suffix, "ORDERS"+suffix
	stream := []deployment.Stream{{Account: orders, AccountName: orders, Name: "S" + suffix, Leader: hub}}
	reports := []deployment.Report{
		{
			Server: deployment.Server{Name: hub, Version: "2.15.3" + suffix, Cluster: east, Domain: "hub" + suffix, JetStream: true, Tags: []string{"ssd" + suffix}},
			Peers:  []string{"e2" + suffix}, Gateway: east, Outbound: map[string]bool{west: true, "south" + suffix: false},
			Leaves: []deployment.LeafEnd{{Peer: edge, Account: orders}}, Streams: stream,
		},
		{Server: deployment.Server{Name: "w1" + suffix, Version: "2.11.17", Cluster: west}, Gateway: west, Outbound: map[string]bool{east: true}},
		{
			Server: deployment.Server{Name: edge, Version: "2.15.3"}, Leaves: []deployment.LeafEnd{{Peer: hub, Account: "LOCAL", Spoke: true}},
			Remotes: []deployment.Remote{{Account: "LOCAL", DenyExports: []string{"private.>" + suffix}}, {Account: "SPARE" + suffix}},
		},
	}
	for i := range silentLeaves {
		reports[0].Leaves = append(reports[0].Leaves, deployment.LeafEnd{Peer: fmt.Sprint("van", i, suffix), Account: orders})
	}
	d := deployment.Assemble(time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), reports, nil)
	d.Entries = []deployment.Entry{{Status: deployment.Present}, {Account: orders, Kind: deployment.KindExport, Type: "stream", Subject: "a.*" + suffix, Status: deployment.Missing, Reason: "why" + suffix}}
	return d
}

func withDeployment(t *testing.T, d *deployment.Deployment) map[string]string {
	t.Helper()
	made, err := catalog.Files(generatetest.Awkward(t), nil, []byte(d.JSON()))
	if err != nil {
		t.Fatal(err)
	}
	return made
}

func TestDeploymentHasAPageOfItsOwn(t *testing.T) {
	made := withDeployment(t, twoClusters(1, ""))
	wantText(t, made["deployment.md"], "2030-01-02T03:04:05Z", "**The observation is incomplete**", `subgraph s1["cluster east"]`, `s1 <==>|"gateway"| s2`,
		`"gateway, down"`, `["van0<br>unreached"]:::unseen`, "| `shop` | `LOCAL` | `e1` | `ORDERS` | yes | `private.>` |", "| `van0` | unknown | `e1` | `ORDERS` | yes | unknown | unknown |",
		"| `ORDERS` | `S` | `hub` | `east` | `e1` | `e1` |", "Present: 1 of the 2", "| stream export `a.*` | missing |", "| cluster `south` |  | unreached |")
	wantText(t, made["README.md"], "(deployment.md)")
	plain := files(t, generatetest.Awkward(t), nil)
	plain["README.md"], plain["deployment.md"] = made["README.md"], made["deployment.md"]
	if !maps.Equal(plain, made) {
		t.Error("the servers changed a page about the applications")
	}
}

func TestManyLeavesShareABox(t *testing.T) {
	diagram := diagrams(withDeployment(t, twoClusters(500, ""))["deployment.md"])[0]
	if wantText(t, diagram, "500 leaves<br>unreached", `["shop<br>`); strings.Count(diagram, "\n") > 20 {
		t.Errorf("the diagram is crowded:\n%s", diagram)
	}
}

func TestServersTextStaysText(t *testing.T) {
	page := withDeployment(t, twoClusters(1, "\"]|<i>*\n# H"))["deployment.md"]
	diagram := diagrams(page)[0]
	labels := regexp.MustCompile(`"([\pL\pN ,./_-]|#\d+;|<br>)*"`)
	if bare := labels.ReplaceAllString(diagram, ""); strings.ContainsAny(bare, `"*H`) {
		t.Errorf("markup in the diagram:\n%s", bare)
	}
	ours := regexp.MustCompile("\\\\.|`[^`\n]+`|<code>.*?</code>")
	if bare := ours.ReplaceAllString(strings.Replace(page, diagram, "", 1), ""); strings.Contains(bare, "<i>") || strings.Contains(bare, "\n# H") || strings.Contains(bare, "]|") {
		t.Errorf("markup in the page:\n%s", bare)
	}
}

func TestWhatIsNoDeploymentIsRefused(t *testing.T) {
	for _, text := range []string{"", "Observed 1 server", `{"observed_at": "2030-01-02T03:04:05Z", "rows": {}}`} {
		if _, err := catalog.Files(generatetest.Awkward(t), nil, []byte(text)); err == nil || !strings.Contains(err.Error(), "deployment --json") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
