// Package contract compiles AsyncAPI documents with the x-nats-contract profile into one checked model,
// and lowers that to native definitions. It opens no connection.
//
// Once compiled, the model is shared and never modified. Its lists are in document order.
package contract

import (
	"encoding/json"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// Options says what to compile, and for which deployment.
type Options struct {
	// Path is a folder or one file.
	Path string
	// Documents, if not nil, stands in for the folder: the text of each file, by name.
	Documents map[string]string
	// LockSHA256, if given, must be the digest of the bundle's lock.
	LockSHA256 string
	// Environment names the overrides to apply.
	Environment string
	// Binding chooses among the deployments that the contracts name.
	Binding string
	// Select lists the ids of the contracts to own; the objects of the others are external. Empty means all.
	Select []string
	// SelectionOnly leaves the contracts that Select does not depend on out of the bundle, which saves compiling them.
	SelectionOnly bool
	// Parameters binds {name} in addresses, names and subjects, and gives each $parameter its value.
	Parameters map[string]string
	// AnyBinding accepts a bundle with several deployments of which none is chosen. Bundle.Definitions is then nil.
	AnyBinding bool

	// checking is set by Check, after which no broker is asked.
	checking bool
	// surveying selects no contract.
	surveying bool
}

// Findings is what is wrong with a bundle.
type Findings = finding.List

// Bundle is the contracts under one path.
type Bundle struct {
	// Digest is the SHA-256 of the lock or, with none, of the names and digests of the files that were read.
	Digest string
	Locked bool
	// Contracts holds those of every binding, in the order of the lock or else by file name.
	Contracts []*Contract
	// Partial is set where Contracts holds only a selection and what that depends on: by Options.SelectionOnly, or
	// because another contract has a mistake.
	Partial bool
	// Deployments holds the topology of each binding, by name.
	Deployments []*topology.Definitions
	// Definitions is the chosen one of Deployments; with Options.Select, only the part that the selection needs.
	Definitions *topology.Definitions
	// Places holds the account and domain of each binding, and Crossings what leads from one to another.
	Places    map[string]account.Place
	Crossings []*Crossing
}

// Route returns the way from one binding to what another has.
func (b *Bundle) Route(importer, exporter string) account.Route {
	return account.Route{Importer: b.Places[importer], Exporter: b.Places[exporter]}
}

// InboxPrefix returns the inbox prefix that a contract's application needs for the stores of other accounts, or nothing.
func (b *Bundle) InboxPrefix(c *Contract) string {
	for _, o := range c.Objects {
		if prefix := b.Route(c.Binding, o.Binding).InboxPrefix(); prefix != "" && (o.Access == Read || o.Access == Write) {
			return prefix
		}
	}
	return ""
}

// Contract returns the contract with an id, or nil.
func (b *Bundle) Contract(id string) *Contract {
	return first(b.Contracts, func(c *Contract) bool { return c.ID == id })
}

// Deployment returns the topology of a binding, or nil.
func (b *Bundle) Deployment(binding string) *topology.Definitions {
	return first(b.Deployments, func(d *topology.Definitions) bool { return d.Binding == binding })
}

func first[T any](items []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return nil
}

// Profile is the version of x-nats-contract.
type Profile string

// The profiles. Plain is an AsyncAPI document without the extension.
const (
	Plain Profile = ""
	Draft Profile = "0.2.0-draft"
	V1    Profile = "natscontract/v1"
)

// Contract is one AsyncAPI document, which describes one application.
type Contract struct {
	// ID is the document's id or, where it has none, its title. It is never empty.
	ID                          string
	Version, Title, Description string
	Contact                     Contact
	// File is the path from the bundle's folder, with slashes, and Digest the SHA-256 of that file alone.
	File, Digest string
	Position     finding.Position
	Profile      Profile
	// Binding is the key of the contract's topology in Bundle.Deployments. It may be empty.
	Binding       string
	MinimumServer topology.Version
	// Selected is false for a contract that is only imported, left out by Options.Select, or of a binding that was not chosen.
	Selected bool
	// Unresolved is the finding of a reference that hides an operation or its subjects, or nil if all are known.
	Unresolved *finding.Finding

	Imports      []Import
	Links        []Link
	TokenTypes   []*TokenType
	Channels     []*Channel
	Operations   []*Operation
	Objects      []*Object
	Adapters     []*Adapter
	Interactions []*Interaction
	Pipelines    []*Pipeline
	Workflows    []*Workflow
}

// Adapter returns the adapter with a key, or nil.
func (c *Contract) Adapter(key string) *Adapter {
	return first(c.Adapters, func(a *Adapter) bool { return a.Key == key })
}

// Import gives another contract an alias.
type Import struct {
	Alias    string
	Contract *Contract
}

// Link declares that what one operation sends, another receives.
type Link struct{ Send, Receive *Operation }

// TokenType is a named domain of subject tokens.
type TokenType struct {
	Name   string
	Domain subject.Domain
}

// Channel is a family of subjects and the messages sent on them.
type Channel struct {
	Contract           *Contract
	Key                string
	Title, Description string
	Position           finding.Position
	// OtherProtocol is that of a channel that is not on NATS, such as kafka. Such a channel has no subjects.
	OtherProtocol string
	// Address has the separator applied and Options.Parameters bound. It is empty where the document gives none, as
	// for a reply inbox.
	Address string
	// Family is nil where Address is empty or is no NATS subject, such as a/{b}/c, and on another protocol.
	Family *subject.Family
	// Parameters holds those of Family that are still open, in order of first use.
	Parameters []Parameter
	Filters    []Filter
	Messages   []*Message
	// PublisherParameter names the parameter that subject permissions tie to the publisher's identity, if any.
	PublisherParameter string
}

// Parameter is a token of an address that varies.
type Parameter struct {
	Name, Description string
	Domain            subject.Domain
	// TokenType is nil where the domain is the parameter's own enum, or any token.
	TokenType *TokenType
}

// Filter is a named subscription to a part of a channel. Its parameters are the channel's.
type Filter struct {
	Name   string
	Family subject.Family
}

// Message is one kind of message, with its traits applied.
type Message struct {
	// Key is the message's key in its channel. Name is its own name, else the last key of the reference to it, else Key.
	Key, Name          string
	Title, Description string
	ContentType        string
	// CorrelationID is a runtime expression such as $message.payload#/id, or empty.
	CorrelationID string
	// Payload and Headers are nil where none is declared.
	Payload, Headers *Schema
	Examples         []Example
	Position         finding.Position

	node *node
}

// Action is what an operation does, as seen from its contract's application.
type Action string

// The actions.
const (
	Send    Action = "send"
	Receive Action = "receive"
)

// API is how an operation reaches NATS.
type API string

// The APIs. An operation that the profile does not mention is Core.
const (
	// Core publishes with no confirmation, or subscribes with no replay.
	Core API = "core"
	// JetStream waits for the stream's acknowledgment, or reads through a consumer.
	JetStream API = "jetstream"
)

// Operation is something that the application does on a channel, with its traits applied.
type Operation struct {
	Contract           *Contract
	Key                string
	Title, Description string
	Position           finding.Position
	Action             Action
	Channel            *Channel
	// Messages holds those that the operation names, or else all of its channel's.
	Messages []*Message
	API      API
	// Stream is the stream or store that acknowledges a JetStream send, or holds the Consumer of a JetStream
	// receive. Both are zero where they do not apply, and otherwise in the Definitions of StreamBinding.
	Stream, Consumer topology.ID
	StreamBinding    string
	// Queue is the queue group of the nats operation binding.
	Queue string
	// Reply is set on a send that expects an answer and on a receive that gives one.
	Reply *Reply
	// RequestReply is set on a Core send that takes the first response on a native inbox.
	RequestReply *RequestReply
}

// Reply is the application's answer to a message.
type Reply struct {
	// Channel is nil where the reply names none. Unless it has an address, the reply goes to the requester's inbox.
	Channel *Channel
	// Location is a runtime expression for the reply's address, or empty.
	Location string
	Messages []*Message
}

// RequestReply holds the rules of a native request.
type RequestReply struct {
	// TimeoutMs is 0 where a natscontract/v1 contract gives none.
	TimeoutMs int64
}

// Access is what an application does with the keys or objects in a store.
type Access string

// The kinds of access. Write includes Read.
const (
	NoAccess Access = "none"
	Read     Access = "read"
	Write    Access = "write"
)

// Object is a contract's entry for a stream, consumer or store. Several contracts may have one for the same object.
type Object struct {
	Contract *Contract
	Key      string
	Position finding.Position
	ID       topology.ID
	// Binding is the contract's, or that of a consumer's stream or of a store that the entry only uses.
	Binding string
	// Selected is the contract's Selected, judged by this Binding.
	Selected bool
	// Authority is what this entry says, whichever contracts are selected.
	Authority topology.Authority
	// CreatedBy is what this entry says too, and empty where it is silent.
	CreatedBy topology.Creator
	// Definition is the object in the Definitions of its Binding.
	Definition *topology.Object
	// Channels holds those that the entry lists.
	Channels []*Channel
	// Access is empty on a stream or consumer.
	Access Access
}

// Adapter is a typed interface that the application implements.
type Adapter struct {
	Key, Kind, Version, Description string
	Input, Output                   *Schema
}

// Interaction is a request to an audience and the rules for its results. It is checked and described, never run.
// Enumerated values are spelled as in the profile, and adapters are named by their key in the same contract.
type Interaction struct {
	Contract *Contract
	Key      string
	Position finding.Position
	// Request is nil under dispatch none, and Result may be under completion none.
	Request, Result *Operation
	// Receiver and Sender are the other side's operations, where declared.
	Receiver, Sender *Operation
	// Cancel and CancelResult are set where remaining branches are cancelled cooperatively.
	Cancel, CancelResult *Operation
	Inputs               []Input
	Bindings             Bindings
	Audience             Audience
	Dispatch             Dispatch
	Delivery             Delivery
	Correlation          Correlation
	Completion           Completion
	Aggregation          string
}

// Input is a value that an interaction starts with. It has a TokenType or a Schema.
type Input struct {
	Name string
	// Source is "argument" or "generated".
	Source    string
	TokenType *TokenType
	Schema    *Schema
}

// Bindings says how a message and its subject are built.
type Bindings struct {
	Subject []Binding `json:"subject"`
	Payload []Binding `json:"payload"`
}

// Binding gives one subject parameter or payload location its value.
type Binding struct {
	// Target is a parameter, or a JSON Pointer into the payload; the empty pointer is all of it.
	Target string `json:"target"`
	// From is "input", "context", "branch", "stageInput" or "literal".
	From string `json:"from"`
	// Name is the input, the context or branch property, or the pointer into the stage input.
	Name    string          `json:"name,omitempty"`
	Literal json.RawMessage `json:"literal,omitempty"`
}

// Audience says who is addressed.
type Audience struct {
	Kind          string `json:"kind"`
	Input         string `json:"input"`
	ScopeInput    string `json:"scopeInput"`
	Resolver      string `json:"resolver"`
	Authorization string `json:"authorization"`
	Membership    string `json:"membership"`
	IncludeSender bool   `json:"includeSender"`
	Offline       string `json:"offline"`
	LateJoiners   string `json:"lateJoiners"`
	OnRevocation  string `json:"onRevocation"`
}

// Dispatch says how the audience is turned into branches.
type Dispatch struct {
	Mode            string `json:"mode"`
	BranchKey       string `json:"branchKey"`
	TargetParameter string `json:"targetParameter,omitempty"`
	BranchesInput   string `json:"branchesInput,omitempty"`
	Selector        string `json:"selector,omitempty"`
}

// Delivery says how hard each branch is tried, and what survives a restart.
type Delivery struct {
	Mode              string `json:"mode"`
	State             string `json:"state"`
	Restart           string `json:"restart"`
	MaxAttempts       int64  `json:"maxAttempts"`
	RetryBackoffMs    int64  `json:"retryBackoffMs"`
	RecoveryGraceMs   int64  `json:"recoveryGraceMs"`
	SettlementGraceMs int64  `json:"settlementGraceMs"`
	Adapter           string `json:"adapter,omitempty"`
	StateStore        string `json:"stateStore,omitempty"`
	// Ownership is nil where branches are not leased.
	Ownership *Ownership `json:"ownership,omitempty"`
}

// Ownership is the lease under which one instance works on a branch.
type Ownership struct {
	Adapter      string `json:"adapter"`
	LeaseMs      int64  `json:"leaseMs"`
	RenewEveryMs int64  `json:"renewEveryMs"`
	OnLoss       string `json:"onLoss"`
}

// Correlation holds the runtime expressions that tie a result to its branch.
type Correlation struct {
	Operation string `json:"operation"`
	Branch    string `json:"branch"`
	Attempt   string `json:"attempt"`
	Peer      string `json:"peer"`
	Fence     string `json:"fence"`
	Verifier  string `json:"verifier,omitempty"`
}

// Completion says when an interaction is over. Under mode "none" all else is zero.
type Completion struct {
	Mode    string   `json:"mode"`
	Unit    string   `json:"unit,omitempty"`
	Success *Success `json:"success,omitempty"`
	// A quorum has a Count or a Fraction.
	Count           int64     `json:"count,omitempty"`
	Fraction        *Fraction `json:"fraction,omitempty"`
	DeadlineMs      int64     `json:"deadlineMs,omitempty"`
	OnTimeout       string    `json:"onTimeout,omitempty"`
	OnImpossible    string    `json:"onImpossible,omitempty"`
	LateResults     string    `json:"lateResults,omitempty"`
	Remaining       string    `json:"remaining,omitempty"`
	WaitFor         string    `json:"waitFor,omitempty"`
	CancelTimeoutMs int64     `json:"cancelTimeoutMs,omitempty"`
}

// Success is the test that a result passes to count.
type Success struct {
	Field  string          `json:"field"`
	Equals json.RawMessage `json:"equals"`
}

// Fraction is a share of the audience.
type Fraction struct {
	Numerator   int64 `json:"numerator"`
	Denominator int64 `json:"denominator"`
}

// Pipeline is a sequence of steps, each fed by the one before.
type Pipeline struct {
	Key       string
	Position  finding.Position
	Steps     []Step
	OnFailure string
}

// Step runs an Interaction or sends on an Operation.
type Step struct {
	Interaction  *Interaction
	Operation    *Operation
	InputAdapter string
	Bindings     Bindings
}

// Workflow is a process that another engine defines.
type Workflow struct {
	Key, Adapter string
	// Artifact is the path of its definition from the bundle's folder, and Digest that file's SHA-256.
	Artifact, Digest string
	Input, Output    *Schema
}
