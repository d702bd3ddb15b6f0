package broker

import "slices"

// JetStream error codes that callers act on.
const (
	CodeConsumerNotFound  = 10014
	CodeMessageNotFound   = 10037
	CodeStreamNotFound    = 10059
	CodeWrongLastSequence = 10071
	// CodeStoreFailed can pass: after deleting an account's last stream the server removes its folder in the background, which can break a create.
	CodeStoreFailed = 10049
)

// explanation stands in for the server's description of an error, which can quote stored values.
type explanation struct {
	codes []int
	class Class
	cause error
	text  string
}

var explanations = []explanation{
	{[]int{CodeStreamNotFound}, Absent, nil, "the stream does not exist"},
	{[]int{CodeConsumerNotFound, 10149}, Absent, nil, "the consumer does not exist"},
	{[]int{CodeMessageNotFound, 10043}, Absent, nil, "no such message is stored"},

	{[]int{10008, 10009}, Transient, nil, "the JetStream cluster has no leader; check that most of its servers are up"},
	{[]int{10004}, Transient, nil, "some servers of the cluster did not answer"},
	{[]int{10118}, Transient, nil, "the stream is offline because its servers are down"},
	{[]int{10119}, Transient, nil, "the consumer is offline because its servers are down"},
	{[]int{10124, 10202, 10226}, Transient, nil, "the cluster is still moving or rescaling this object; try again when it has finished"},
	{[]int{10158, 10163}, Transient, nil, "another write to the same subject is still being stored"},
	{[]int{10167}, Transient, nil, "the server is receiving more requests than it can queue"},

	{[]int{10039}, Policy, ErrNoJetStream, "JetStream is not enabled for this account; enable it there, or use credentials of an account that has it"},
	{[]int{10076}, Policy, ErrNoJetStream, serverWithoutJetStream},
	{[]int{10035}, Policy, nil, "the server does not know this account"},
	{[]int{10194, 10195}, Policy, nil, "the object is offline because a newer server version wrote it; upgrade the server that holds it"},
	{[]int{10185}, Policy, nil, "the server is too old for a declared setting; upgrade it or remove the setting"},
	{[]int{10025}, Policy, nil, "the server does not know a field or value of the request; it may be too old for a declared setting"},

	{[]int{10058, 10130}, Policy, ErrConflict, "a stream of this name exists already, with another configuration"},
	{[]int{10013, 10105, 10148}, Policy, ErrConflict, "a consumer of this name exists already with another configuration, or a subscriber is bound to it"},
	{[]int{CodeWrongLastSequence, 10164}, Policy, ErrConflict, "the key was written by someone else since it was read"},
	{[]int{10060, 10225}, Policy, ErrConflict, "the request reached another stream than the one that was read"},
	{[]int{10065}, Policy, nil, "another stream already captures one of these subjects; remove it there first"},

	{[]int{10002}, Policy, nil, "the account is over its JetStream limits; free some storage or raise them"},
	{[]int{10005}, Policy, nil, "no set of servers fits the placement, replica count and size; check tags, free storage and that enough servers are up"},
	{[]int{10023}, Policy, nil, "the servers have too little free storage or memory"},
	{[]int{10026}, Policy, nil, "the stream has as many consumers as it or the account allows; raise max_consumers"},
	{[]int{10027}, Policy, nil, "the account has as many streams as it may; raise its max_streams"},
	{[]int{10028}, Policy, nil, "the account or server has too little memory left; lower max_bytes or raise the memory limit"},
	{[]int{10047}, Policy, nil, "the account or server has too little file storage left; lower max_bytes or raise the storage limit"},
	{[]int{10074}, Policy, nil, "a server outside a cluster holds one replica only; set num_replicas to 1"},
	{[]int{10113}, Policy, nil, "the account requires max_bytes on every stream"},
	{[]int{10120}, Policy, nil, "the account has no limits tier for this number of replicas"},
	{[]int{10121}, Policy, nil, "max_ack_pending is above the limit of the stream, account or server"},
	{[]int{10122}, Policy, nil, "max_bytes is above the account's limit for one stream"},
	{[]int{10125}, Policy, nil, "max_batch is above the server's limit"},
	{[]int{10153}, Policy, nil, "inactive_threshold is above the stream's consumer_limits"},
	{[]int{10054}, Policy, nil, "the value is larger than the bucket or stream allows"},
	{[]int{10077}, Policy, nil, "the stream did not store the message; it may be full"},
	{[]int{10109}, Policy, nil, "the stream is sealed"},
	{[]int{10123}, Policy, nil, "placement and num_replicas cannot change together; apply one, then the other"},
	{[]int{CodeStoreFailed, 10050, 10051}, Policy, nil, "the server could not carry out the change to the stream; its log has the cause"},
	{[]int{10069}, Policy, nil, "the server could not update the stream; a consumer may exceed the new consumer_limits"},
	{[]int{10104}, Policy, nil, "the server could not create the consumer's store; its log has the cause"},
	{[]int{10165, 10166}, Policy, nil, "the stream does not accept this per-message TTL"},

	{[]int{10003}, Input, nil, "the server does not understand the request"},
	{[]int{10052}, Input, nil, "the server finds the stream's configuration, or this change to it, invalid"},
	{[]int{10012}, Input, nil, "the server finds the consumer's configuration, or this change to it, invalid"},
	{[]int{10055}, Input, nil, "a stream's mirror cannot be added or changed, nor removed before NATS 2.12"},
	{[]int{10030, 10046}, Input, nil, "max_msg_size is smaller than that of the stream being copied"},
	{[]int{10031, 10034, 10143, 10173, 10186, 10198, 10209}, Input, nil, "a mirror cannot have subjects, sources, first_seq or publishing features of its own"},
	{[]int{10021, 10022, 10024}, Input, nil, "an external api or deliver prefix is invalid or overlaps a stream's subjects"},
	{[]int{10140, 10147, 10152}, Input, nil, "two sources or mirror filters repeat or overlap each other"},
	{[]int{10145, 10146, 10151, 10154, 10155, 10156}, Input, nil, "a subject transform is invalid"},
	{[]int{10079, 10081, 10112}, Input, nil, "deliver_subject must be a literal subject that the stream does not capture"},
	{[]int{10080, 10086, 10088, 10089, 10178}, Input, nil, "the consumer mixes settings of push and pull consumers"},
	{[]int{10084, 10098}, Input, nil, "a consumer of a workqueue needs ack_policy explicit"},
	{[]int{10099, 10100}, Input, nil, "another consumer of this workqueue already takes these subjects"},
	{[]int{10101}, Input, nil, "a consumer of a workqueue needs deliver_policy all"},
	{[]int{10116}, Input, nil, "backoff has more entries than max_deliver"},
	{[]int{10126, 10134}, Input, nil, "the consumer's num_replicas does not fit its stream's"},
	{[]int{10136, 10138, 10139}, Input, nil, "the consumer's filters are empty, overlap, or are given in both forms"},
	{[]int{10157}, Input, nil, "the server would have had to alter the declared configuration"},
}

const serverWithoutJetStream = "JetStream is not enabled on this server; enable it there, or set domain to reach the JetStream of another"

// refusal explains a JetStream error code.
func refusal(code int) *Error {
	known := explanation{class: Policy, text: "the server refused the request; `nats errors lookup` explains the code"}
	if i := slices.IndexFunc(explanations, func(e explanation) bool { return slices.Contains(e.codes, code) }); i >= 0 {
		known = explanations[i]
	}
	e := failure(known.class, "%s (JetStream error %d)", known.text, code)
	e.Code = code
	if known.cause != nil {
		e.causes = []error{known.cause}
	}
	return e
}
