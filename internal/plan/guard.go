package plan

// GuardKind names the consequence that an approval accepts.
type GuardKind string

// The guards.
const (
	LimitReduction    GuardKind = "limit-reduction"
	TTLEnforcement    GuardKind = "ttl-enforcement"
	ArtifactCap       GuardKind = "artifact-cap"
	ContractHardening GuardKind = "contract-hardening"
	RetentionChange   GuardKind = "retention-change"
	SubjectRemoval    GuardKind = "subject-removal"
	SourceChange      GuardKind = "source-change"
	DeliveryChange    GuardKind = "delivery-change"
	ReplicaChange     GuardKind = "replica-change"
	OneWay            GuardKind = "one-way"
	Recreate          GuardKind = "recreate"
	KeyOverwrite      GuardKind = "key-overwrite"
	Deletion          GuardKind = "delete"
)

// Risk says which messages a guarded change can cost, for package loss to count.
type Risk int

// The risks.
const (
	// NoRisk changes cost no stored message.
	NoRisk Risk = iota
	// Trimmed messages are those that the resulting limits remove.
	Trimmed
	// Deleted is every message in the stream.
	Deleted
	// Exposed is any message in the stream, with no way to tell which.
	Exposed
	// Unwanted messages are those that no unchanged consumer still has to process.
	Unwanted
	// Backlog is what the consumer has not yet processed, and Backlogs that of every consumer of the stream.
	Backlog
	Backlogs
	// Unacknowledged messages were delivered to the consumer and await its answer.
	Unacknowledged
	// Passed messages lie behind the consumer's position.
	Passed
	// Drained messages are removed from Guard.Origin, and Repeated ones copied from it again.
	Drained
	Repeated
	// Uncountable messages are in an origin that this connection cannot read.
	Uncountable
	// Value is the one value of a key.
	Value
	// Expiring messages carry a TTL header.
	Expiring
)

// Guard is one reason why a row needs approval.
type Guard struct {
	Kind GuardKind
	Risk Risk
	// Effect says what the change does, as a clause without values or counts.
	Effect string
	Origin string
}
