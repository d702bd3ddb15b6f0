package deployment

import (
	"github.com/nats-io/nkeys"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
)

// Report is what one server said of itself.
type Report struct {
	Server
	// Peers names the other servers of its cluster: those that it has a route to, and those that JetStream knows there.
	Peers []string
	// JetStreamPeers names the servers of its JetStream meta group, in whichever cluster, if it leads that group.
	JetStreamPeers []string
	// Gateway is its cluster's name among gateways, and Outbound says of each other cluster whether it is connected.
	Gateway  string
	Outbound map[string]bool
	Leaves   []LeafEnd
	Remotes  []Remote
	// Streams holds its replicas. Leader is set only where it leads.
	Streams  []Stream
	Accounts []AccountView
	Gaps     []Gap
}

// LeafEnd is a server's end of a leaf link.
type LeafEnd struct {
	// Peer is the server at the other end, and Account the account at this one.
	Peer, Account string
	// Spoke says that this end is the leaf.
	Spoke bool
}

// Remote is a hub in a leaf's configuration.
type Remote struct {
	Account                  string
	DenyExports, DenyImports []string
}

// AccountView is one account as one server holds it.
type AccountView struct {
	// Name is the account's name in the contracts.
	Name, Server string
	// Cause is empty where the account was seen, and Reason says more where it was not.
	Cause  Cause
	Reason string
	// Unusable says that the account has expired, or that its claims are not valid.
	Unusable bool
	// Exports and Imports are in force. In operator mode, Claimed holds the imports that its JWT asks for.
	Exports          []Export
	Imports, Claimed []Import
}

func (v AccountView) notHeld() bool { return v.Cause == Absent || v.Cause == NotLoaded }

// Export is an export as a server reports it.
type Export struct {
	Type         account.Type         `json:"type"`
	Subject      string               `json:"subject"`
	ResponseType account.ResponseType `json:"response_type"`
	Approved     []string             `json:"approved_accounts"`
}

// Import is an import as a server reports it. Only among claims does LocalSubject keep references such as $1.
type Import struct {
	Type         account.Type `json:"type"`
	Account      string       `json:"account"`
	Subject      string       `json:"subject"`
	LocalSubject string       `json:"local_subject"`
	Invalid      bool         `json:"invalid"`
}

// AccountID returns what the server calls an account; empty if that is a public key, and none was given.
func (s Server) AccountID(a account.Account) string {
	if s.OperatorMode && !nkeys.IsValidPublicAccountKey(a.Name) {
		return a.PublicKey
	}
	return a.Name
}
