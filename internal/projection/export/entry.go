package export

import (
	"maps"
	"reflect"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// record is a config or a store's options.
type record interface{ Table() *topology.Table }

// entry is one object of the contract. Its Object is what the compiler will make of it.
type entry struct {
	topology.Object
	// written holds what goes under config, and zero elsewhere.
	written record
	// stream is a consumer's.
	stream   *entry
	key      string
	comments []string
}

func streamEntry(seen *topology.Stream, in topology.Context) *entry {
	config := topology.Normal(seen)
	if config.Mirror != nil && config.Mirror.External == nil {
		config.MirrorDirect = false
	}
	minimize(config, in, topology.SetOf(topology.OfStream.Name))
	en := &entry{Object: topology.Object{ID: topology.StreamID(seen.Name), Config: config}, written: config}
	if options := topology.Lift(seen); options != nil {
		en.ID, en.written = options.ID(), options
		en.Config, _, _ = topology.Lower(options, 0)
	} else if topology.IDOfStream(seen.Name).Kind != topology.KindStream {
		en.comments = append(en.comments, "Named like a store, but with settings that no store option gives.")
	}
	en.dropUnwritableMetadata()
	return en
}

// reduceToName leaves a stream or store that only has to exist, so that its owner's changes never contradict the entry.
func (en *entry) reduceToName() {
	en.written = &topology.Stream{}
	if options := topology.NewStoreOptions(en.ID.Kind); options != nil {
		en.written = options
	}
	en.written.Table().Fields[0].In(en.written).SetString(en.ID.Name)
	en.Authority, en.Ignore, en.comments = topology.External, 0, []string{"Named only for its consumers below."}
}

func consumerEntry(stream *entry, seen *topology.Consumer, in topology.Context) *entry {
	config := topology.Normal(seen)
	config.PauseUntil = time.Time{}
	// A contract's default ack_policy is not the server's.
	minimize(config, in, topology.SetOf(topology.OfConsumer.DurableName, topology.OfConsumer.AckPolicy))
	written := *config
	if written.AckPolicy == topology.AckExplicit {
		written.AckPolicy = ""
	}
	en := &entry{Object: topology.Object{ID: topology.ConsumerID(stream.ID.Stream(), seen.DurableName), Config: config}, written: &written, stream: stream}
	en.dropUnwritableMetadata()
	return en
}

// minimize clears each field, other than those to keep, that the server would fill in by itself.
func minimize(config topology.Config, in topology.Context, keep topology.FieldSet) {
	full, original := topology.Baseline(config, in), topology.Normal(config)
	if s, ok := config.(*topology.Stream); ok && s.DiscardNewPerSubject {
		// Sealing implies discard: new, but only after the server has checked the two against each other.
		keep = keep.With(topology.OfStream.Discard)
	}
	for _, f := range config.Table().Fields {
		if keep.Has(f) || f.IsZero(config) {
			continue
		}
		f.In(config).SetZero()
		if !f.Equal(topology.Baseline(config, in), full) {
			f.In(config).Set(f.In(original))
		}
	}
}

// Every AsyncAPI tool takes a map with the key $ref for a reference, and there is no way to escape it.
func (en *entry) dropUnwritableMetadata() {
	field := en.written.Table().Field("metadata").In(en.written)
	metadata := field.Interface().(map[string]string)
	if _, found := metadata["$ref"]; found {
		metadata = maps.Clone(metadata)
		delete(metadata, "$ref")
		field.Set(reflect.ValueOf(metadata))
		en.ignore("metadata", "metadata has the key $ref, which an AsyncAPI document cannot hold")
	}
}

func (en *entry) ignoreRefusedField(p topology.Problem) {
	en.ignore(p.Field, p.Cause)
	// A number out of range cannot be written in a contract at all.
	if f := en.written.Table().Field(p.Path[0]); p.Code == topology.CodeValue && f.Type.Form != topology.Text {
		f.In(en.written).SetZero()
	}
}

func (en *entry) ignore(field, cause string) {
	en.Ignore |= en.Config.Table().Set(field)
	en.comments = append(en.comments, "Under ignore, because "+cause+".")
}

func (en *entry) ignored() []string {
	names := en.Config.Table().Names(en.Ignore)
	for i, name := range names {
		names[i] = topology.OptionName(en.ID.Kind, name)
	}
	return names
}
