package xregistry

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/catalog/descriptor"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/markdown"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// omission is one kind of thing that a contract can say and the document cannot.
type omission int

const (
	streams omission = iota
	consumers
	stores
	streamAcks
	durableReceives
	replies
	parameters
	namedFilters
	untemplatedSubjects
	otherAddresses
	examples
	unwrittenSchema
	protobufRoot
	longText
	coordination
)

// sections words each omission, in Markdown.
var sections = [...]struct{ title, explanation string }{
	streams:             {"Streams", "xRegistry has no streams. Which subjects are stored, for how long, where, and from which origins is missing. Each is listed with the settings that its contract declares."},
	consumers:           {"Durable consumers", "xRegistry has no durable consumers. Their filters, positions, acknowledgment and redelivery are missing."},
	stores:              {"Buckets and object stores", "xRegistry has no stores. Their settings, seeded keys, readers and writers are missing. Each is listed with its seeded keys."},
	streamAcks:          {"Publishing that waits for a stream", "These endpoints read as Core publishers. Only the label `natscontract.stream` says that the publisher must wait for the stream's acknowledgment."},
	durableReceives:     {"Receiving through a consumer", "These endpoints have no subject filter, because a Core subscription would neither replay nor acknowledge. Only the labels `natscontract.stream` and `natscontract.consumer` say what to read."},
	replies:             {"Replies", "Nothing ties a request to its reply, or gives its timeout. A reply has an endpoint only if its channel has subjects."},
	parameters:          {"Rules for parameters", "A variable in a subject template takes any value. These parameters take only some, or are tied to the publisher's identity."},
	namedFilters:        {"Named filters", "A message group has no subscriptions to a part of its subjects."},
	untemplatedSubjects: {"Subjects that no template can hold", "These addresses end in `>` or have a character that a URI template would encode, so their messages and producers have no `subject`."},
	otherAddresses:      {"Channels without NATS subjects", "Their message groups have no protocol, and their operations no endpoint."},
	examples:            {"Examples", "A message definition has no examples."},
	unwrittenSchema:     {"Schemas that cannot be written out", "A schema of these messages keeps a reference that could not be followed, or is missing because it is too large with its references in place."},
	protobufRoot:        {"The root of a Protobuf schema", "The schema declares several messages and none has its name, so `dataschemauri` does not say which is the payload."},
	longText:            {"The end of long text", "An attribute holds at most 4,096 bytes, so a name or description of these was cut."},
	coordination:        {"Interactions, pipelines, workflows, adapters and links", "xRegistry describes single messages, and no rules that span several."},
}

// omissions holds the lines of each section, in Markdown.
type omissions map[omission][]string

// add lists something by its id in the catalog's graph, with the names of the parts that are missing.
func (o omissions) add(kind omission, id string, parts ...string) {
	line, separator := markdown.Code(id), ": "
	for _, part := range parts {
		if part != "" {
			line, separator = line+separator+markdown.Code(part), ", "
		}
	}
	o[kind] = append(o[kind], line)
}

func (o omissions) addContract(c *contract.Contract) {
	for _, entry := range c.Objects {
		o.addObject(entry)
	}
	for _, channel := range c.Channels {
		o.addChannel(channel)
	}
	for _, operation := range c.Operations {
		id := descriptor.OperationID(operation)
		if operation.API == contract.JetStream && operation.Action == contract.Send {
			o.add(streamAcks, id, operation.Stream.String())
		} else if operation.API == contract.JetStream {
			o.add(durableReceives, id, operation.Consumer.String())
		}
		if operation.Reply != nil || operation.RequestReply != nil {
			o.add(replies, id)
		}
	}
	for _, i := range c.Interactions {
		o.add(coordination, descriptor.InteractionID(i))
	}
	for _, p := range c.Pipelines {
		o.add(coordination, descriptor.ID("pipeline", c.ID, p.Key))
	}
	for _, w := range c.Workflows {
		o.add(coordination, descriptor.ID("workflow", c.ID, w.Key))
	}
	for _, a := range c.Adapters {
		o.add(coordination, descriptor.ID("adapter", c.ID, a.Key))
	}
	for _, link := range c.Links {
		o.add(coordination, descriptor.OperationID(link.Send), descriptor.OperationID(link.Receive))
	}
}

// addObject names the declared settings, and never a seeded value.
func (o omissions) addObject(entry *contract.Object) {
	kind := stores
	switch entry.ID.Kind {
	case topology.KindStream:
		kind = streams
	case topology.KindConsumer:
		kind = consumers
	default:
	}
	var settings []string
	if kind != stores {
		settings = entry.Definition.Config.Table().Names(entry.Definition.Declared)
	}
	for _, seed := range entry.Definition.Seeds {
		settings = append(settings, seed.Key)
	}
	o.add(kind, descriptor.InBinding(entry.Binding, entry.ID.String()), settings...)
}

func (o omissions) addChannel(channel *contract.Channel) {
	id := descriptor.ChannelID(channel)
	if !onNATS(channel) {
		o.add(otherAddresses, id, channel.Address)
	} else if channel.Family != nil && subjectTemplate(channel.Family) == "" {
		o.add(untemplatedSubjects, id, channel.Address)
	}
	var ruled, filters []string
	for _, p := range channel.Parameters {
		if !p.Domain.IsAny() || p.Name == channel.PublisherParameter {
			ruled = append(ruled, p.Name)
		}
	}
	for _, f := range channel.Filters {
		filters = append(filters, f.Name)
	}
	if ruled != nil {
		o.add(parameters, id, ruled...)
	}
	if filters != nil {
		o.add(namedFilters, id, filters...)
	}
}

func (o omissions) page(bundleDigest string) string {
	var out strings.Builder
	fmt.Fprintf(&out, `<!-- Generated by terraform-provider-natscontract. DO NOT EDIT. -->

# What %[1]s leaves out

[%[1]s](%[1]s) describes the bundle with the digest %[2]s. It never holds servers, credentials, the lowest server version or descriptions of parameters.
What else it leaves out of these contracts is listed below, by the ids of the catalog's graph.
`, documentFile, markdown.Code(bundleDigest))
	for kind, section := range sections {
		if lines := o[omission(kind)]; lines != nil {
			fmt.Fprintf(&out, "\n## %s\n\n%s\n\n- %s\n", section.title, section.explanation, strings.Join(slices.Compact(slices.Sorted(slices.Values(lines))), "\n- "))
		}
	}
	return out.String()
}
