package procedure

import (
	"fmt"
	"strconv"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Role is the part that an object plays in a migration. It is written with each config, so the two cannot disagree.
type Role string

// The roles.
const (
	Absent Role = ""
	// Foreign is an object under one of the migration's names that the migration did not make.
	Foreign Role = "foreign"

	Original       Role = "original"
	OriginalFenced Role = "original-fenced"

	CopyFilling Role = "copy-filling"
	CopyServing Role = "copy-serving"
	CopyFenced  Role = "copy-fenced"

	SuccessorFilling Role = "successor-filling"
	SuccessorOpen    Role = "successor-open"

	// Reader is a stream downstream whose source is taken off for a while.
	Reader Role = "reader"
)

// Mark is the value of topology.MigrationKey.
type Mark struct {
	Role Role
	// Stream names the original, and so the journal.
	Stream string
	// HandedOver is the last sequence of the stream that this one took the subjects from.
	HandedOver uint64
}

// MarkOf reads the mark of a config. Without one the result is zero.
func MarkOf(config topology.Config) (m Mark) {
	if value := topology.Mark(config, topology.MigrationKey); value != "" {
		_, _ = fmt.Sscan(value, &m.Role, &m.Stream, &m.HandedOver)
	}
	return m
}

func marked[C topology.Config](in *Intent, config C, role Role, handedOver uint64) C {
	return topology.WithMark(config, topology.MigrationKey, string(role)+" "+in.From.Name+" "+strconv.FormatUint(handedOver, 10))
}

// InHand reports whether a config shows that a migration has been at it.
func InHand(config topology.Config) bool {
	c, isConsumer := config.(*topology.Consumer)
	return MarkOf(config).Role != Absent || isConsumer && (c.MaxExpires == ShortestPull || c.PauseUntil.Equal(Forever))
}

// Unmarked returns a config without a migration's mark.
func Unmarked[C topology.Config](config C) C {
	return topology.WithMark(config, topology.MigrationKey, "")
}

// Stored returns a config as it was read, less a stray mark and the keys that say which server answered.
func Stored[C topology.Config](config C) C {
	return topology.WithMark(topology.WithMark(Unmarked(config), "_nats.ver", ""), "_nats.level", "")
}

// RoleOf tells what an object under one of the migration's names is. An application's create-or-update call erases
// a mark, and then the creation time has to do.
func (j *Journal) RoleOf(seen *live.Object) Role {
	if seen.State != live.Present {
		return Absent
	}
	switch mark := MarkOf(seen.Config); {
	// Until this migration has a successor, such a mark is a leftover of an earlier one.
	case mark.Stream == j.From.Name && (j.Restoring || mark.Role != SuccessorOpen):
		return mark.Role
	case seen.Created.Equal(j.Opened):
		return SuccessorOpen
	case seen.Created.Equal(j.Created) && !j.Restoring:
		return Original
	}
	return Foreign
}
