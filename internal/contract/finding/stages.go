package finding

import "sync"

// Stage is a group of codes. A mistake of one stage can cause findings of a later one.
type Stage struct {
	Title string
	Codes []Meaning
}

// Meaning is one row of the reference of codes. Text is Markdown.
type Meaning struct {
	Code Code
	Text string
}

var stageOf = sync.OnceValue(func() map[Code]int {
	index := map[Code]int{}
	for i, stage := range Stages {
		for _, m := range stage.Codes {
			index[m.Code] = i
		}
	}
	return index
})

// stage counts a code with no row to the last stage: the rules on native configs and seeds bring their own.
func (c Code) stage() int {
	if stage, ok := stageOf()[c]; ok {
		return stage
	}
	return len(Stages) - 1
}

// Stages lists the compiler's codes, in the order in which findings are reported.
var Stages = []Stage{
	{"Reading files, references and the lock", []Meaning{
		{NoContract, "The path holds no AsyncAPI document, or a file in it looks like a damaged one."},
		{FileRead, "A file is missing, unreadable or not a regular file."},
		{FileEncoding, "A file is neither UTF-8 nor UTF-16 with a byte order mark."},
		{Syntax, "A file is not well-formed YAML or JSON, or holds more than one document."},
		{DuplicateKey, "A key appears twice in one mapping."},
		{LimitExceeded, "A file is past a limit on size, nesting, or alias or reference expansion."},
		{BundlePath, "A path is absolute or holds a backslash; in a locked bundle, it leaves the folder or passes a symbolic link."},
		{NetworkReference, "A `$ref` is a URL. Compiling opens no connection."},
		{InvalidPointer, "What follows `#` is not a JSON Pointer."},
		{ReferenceNotFound, "A `$ref`, pointer, import or operation reference leads nowhere."},
		{ReferenceCycle, "References lead to each other and never to a value."},
		{UnlockedReference, "A file that is referred to is not in the lock."},
		{UnlockedContract, "Warning: a contract in a locked folder is not in the lock, and is left out."},
		{LockMissing, "There is no lock, though a `0.2.0-draft` contract or `lock_sha256` needs one."},
		{LockStructure, "The lock is not of the form that `lock` writes."},
		{LockDuplicate, "The lock lists a file twice."},
		{LockHash, "A locked file is missing or has changed, or the lock is not the one that `lock_sha256` pins."},
		{LockEntrypoint, "An entry point is not among the locked files."},
		{LockNested, "A subfolder has a lock of its own."},
	}},
	{"The form of a contract", []Meaning{
		{AsyncAPIVersion, "The document is not AsyncAPI 3."},
		{AsyncAPIStructure, "A part of the document that the compiler reads is not valid AsyncAPI."},
		{ProfileStructure, "`x-nats-contract` has an unknown key, lacks a required one, or has a value of the wrong kind."},
		{UnknownField, "`config` or `ignore` names a field that the object does not have."},
		{FieldValue, "A config value is not of its field's type, or is out of range."},
		{AmbiguousDuration, "A duration is a bare number that, read as nanoseconds, is below 100 ms."},
	}},
	{"Inputs of the compilation", []Meaning{
		{EnvironmentUnknown, "No contract defines the environment. A warning where only some of those with environments do."},
		{BindingUnknown, "No contract is deployed to the binding."},
		{BindingAmbiguous, "The bundle has several bindings and none is chosen, or a contract with objects names none of them."},
		{SelectUnknown, "`select` names no contract of the chosen binding."},
		{ParameterValue, "A parameter's value is not one plain token, or is outside the parameter's domain."},
		{ParameterUnbound, "A name or subject holds a `{parameter}` that has no value."},
		{ParameterUnused, "A parameter has a value, but no contract uses it."},
	}},
	{"Channels, operations, interactions and pipelines", []Meaning{
		{ContractIdentity, "Two contracts have one id."},
		{TokenDomain, "A token type or `enum` accepts nothing, or holds a value that is not a token."},
		{TokenType, "A token type is not declared."},
		{ImportIdentity, "An imported file has another id or version than the import says."},
		{ImportHash, "An imported file has changed since its digest was written."},
		{ImportCycle, "A contract reaches itself through `imports`."},
		{SubjectGrammar, "An address is not a NATS subject."},
		{ParameterMapping, "The parameters of an address, its channel and its profile entry disagree."},
		{IdentityParameter, "`publisherIdentity` names no parameter of its channel."},
		{FilterGrammar, "A named filter is not a valid subject filter."},
		{FilterChannel, "A named filter matches no subject of its channel."},
		{ChannelOverlap, "Two channels of one contract share subjects."},
		{ChannelReference, "A channel is not declared."},
		{ChannelAddress, "Subjects cannot be generated from a channel: it has no address, or one with `/`."},
		{OperationReference, "A profile entry has no AsyncAPI operation."},
		{DirectionMismatch, "An operation sends where it should receive, or the reverse."},
		{RPCReply, "`requestReply` and the operation's `reply` disagree."},
		{StreamReference, "A stream is not declared."},
		{ConsumerReference, "A consumer is not declared."},
		{StoreReference, "An environment names a bucket or object store that is not declared."},
		{ArtifactHash, "An artifact has changed since its digest was written."},
		{NativeStream, "An artifact is not a stream config that the profile accepts."},
		{NativeConsumer, "An artifact is not a consumer config that the profile accepts."},
		{AdapterReference, "An adapter is not declared."},
		{AdapterKind, "An adapter is of another kind than its use needs."},
		{InputReference, "An interaction has no such input."},
		{BranchManifest, "`branchesInput` names no input."},
		{TargetParameter, "`targetParameter` names no parameter of the request's channel."},
		{IdentityBinding, "The channel of an interaction's results has no `publisherIdentity`."},
		{ImpossibleQuorum, "A quorum can never be reached."},
		{CancelOperation, "A cancel operation has the wrong direction."},
		{CancelGrace, "Cancelling may take longer than the settlement grace."},
		{DurableTransport, "Durable requests are not published through JetStream."},
		{DurableRetention, "The stream of durable requests may drop them."},
		{DurableGrace, "The stream of durable requests forgets them before the interaction has settled."},
		{DurableResultTransport, "Durable results are not read through JetStream."},
		{DurableResultRetention, "The stream of durable results may drop them."},
		{DurableResultGrace, "The stream of durable results forgets them before the interaction has settled."},
		{LeaseRenewal, "A lease is not renewed in less than half its length."},
		{ExampleMessageSelection, "An operation whose payload is needed has no message."},
		{SubjectBinding, "Subject bindings are not exactly the channel's parameters."},
		{SubjectBindingType, "A subject binding's source can give a value that the parameter refuses."},
		{OverlappingBindings, "One payload binding lies inside another."},
		{PayloadBinding, "A pointer names no property of the payload or stage input."},
		{PayloadBindingType, "A payload binding's source does not fit its target."},
		{PayloadBindingUnsupported, "A payload is built from parts, but its schema is not a plain object."},
		{UnboundPayload, "A required property of the payload has no binding."},
		{PipelineReference, "A step names no interaction."},
		{PipelineDirection, "A step's operation does not send."},
		{PipelineRootInput, "The first step has an `inputAdapter`."},
		{PipelineOutputUnsupported, "A step needs the output of one that declares none."},
		{PipelineSchema, "A step's input differs from what comes before it."},
	}},
	{"Between contracts", []Meaning{
		{LinkDirection, "A link does not run from a sending to a receiving operation."},
		{LinkLanguage, "Linked channels do not have the same subjects."},
		{LinkMessage, "A linked sender has a payload that the receiver does not declare."},
		{UnlinkedChannelOverlap, "Channels of two contracts share subjects without being linked or, in `natscontract/v1`, equal."},
	}},
	{"Streams, consumers and stores", []Meaning{
		{OwnerConflict, "One object is owned twice, or declared as two kinds."},
		{ExternalMismatch, "Two descriptions of one object disagree."},
		{StreamCapture, "A stream does not capture every subject of a channel that it stores or acknowledges."},
		{ConsumerChannel, "A consumer delivers no subject of a channel that is read through it."},
		{ServerVersion, "`minimumServerVersion` is below 2.11.0, or below what a field needs."},
		{TooManyFindings, "The list of findings was cut short."},
	}},
}
