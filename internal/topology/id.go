package topology

import (
	"cmp"
	"fmt"
	"strings"
)

// Kind is the first part of an id.
type Kind string

// The kinds.
const (
	KindStream      Kind = "stream"
	KindConsumer    Kind = "consumer"
	KindBucket      Kind = "bucket"
	KindObjectStore Kind = "object-store"
	KindKey         Kind = "key"
)

// Prefixes of the streams that back stores.
const (
	BucketPrefix      = "KV_"
	ObjectStorePrefix = "OBJ_"
)

// ID names an object within one account and domain.
type ID struct {
	Kind Kind
	// Parent is a consumer's stream (the backing stream, on a store) or a key's bucket.
	Parent string
	Name   string
}

// StreamID returns the id of a plain stream.
func StreamID(name string) ID { return ID{Kind: KindStream, Name: name} }

// IDOfStream returns the id of the store that a stream's name suggests, or else of the stream.
func IDOfStream(name string) ID {
	if bucket, ok := strings.CutPrefix(name, BucketPrefix); ok && bucket != "" {
		return ID{Kind: KindBucket, Name: bucket}
	}
	if store, ok := strings.CutPrefix(name, ObjectStorePrefix); ok && store != "" {
		return ID{Kind: KindObjectStore, Name: store}
	}
	return StreamID(name)
}

// ConsumerID returns the id of a consumer.
func ConsumerID(stream, name string) ID { return ID{KindConsumer, stream, name} }

// KeyID returns the id of a seeded key.
func KeyID(bucket, key string) ID { return ID{KindKey, bucket, key} }

// ParseID reads the form that String writes.
func ParseID(text string) (ID, error) {
	kind, rest, _ := strings.Cut(text, "/")
	parent, name, nested := strings.Cut(rest, "/")
	switch k := Kind(kind); {
	case ID{Kind: k}.IsStream() && validName(rest):
		return ID{Kind: k, Name: rest}, nil
	case k == KindConsumer && validName(parent) && validName(name), k == KindKey && nested && validName(parent) && name != "":
		return ID{k, parent, name}, nil
	}
	return ID{}, fmt.Errorf("%q is not an id such as stream/ORDERS, consumer/ORDERS/billing, bucket/settings, object-store/invoices or key/settings/defaults", text)
}

func validName(name string) bool { return name != "" && !strings.ContainsAny(name, ".*>/\\ \t\r\n\f") }

func (id ID) String() string {
	if id.Parent != "" {
		return string(id.Kind) + "/" + id.Parent + "/" + id.Name
	}
	return string(id.Kind) + "/" + id.Name
}

// MarshalText lets ids be keys of JSON objects.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText is the reverse of MarshalText.
func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseID(string(text))
	return err
}

// IsStream reports whether the object is a stream, or a store backed by one.
func (id ID) IsStream() bool {
	return id.Kind == KindStream || id.Kind == KindBucket || id.Kind == KindObjectStore
}

// Stream returns the name of the stream that is, backs or holds the object. A kind that is not known has none.
func (id ID) Stream() string {
	switch id.Kind {
	case KindBucket:
		return BucketPrefix + id.Name
	case KindObjectStore:
		return ObjectStorePrefix + id.Name
	case KindKey:
		return BucketPrefix + id.Parent
	case KindConsumer:
		return id.Parent
	case KindStream:
		return id.Name
	}
	return ""
}

// Compare orders ids by kind, parent and name.
func (id ID) Compare(other ID) int {
	if id.Kind != other.Kind {
		return cmp.Compare(id.Kind, other.Kind)
	}
	return cmp.Or(cmp.Compare(id.Parent, other.Parent), cmp.Compare(id.Name, other.Name))
}
