package topology

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// OwnerKey is the metadata key that holds the id of the contract that owns an object.
const OwnerKey = "natscontract.owner"

// Owner returns the owner mark of a config as the server sent it; empty when it has none.
func Owner(config Config) string { return (*metadata(config))[OwnerKey] }

func metadata(config Config) *map[string]string {
	if s, ok := config.(*Stream); ok {
		return &s.Metadata
	}
	return &config.(*Consumer).Metadata
}

// Normal returns a copy of config in which equal meaning has one spelling: sets are sorted, limits
// of 0 are -1, times are UTC, and the server's metadata and our marks are gone. It fills in
// no defaults, so it is right for observed configs.
func Normal[C Config](config C) C {
	normal := config.clone()
	switch c := normal.(type) {
	case *Stream:
		c.normalize()
	case *Consumer:
		c.normalize()
	}
	return normal.(C)
}

func (s *Stream) normalize() {
	s.Subjects = sortedSet(s.Subjects)
	for _, limit := range []*int64{&s.MaxConsumers, &s.MaxMsgs, &s.MaxBytes, &s.MaxMsgsPerSubject, &s.MaxMsgSize} {
		*limit = unlimitedIfUnset(*limit)
	}
	if s.Compression == "none" {
		s.Compression = ""
	}
	if s.PersistMode == "default" {
		s.PersistMode = ""
	}
	// On loading such a stream the server turns rollups back on, which the seal makes moot.
	if s.Sealed && s.SubjectDeleteMarkerTTL > 0 {
		s.AllowRollup, s.DenyPurge = false, true
	}
	if p := s.Placement; p != nil {
		s.Placement = nil
		if p.Cluster != "" || len(p.Tags) > 0 {
			s.Placement = &Placement{Cluster: p.Cluster, Tags: sortedSet(p.Tags)}
		}
	}
	if s.Mirror != nil {
		// A mirror has no use for a window. A cluster drops it at once, and a lone server at its next restart.
		s.Mirror, s.DuplicateWindow = new(s.Mirror.normal()), 0
	}
	sources := s.Sources
	s.Sources = nil
	for _, source := range sources {
		s.Sources = append(s.Sources, source.normal())
	}
	slices.SortFunc(s.Sources, func(a, b Source) int {
		if a.Name != b.Name {
			return cmp.Compare(a.Name, b.Name)
		}
		return bytes.Compare(marshal(a), marshal(b))
	})
	if r := s.Republish; r != nil && r.Src == "" {
		s.Republish = &Republish{Src: ">", Dest: r.Dest, HeadersOnly: r.HeadersOnly}
	}
	s.Metadata = userMetadata(s.Metadata)
}

// The order of transforms is kept: it is part of the name under which the server tracks a source.
func (s Source) normal() Source {
	s.OptStartTime = utc(s.OptStartTime)
	if len(s.SubjectTransforms) == 0 {
		s.SubjectTransforms = nil
	}
	return s
}

func (c *Consumer) normalize() {
	c.takeStart(c.Metadata[StartKey])
	c.Name = cmp.Or(c.Name, c.DurableName)
	c.OptStartTime, c.PauseUntil = utc(c.OptStartTime), utc(c.PauseUntil)
	c.MaxDeliver = unlimitedIfUnset(c.MaxDeliver)
	c.MaxAckPending = max(c.MaxAckPending, Unlimited)
	filters := sortedSet(c.Filters())
	c.FilterSubject, c.FilterSubjects = "", filters
	if len(filters) == 1 {
		c.FilterSubject, c.FilterSubjects = filters[0], nil
	}
	if len(c.Backoff) == 0 {
		c.Backoff = nil
	}
	c.PriorityGroups = sortedSet(c.PriorityGroups)
	if c.PriorityPolicy == "none" {
		c.PriorityPolicy = ""
	}
	c.Metadata = userMetadata(c.Metadata)
}

func unlimitedIfUnset(limit int64) int64 {
	if limit <= 0 {
		return Unlimited
	}
	return limit
}

func utc(t time.Time) time.Time {
	if t.IsZero() {
		return time.Time{}
	}
	return t.UTC()
}

func sortedSet(items []string) []string {
	switch len(items) {
	case 0:
		return nil
	case 1:
		return items
	}
	return slices.Compact(slices.Sorted(slices.Values(items)))
}

func userMetadata(all map[string]string) map[string]string {
	var user map[string]string
	for key, value := range all {
		if isMark(key) || strings.HasPrefix(key, "_nats.") {
			continue
		}
		if user == nil {
			user = map[string]string{}
		}
		user[key] = value
	}
	return user
}

func marked(user map[string]string, owner string) map[string]string {
	if owner == "" {
		return user
	}
	all := map[string]string{OwnerKey: owner}
	maps.Copy(all, user)
	return all
}
