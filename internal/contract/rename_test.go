package contract_test

import (
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

func TestEachMistakeInARenameGivesOneFinding(t *testing.T) {
	wantEachMistake(t, map[string]mistake{
		"an id":             {code: "OBJECT_NAME", says: "on the server", files: only("streams: {s: {renamedFrom: ‸stream/old}}")},
		"too long":          {code: "OBJECT_NAME", says: "255", files: only("streams: {s: {renamedFrom: ‸" + strings.Repeat("a", 256) + "}}")},
		"no bucket's name":  {code: "OBJECT_NAME", says: "ASCII", files: only("buckets: {b: {renamedFrom: ‸größe}}")},
		"a list":            {code: finding.ProfileStructure, says: "text", files: only("streams: {s: {renamedFrom: ‸[a, b]}}")},
		"unbound":           {code: finding.ParameterUnbound, says: "tenant", files: only("streams: {s: {renamedFrom: ‸'old_{tenant}'}}")},
		"its own name":      {code: finding.RenameConflict, says: "own name", files: only("streams: {s: {renamedFrom: ‸S, config: {name: S}}}")},
		"external":          {code: finding.ProfileStructure, says: "authority external", files: only("streams: {s: {authority: external, ‸renamedFrom: old}}")},
		"another's store":   {code: finding.ProfileStructure, says: "from", files: pair("buckets: {b: }", "buckets: {b: {from: {contract: a, stream: b}, ‸renamedFrom: old}}")},
		"in config":         {code: finding.UnknownField, says: "beside config", files: only("streams: {s: {config: {‸renamedFrom: old}}}")},
		"in an environment": {code: finding.UnknownField, says: "every environment", files: only("streams: {s: }\nenvironments: {prod: {streams: {s: {‸renamedFrom: old}}}}")},
		"still owned":       {code: finding.RenameConflict, says: "which is still declared at", files: pair("streams: {old: }", "streams: {s: {renamedFrom: ‸old}}")},
		"still described":   {code: finding.RenameConflict, says: "if it is external", files: pair("streams: {KV_old: {authority: external}}", "buckets: {b: {renamedFrom: ‸old}}")},
		"a sibling":         {code: finding.RenameConflict, says: "consumer/s/old", files: only("streams: {s: }\nconsumers: {old: {stream: s}, c: {stream: s, renamedFrom: ‸old}}")},
		"twice":             {code: finding.RenameConflict, says: "already renamed to stream/s", files: only("streams: {s: {renamedFrom: old}, t: {renamedFrom: ‸old}}")},
	})
}

func TestFormerNameFollowsParametersAndEnvironments(t *testing.T) {
	dir := only(`
streams:
  s: {renamedFrom: 'OLD_{tenant}', config: {name: 'NEW_{tenant}'}}
environments:
  prod: {streams: {s: {name: 'OLD_{tenant}'}}}`).write(t)
	options := given("tenant", "acme")
	options.Path = dir
	if got := object(t, compile(t, options), "stream/NEW_acme").RenamedFrom; got != "OLD_acme" {
		t.Errorf("it is renamed from %q", got)
	}
	options.Environment = "prod"
	if got := object(t, compile(t, options), "stream/OLD_acme").RenamedFrom; got != "" {
		t.Errorf("where it keeps its name, it is renamed from %q", got)
	}
}
