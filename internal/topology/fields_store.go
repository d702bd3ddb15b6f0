package topology

const maxHistory = 64

// like returns a row for an option that passes through to the stream field of the same name.
func like(t *Table, name string) *Field {
	row := *t.Field(name)
	return &row
}

func described(row *Field, doc string) *Field {
	row.Doc = doc
	return row
}

func retyped(row *Field, typ Type) *Field {
	row.Type = typ
	return row
}

func storeName() *Field {
	return &Field{Name: "bucket", Type: text, Effect: Fixed,
		Doc: "Name of the store: ASCII letters, digits, `_` and `-`.", Change: "Another name is another store, and the old one is released; with `renamedFrom` it is a migration."}
}

func storeCompression() *Field {
	return &Field{Name: "compression", Type: flag, Effect: InPlace, Doc: "Compress stored blocks with S2."}
}

var bucketSourceType = recordOf[BucketSource](
	described(like(sourceType.Table, "name"), "Name of the bucket to copy; of a stream, in a source with `subject_transforms`."),
	like(sourceType.Table, "opt_start_seq"),
	like(sourceType.Table, "opt_start_time"),
	like(sourceType.Table, "filter_subject"),
	like(sourceType.Table, "subject_transforms"),
	like(sourceType.Table, "external"),
	like(sourceType.Table, "consumer"),
	&Field{Name: "domain", Type: text, Doc: "JetStream domain of the origin, short for `external.api`."},
)

// BucketTable has one row for each option of a key-value bucket.
var BucketTable = NewTable[Bucket](
	storeName(),
	like(StreamTable, "description"),
	&Field{Name: "history", Type: Type{Form: Count, Max: maxHistory}, Default: "1", Effect: Judged,
		Doc: "Values kept for each key, at most 64.", Change: "Lowering needs `limit-reduction`."},
	&Field{Name: "ttl", Type: duration, Default: "unlimited", Effect: Judged,
		Doc: "Age at which a value is removed.", Change: "Any change needs `ttl-enforcement`."},
	&Field{Name: "marker_ttl", Type: duration, Since: V2_11, Effect: Judged,
		Doc:    "How long a marker stays where a key expired. Also allows a TTL on single keys.",
		Change: "Setting it the first time needs `one-way`: TTLs on single keys stay allowed."},
	&Field{Name: "max_value_size", Type: StreamTable.Field("max_msg_size").Type, Default: "unlimited", Effect: Judged,
		Doc: "Largest value accepted.", Change: "Lowering needs `limit-reduction`; larger stored values stay."},
	&Field{Name: "max_bytes", Type: StreamTable.Field("max_bytes").Type, Default: "unlimited", Effect: Judged,
		Doc: "Most bytes stored; a full bucket refuses writes.", Change: "Lowering needs `limit-reduction`."},
	like(StreamTable, "storage"),
	like(StreamTable, "num_replicas"),
	storeCompression(),
	like(StreamTable, "placement"),
	like(StreamTable, "republish"),
	described(retyped(like(StreamTable, "mirror"), bucketSourceType), "Bucket that this one is an exact copy of."),
	described(retyped(like(StreamTable, "sources"), listOf(bucketSourceType)), "Buckets whose keys this one copies."),
	like(StreamTable, "metadata"),
)

// ObjectStoreTable has one row for each option of an object store.
var ObjectStoreTable = NewTable[ObjectStore](
	storeName(),
	like(StreamTable, "description"),
	&Field{Name: "ttl", Type: duration, Default: "unlimited", Effect: Judged,
		Doc: "Age at which an object is removed.", Change: "Setting or lowering needs `limit-reduction`."},
	&Field{Name: "max_bytes", Type: StreamTable.Field("max_bytes").Type, Default: "unlimited", Effect: Judged,
		Doc: "Most bytes stored; a full store refuses writes.", Change: "Any change needs `artifact-cap`."},
	like(StreamTable, "storage"),
	like(StreamTable, "num_replicas"),
	storeCompression(),
	like(StreamTable, "placement"),
	like(StreamTable, "metadata"),
)

type renamedOption struct{ option, field string }

var (
	bucketRenames = []renamedOption{
		{"history", "max_msgs_per_subject"}, {"ttl", "max_age"}, {"marker_ttl", "subject_delete_marker_ttl"}, {"max_value_size", "max_msg_size"},
	}
	objectStoreRenames = []renamedOption{{"ttl", "max_age"}}
	// derivedFields follow an option without having one of their own.
	derivedFields = map[string][]string{"ttl": {"duplicate_window"}, "marker_ttl": {"allow_msg_ttl"}, "mirror": {"mirror_direct"}}
)

func renamedOptions(kind Kind) []renamedOption {
	switch kind {
	case KindBucket:
		return bucketRenames
	case KindObjectStore:
		return objectStoreRenames
	default:
		return nil
	}
}

// OptionName returns the name under which the author of an object of a kind writes a field of its
// config. That is the field's own name, except for some options of stores.
func OptionName(kind Kind, field string) string {
	renames := renamedOptions(kind)
	if renames != nil && field == "name" {
		return "bucket"
	}
	for _, r := range renames {
		if r.field == field {
			return r.option
		}
	}
	return field
}

// StreamFields returns the fields of the backing stream that some options of a bucket or object store
// decide. Use it to lower an ignore list.
func StreamFields(kind Kind, options FieldSet) FieldSet {
	table := NewStoreOptions(kind).Table()
	var fields FieldSet
	for _, f := range StreamTable.Fields {
		if option := table.Field(OptionName(kind, f.Name)); option != nil && options.Has(option) {
			fields = fields.With(f)
			if kind == KindBucket {
				fields |= StreamTable.Set(derivedFields[option.Name]...)
			}
		}
	}
	return fields
}

// fixedStoreFields returns the fields that make a stream a store of the kind, whatever its options.
func fixedStoreFields(kind Kind) FieldSet {
	common := StreamTable.Set("name", "subjects", "retention", "discard", "allow_rollup_hdrs", "allow_direct")
	switch kind {
	case KindBucket:
		return common | StreamTable.Set("deny_delete", "duplicate_window")
	case KindObjectStore:
		return common
	default:
		return 0
	}
}
