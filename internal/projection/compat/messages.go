package compat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/compat/payload"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
)

// use is what an application does on a channel. With no operation it is zero, and either may happen.
type use int

const (
	sends use = 1 << iota
	receives
)

func useOf(action contract.Action) use {
	if action == contract.Send {
		return sends
	}
	return receives
}

func (u use) opposite() use { return u ^ (sends | receives) }

func usesOf(c *contract.Contract) map[*contract.Channel]use {
	uses := map[*contract.Channel]use{}
	for _, o := range c.Operations {
		uses[o.Channel] |= useOf(o.Action)
		if o.Reply != nil && o.Reply.Channel != nil {
			uses[o.Reply.Channel] |= useOf(o.Action).opposite()
		}
	}
	return uses
}

func messageKey(m *contract.Message) string { return m.Key }

func (c *comparison) compareMessages(channel string, old, next *contract.Channel, use use) {
	for a, b := range paired(old.Messages, next.Messages, messageKey) {
		switch item := channel + "/messages/" + cmp.Or(a, b).Key; {
		case a == nil:
			c.addMessage(item, use)
		case b == nil:
			c.add(report.Broken, messageRemoved, item, "the channel no longer carries it%s", c.linked(old))
		default:
			c.compareMessage(item, a, b, old, use)
		}
	}
}

func (c *comparison) addMessage(item string, use use) {
	if use == receives {
		c.add(report.Proven, messageAdded, item, "it is only received")
	} else {
		c.add(report.Unproven, messageAdded, item, "existing receivers may not expect it")
	}
}

func (c *comparison) compareMessage(item string, a, b *contract.Message, channel *contract.Channel, use use) {
	for _, field := range [][3]string{{"content type", a.ContentType, b.ContentType}, {"correlation id", a.CorrelationID, b.CorrelationID}} {
		if name, was, is := field[0], field[1], field[2]; was != is {
			c.add(report.Unproven, messageChanged, item, "its %s was %s, and is %s", name, orNone(was), orNone(is))
		}
	}
	if compatibility, why := c.schemas.judge(a.Payload, b.Payload, use); compatibility != "" {
		c.add(compatibility, payloadChanged, item, "%s%s", why, c.linked(channel))
	}
	if compatibility, why := c.schemas.judge(a.Headers, b.Headers, use); compatibility != "" {
		c.add(compatibility, headersChanged, item, "%s%s", why, c.linked(channel))
	}
}

// schemaCache does the work on a schema once, however many channels share it.
type schemaCache struct {
	texts   map[*contract.Schema]json.RawMessage
	results map[[2]string]payload.Result
}

func newSchemaCache() schemaCache {
	return schemaCache{texts: map[*contract.Schema]json.RawMessage{}, results: map[[2]string]payload.Result{}}
}

// text is nil for a schema that is too large to write out.
func (s schemaCache) text(schema *contract.Schema) json.RawMessage {
	text, known := s.texts[schema]
	if !known {
		if canonical, err := schema.Canonical(); err == nil {
			text = canonical
		}
		s.texts[schema] = text
	}
	return text
}

// judge returns no compatibility for schemas that are the same. The other side is taken to keep the old schema: it
// must accept what the application now sends, and the application must accept what it, or a stream, still delivers.
func (s schemaCache) judge(old, next *contract.Schema, use use) (report.Compatibility, string) {
	switch {
	case old == nil && next == nil:
		return "", ""
	case old == nil:
		return report.Unproven, "it had no schema before"
	case next == nil:
		return report.Unproven, "it no longer has a schema"
	}
	was, is := s.text(old), s.text(next)
	switch {
	case was == nil || is == nil:
		return report.Unproven, "the schema is too large to compare"
	case old.Format == next.Format && bytes.Equal(was, is):
		return "", ""
	case old.Format != "" || next.Format != "":
		return report.Unproven, "only JSON Schema is compared, and this is " + text.Quote(cmp.Or(next.Format, old.Format))
	}
	var worst payload.Result
	var claims []string
	var reader string
	if use != receives {
		worst, reader, claims = s.fits(is, was), "existing receivers", append(claims, "existing receivers accept all that is sent now")
	}
	if use != sends {
		if result := s.fits(was, is); result.Outcome > worst.Outcome {
			worst, reader = result, "updated receivers"
		}
		claims = append(claims, "all that was sent before is still accepted")
	}
	switch worst.Outcome {
	case payload.Broken:
		return report.Broken, reader + " refuse " + text.Quote(string(worst.Example)) + where(worst)
	case payload.Unproven:
		return report.Unproven, "no proof that " + reader + " accept every message" + where(worst)
	default:
		return report.Proven, strings.Join(claims, ", and ")
	}
}

func (s schemaCache) fits(writer, reader json.RawMessage) payload.Result {
	key := [2]string{string(writer), string(reader)}
	result, known := s.results[key]
	if !known {
		result = payload.Fits(writer, reader)
		s.results[key] = result
	}
	return result
}

func where(r payload.Result) string {
	text := r.Keyword
	if r.At != "" {
		text = strings.TrimSpace(text + " at " + r.At)
	}
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}
