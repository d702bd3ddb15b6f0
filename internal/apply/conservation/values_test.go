package conservation_test

import (
	"testing"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// A tight limit is reached while an estate ages, and a wide one never. Nothing lies between, so that no limit starts
// to bite halfway through a sequence.
const (
	tightCount, wideCount = 12, 10_000
	tightBytes, wideBytes = 3000, 1 << 20
	// tightSize lets small messages through, and not large ones.
	tightSize, largePayload = 400, 500
	// shortWindow is the server's shortest duplicate window, and shortLife an age or idle time that a test can wait out.
	shortWindow, shortLife = 100 * time.Millisecond, 400 * time.Millisecond
)

// streamValues returns the values that each field of a stream can take; nil leaves it out.
func streamValues(id topology.ID) map[string][]any {
	x, y, out := root(id)+".x.>", root(id)+".y.>", "."+id.Stream()+".>"
	return map[string][]any{
		"description":               {nil, "changed"},
		"subjects":                  {[]string{x}, []string{y}, []string{x, y}, []string{root(id) + ".>"}, []string{x, y, "n.y.>"}},
		"retention":                 {"limits", "interest", "limits", "interest", "workqueue"},
		"storage":                   {"file", "memory"},
		"num_replicas":              {1, 3},
		"max_consumers":             {nil, 1, 20},
		"max_msgs":                  {nil, tightCount, tightCount, wideCount},
		"max_bytes":                 {nil, tightBytes, tightBytes, wideBytes},
		"max_age":                   {nil, time.Hour},
		"max_msgs_per_subject":      {nil, 1, 2, wideCount},
		"max_msg_size":              {nil, tightSize, tightSize, wideBytes},
		"discard":                   {nil, "new"},
		"discard_new_per_subject":   {nil, true},
		"duplicate_window":          {shortWindow, time.Minute},
		"first_seq":                 {nil, 100},
		"compression":               {nil, "s2"},
		"no_ack":                    {nil, true},
		"allow_direct":              {nil, true},
		"allow_rollup_hdrs":         {nil, true},
		"placement":                 {nil, fields{"cluster": "test-cluster"}},
		"mirror":                    {nil, fields{"name": streamA.Name}},
		"mirror_direct":             {nil, true},
		"sources":                   {nil},
		"subject_transform":         {nil, fields{"src": x, "dest": root(id) + ".z.>"}, fields{"src": y, "dest": root(id) + ".x.moved.>"}},
		"republish":                 {nil, fields{"src": ">", "dest": "out" + out}, fields{"src": x, "dest": "out" + out}, fields{"src": x, "dest": "elsewhere" + out}},
		"sealed":                    {true},
		"deny_delete":               {nil, true},
		"deny_purge":                {nil, true},
		"consumer_limits":           {nil, fields{"inactive_threshold": time.Hour}, fields{"max_ack_pending": 2000}},
		"allow_msg_ttl":             {nil, true},
		"subject_delete_marker_ttl": {nil, time.Hour},
		"allow_msg_counter":         {true},
		"allow_atomic":              {nil, true},
		"allow_msg_schedules":       {true},
		"persist_mode":              {"async"},
		"allow_batched":             {nil, true},
		"metadata":                  {nil, fields{"team": "shop"}},
	}
}

func consumerValues(id topology.ID) map[string][]any {
	return map[string][]any{
		"description":        {nil, "changed"},
		"deliver_policy":     {"new"},
		"ack_policy":         {"none", "explicit"},
		"ack_wait":           {time.Minute, time.Hour},
		"max_deliver":        {nil, 1, 5},
		"backoff":            {nil, []time.Duration{time.Minute}},
		"filter_subject":     {nil, "*.x.>", "*.y.>", "*.*.small"},
		"filter_subjects":    {[]string{"*.x.>", "*.y.>"}, []string{"*.x.>"}},
		"replay_policy":      {"original"},
		"rate_limit_bps":     {nil, 1 << 30},
		"sample_freq":        {nil, "50%"},
		"max_waiting":        {10},
		"max_ack_pending":    {nil, 8, 500},
		"flow_control":       {true},
		"headers_only":       {nil, true},
		"max_batch":          {nil, wholeBacklog},
		"max_expires":        {nil, time.Minute},
		"max_bytes":          {nil, wideBytes},
		"deliver_subject":    {nil, deliverSubject(id, "second"), deliverSubject(id, "third")},
		"deliver_group":      {nil, "others"},
		"idle_heartbeat":     {time.Minute},
		"inactive_threshold": {nil, time.Hour},
		"num_replicas":       {nil, 1},
		"mem_storage":        {true},
		"priority_groups":    {[]string{"jobs"}},
		"metadata":           {nil, fields{"team": "shop"}},
	}
}

// companions holds the fields that must change together with another for the config to be valid.
var companions = map[string]fields{
	"discard_new_per_subject": {"discard": "new", "max_msgs_per_subject": 2},
	"filter_subject":          {"filter_subjects": nil},
	"filter_subjects":         {"filter_subject": nil},
	"flow_control":            {"idle_heartbeat": time.Minute},
	"priority_groups":         {"priority_policy": "overflow"},
}

func storeValues(id topology.ID) map[string][]any {
	stream := streamValues(id)
	values := map[string][]any{"ttl": stream["max_age"], "compression": {nil, true}}
	for _, field := range []string{"description", "max_bytes", "storage", "num_replicas", "placement", "metadata"} {
		values[field] = stream[field]
	}
	if id.Kind == topology.KindBucket {
		values["history"], values["marker_ttl"], values["max_value_size"] = []any{1, 5}, []any{time.Hour}, stream["max_msg_size"]
		values["republish"], values["sources"], values["mirror"] = stream["republish"], []any{nil}, []any{nil}
	}
	return values
}

func valuesOf(id topology.ID) map[string][]any {
	switch id.Kind {
	case topology.KindStream:
		return streamValues(id)
	case topology.KindConsumer:
		return consumerValues(id)
	default:
		return storeValues(id)
	}
}

func TestEveryFieldIsEdited(t *testing.T) {
	t.Parallel()
	spared := map[string]string{
		"name": "it is the identity", "durable_name": "it is the identity", "bucket": "it is the identity",
		"opt_start_seq": "it needs another deliver_policy, which is fixed", "opt_start_time": "it needs another deliver_policy, which is fixed",
		"pause_until": "it is never updated", "priority_policy": "it is a companion", "priority_timeout": "the readers take no pin",
	}
	for id, table := range map[topology.ID]*topology.Table{
		streamA: topology.StreamTable, topology.ConsumerID("A", "p"): topology.ConsumerTable, bucket: topology.BucketTable, objectStore: topology.ObjectStoreTable,
	} {
		for _, f := range table.Fields {
			if len(valuesOf(id)[f.Name]) == 0 && !f.Internal && spared[f.Name] == "" {
				t.Errorf("no change edits %s of a %s", f.Name, id.Kind)
			}
		}
	}
}
