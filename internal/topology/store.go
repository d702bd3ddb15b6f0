package topology

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// StoreOptions is a *Bucket or an *ObjectStore: a store as its author writes it.
type StoreOptions interface {
	// Table describes the options.
	Table() *Table
	// ID returns the store's id.
	ID() ID
	backing() *Stream
	check(*problems)
}

// Bucket holds the options of a key-value bucket.
type Bucket struct {
	Bucket       string            `json:"bucket,omitempty"`
	Description  string            `json:"description,omitempty"`
	History      int64             `json:"history,omitempty"`
	TTL          time.Duration     `json:"ttl,omitempty"`
	MarkerTTL    time.Duration     `json:"marker_ttl,omitempty"`
	MaxValueSize int64             `json:"max_value_size,omitempty"`
	MaxBytes     int64             `json:"max_bytes,omitempty"`
	Storage      string            `json:"storage,omitempty"`
	Replicas     int64             `json:"num_replicas,omitempty"`
	Compression  bool              `json:"compression,omitempty"`
	Placement    *Placement        `json:"placement,omitempty"`
	Republish    *Republish        `json:"republish,omitempty"`
	Mirror       *BucketSource     `json:"mirror,omitempty"`
	Sources      []BucketSource    `json:"sources,omitempty"`
	Metadata     map[string]string `json:"metadata,omitempty"`
}

// BucketSource is a Source that names a bucket, and may give its domain in place of External.
type BucketSource struct {
	Name              string          `json:"name,omitempty"`
	OptStartSeq       uint64          `json:"opt_start_seq,omitempty"`
	OptStartTime      time.Time       `json:"opt_start_time,omitzero"`
	FilterSubject     string          `json:"filter_subject,omitempty"`
	SubjectTransforms []Transform     `json:"subject_transforms,omitempty"`
	External          *ExternalOrigin `json:"external,omitempty"`
	Consumer          *SourceConsumer `json:"consumer,omitempty"`
	Domain            string          `json:"domain,omitempty"`
}

// ObjectStore holds the options of an object store.
type ObjectStore struct {
	Bucket      string            `json:"bucket,omitempty"`
	Description string            `json:"description,omitempty"`
	TTL         time.Duration     `json:"ttl,omitempty"`
	MaxBytes    int64             `json:"max_bytes,omitempty"`
	Storage     string            `json:"storage,omitempty"`
	Replicas    int64             `json:"num_replicas,omitempty"`
	Compression bool              `json:"compression,omitempty"`
	Placement   *Placement        `json:"placement,omitempty"`
	Metadata    map[string]string `json:"metadata,omitempty"`
}

// NewStoreOptions returns empty options for a bucket or an object store, and nil for another kind.
func NewStoreOptions(kind Kind) StoreOptions {
	switch kind {
	case KindBucket:
		return &Bucket{}
	case KindObjectStore:
		return &ObjectStore{}
	default:
		return nil
	}
}

// Table returns BucketTable.
func (*Bucket) Table() *Table { return BucketTable }

// Table returns ObjectStoreTable.
func (*ObjectStore) Table() *Table { return ObjectStoreTable }

// ID returns the bucket's id.
func (b *Bucket) ID() ID { return ID{Kind: KindBucket, Name: b.Bucket} }

// ID returns the object store's id.
func (o *ObjectStore) ID() ID { return ID{Kind: KindObjectStore, Name: o.Bucket} }

// Lower returns the backing stream of a store, as nats.go would create it, and the stream fields that are
// thereby declared: those that every such store has, and those of the options in written. An option that
// was not written can still have a value in the stream, such as a history of 1.
//
// The problems are those of the options alone, with paths in option names; CheckStream finds the rest.
func Lower(options StoreOptions, written FieldSet) (*Stream, FieldSet, []Problem) {
	var ps problems
	id := options.ID()
	ps.checkStoreName(at("bucket"), id.Name)
	options.check(&ps)
	return options.backing(), fixedStoreFields(id.Kind) | StreamFields(id.Kind, written), ps
}

// KeySubjects returns the filter for every key of a bucket.
func KeySubjects(bucket string) string { return "$KV." + bucket + ".>" }

func compressionOf(on bool) string {
	if on {
		return "s2"
	}
	return ""
}

func (b *Bucket) backing() *Stream {
	s := &Stream{
		Name: b.ID().Stream(), Description: b.Description, Metadata: b.Metadata,
		Retention: RetentionLimits, Discard: DiscardNew, AllowRollup: true, AllowDirect: true, DenyDelete: true,
		MaxMsgsPerSubject: cmp.Or(b.History, 1), MaxAge: b.TTL, DuplicateWindow: DefaultDuplicateWindow(b.TTL),
		SubjectDeleteMarkerTTL: b.MarkerTTL, AllowMsgTTL: b.MarkerTTL != 0,
		MaxMsgSize: b.MaxValueSize, MaxBytes: b.MaxBytes, Storage: b.Storage, Replicas: b.Replicas,
		Compression: compressionOf(b.Compression), Placement: b.Placement, Republish: b.Republish,
	}
	if b.Mirror != nil {
		s.Mirror, s.MirrorDirect = new(b.Mirror.native()), true
		s.Mirror.Name = BucketPrefix + strings.TrimPrefix(s.Mirror.Name, BucketPrefix)
	} else {
		s.Subjects = []string{KeySubjects(b.Bucket)}
	}
	for _, source := range b.Sources {
		s.Sources = append(s.Sources, source.into(b.Bucket))
	}
	return s
}

func (s BucketSource) native() Source {
	native := Source{s.Name, s.OptStartSeq, s.OptStartTime, s.FilterSubject, s.SubjectTransforms, s.External, s.Consumer}
	if s.Domain != "" {
		native.External = &ExternalOrigin{API: "$JS." + s.Domain + ".API"}
	}
	return native
}

// into returns the source that copies the origin's keys into bucket. One with transforms of its own
// names a stream, and is left as it is.
func (s BucketSource) into(bucket string) Source {
	native := s.native()
	if len(s.SubjectTransforms) > 0 {
		return native
	}
	origin := strings.TrimPrefix(s.Name, BucketPrefix)
	native.Name = BucketPrefix + origin
	if s.External == nil || origin != bucket {
		native.SubjectTransforms = []Transform{{Src: KeySubjects(origin), Dest: KeySubjects(bucket)}}
	}
	return native
}

func (b *Bucket) check(ps *problems) {
	if b.History < 0 || b.History > maxHistory {
		ps.addField(CodeStoreOption, Refused, at("history"), "history is not between 1 and 64", strconv.FormatInt(b.History, 10), "Use a stream where more is needed.")
	}
	if b.Mirror != nil {
		b.Mirror.check(ps, at("mirror"))
	}
	for i, source := range b.Sources {
		source.check(ps, at("sources").item(i))
	}
}

func (s BucketSource) check(ps *problems, where place) {
	if s.Name == "" {
		ps.add(CodeStoreOption, Refused, where.key("name"), where.String()+" has no name", "", "Name the bucket to copy.")
	}
	if s.Domain != "" && (s.External != nil || !subject.ValidToken(s.Domain)) {
		ps.add(CodeStoreOption, Refused, where.key("domain"), "domain must be one subject token, and excludes external", strconv.Quote(s.Domain), "Give either the domain's name or external.")
	}
}

func (o *ObjectStore) backing() *Stream {
	return &Stream{
		Name: o.ID().Stream(), Description: o.Description, Metadata: o.Metadata,
		Subjects:  []string{"$O." + o.Bucket + ".C.>", "$O." + o.Bucket + ".M.>"},
		Retention: RetentionLimits, Discard: DiscardNew, AllowRollup: true, AllowDirect: true,
		MaxAge: o.TTL, MaxBytes: o.MaxBytes, Storage: o.Storage, Replicas: o.Replicas,
		Compression: compressionOf(o.Compression), Placement: o.Placement,
	}
}

func (*ObjectStore) check(*problems) {}

// Lift recognises the backing stream of a store and returns its options, with defaults left at zero.
// It returns nil for any other stream, and for a backing stream with a setting that no option gives.
func Lift(backing *Stream) StoreOptions {
	var options StoreOptions
	s := Normal(backing)
	if name, ok := strings.CutPrefix(s.Name, BucketPrefix); ok {
		options = liftBucket(name, s)
	} else if name, ok := strings.CutPrefix(s.Name, ObjectStorePrefix); ok {
		options = &ObjectStore{
			Bucket: name, Description: s.Description, TTL: s.MaxAge, MaxBytes: max(s.MaxBytes, 0), Storage: unless(s.Storage, StorageFile),
			Replicas: unless(s.Replicas, 1), Compression: s.Compression != "", Placement: s.Placement, Metadata: s.Metadata,
		}
	} else {
		return nil
	}
	lowered, declared, ps := Lower(options, 0)
	store := Object{ID: options.ID(), Config: lowered, Declared: declared}
	if r := store.Resolve(Baseline(s, Context{}), Context{}, Past{}); len(ps) > 0 || r.Changed|r.Undeclared != 0 {
		return nil
	}
	return options
}

func unless[T comparable](value, byDefault T) (zero T) {
	if value == byDefault {
		return zero
	}
	return value
}

func liftBucket(name string, s *Stream) *Bucket {
	b := &Bucket{
		Bucket: name, Description: s.Description, History: unless(s.MaxMsgsPerSubject, 1), TTL: s.MaxAge, MarkerTTL: s.SubjectDeleteMarkerTTL,
		MaxValueSize: max(s.MaxMsgSize, 0), MaxBytes: max(s.MaxBytes, 0), Storage: unless(s.Storage, StorageFile), Replicas: unless(s.Replicas, 1),
		Compression: s.Compression != "", Placement: s.Placement, Republish: s.Republish, Metadata: s.Metadata,
	}
	if s.Mirror != nil {
		b.Mirror = new(bucketSource(*s.Mirror))
		b.Mirror.Name = shortBucketName(b.Mirror.Name)
	}
	for _, native := range s.Sources {
		source := bucketSource(native)
		short := source
		short.Name, short.SubjectTransforms = shortBucketName(source.Name), nil
		if lowered := short.into(name); lowered.Name == native.Name && slices.Equal(lowered.SubjectTransforms, native.SubjectTransforms) {
			source = short
		}
		b.Sources = append(b.Sources, source)
	}
	return b
}

// shortBucketName drops the stream prefix, unless the bucket's own name starts with it too.
func shortBucketName(stream string) string {
	if name := strings.TrimPrefix(stream, BucketPrefix); !strings.HasPrefix(name, BucketPrefix) {
		return name
	}
	return stream
}

func bucketSource(s Source) BucketSource {
	return BucketSource{s.Name, s.OptStartSeq, s.OptStartTime, s.FilterSubject, s.SubjectTransforms, s.External, s.Consumer, ""}
}
