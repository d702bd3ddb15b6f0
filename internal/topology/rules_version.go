package topology

import (
	"reflect"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// CheckVersion returns the fields and values of config that a server of the given version would
// refuse or silently drop. The zero version stands for the newest.
func CheckVersion(config Config, server Version) []Problem {
	if server == (Version{}) {
		return nil
	}
	var ps problems
	need := func(since Version, where place, what, value string) {
		if server.Before(since) {
			ps.add(CodeServerVersion, RefusedOnWrite, where, what+" needs server "+since.String(), value, "Remove it, or upgrade the servers and raise any minimumServerVersion.")
		}
	}
	walk(config.Table(), reflect.ValueOf(Normal(config)).Elem(), nil, func(where place, f *Field, typ *Type, v reflect.Value) {
		switch {
		case typ != &f.Type:
		case server.Before(f.Since):
			need(f.Since, where, where.String(), "")
		case typ.Form == Enum && typ.ValueSince != nil:
			need(typ.ValueSince[v.String()], where, "this value of "+where.String(), v.String())
		case f.Name == "dest":
			need(mappingSince(v.String(), where[0] == "republish"), where, "a mapping function in "+where.String(), v.String())
		}
	})
	if c, ok := config.(*Consumer); ok {
		partly := func(a, b string) bool { return subject.Overlap(a, b) && !nested(a, b) }
		if i, j, found := firstOverlap(c.FilterSubjects, partly); found {
			need(V2_12_5, c.filterPlace(j), "a partial overlap among filter_subjects", quotePair(c.FilterSubjects[i], c.FilterSubjects[j]))
		}
	}
	return ps
}

func mappingSince(destination string, republish bool) Version {
	var newest Version
	for token := range strings.SplitSeq(destination, ".") {
		call, computed := parseMappingCall(token)
		// Republishing has always had left and right.
		if since := call.since(); computed && newest.Before(since) && (!republish || since != V2_15) {
			newest = since
		}
	}
	return newest
}
