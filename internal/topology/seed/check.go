package seed

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/schema"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// Seeds.
const (
	CodeKey    topology.Code = "SEED_KEY"    // A seed's key is not one concrete key that clients can read.
	CodeValue  topology.Code = "SEED_VALUE"  // A seed's `set` and `fill` are not objects or one plain string, or the value is too large.
	CodeSchema topology.Code = "SEED_SCHEMA" // A bucket's `schema` is invalid, or a seed does not fit it.
	CodeBucket topology.Code = "SEED_BUCKET" // A bucket has too many seeds, or is of a kind that cannot be seeded.
)

// ReservedPrefix starts the keys that the provider writes for itself. An apply writes CanaryKey to prove a bucket's TTL.
const (
	ReservedPrefix = "_natscontract"
	CanaryKey      = ReservedPrefix + "_canary"
)

// A key has to fit, with its bucket and a reply subject, in the server's 4 KiB protocol line.
const maxKeyBytes = 1024

// ValidKey reports whether nats.go can read and write key.
func ValidKey(key string) bool {
	return subject.ValidSubject(key) && subject.BaseToken(strings.Map(func(r rune) rune {
		if r == '.' || r == '/' || r == '=' {
			return '_'
		}
		return r
	}, key))
}

type checker struct {
	bucket   *topology.Object
	schema   *Schema
	problems []topology.Problem
}

func (c *checker) add(code topology.Code, cause, fix string, path ...string) {
	c.problems = append(c.problems, topology.Problem{Code: code, Field: path[0], Path: path, Cause: cause, Fix: fix})
}

// Check returns what is wrong with the seeds and schema of a bucket. Paths start at the bucket's own
// keys, seeds and schema, not at its config.
func Check(bucket *topology.Object) []topology.Problem {
	c := checker{bucket: bucket}
	var err error
	if c.schema, err = CompileSchema(bucket.Schema); err != nil {
		c.add(CodeSchema, err.Error(), "Write a JSON Schema for the value of one key.", "schema")
	}
	switch {
	case len(bucket.Seeds) == 0:
	case len(bucket.Seeds) > MaxKeys:
		c.add(CodeBucket, fmt.Sprintf("a bucket can have %d seeds, and this one has %d", MaxKeys, len(bucket.Seeds)), "Load bulk data with a client.", "seeds")
	case bucket.Authority == topology.External:
		c.add(CodeBucket, "an external bucket is never written, so it cannot have seeds", "Move the seeds to the contract that owns the bucket.", "seeds")
	case bucket.Stream().Mirror != nil:
		c.add(CodeBucket, "a mirror cannot be written, so it cannot have seeds", "Seed its origin.", "seeds")
	default:
		for _, s := range bucket.Seeds {
			c.checkKey(s.Key)
			c.checkValue(s)
		}
	}
	return c.problems
}

func (c *checker) checkKey(key string) {
	switch {
	case !ValidKey(key) || len(key) > maxKeyBytes:
		c.add(CodeKey, fmt.Sprintf("%.80q is not a concrete key", key), "Use up to 1024 ASCII letters, digits, -, /, _ and =, with single dots between parts.", "seeds", key)
	case strings.HasPrefix(key, ReservedPrefix):
		c.add(CodeKey, "keys that start with "+ReservedPrefix+" are reserved for the provider", "Use another key.", "seeds", key)
	}
}

func (c *checker) checkValue(s topology.Seed) {
	set, fill := gjson.ParseBytes(s.Set), gjson.ParseBytes(s.Fill)
	plain := set.Type == gjson.String || fill.Type == gjson.String
	switch {
	case !set.Exists() && !fill.Exists():
		c.add(CodeValue, "the seed has neither set nor fill", "Give one, or remove the seed.", "seeds", s.Key)
		return
	case plain && set.Exists() && fill.Exists():
		c.add(CodeValue, "a plain string is the whole value, so set and fill exclude each other", "Keep one of them.", "seeds", s.Key, "fill")
		return
	case !plain && (!c.checkFields(s.Key, "set", s.Set) || !c.checkFields(s.Key, "fill", s.Fill)):
		return
	}
	fresh, err := Merge(s, nil, false, nil)
	// The server counts the header that guards the write toward the value's size.
	const guardHeader = len("NATS/1.0\r\nNats-Expected-Last-Subject-Sequence: 0\r\n\r\n")
	value, unreadable := schema.Decode(fresh.Value)
	switch limit := c.bucket.Stream().MaxMsgSize; {
	case err != nil || len(fresh.Value) > MaxValueBytes:
		c.add(CodeValue, "the seeded value is larger than 64 KiB", "Keep large content in an object store.", "seeds", s.Key)
	case limit > 0 && int64(len(fresh.Value)+guardHeader) > limit:
		c.add(CodeValue, fmt.Sprintf("the seeded value, with %d bytes of headers, is larger than the bucket's max_value_size", guardHeader), "Raise max_value_size.", "seeds", s.Key)
	case c.schema != nil && plain:
		c.validate(s, string(fresh.Value))
	case !plain && unreadable != nil:
		c.add(CodeValue, "in the seeded value, "+unreadable.Error(), "Write it as a string.", "seeds", s.Key)
	case c.schema != nil:
		c.validate(s, value)
	}
}

// checkFields reports whether part is absent or an object.
func (c *checker) checkFields(key, part string, text []byte) bool {
	fields, ok := parseObject(text)
	if !ok && len(text) > 0 {
		c.add(CodeValue, part+" is neither an object of distinct fields nor a string", "Quote a number or boolean that is the whole value.", "seeds", key, part)
		return false
	}
	for _, name := range fields.names() {
		if !c.schema.models(name) {
			c.add(CodeSchema, fmt.Sprintf("the field %q is not in the bucket's schema", name), "Correct its name, or add it to the schema's properties.", "seeds", key, part, name)
		}
	}
	return true
}

// validate checks the value that the seed gives a missing key.
func (c *checker) validate(s topology.Seed, value any) {
	set, _ := parseObject(s.Set)
	for _, f := range c.schema.failures(value) {
		what, path := "the seeded value", []string{"seeds", s.Key}
		if len(f.path) > 0 {
			part := "fill"
			if _, ok := set.get(f.path[0]); ok {
				part = "set"
			}
			what, path = fmt.Sprintf("the field %q", f.path[0]), slices.Concat(path, []string{part}, f.path)
		}
		if len(f.path) > 1 {
			what = "a part of " + what
		}
		c.add(CodeSchema, what+" "+f.cause, "Make the seed fit the bucket's schema.", path...)
	}
}
