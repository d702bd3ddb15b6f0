// Package descriptor flattens the compiled model to plain records that refer to each other by stable
// ids. The catalog's graph holds them as JSON and the subject libraries as constants.
//
// The libraries' types are derived from these structs: a pointer or an omitempty field is optional,
// and a doc tag becomes the field's comment.
package descriptor

import (
	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Contract says which document something came from.
type Contract struct {
	ID          string `json:"id"`
	Version     string `json:"version"`
	Digest      string `json:"digest" doc:"The SHA-256 of the contract's file."`
	File        string `json:"file" doc:"The path from the bundle's folder."`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	Binding     string `json:"binding,omitempty" doc:"The deployment that the contract's subjects and streams belong to."`
	Account     string `json:"account,omitempty"`
	Domain      string `json:"domain,omitempty" doc:"The JetStream domain of its own streams."`
	InboxPrefix string `json:"inboxPrefix,omitempty" doc:"What the connection's inbox prefix must be, or lie under, to watch a store of another account."`
}

// Identity is what every descriptor begins with.
type Identity struct {
	ID       string    `json:"-" doc:"The id of its node in the catalog's graph."`
	Contract *Contract `json:"-"`
	Key      string    `json:"-" doc:"Its key in the contract."`
}

// Channel describes a channel.
type Channel struct {
	Identity
	Title              string   `json:"title,omitempty"`
	Description        string   `json:"description,omitempty"`
	Address            string   `json:"address,omitempty" doc:"Absent for a reply inbox."`
	Messages           []string `json:"messages"`
	PublisherParameter string   `json:"publisherParameter,omitempty" doc:"The parameter that subject permissions tie to the publisher's identity."`
}

// Operation describes an operation.
type Operation struct {
	Identity
	Title        string   `json:"title,omitempty"`
	Description  string   `json:"description,omitempty"`
	Action       string   `json:"action" doc:"Either send or receive."`
	Channel      string   `json:"channel" doc:"The id of the channel."`
	Address      string   `json:"address,omitempty"`
	Messages     []string `json:"messages"`
	API          string   `json:"api" doc:"Either core or jetstream; on a channel that is not on NATS, its protocol."`
	Confirmation string   `json:"confirmation,omitempty" doc:"What a send waits for: none or stream-ack."`
	Stream       string   `json:"stream,omitempty" doc:"The name of the stream that acknowledges a send, or holds the consumer."`
	Consumer     string   `json:"consumer,omitempty" doc:"The name of the durable consumer that a receive reads through."`
	APIPrefix    string   `json:"apiPrefix,omitempty" doc:"The JetStream API prefix that reaches a consumer in another account or domain."`
	AckPolicy    string   `json:"ackPolicy,omitempty" doc:"How the receiver acknowledges to that consumer."`
	QueueGroup   string   `json:"queueGroup,omitempty"`
	Reply        *Reply   `json:"reply,omitempty" doc:"The application's answer, which is no acknowledgment."`
}

// Reply describes the answer that an operation expects or gives.
type Reply struct {
	Channel   string   `json:"channel,omitempty"`
	Address   string   `json:"address,omitempty" doc:"Absent where the answer goes to the requester's inbox."`
	Location  string   `json:"location,omitempty" doc:"A runtime expression for the address."`
	Messages  []string `json:"messages"`
	TimeoutMs int64    `json:"timeoutMs,omitempty" doc:"How long a native request waits for the first response."`
}

// Interaction describes an interaction.
type Interaction struct {
	Identity
	Request      string               `json:"request,omitempty" doc:"The id of the operation that sends requests. Absent where results are only gathered."`
	Result       string               `json:"result,omitempty" doc:"The id of the operation that receives results."`
	Receiver     string               `json:"receiver,omitempty" doc:"The id of the recipients' operation that receives requests."`
	Sender       string               `json:"sender,omitempty" doc:"The id of the recipients' operation that sends results."`
	Cancel       string               `json:"cancel,omitempty"`
	CancelResult string               `json:"cancelResult,omitempty"`
	Inputs       []Input              `json:"inputs"`
	Bindings     contract.Bindings    `json:"bindings"`
	Audience     contract.Audience    `json:"audience"`
	Dispatch     contract.Dispatch    `json:"dispatch"`
	Delivery     contract.Delivery    `json:"delivery" doc:"Without ownership, branches are not leased."`
	Correlation  contract.Correlation `json:"correlation"`
	Completion   contract.Completion  `json:"completion" doc:"Under the mode none there is no result protocol."`
	Aggregation  string               `json:"aggregation,omitempty" doc:"The key of the adapter that combines results."`
}

// Input describes a value that an interaction starts with.
type Input struct {
	Name      string `json:"name"`
	Source    string `json:"source" doc:"Either argument or generated."`
	TokenType string `json:"tokenType,omitempty"`
	Schema    string `json:"schema,omitempty"`
}

// Pipeline describes a pipeline.
type Pipeline struct {
	Identity
	Steps     []Step `json:"steps"`
	OnFailure string `json:"onFailure"`
}

// Step describes a step of a pipeline, which has an interaction or an operation.
type Step struct {
	Interaction  string            `json:"interaction,omitempty"`
	Operation    string            `json:"operation,omitempty"`
	InputAdapter string            `json:"inputAdapter,omitempty"`
	Bindings     contract.Bindings `json:"bindings"`
}

// Describer makes the descriptors of one contract.
type Describer struct {
	Contract *Contract

	bundle *contract.Bundle
}

// For returns the describer of a contract of the bundle.
func For(bundle *contract.Bundle, c *contract.Contract) Describer {
	return Describer{
		Contract: &Contract{
			ID: c.ID, Version: c.Version, Digest: c.Digest, File: c.File, Title: c.Title, Description: c.Description,
			Binding: c.Binding, Account: bundle.Places[c.Binding].Account, Domain: bundle.Places[c.Binding].Domain, InboxPrefix: bundle.InboxPrefix(c),
		},
		bundle: bundle,
	}
}

// Channel describes c.
func (d Describer) Channel(c *contract.Channel) *Channel {
	return &Channel{
		Identity: Identity{ChannelID(c), d.Contract, c.Key}, Title: c.Title, Description: c.Description,
		Address: c.Address, Messages: names(c.Messages), PublisherParameter: c.PublisherParameter,
	}
}

// Operation describes o.
func (d Describer) Operation(o *contract.Operation) *Operation {
	described := &Operation{
		Identity: Identity{OperationID(o), d.Contract, o.Key}, Title: o.Title, Description: o.Description,
		Action: string(o.Action), Channel: ChannelID(o.Channel), Address: o.Channel.Address, Messages: names(o.Messages),
		API: string(o.API), QueueGroup: o.Queue, Reply: reply(o),
	}
	switch {
	case o.Channel.OtherProtocol != "":
		described.API = o.Channel.OtherProtocol
	case o.API == contract.JetStream && o.Action == contract.Send:
		described.Confirmation, described.Stream = "stream-ack", o.Stream.Stream()
	case o.API == contract.JetStream:
		described.Stream, described.Consumer = o.Consumer.Parent, o.Consumer.Name
		described.APIPrefix = d.bundle.Route(o.Contract.Binding, o.StreamBinding).APIPrefix()
		described.AckPolicy = topology.Baseline(d.bundle.Deployment(o.StreamBinding).Object(o.Consumer).Consumer(), topology.Context{}).AckPolicy
	case o.Action == contract.Send:
		described.Confirmation = "none"
	}
	return described
}

func reply(o *contract.Operation) *Reply {
	if o.Reply == nil && o.RequestReply == nil {
		return nil
	}
	described := &Reply{Messages: []string{}}
	if r := o.Reply; r != nil {
		described.Channel, described.Location, described.Messages = ChannelID(r.Channel), r.Location, names(r.Messages)
		if r.Channel != nil {
			described.Address = r.Channel.Address
		}
	}
	if o.RequestReply != nil {
		described.TimeoutMs = o.RequestReply.TimeoutMs
	}
	return described
}

// Interaction describes i.
func (d Describer) Interaction(i *contract.Interaction) *Interaction {
	described := &Interaction{
		Identity: Identity{InteractionID(i), d.Contract, i.Key},
		Request:  OperationID(i.Request), Result: OperationID(i.Result), Receiver: OperationID(i.Receiver), Sender: OperationID(i.Sender),
		Cancel: OperationID(i.Cancel), CancelResult: OperationID(i.CancelResult),
		Inputs: make([]Input, len(i.Inputs)), Bindings: listed(i.Bindings),
		Audience: i.Audience, Dispatch: i.Dispatch, Delivery: i.Delivery, Correlation: i.Correlation, Completion: i.Completion, Aggregation: i.Aggregation,
	}
	for n, input := range i.Inputs {
		described.Inputs[n] = Input{Name: input.Name, Source: input.Source}
		if input.TokenType != nil {
			described.Inputs[n].TokenType = input.TokenType.Name
		}
		if input.Schema != nil {
			described.Inputs[n].Schema = input.Schema.Name
		}
	}
	return described
}

// Pipeline describes p.
func (d Describer) Pipeline(p *contract.Pipeline) *Pipeline {
	described := &Pipeline{Identity: Identity{ID("pipeline", d.Contract.ID, p.Key), d.Contract, p.Key}, OnFailure: p.OnFailure}
	for _, step := range p.Steps {
		described.Steps = append(described.Steps, Step{InteractionID(step.Interaction), OperationID(step.Operation), step.InputAdapter, listed(step.Bindings)})
	}
	return described
}

// listed makes an empty list encode as one, not as null.
func listed(b contract.Bindings) contract.Bindings {
	return contract.Bindings{Subject: append([]contract.Binding{}, b.Subject...), Payload: append([]contract.Binding{}, b.Payload...)}
}

func names(messages []*contract.Message) []string {
	names := make([]string, len(messages))
	for i, m := range messages {
		names[i] = m.Name
	}
	return names
}
