package provider_test

import (
	"os/exec"
	"strings"
	"testing"
)

// Terraform rewrites these characters, as it turns every string into Unicode's form C.
func TestTextThatTerraformNormalisesApplies(t *testing.T) {
	const name = "CAFE\u0301"
	s := newSite(t, "\nstreams:\n  s: {config: {name: "+name+", subjects: [cafe], description: plain}}")
	s.Apply()
	s.edit("plain", "cafe\u0301 at 5 \u2126")
	s.Apply()
	s.wantSettled()

	s.edit("description:", "max_msgs: 1, description:")
	s.inputs(`hold = { "stream/` + name + `" = "not now" }`)
	s.Apply().WantNoText("Inputs without effect")
	s.inputs("")
	s.inputs(approvalsIn(t, s.Plan()))
	s.Apply()
	s.want(name, "config.max_msgs", "1")
}

func TestImpossibleNumbersAreNamed(t *testing.T) {
	t.Parallel()
	topology := func(inputs string) string {
		return "resource \"natscontract_topology\" \"shop\" {\ndefinitions = \"\"\n" + inputs + "\n}"
	}
	runSteps(t,
		failingPlan(topology(`approvals = { t = 90 * 1.25 }`), "Invalid approval", "112.5 is not a number of messages", "ceil()"),
		failingPlan(topology(`approvals = { t = -2 }`), "-2 is not a number of messages"),
		failingPlan(topology(`approvals = { t = 1e30 }`), "1e+30 is not a number of messages"),
		failingPlan(topology(`timeouts { update = "-5m" }`), "A timeout cannot be negative"),
	)
}

func TestThePolicyGateStopsAnApprovalOfAnyCost(t *testing.T) {
	s := newSite(t, "\nstreams:\n  COPY: {config: {sources: [{name: JOBS, external: {api: $JS.hub.API}}]}}")
	approvals := approvalsIn(t, s.Plan().WantText("Only -1 approves that"))
	for number, violation := range map[string]string{"-1": "may lose any number of messages", "0": "apply will refuse stream/COPY"} {
		s.inputs(strings.Replace(approvals, "= -1", "= "+number, 1))
		s.Plan("-out=saved")
		gate := exec.Command("jq", "-r", "-f", "../../examples/policy-gate/policy.jq")
		gate.Stdin = strings.NewReader(s.Run("show", "-json", "saved").Stdout)
		if output, err := gate.CombinedOutput(); err == nil || !strings.Contains(string(output), violation) {
			t.Errorf("with %s the gate says %s (%v)", number, output, err)
		}
	}
}
