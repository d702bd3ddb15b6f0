package topology

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"
)

// The metadata keys that a migration uses. Like the owner mark, none is compared.
const (
	// MigrationKey is on an object while a migration has it in hand.
	MigrationKey = "natscontract.migration"
	// StartKey holds the declared start of a consumer that a migration could place only with opt_start_seq.
	StartKey = "natscontract.start"
	// PinsKey lists the origins of the sources whose opt_start_seq a migration set.
	PinsKey = "natscontract.pins"
)

func isMark(key string) bool {
	return key == OwnerKey || key == ChosenKey || key == MigrationKey || key == StartKey || key == PinsKey
}

// Mark returns a metadata value of a config as the server sent it.
func Mark(config Config, key string) string { return (*metadata(config))[key] }

// WithMark returns a copy of a config with a metadata value, or without the key if that is empty.
func WithMark[C Config](config C, key, value string) C {
	marked := config.clone()
	all := map[string]string{}
	maps.Copy(all, *metadata(marked))
	if all[key] = value; value == "" {
		delete(all, key)
	}
	*metadata(marked) = all
	return marked.(C)
}

// start is the value of StartKey.
type start struct {
	DeliverPolicy string    `json:"deliver_policy,omitempty"`
	OptStartSeq   uint64    `json:"opt_start_seq,omitempty"`
	OptStartTime  time.Time `json:"opt_start_time,omitzero"`
}

// StartingAt returns the consumer told to start at a sequence, with a note of the start that it stands for.
func (c *Consumer) StartingAt(sequence uint64) *Consumer {
	declared := c.Unpinned()
	pinned := WithMark(declared, StartKey, string(marshal(start{declared.DeliverPolicy, declared.OptStartSeq, declared.OptStartTime})))
	pinned.DeliverPolicy, pinned.OptStartSeq, pinned.OptStartTime = DeliverByStartSequence, sequence, time.Time{}
	return pinned
}

// Unpinned is the reverse of StartingAt.
func (c *Consumer) Unpinned() *Consumer {
	unpinned := WithMark(c, StartKey, "")
	unpinned.takeStart(c.Metadata[StartKey])
	return unpinned
}

func (c *Consumer) takeStart(note string) {
	if note == "" || c.DeliverPolicy != DeliverByStartSequence {
		return
	}
	var declared start
	if json.Unmarshal([]byte(note), &declared) == nil {
		c.DeliverPolicy, c.OptStartSeq, c.OptStartTime = declared.DeliverPolicy, declared.OptStartSeq, declared.OptStartTime
	}
}

// ResumingAt returns the stream with the sources of some origins told to start at a sequence, and a note of that.
func (s *Stream) ResumingAt(sequences map[string]uint64) *Stream {
	noted := slices.AppendSeq(strings.Fields(s.Metadata[PinsKey]), maps.Keys(sequences))
	pinned := WithMark(s, PinsKey, strings.Join(sortedSet(noted), " "))
	pinned.Sources = slices.Clone(s.Sources)
	for i, source := range pinned.Sources {
		if sequence, found := sequences[source.Name]; found && source.External == nil {
			pinned.Sources[i].OptStartSeq = max(sequence, source.OptStartSeq)
		}
	}
	return pinned
}

// keepMigrationPins takes over the start of each source that a migration pinned. From 2.15 a source that has stored
// nothing of a remade origin yet copies all of it again at its next restart, unless it has that start.
func (s *Stream) keepMigrationPins(have *Stream, note string) {
	if note == "" {
		return
	}
	s.replaceSources(func(source Source) Source {
		for _, pinned := range have.Sources {
			same := source
			if same.OptStartSeq = pinned.OptStartSeq; same.Equal(pinned) && source.OptStartSeq <= pinned.OptStartSeq && slices.Contains(strings.Fields(note), source.Name) {
				return pinned
			}
		}
		return source
	})
}
