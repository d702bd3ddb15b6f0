package xregistry

import "encoding/json"

// specVersion is the release of the xRegistry specification that the document follows.
const specVersion = "1.0-rc4"

const protocolNATS = "NATS"

type registry struct {
	SpecVersion string `json:"specversion"`
	entity
	Endpoints     map[string]*endpoint     `json:"endpoints"`
	MessageGroups map[string]*messageGroup `json:"messagegroups"`
	SchemaGroups  map[string]*schemaGroup  `json:"schemagroups"`
}

// entity holds the attributes that everything in a registry has. Its id is its key in the map that holds it.
type entity struct {
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	Labels      labels `json:"labels,omitempty"`
}

type labels map[string]string

// with adds a label under our prefix, unless its value is empty.
func (l labels) with(name, value string) labels {
	if value != "" {
		l["natscontract."+name] = value
	}
	return l
}

// usage is a role that a client takes towards an endpoint.
type usage string

const (
	producer   usage = "producer"
	subscriber usage = "subscriber"
	consumer   usage = "consumer"
)

type endpoint struct {
	entity
	Usage []usage `json:"usage"`
	// Channel is equal for the endpoints that have the same subjects.
	Channel         string              `json:"channel,omitempty"`
	Protocol        string              `json:"protocol"`
	ProtocolOptions endpointOptions     `json:"protocoloptions"`
	MessageGroups   []string            `json:"messagegroups,omitempty"`
	Messages        map[string]*message `json:"messages,omitempty"`
}

type endpointOptions struct {
	// Deployed is always false: the document names no server at which the endpoint could be reached.
	Deployed      bool   `json:"deployed"`
	Subject       string `json:"subject,omitempty"`
	SubjectFilter string `json:"subjectfilter,omitempty"`
	QueueGroup    string `json:"queuegroup,omitempty"`
}

type messageGroup struct {
	entity
	Protocol string              `json:"protocol,omitempty"`
	Messages map[string]*message `json:"messages"`
}

type message struct {
	entity
	Protocol         string          `json:"protocol,omitempty"`
	ProtocolOptions  *messageOptions `json:"protocoloptions,omitempty"`
	DataContentType  string          `json:"datacontenttype,omitempty"`
	DataSchemaFormat string          `json:"dataschemaformat,omitempty"`
	DataSchemaURI    string          `json:"dataschemauri,omitempty"`
}

type messageOptions struct {
	Subject string   `json:"subject,omitempty"`
	Headers []header `json:"headers,omitempty"`
}

type header struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Value       string `json:"value,omitempty"`
	Required    bool   `json:"required"`
}

type schemaGroup struct {
	entity
	Schemas map[string]*schema `json:"schemas"`
}

type schema struct {
	Versions map[string]schemaVersion `json:"versions"`
}

type schemaVersion struct {
	Format string `json:"format"`
	// Schema is a JSON object or a JSON string.
	Schema json.RawMessage `json:"schema"`
}
