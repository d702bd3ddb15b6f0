package topologytest

// Settings are fragments of native JSON. In them @ is the stream's subject prefix, ORIGIN1 and ORIGIN2
// are other streams, and #1 is the prefix of ORIGIN1.

// streamShapes say where messages come from.
var streamShapes = []string{
	`"subjects":["@.>"]`, `"subjects":["@.>"]`, `"subjects":["@.>"]`, `"subjects":["@.*"]`, `"subjects":["@.*.*"]`, `"subjects":null`,
	`"subjects":["@.b.>","@.a.*"]`, `"subjects":["@.a.x","@.b.*","@.c"]`, `"subjects":["@.a.>"]`, `"subjects":["@.{a}.*"]`,
	`"subjects":null,"mirror":{"name":"ORIGIN1"}`,
	`"subjects":null,"mirror":{"name":"ORIGIN1","opt_start_seq":3,"filter_subject":"#1.a.>"}`,
	`"subjects":null,"mirror":{"name":"ORIGIN1","subject_transforms":[{"src":"#1.a.*","dest":"@.a.$1"},{"src":"#1.b.>"}]}`,
	`"subjects":null,"mirror":{"name":"FAR","external":{"api":"$JS.hub.API"}},"mirror_direct":true`,
	`"sources":[{"name":"ORIGIN2"},{"name":"ORIGIN1","opt_start_time":"2024-03-01T10:00:00.5+02:00"}]`,
	`"subjects":["@.>"],"sources":[{"name":"ORIGIN1","filter_subject":"#1.b.>"},{"name":"ORIGIN1","filter_subject":"#1.a.>"}]`,
	`"sources":[{"name":"ORIGIN1","subject_transforms":[{"src":"#1.>","dest":"@.>"}]}]`,
	`"sources":[{"name":"FAR","external":{"api":"other.API","deliver":"other.deliver"}}]`,
	`"sources":[{"name":"ORIGIN1","consumer":{"name":"copier","deliver_subject":"copy.@"}}]`,
}

var streamSettings = []string{
	`"description":"Orders"`, `"description":"two\nlines <&> é"`,
	`"metadata":{"team":"a"}`, `"metadata":{"team":"b","":"","n":"1"}`,
	`"retention":"limits"`, `"retention":"interest"`, `"retention":"workqueue"`,
	`"storage":"file"`, `"storage":"memory"`, `"storage":"memory"`,
	`"num_replicas":1`, `"max_consumers":-1`, `"max_consumers":5`, `"max_consumers":50`,
	`"max_msgs":-1`, `"max_msgs":10`, `"max_msgs":1000`,
	`"max_bytes":-1`, `"max_bytes":2000`, `"max_bytes":1048576`,
	`"max_age":60000000000`, `"max_age":3600000000000`, `"max_age":34560000000000001`,
	`"max_msgs_per_subject":-1`, `"max_msgs_per_subject":1`, `"max_msgs_per_subject":5`,
	`"max_msg_size":-1`, `"max_msg_size":512`, `"max_msg_size":65536`,
	`"discard":"old"`, `"discard":"new"`,
	`"discard":"new","discard_new_per_subject":true,"max_msgs_per_subject":2`,
	`"duplicate_window":500000000`, `"duplicate_window":30000000000`, `"duplicate_window":600000000000`,
	`"first_seq":1`, `"first_seq":500`,
	`"compression":"none"`, `"compression":"s2"`,
	`"no_ack":true`, `"allow_direct":true`, `"allow_rollup_hdrs":true`, `"deny_delete":true`, `"deny_purge":true`,
	`"placement":{}`, `"placement":{"cluster":"test-cluster"}`, `"placement":{"tags":["node:1"]}`,
	`"subject_transform":{"src":"@.a.*","dest":"@.moved.{{wildcard(1)}}"}`,
	`"subject_transform":{"src":"","dest":"@.all.>"}`,
	`"subject_transform":{"src":"@.*.*","dest":"@.{{ Partition(3, 1,2) }}.$2.{{splitFromLeft(1,2)}}"}`,
	`"subject_transform":{"src":"@.*","dest":"@.{{random(4)}}.{{left(1,2)}}"}`,
	`"republish":{"dest":"out.>"}`, `"republish":{"src":"@.a.*","dest":"out.{{wildcard(1)}}","headers_only":true}`,
	`"consumer_limits":{"max_ack_pending":200}`, `"consumer_limits":{"inactive_threshold":3600000000000}`,
	`"allow_msg_ttl":true`, `"subject_delete_marker_ttl":1000000000`, `"subject_delete_marker_ttl":60000000000`,
	`"allow_msg_counter":true`, `"allow_atomic":true`, `"allow_msg_schedules":true`, `"allow_batched":true`,
	`"persist_mode":"default"`, `"persist_mode":"async"`,
}

// doubtfulStreamSettings are at or past the edge of a rule.
var doubtfulStreamSettings = []string{
	`"subjects":["@.>","@.a"]`, `"subjects":["@.a","@.a"]`, `"subjects":["@..a"]`, `"subjects":["@.>.a"]`, `"subjects":["@ a"]`, `"subjects":["$JSC.@"]`, `"subjects":["$JS.@"]`,
	`"subjects":["$SYS.@"]`, `"subjects":["$JS.EVENT.@"]`, `"subjects":["$SYS.ACCOUNT.@"]`, `"subjects":["$NRG.@"],"no_ack":true`,
	`"max_age":-1`, `"max_age":99999999`, `"max_age":100000000`,
	`"duplicate_window":-1`, `"duplicate_window":99999999`, `"duplicate_window":100000000`,
	`"subject_delete_marker_ttl":-1`, `"subject_delete_marker_ttl":999999999`,
	`"num_replicas":-1`, `"num_replicas":6`, `"max_msgs":-2`, `"max_msg_size":2147483647`, `"max_msg_size":2147483648`,
	`"retention":"queue"`, `"mirror_direct":true`, `"discard_new_per_subject":true`,
	`"placement":{"preferred":"a"}`, `"consumer_limits":{"max_ack_pending":-1}`,
	`"subject_transform":{"src":"@.*","dest":"x.*"}`, `"subject_transform":{"src":"@.*","dest":"x.$2"}`,
	`"subject_transform":{"src":"@.>","dest":"x"}`, `"subject_transform":{"src":"@.a","dest":"x.>"}`,
	`"subject_transform":{"src":"@.a","dest":"x.$1"}`, `"subject_transform":{"src":"@.*","dest":"x.{{nope(1)}}"}`,
	`"subject_transform":{"src":"@.*","dest":"x.{{wildcard()}}"}`, `"subject_transform":{"src":"@.*","dest":"x.{{WILDCARD(1)}}"}`,
	`"subject_transform":{"src":"@.*","dest":"{{split(1,-)}}"}`, `"subject_transform":{"src":"@.*","dest":"{{split(1)}}"}`,
	`"subject_transform":{"src":"@.*","dest":"{{SliceFromRight(1,2)}}"}`, `"subject_transform":{"src":"@.a","dest":"x.{{partition(2)}}"}`,
	`"subject_transform":{"src":"@.*","dest":"x y"}`, `"subject_transform":{"src":"@..","dest":"x"}`, `"subject_transform":{"src":"@.*","dest":""}`,
	`"republish":{"dest":">"}`, `"republish":{"src":"@.>","dest":"@.out.>"}`, `"republish":{"src":"@.*","dest":"out.>"}`, `"republish":{"src":"@.>"}`,
	`"mirror":{"name":"a.b"}`, `"mirror":{"name":"ORIGIN1"}`,
	`"subjects":null,"mirror":{"name":"ORIGIN1","subject_transforms":[{"src":"a.*"},{"src":"*.b"}]}`,
	`"sources":[{"name":"ORIGIN1","subject_transforms":[{"src":"a.*"},{"src":"*.b"}]}]`,
	`"sources":[{"name":"ORIGIN1","subject_transforms":[{"src":"a.*"},{"src":"a.b"}]}]`,
	`"sources":[{"name":"ORIGIN1","filter_subject":"a","subject_transforms":[{"src":"a"}]}]`,
	`"sources":[{"name":"ORIGIN1"},{"name":"ORIGIN1","filter_subject":">"}]`, `"sources":[{"name":"ORIGIN1","consumer":{"name":"c"}}]`,
	`"sources":[{"name":"FAR","external":{"api":"$JS.API"}}]`, `"sources":[{"name":"FAR","external":{"api":"a","deliver":"b.*"}}]`,
}

var consumerSettings = []string{
	`"description":"Billing"`, `"metadata":{"team":"a"}`, `"metadata":{"team":"b"}`,
	`"deliver_policy":"all"`, `"deliver_policy":"last"`, `"deliver_policy":"new"`,
	`"deliver_policy":"last_per_subject","filter_subject":"@.>"`,
	`"deliver_policy":"by_start_sequence","opt_start_seq":2`,
	`"deliver_policy":"by_start_time","opt_start_time":"2024-03-01T10:00:00.5+02:00"`,
	`"ack_policy":"none"`, `"ack_policy":"all"`, `"ack_policy":"flow_control","deliver_subject":"push.flow.@"`,
	`"ack_wait":5000000000`, `"ack_wait":60000000000`, `"max_deliver":-1`, `"max_deliver":2`, `"max_deliver":10`,
	`"backoff":[1000000000,5000000000]`, `"backoff":[5000000000,9000000000,60000000000]`,
	`"filter_subject":"@.>"`, `"filter_subject":"@.a.*"`, `"filter_subject":"@.b.x"`,
	`"filter_subjects":["@.a.>"]`, `"filter_subjects":["@.b.*","@.a.*"]`, `"filter_subjects":["@.*.x","@.a.*"]`,
	`"replay_policy":"instant"`, `"replay_policy":"original"`, `"sample_freq":"10%"`, `"sample_freq":"100"`,
	`"max_waiting":5`, `"max_ack_pending":-1`, `"max_ack_pending":10`, `"max_ack_pending":5000`, `"headers_only":true`, `"mem_storage":true`,
	`"max_batch":10`, `"max_expires":30000000000`, `"max_bytes":4096`,
	`"deliver_subject":"push.a.@"`, `"deliver_subject":"push.b.@"`,
	`"deliver_subject":"push.a.@","deliver_group":"workers"`,
	`"deliver_subject":"push.a.@","rate_limit_bps":8000000`,
	`"deliver_subject":"push.a.@","idle_heartbeat":5000000000`,
	`"deliver_subject":"push.a.@","idle_heartbeat":2000000000,"flow_control":true`,
	`"inactive_threshold":1800000000000`, `"inactive_threshold":7200000000000`, `"num_replicas":1`, `"pause_until":"2999-01-01T00:00:00Z"`,
	`"priority_policy":"overflow","priority_groups":["a/b=c"]`,
	`"priority_policy":"pinned_client","priority_groups":["jobs"]`,
	`"priority_policy":"pinned_client","priority_groups":["jobs"],"priority_timeout":30000000000`,
	`"priority_policy":"prioritized","priority_groups":["jobs"]`,
}

var doubtfulConsumerSettings = []string{
	`"deliver_policy":"by_start_sequence"`, `"deliver_policy":"by_start_time"`,
	`"deliver_policy":"last_per_subject"`, `"opt_start_seq":4`, `"opt_start_time":"2024-03-01T10:00:00.5+02:00"`,
	`"ack_wait":-1`, `"backoff":[-1]`, `"max_deliver":-2`, `"max_deliver":1`, `"max_waiting":-1`, `"num_replicas":-1`, `"num_replicas":2`,
	`"filter_subject":"@..a"`, `"filter_subject":"elsewhere"`, `"filter_subjects":["@.>","@.a"]`, `"filter_subjects":["@.a","@.a"]`, `"filter_subjects":[""]`,
	`"sample_freq":"half"`, `"sample_freq":"-1"`, `"max_expires":999999`, `"max_expires":1000000`, `"rate_limit_bps":1`,
	`"deliver_subject":"push.*"`, `"deliver_subject":"@.a.x"`, `"deliver_subject":"$JS.API.x"`, `"deliver_subject":"_R_.x"`,
	`"idle_heartbeat":99999999`, `"idle_heartbeat":100000000`, `"flow_control":true`, `"direct":true`, `"deliver_group":"g"`,
	`"ack_policy":"flow_control"`, `"ack_policy":"none","deliver_subject":"push.@"`,
	`"priority_policy":"overflow"`, `"priority_policy":"none"`, `"priority_groups":["a"]`, `"priority_timeout":1000000000`,
	`"priority_policy":"overflow","priority_groups":["a.b"]`,
	`"priority_policy":"overflow","priority_groups":["seventeen-letters"]`,
}

var storeSettings = []string{
	`"description":"Settings"`, `"metadata":{"team":"a"}`, `"ttl":30000000000`, `"ttl":3600000000000`,
	`"max_bytes":-1`, `"max_bytes":1048576`, `"storage":"file"`, `"storage":"memory"`, `"num_replicas":1`, `"compression":true`,
	`"placement":{"cluster":"test-cluster"}`, `"placement":{"tags":["node:1"]}`,
}

var bucketSettings = []string{
	`"history":1`, `"history":5`, `"history":64`, `"marker_ttl":5000000000`, `"max_value_size":-1`, `"max_value_size":1024`,
	`"republish":{"src":">","dest":"changes.>"}`,
	`"mirror":{"name":"ORIGIN1"}`, `"mirror":{"name":"KV_ORIGIN1","domain":"hub"}`,
	`"sources":[{"name":"ORIGIN1"},{"name":"KV_ORIGIN2","opt_start_seq":2}]`, `"sources":[{"name":"ORIGIN1","domain":"hub"}]`,
	`"sources":[{"name":"ORIGIN1","external":{"api":"$JS.hub.API"}}]`,
	`"sources":[{"name":"EVENTS","subject_transforms":[{"src":"events.>","dest":"$KV.x.>"}]}]`,
}
