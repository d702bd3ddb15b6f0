// Package deployment holds what a system-account user saw of the servers, as plain values, and judges exports and
// imports against it. No type here has room for a credential, a JWT or a server's address.
package deployment

import (
	"encoding/json"
	"time"
)

// Format marks the JSON of a Deployment.
const Format = "natscontract.deployment.1"

// Deployment is one observation of the servers. Every list is sorted, and none is nil.
type Deployment struct {
	Format     string    `json:"format"`
	ObservedAt time.Time `json:"observed_at"`
	// ConnectedTo names the server through which the others were asked.
	ConnectedTo string     `json:"connected_to"`
	Servers     []Server   `json:"servers"`
	Clusters    []Cluster  `json:"clusters"`
	Gateways    []Gateway  `json:"gateways"`
	LeafLinks   []LeafLink `json:"leaf_links"`
	Streams     []Stream   `json:"streams"`
	Unseen      []Gap      `json:"unseen"`
	// Entries is the result of Check, where accounts were given.
	Entries []Entry `json:"entries"`

	// Accounts holds each server's view of each account that was asked for.
	Accounts []AccountView `json:"-"`
}

// Server is a server that answered.
type Server struct {
	Name    string `json:"name" tfsdk:"name"`
	Version string `json:"version" tfsdk:"version"`
	// Cluster is empty for a server on its own.
	Cluster   string `json:"cluster" tfsdk:"cluster"`
	Domain    string `json:"domain" tfsdk:"domain"`
	JetStream bool   `json:"jetstream" tfsdk:"jetstream"`
	// OperatorMode says that the server knows accounts by their public keys.
	OperatorMode bool     `json:"operator_mode" tfsdk:"operator_mode"`
	Tags         []string `json:"tags" tfsdk:"tags"`
	// FeatureFlags names those that are on.
	FeatureFlags []string `json:"feature_flags" tfsdk:"feature_flags"`
}

// Cluster is a cluster with its servers, those that are only named by another included.
type Cluster struct {
	Name    string   `json:"name" tfsdk:"name"`
	Servers []string `json:"servers" tfsdk:"servers"`
}

// Gateway is one direction between two clusters.
type Gateway struct {
	From string `json:"from" tfsdk:"from"`
	To   string `json:"to" tfsdk:"to"`
	// Connected says that every server of From that answered has its connection.
	Connected bool `json:"connected" tfsdk:"connected"`
}

// LeafLink is a connection that a leaf node makes to its hub. What only a silent end could tell is empty.
type LeafLink struct {
	Leaf        string `json:"leaf" tfsdk:"leaf"`
	Hub         string `json:"hub" tfsdk:"hub"`
	LeafAccount string `json:"leaf_account" tfsdk:"leaf_account"`
	HubAccount  string `json:"hub_account" tfsdk:"hub_account"`
	// Connected is false for a remote that the leaf is configured with and has no connection for.
	Connected bool `json:"connected" tfsdk:"connected"`
	// DenyExports holds the subjects that the leaf keeps from its hub, and DenyImports those that it does not take.
	DenyExports []string `json:"deny_exports" tfsdk:"deny_exports"`
	DenyImports []string `json:"deny_imports" tfsdk:"deny_imports"`
}

// Stream is where one stream is stored.
type Stream struct {
	// Account is a public key in operator mode, and AccountName the readable name in either mode.
	Account     string `json:"account" tfsdk:"account"`
	AccountName string `json:"account_name" tfsdk:"account_name"`
	Name        string `json:"name" tfsdk:"name"`
	Domain      string `json:"domain" tfsdk:"domain"`
	Cluster     string `json:"cluster" tfsdk:"cluster"`
	// Leader is empty unless a server that answered says that it leads.
	Leader  string   `json:"leader" tfsdk:"leader"`
	Servers []string `json:"servers" tfsdk:"servers"`
}

// Cause says why something was not seen.
type Cause string

// The causes. They are never merged.
const (
	// Denied is a request that the user may not send.
	Denied Cause = "denied"
	// Absent is a server's own word that it has no such thing.
	Absent Cause = "absent"
	// NotLoaded is an account that a server in operator mode does not hold. It may exist, and not have been used there.
	NotLoaded Cause = "not-loaded"
	// Unreached is silence, which says nothing of what is there.
	Unreached Cause = "unreached"
	// Failed is a request that was refused, was unsafe to send, or got a reply that cannot be read.
	Failed Cause = "failed"
)

// Part is a kind of thing to be seen.
type Part string

// The parts.
const (
	PartServer    Part = "server"
	PartCluster   Part = "cluster"
	PartRoutes    Part = "routes"
	PartGateways  Part = "gateways"
	PartLeafLinks Part = "leaf-links"
	PartStreams   Part = "streams"
	PartAccount   Part = "account"
)

// Gap is something that was not seen.
type Gap struct {
	Part Part `json:"part" tfsdk:"part"`
	// Name is that of the account or cluster, for those parts.
	Name string `json:"name" tfsdk:"name"`
	// Server is empty where the gap is no one server's.
	Server string `json:"server" tfsdk:"server"`
	Cause  Cause  `json:"cause" tfsdk:"cause"`
	Reason string `json:"reason" tfsdk:"reason"`
}

// Complete reports whether every question got an answer. That something is absent is an answer.
func (d *Deployment) Complete() bool {
	for _, gap := range d.Unseen {
		if gap.Cause != Absent {
			return false
		}
	}
	return true
}

// JSON returns the form that a catalog reads.
func (d *Deployment) JSON() string {
	encoded, _ := json.MarshalIndent(d, "", "  ") // Every field is plain.
	return string(encoded)
}
