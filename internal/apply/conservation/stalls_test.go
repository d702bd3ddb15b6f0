package conservation_test

import (
	"maps"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// stalledWithoutAChange reports whether a stream lies downstream of a copy that an old server stalls in the estate as it
// is. Such a copy retries one message for ever, on a timer, so its twin says nothing of what a change cost.
func stalledWithoutAChange(e estate, name string, server topology.Version, clustered bool) bool {
	if !server.Before(topology.V2_14) {
		return false
	}
	streams := maps.Clone(e.declared)
	maps.Copy(streams, e.undeclared)
	reached := []string{name}
	for i := 0; i < len(reached); i++ {
		copied := streams[topology.StreamID(reached[i])]
		for _, entry := range originsOf(copied) {
			originName, _ := entry["name"].(string)
			origin := streams[topology.StreamID(originName)]
			reusesIDs := origin["duplicate_window"] != nil && (clustered || server.Before(topology.V2_12))
			if reusesIDs || origin["allow_rollup_hdrs"] == true && copied["allow_rollup_hdrs"] != true || copied["max_msg_size"] == tightSize {
				return true
			}
			if !slices.Contains(reached, originName) {
				reached = append(reached, originName)
			}
		}
	}
	return false
}
