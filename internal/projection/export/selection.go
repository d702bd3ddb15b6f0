package export

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// matches tries the name of the stream and, for a store, that of its bucket.
func matches(patterns []string, stream, suffix string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		byStream, _ := path.Match(pattern, stream+suffix)
		byBucket, _ := path.Match(pattern, topology.IDOfStream(stream).Name+suffix)
		return byStream || byBucket
	})
}

// includes reports whether a stream is wanted itself, with all its consumers.
func (o Options) includes(stream string) bool {
	return len(o.Include) == 0 || matches(o.Include, stream, "")
}

// reaches reports whether a pattern can match a stream or one of its consumers.
func reaches(pattern, stream string) bool {
	ofStream, _, _ := strings.Cut(pattern, "/")
	return matches([]string{ofStream}, stream, "")
}

// omission is why something on the broker is not in the contract. It reads after "Skipped".
type omission string

const (
	ephemeral   omission = "as ephemeral or the server's own"
	excluded    omission = "by --exclude"
	notIncluded omission = "as no --include matches"
)

// The server creates and manages these for its MQTT clients.
const mqttPrefix = "$MQTT_"

// streamOmission is empty for a stream that must be read.
func (o Options) streamOmission(name string) omission {
	switch {
	case strings.HasPrefix(name, mqttPrefix):
		return ephemeral
	case matches(o.Exclude, name, ""):
		return excluded
	case len(o.Include) > 0 && !slices.ContainsFunc(o.Include, func(pattern string) bool { return reaches(pattern, name) }):
		return notIncluded
	}
	return ""
}

// consumerOmission is empty for a consumer that is wanted. Its config is nil if it could not be read.
func (o Options) consumerOmission(id topology.ID, config *topology.Consumer) omission {
	switch {
	case matches(o.Exclude, id.Parent, "/"+id.Name):
		return excluded
	case config != nil && !config.Durable():
		return ephemeral
	case !o.includes(id.Parent) && !matches(o.Include, id.Parent, "/"+id.Name):
		return notIncluded
	}
	return ""
}

// checkConsumerPatterns catches a misspelt consumer, which would leave it to nobody.
func (e *exporter) checkConsumerPatterns() error {
	for _, pattern := range e.options.Include {
		matched := func(en *entry) bool {
			return en.stream != nil && matches([]string{pattern}, en.ID.Parent, "/"+en.ID.Name)
		}
		if strings.Contains(pattern, "/") && !slices.ContainsFunc(e.entries, matched) {
			return fmt.Errorf("no durable consumer that is not excluded matches %q; names are case-sensitive", pattern)
		}
	}
	return nil
}

func (e *exporter) skip(id topology.ID, why omission) {
	e.skipped[why] = append(e.skipped[why], printable(id))
}

func (e *exporter) skippedNotes() (notes []string) {
	for _, why := range []omission{ephemeral, excluded, notIncluded} {
		if ids := e.skipped[why]; ids != nil {
			slices.Sort(ids)
			notes = append(notes, fmt.Sprintf("Skipped %s: %s.", why, text.Shorten(ids, mostListed, ", ")))
		}
	}
	return notes
}
