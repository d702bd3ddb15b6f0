package finding

import "github.com/natscontract/terraform-provider-natscontract/internal/topology"

// Code names a kind of mistake. Codes are stable; the text of a finding is not. The comments in this file are
// the source of the findings guide.
type Code string

// stage orders findings: a mistake of one stage can cause findings of a later one. The codes that the rules on
// native configs and seeds bring are of the zero stage, which is the last.
type stage int

const (
	objects stage = -iota
	links
	model
	inputs
	form
	reading
)

var stageOf = map[Code]stage{}

func (s stage) code(code Code) Code {
	stageOf[code] = s
	return code
}

// Reading files, references and the lock.
var (
	NoContract        = reading.code("NO_CONTRACT")         // The path holds no AsyncAPI document, or a file in it looks like a damaged one.
	FileRead          = reading.code("FILE_READ")           // A file is missing, unreadable or not a regular file.
	FileEncoding      = reading.code("FILE_ENCODING")       // A file is neither UTF-8 nor UTF-16 with a byte order mark.
	Syntax            = reading.code("SYNTAX")              // A file is not well-formed YAML or JSON, or holds more than one document.
	DuplicateKey      = reading.code("DUPLICATE_KEY")       // A key appears twice in one mapping.
	LimitExceeded     = reading.code("LIMIT_EXCEEDED")      // A file is past a limit on size, nesting, the digits of a number, or alias or reference expansion.
	BundlePath        = reading.code("BUNDLE_PATH")         // A path is absolute or holds a backslash; in a locked bundle, it leaves the folder or passes a symbolic link.
	NetworkReference  = reading.code("NETWORK_REFERENCE")   // A `$ref` is a URL. Compiling opens no connection. A warning unless the profile depends on it, as are the next three.
	InvalidPointer    = reading.code("INVALID_POINTER")     // What follows `#` is not a JSON Pointer.
	ReferenceNotFound = reading.code("REFERENCE_NOT_FOUND") // A `$ref`, pointer, import or operation reference leads nowhere.
	ReferenceCycle    = reading.code("REFERENCE_CYCLE")     // References lead to each other and never to a value.
	UnlockedReference = reading.code("UNLOCKED_REFERENCE")  // A file that is referred to is not in the lock.
	UnlockedContract  = reading.code("UNLOCKED_CONTRACT")   // Warning: a contract in a locked folder is not in the lock, and is left out.
	LockMissing       = reading.code("LOCK_MISSING")        // There is no lock, though a `0.2.0-draft` contract or `lock_sha256` needs one.
	LockStructure     = reading.code("LOCK_STRUCTURE")      // The lock is not of the form that `lock` writes.
	LockDuplicate     = reading.code("LOCK_DUPLICATE")      // The lock lists a file twice.
	LockHash          = reading.code("LOCK_HASH")           // A locked file is missing or has changed, or the lock is not the one that `lock_sha256` pins.
	LockEntrypoint    = reading.code("LOCK_ENTRYPOINT")     // An entry point is not among the locked files.
	LockNested        = reading.code("LOCK_NESTED")         // A subfolder has a lock of its own.
)

// The form of a contract.
var (
	AsyncAPIVersion   = form.code("ASYNCAPI_VERSION")       // The document is not AsyncAPI 2.0 to 2.6, 3.0 or 3.1.
	AsyncAPIStructure = form.code("ASYNCAPI_STRUCTURE")     // A part of the document that the compiler reads is not valid AsyncAPI.
	ProfileStructure  = form.code("PROFILE_STRUCTURE")      // `x-nats-contract` has an unknown key, lacks a required one, or has a value of the wrong kind.
	UnknownField      = form.code("UNKNOWN_FIELD")          // `config` or `ignore` names a field that the object does not have.
	FieldValue        = form.code(Code(topology.CodeValue)) // A config value is not of its field's type, or is out of range.
	AmbiguousDuration = form.code("AMBIGUOUS_DURATION")     // A duration is a bare number that looks like seconds or milliseconds, and would be read as nanoseconds.
)

// Inputs of the compilation.
var (
	EnvironmentUnknown = inputs.code("ENVIRONMENT_UNKNOWN") // No contract defines the environment. A warning where only some of those with environments do.
	BindingUnknown     = inputs.code("BINDING_UNKNOWN")     // No contract is deployed to the binding.
	BindingAmbiguous   = inputs.code("BINDING_AMBIGUOUS")   // The bundle has several bindings and none is chosen, or a contract with objects names none of them.
	BindingPlace       = inputs.code("BINDING_PLACE")       // Two contracts give one binding different accounts, or different domains.
	SelectUnknown      = inputs.code("SELECT_UNKNOWN")      // `select` names no contract of the chosen binding.
	ParameterValue     = inputs.code("PARAMETER_VALUE")     // A parameter's value is not one plain token where `{name}` needs one, is outside its domain, or is not the JSON that a `$parameter` needs.
	ParameterUnbound   = inputs.code("PARAMETER_UNBOUND")   // A name or subject holds a `{parameter}` that has no value, or a `$parameter` has neither a value nor a default.
	ParameterUnused    = inputs.code("PARAMETER_UNUSED")    // A parameter has a value, but no contract uses it.
)

// Channels, operations, interactions and pipelines.
var (
	ContractIdentity          = model.code("CONTRACT_IDENTITY")           // Two contracts have one id.
	TokenDomain               = model.code("TOKEN_DOMAIN")                // A token type or `enum` accepts nothing, or holds a value that is not a token.
	TokenType                 = model.code("TOKEN_TYPE")                  // A token type is not declared.
	ImportIdentity            = model.code("IMPORT_IDENTITY")             // An imported file has another id or version than the import says.
	ImportHash                = model.code("IMPORT_HASH")                 // An imported file has changed since its digest was written.
	ImportCycle               = model.code("IMPORT_CYCLE")                // A contract reaches itself through `imports`.
	SubjectGrammar            = model.code("SUBJECT_GRAMMAR")             // An address is not a NATS subject.
	ParameterMapping          = model.code("PARAMETER_MAPPING")           // The parameters of an address, its channel and its profile entry disagree.
	IdentityParameter         = model.code("IDENTITY_PARAMETER")          // `publisherIdentity` names no parameter of its channel.
	FilterGrammar             = model.code("FILTER_GRAMMAR")              // A named filter is not a valid subject filter.
	FilterChannel             = model.code("FILTER_CHANNEL")              // A named filter matches no subject of its channel.
	ChannelOverlap            = model.code("CHANNEL_OVERLAP")             // Two channels of one contract share subjects.
	ChannelReference          = model.code("CHANNEL_REFERENCE")           // A channel is not declared.
	ChannelAddress            = model.code("CHANNEL_ADDRESS")             // Subjects cannot be generated from a channel: it has no address, one that is no subject, or one with `/` and no `separator`.
	OperationReference        = model.code("OPERATION_REFERENCE")         // A profile entry has no AsyncAPI operation.
	DirectionMismatch         = model.code("DIRECTION_MISMATCH")          // An operation sends where it should receive, or the reverse.
	RPCReply                  = model.code("RPC_REPLY")                   // `requestReply` and the operation's `reply` disagree.
	StreamReference           = model.code("STREAM_REFERENCE")            // A stream is not declared, or is in a binding that cannot be reached.
	ConsumerReference         = model.code("CONSUMER_REFERENCE")          // A consumer is not declared.
	StoreReference            = model.code("STORE_REFERENCE")             // An environment or `from` names a bucket or object store that is not declared.
	ArtifactHash              = model.code("ARTIFACT_HASH")               // An artifact has changed since its digest was written.
	NativeStream              = model.code("NATIVE_STREAM")               // An artifact is not a stream config that the profile accepts.
	NativeConsumer            = model.code("NATIVE_CONSUMER")             // An artifact is not a consumer config that the profile accepts.
	AdapterReference          = model.code("ADAPTER_REFERENCE")           // An adapter is not declared.
	AdapterKind               = model.code("ADAPTER_KIND")                // An adapter is of another kind than its use needs.
	InputReference            = model.code("INPUT_REFERENCE")             // An interaction has no such input.
	BranchManifest            = model.code("BRANCH_MANIFEST")             // `branchesInput` names no input.
	TargetParameter           = model.code("TARGET_PARAMETER")            // `targetParameter` names no parameter of the request's channel.
	IdentityBinding           = model.code("IDENTITY_BINDING")            // The channel of an interaction's results has no `publisherIdentity`.
	ImpossibleQuorum          = model.code("IMPOSSIBLE_QUORUM")           // A quorum can never be reached.
	CancelOperation           = model.code("CANCEL_OPERATION")            // A cancel operation has the wrong direction.
	CancelGrace               = model.code("CANCEL_GRACE")                // Cancelling may take longer than the settlement grace.
	DurableTransport          = model.code("DURABLE_TRANSPORT")           // Durable requests are not published through JetStream.
	DurableRetention          = model.code("DURABLE_RETENTION")           // The stream of durable requests may drop them.
	DurableGrace              = model.code("DURABLE_GRACE")               // The stream of durable requests forgets them before the interaction has settled.
	DurableResultTransport    = model.code("DURABLE_RESULT_TRANSPORT")    // Durable results are not read through JetStream.
	DurableResultRetention    = model.code("DURABLE_RESULT_RETENTION")    // The stream of durable results may drop them.
	DurableResultGrace        = model.code("DURABLE_RESULT_GRACE")        // The stream of durable results forgets them before the interaction has settled.
	LeaseRenewal              = model.code("LEASE_RENEWAL")               // A lease is not renewed in less than half its length.
	ExampleMessageSelection   = model.code("EXAMPLE_MESSAGE_SELECTION")   // An operation whose payload is needed has no message.
	SubjectBinding            = model.code("SUBJECT_BINDING")             // Subject bindings are not exactly the channel's parameters.
	SubjectBindingType        = model.code("SUBJECT_BINDING_TYPE")        // A subject binding's source can give a value that the parameter refuses.
	OverlappingBindings       = model.code("OVERLAPPING_BINDINGS")        // One payload binding lies inside another.
	PayloadBinding            = model.code("PAYLOAD_BINDING")             // A pointer names no property of the payload or stage input.
	PayloadBindingType        = model.code("PAYLOAD_BINDING_TYPE")        // A payload binding's source does not fit its target.
	PayloadBindingUnsupported = model.code("PAYLOAD_BINDING_UNSUPPORTED") // A payload is built from parts, but its schema is not a plain object.
	UnboundPayload            = model.code("UNBOUND_PAYLOAD")             // A required property of the payload has no binding.
	PipelineReference         = model.code("PIPELINE_REFERENCE")          // A step names no interaction.
	PipelineDirection         = model.code("PIPELINE_DIRECTION")          // A step's operation does not send.
	PipelineRootInput         = model.code("PIPELINE_ROOT_INPUT")         // The first step has an `inputAdapter`.
	PipelineOutputUnsupported = model.code("PIPELINE_OUTPUT_UNSUPPORTED") // A step needs the output of one that declares none.
	PipelineSchema            = model.code("PIPELINE_SCHEMA")             // A step's input differs from what comes before it.
)

// Between contracts.
var (
	LinkDirection          = links.code("LINK_DIRECTION")           // A link does not run from a sending to a receiving operation.
	LinkLanguage           = links.code("LINK_LANGUAGE")            // Linked channels do not have the same subjects.
	LinkMessage            = links.code("LINK_MESSAGE")             // A linked sender has a payload that the receiver does not declare.
	LinkMapping            = links.code("LINK_MAPPING")             // A link's `as` is no new name for the sender's subjects, or no import can carry the link or its reply.
	UnlinkedChannelOverlap = links.code("UNLINKED_CHANNEL_OVERLAP") // Channels of two contracts share subjects without being linked or, in `natscontract/v1`, equal.
)

// Between accounts.
var (
	AccountCycle   = links.code("ACCOUNT_CYCLE")   // Accounts would import a subject from each other in a way that the server takes for a cycle.
	AccountOverlap = links.code("ACCOUNT_OVERLAP") // Two exports or imports overlap so that a server refuses them, or a message arrives twice or at the wrong stream, store or consumer.
	AccountSubject = links.code("ACCOUNT_SUBJECT") // A subject cannot be imported, or it would also reach an account's JetStream API, its inboxes, or a stream or store that the crossing does not name.
)

// Streams, consumers and stores.
var (
	OwnerConflict    = objects.code("OWNER_CONFLICT")                 // One object is owned twice, or declared as two kinds.
	RenameConflict   = objects.code("RENAME_CONFLICT")                // `renamedFrom` gives the object's own name, or one that another entry declares or is renamed from.
	ExternalMismatch = objects.code("EXTERNAL_MISMATCH")              // Two descriptions of one object disagree.
	StreamCapture    = objects.code("STREAM_CAPTURE")                 // A stream does not capture every subject of a channel that it stores or acknowledges.
	ConsumerChannel  = objects.code("CONSUMER_CHANNEL")               // A consumer delivers no subject of a channel that is read through it. If it has no filter, this may be a [warning](contracts.md#draining-a-subject).
	OriginUnfed      = objects.code("ORIGIN_UNFED")                   // Warning: a mirror or source names its origin by reference, and gets nothing from it, or nothing for one of its filters.
	RequestCaptured  = objects.code("REQUEST_CAPTURED")               // A stream captures a Core request, and its acknowledgment is taken for the reply. A warning unless the operation has `requestReply`.
	ServerVersion    = objects.code(Code(topology.CodeServerVersion)) // `minimumServerVersion` is below 2.11.0, or below what a field needs.
	TooManyFindings  = objects.code("TOO_MANY_FINDINGS")              // The list of findings was cut short.
)
