package live

import (
	"strconv"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// Target is the place that a connection reaches.
type Target struct {
	// Account and User come from the server; both are empty where identity was not asked for.
	Account, User string
	// AccountName is the readable name of an operator-mode account, where the server gives one.
	AccountName string
	// HomeAccount is the account that holds the streams, as their servers name it. Across a leaf link that is the account
	// which the link signed in to, whatever the leaf calls its own. It is empty where those servers did not say.
	HomeAccount string
	// Domain is the JetStream domain that answered, and APIPrefix the configured prefix, if any.
	Domain, APIPrefix string
	// Server, ServerVersion and Cluster describe the server that we are connected to.
	Server, ServerVersion, Cluster string
	// Remote is set when JetStream may run elsewhere than on that server or its cluster.
	Remote bool
	// MaxPayload is the size of the largest request that the connection takes; 0 where that is not known.
	MaxPayload int64
	// Publish is what the server says that this user may publish to.
	Publish Permission
}

// Permission is a user's lists of subjects. The zero value allows everything.
type Permission struct{ Allow, Deny []string }

// Denies reports whether the lists keep the user from a subject.
func (p Permission) Denies(name string) bool {
	return subject.Covers(p.Deny, name) || len(p.Allow) > 0 && !subject.Covers(p.Allow, name)
}

// Account is the answer to $JS.API.INFO. When that is denied the rest is zero.
type Account struct {
	Status
	APILevel int
	// Tiers has the key "" for an account without tiers, else "R1", "R3" and so on.
	Tiers map[string]Tier
}

// Tier returns the name and limits of the tier for streams with so many replicas, and whether the account has one.
func (a Account) Tier(replicas int64) (name string, _ Tier, found bool) {
	if _, untiered := a.Tiers[""]; !untiered {
		name = "R" + strconv.FormatInt(replicas, 10)
	}
	tier, found := a.Tiers[name]
	return name, tier, found
}

// Tier holds use and limits as the server reports them; a limit of -1 is none.
type Tier struct {
	Memory, File                                     Pool
	Streams, MaxStreams, MaxConsumers, MaxAckPending int64
	MaxBytesRequired                                 bool
}

// Pool is one kind of storage in a tier, in bytes. Used counts every replica, and Reserved none.
type Pool struct{ Used, Reserved, Max, MaxPerStream int64 }

// Pool returns the tier's pool for a kind of storage.
func (t Tier) Pool(storage string) Pool {
	if storage == topology.StorageMemory {
		return t.Memory
	}
	return t.File
}
