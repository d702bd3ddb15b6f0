package export

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

var sections = []struct {
	kind topology.Kind
	key  string
}{
	{topology.KindStream, "streams"}, {topology.KindBucket, "buckets"}, {topology.KindObjectStore, "objectStores"}, {topology.KindConsumer, "consumers"},
}

// writer lays the entries out as a document.
type writer struct {
	channels    *yaml.Node
	channelKeys keys
}

func (e *exporter) write() ([]byte, error) {
	assignKeys(e.entries)
	w := writer{channels: mapping(), channelKeys: keys{}}
	profile := mapping()
	put(profile, "version", stringNode("natscontract/v1"))
	for _, section := range sections {
		objects := mapping()
		for _, en := range e.entries {
			if en.ID.Kind == section.kind {
				put(objects, en.key, w.object(en)).HeadComment = strings.Join(en.comments, "\n")
			}
		}
		putUnlessEmpty(profile, section.key, objects)
	}

	target := e.observation.Target
	info, root := mapping(), mapping()
	put(info, "title", stringNode("JetStream topology of "+cmp.Or(target.AccountName, target.Account, "the account")))
	put(info, "version", plainNode("1.0.0"))
	put(root, "asyncapi", plainNode("3.1.0"))
	put(root, "id", stringNode(e.options.ID))
	put(root, "info", info)
	putUnlessEmpty(root, "channels", w.channels)
	put(root, "x-nats-contract", profile)
	return yaml.Dump(root, yaml.WithIndent(2), yaml.WithLineWidth(-1), yaml.WithUnicode(true))
}

func (w *writer) object(en *entry) *yaml.Node {
	object := mapping()
	if en.stream != nil {
		put(object, "stream", stringNode(en.stream.key))
	}
	if en.Authority == topology.External {
		put(object, "authority", stringNode(string(topology.External)))
	}
	table := en.written.Table()
	var implied topology.FieldSet
	if en.key == en.ID.Name {
		implied = implied.With(table.Fields[0])
	}
	if s, ok := en.written.(*topology.Stream); ok && len(s.Subjects) > 0 && !en.Ignore.Has(topology.OfStream.Subjects) && !slices.ContainsFunc(s.Subjects, unfitForAddress) {
		implied = implied.With(topology.OfStream.Subjects)
		put(object, "channels", list(s.Subjects, func(filter string) *yaml.Node { return stringNode(w.addChannel(filter)) }))
	}
	putUnlessEmpty(object, "config", fields(table, en.written, implied))
	putUnlessEmpty(object, "ignore", list(en.ignored(), stringNode))
	return object
}

// unfitForAddress reports whether AsyncAPI would read part of a subject as a path, parameter, query or fragment.
func unfitForAddress(filter string) bool { return strings.ContainsAny(filter, "/{}?#") }

// addChannel adds a channel for a stream's subject, with a parameter for each *, and returns its key.
func (w *writer) addChannel(filter string) string {
	tokens := strings.Split(filter, ".")
	var words []string
	parameters := mapping()
	for i, token := range tokens {
		if token == "*" {
			name := "token" + strconv.Itoa(i+1)
			tokens[i] = "{" + name + "}"
			put(parameters, name, mapping())
		} else if token != ">" {
			words = append(words, token)
		}
	}
	channel := mapping()
	put(channel, "address", stringNode(strings.Join(tokens, ".")))
	putUnlessEmpty(channel, "parameters", parameters)
	key := w.channelKeys.claim(plainKey(strings.Join(words, "-")))
	put(w.channels, key, channel)
	return key
}

// assignKeys gives each entry its own name where that is plain and free, so that config need not repeat it.
func assignKeys(entries []*entry) {
	streams, consumers := keys{}, keys{}
	uses, exported := map[string]int{}, map[string]bool{}
	for _, en := range entries {
		exported[en.ID.Stream()] = true
		if en.stream != nil {
			uses[en.ID.Name]++
		}
	}
	// The compiler refuses an origin whose name is the key of another stream, so such names are reserved.
	for _, en := range entries {
		if stream := en.Stream(); stream != nil {
			for _, origin := range stream.Origins() {
				if !exported[origin.Name] {
					streams[origin.Name], streams[topology.IDOfStream(origin.Name).Name] = 1, 1
				}
			}
		}
	}
	for _, en := range entries {
		switch {
		case en.stream == nil:
			en.key = streams.claim(plainKey(en.ID.Name))
		case uses[en.ID.Name] > 1:
			en.key = consumers.claim(en.stream.key + "-" + plainKey(en.ID.Name))
		default:
			en.key = consumers.claim(plainKey(en.ID.Name))
		}
	}
}

// keys counts how often each key was asked for.
type keys map[string]int

func (k keys) claim(wanted string) string {
	key := wanted
	for k[key] > 0 {
		k[wanted]++
		key = wanted + "-" + strconv.Itoa(k[wanted])
	}
	k[key]++
	return key
}

// plainKey reduces a name to what every AsyncAPI tool takes as a key.
func plainKey(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return !subject.BaseToken(string(r)) })
	return cmp.Or(strings.Join(words, "-"), "unnamed")
}
