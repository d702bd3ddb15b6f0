package procedure

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/pack"
)

// The names that migrations use. A stream has one journal and one copy, so its migrations and those of its consumers take turns.
const (
	JournalPrefix = "NATSCONTRACT_JOURNAL_"
	CopyPrefix    = "NATSCONTRACT_COPY_"
	// Placeholder is the consumer that keeps an interest stream's messages while another is made again.
	Placeholder = "NATSCONTRACT_PLACEHOLDER"
	// Subjects covers every subject of our own, and JournalSubjects those of journals.
	Subjects        = "_natscontract.migration.>"
	JournalSubjects = "_natscontract.migration.*.journal"
)

const (
	journalFormat = "natscontract.journal.1"
	intentKey     = "natscontract.intent"
	// journalBytes is what a journal reserves. It holds one message.
	journalBytes = 2 << 20
)

// Intent is what a migration set out to do. It is part of the journal's config, so the lock is never without it.
type Intent struct {
	// Key tells this migration from every other.
	Key  string `json:"key"`
	Kind Kind   `json:"kind"`
	// ID is the object afterwards, and Former the object before. They differ in a rename.
	ID     topology.ID      `json:"id"`
	Former topology.ID      `json:"former"`
	Server topology.Version `json:"server"`
	// Created identifies the original.
	Created time.Time `json:"created"`
	// From and To are the stream's configs as the server takes them. In a consumer's migration both are its stream's.
	From         *topology.Stream   `json:"from"`
	To           *topology.Stream   `json:"to"`
	FromConsumer *topology.Consumer `json:"from_consumer,omitempty"`
	ToConsumer   *topology.Consumer `json:"to_consumer,omitempty"`
	// Readers names the streams that source this one.
	Readers []string `json:"readers,omitempty"`
	// Limit is the most messages that may be lost, or -1.
	Limit int64 `json:"limit"`
}

// Progress is how far a migration has come. It is the journal's one message, and is written before the effect that needs it.
type Progress struct {
	// Holder is the run that has the lock, until it has been silent for Lease. It is empty once that run has stopped.
	Holder string        `json:"holder,omitempty"`
	Lease  time.Duration `json:"lease,omitempty"`
	Step   Step          `json:"step,omitempty"`
	// Percent is the share of the step's messages that is done.
	Percent int `json:"percent,omitempty"`

	// Consumers holds each consumer as it was before it was stopped.
	Consumers []Frozen `json:"consumers,omitempty"`
	// SourcePins holds, by origin, where the stream's own sources resume.
	SourcePins map[string]uint64 `json:"source_pins,omitempty"`
	// DetachedReaders holds the configs of the streams whose sources were taken off, and ReaderPin is where those resume.
	DetachedReaders []*topology.Stream `json:"detached_readers,omitempty"`
	ReaderPin       uint64             `json:"reader_pin,omitempty"`
	// Verified is the sequence up to which the stream being filled was found equal to the one that it copies.
	Verified uint64 `json:"verified,omitempty"`
	// Strays were deleted from the original, and stay in the copy so that a mirror of it reaches the last sequence.
	Strays []uint64 `json:"strays,omitempty"`
	// Lacks is a sequence of the copy that the open successor was found without.
	Lacks uint64 `json:"lacks,omitempty"`
	Stash *Stash `json:"stash,omitempty"`

	// Deleting is set once the original may be gone, and Restoring once a successor may exist.
	Deleting  bool `json:"deleting,omitempty"`
	Restoring bool `json:"restoring,omitempty"`
	// Unconfirmed names a stream whose restore was sent and has not ended. A cluster can hold its name, and yet report it absent.
	Unconfirmed string `json:"unconfirmed,omitempty"`
	// Back is set where the successor gets the old config.
	Back bool `json:"back,omitempty"`
	// Opened is the creation time of the successor that may have been given to clients.
	Opened time.Time `json:"opened,omitzero"`
}

// Stash describes a snapshot that is stored as messages, and the stream that it was taken of.
type Stash struct {
	Chunks       uint64 `json:"chunks"`
	ChunksDigest string `json:"chunks_digest"`
	// State is the snapshot's own account of the stream, which a restore sends back.
	State     json.RawMessage `json:"state"`
	Messages  uint64          `json:"messages"`
	LastSeq   uint64          `json:"last_seq"`
	WorkQueue bool            `json:"workqueue,omitempty"`
	// MessagesDigest is empty where some expired before they were read.
	MessagesDigest string `json:"messages_digest"`
}

// Journal is everything that a run needs to take a migration up.
type Journal struct {
	Intent
	Progress
}

// Means returns how the migration moves messages.
func (in *Intent) Means() Means { return MeansOf(in.Kind, in.Server) }

// JournalName is the name of the journal's stream.
func (in *Intent) JournalName() string { return JournalPrefix + in.From.Name }

// CopyName is the name of the temporary stream.
func (in *Intent) CopyName() string { return CopyPrefix + in.From.Name }

// JournalSubject is where the progress is written.
func (in *Intent) JournalSubject() string { return in.subject("journal") }

// subject holds the key, since a leaf link can carry it to a domain with streams of the same names.
func (in *Intent) subject(purpose string) string {
	return "_natscontract.migration." + in.Key + "." + purpose
}

// JournalConfig returns the stream whose creation takes the lock.
func (in *Intent) JournalConfig() *topology.Stream {
	home := in.sturdier()
	return &topology.Stream{
		Name: in.JournalName(), Description: "The journal of a migration. The next terraform apply finishes that, and deletes this.",
		Subjects: []string{in.JournalSubject()}, Storage: topology.StorageFile, Replicas: home.Replicas, Placement: home.Placement,
		MaxMsgs: 1, MaxBytes: journalBytes, Metadata: map[string]string{intentKey: encode(in)},
	}
}

// IsJournal reports whether a stream, which may be nil, is a migration's journal.
func IsJournal(config *topology.Stream) bool {
	return config != nil && config.Metadata[intentKey] != ""
}

// IntentOf reads a journal's config.
func IntentOf(journal *topology.Stream) (*Intent, error) {
	var in Intent
	if err := decode(journal.Metadata[intentKey], &in); err != nil {
		return nil, err
	}
	if in.From == nil || in.To == nil || in.JournalName() != journal.Name || in.Kind == Consumer && (in.FromConsumer == nil || in.ToConsumer == nil) {
		return nil, errEdited
	}
	return &in, nil
}

// Encode returns the journal's message.
func (p Progress) Encode() []byte { return []byte(encode(p)) }

// DecodeProgress is the reverse of Encode.
func DecodeProgress(message []byte) (Progress, error) {
	var p Progress
	err := decode(string(message), &p)
	return p, err
}

var errEdited = errors.New("it was edited")

func encode(record any) string {
	document, err := json.Marshal(record)
	if err != nil {
		panic(fmt.Sprintf("procedure: a plain value did not encode: %v", err))
	}
	return pack.Encode(journalFormat, document)
}

func decode(encoded string, record any) error {
	document, err := pack.Decode(journalFormat, encoded)
	if err == nil && json.Unmarshal([]byte(document), record) != nil {
		return errEdited
	}
	return err
}
