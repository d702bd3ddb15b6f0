package broker

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
)

// Page is one reply to a LIST request. Pages are cut by offset from a list that may change between requests, and may
// be short, so only Whole allows a conclusion about what is not there.
type Page[T any] struct {
	// Items holds, by name, the objects that a leader described.
	Items map[string]T
	// Unsettled names the objects that exist but are missing, offline, leaderless or unreadable.
	Unsettled []string
	// Total counts the objects on all pages, and Limit is the distance to the next page.
	Total, Limit int
}

// Whole reports whether this one page names every object.
func (p Page[T]) Whole() bool { return len(p.Items)+len(p.Unsettled) == p.Total }

// StreamPage lists the streams from offset on.
func (r *Reader) StreamPage(ctx context.Context, offset int) (Page[*live.Stream], error) {
	return readPage(ctx, r, "STREAM.LIST", "streams", offset, decodeStream)
}

// ConsumerPage lists a stream's consumers from offset on. On a cluster, an absent stream gives an empty page.
func (r *Reader) ConsumerPage(ctx context.Context, stream string, offset int) (Page[*live.Consumer], error) {
	if !isToken(stream) {
		return Page[*live.Consumer]{}, invalidName()
	}
	return readPage(ctx, r, "CONSUMER.LIST."+stream, "consumers", offset, func(info gjson.Result) described[*live.Consumer] {
		return decodeConsumer(info, stream)
	})
}

func readPage[T any](ctx context.Context, r *Reader, api, member string, offset int, decode func(gjson.Result) described[T]) (Page[T], error) {
	page := Page[T]{Items: map[string]T{}}
	_, err := r.read(ctx, api, pageRequest{Offset: offset}.encode(), func(reply gjson.Result) *Error {
		unsettled := func(name string) bool {
			page.Unsettled = append(page.Unsettled, name)
			return true
		}
		reply.ForEach(func(key, value gjson.Result) bool {
			switch key.Str {
			case "total":
				page.Total = int(value.Int())
			case "limit":
				page.Limit = int(value.Int())
			case "missing":
				value.ForEach(func(_, name gjson.Result) bool { return unsettled(name.Str) })
			case "offline":
				value.ForEach(func(name, _ gjson.Result) bool { return unsettled(name.Str) })
			case member:
				value.ForEach(func(_, info gjson.Result) bool {
					if got := decode(info); got.settled(got.name) == nil {
						page.Items[got.name] = got.value
					} else if got.name != "" {
						unsettled(got.name)
					}
					return true
				})
			}
			return true
		})
		if page.Limit <= 0 {
			return malformedReply()
		}
		return nil
	})
	if err != nil {
		return Page[T]{}, err
	}
	// A stream whose servers are down is named as missing and is also listed, with no messages.
	slices.Sort(page.Unsettled)
	page.Unsettled = slices.Compact(page.Unsettled)
	for _, name := range page.Unsettled {
		delete(page.Items, name)
	}
	return page, nil
}

type pageRequest struct {
	Offset         int    `json:"offset,omitempty"`
	Subject        string `json:"subject,omitempty"`
	SubjectsFilter string `json:"subjects_filter,omitempty"`
}

func (p pageRequest) encode() []byte {
	if p == (pageRequest{}) {
		return nil
	}
	body, _ := json.Marshal(p) // Numbers and strings always encode.
	return body
}

// StreamNames lists, sorted, the streams with a subject that overlaps filter, or all streams if filter is empty.
// A stream that exists throughout the call is never left out.
func (r *Reader) StreamNames(ctx context.Context, filter string) ([]string, error) {
	return r.names(ctx, "STREAM.NAMES", "streams", filter)
}

// ConsumerNames is StreamNames for the consumers of a stream.
func (r *Reader) ConsumerNames(ctx context.Context, stream string) ([]string, error) {
	if !isToken(stream) {
		return nil, invalidName()
	}
	return r.names(ctx, "CONSUMER.NAMES."+stream, "consumers", "")
}

func (r *Reader) names(ctx context.Context, api, member, filter string) ([]string, error) {
	var names []string
	err := walk(func(offset int) (page []entry, total int, err error) {
		reply, err := r.read(ctx, api, pageRequest{Offset: offset, Subject: filter}.encode(), nil)
		if err == nil && !reply.Get("total").Exists() {
			err = malformedReply()
		}
		for _, name := range reply.Get(member).Array() {
			page = append(page, entry{name: name.Str})
		}
		return page, int(reply.Get("total").Int()), err
	}, func(e entry) { names = append(names, e.name) })
	if err != nil {
		return nil, err
	}
	return names, nil
}

// SubjectCounts calls visit once for each subject that matches filter, with the messages that it holds, and returns
// the stream as the last page showed it.
func (r *Reader) SubjectCounts(ctx context.Context, name, filter string, visit func(subject string, messages uint64)) (*live.Stream, error) {
	var stream *live.Stream
	err := walk(func(offset int) (page []entry, total int, err error) {
		var reply gjson.Result
		stream, reply, err = r.streamInfo(ctx, name, pageRequest{Offset: offset, SubjectsFilter: filter}.encode())
		reply.Get("state.subjects").ForEach(func(subject, count gjson.Result) bool {
			page = append(page, entry{subject.Str, count.Uint()})
			return true
		})
		return page, int(reply.Get("total").Int()), err
	}, func(e entry) { visit(e.name, e.count) })
	if err != nil {
		return nil, err
	}
	return stream, nil
}

type entry struct {
	name  string
	count uint64
}

// walk visits a sorted list that is served by offset and may change meanwhile. Each page must reach back into the one
// before it; otherwise deletions have shifted entries across the boundary unseen, and the page is asked for again
// from further back.
func walk(fetch func(offset int) (page []entry, total int, err error), visit func(entry)) error {
	const overlap, mostSetbacks = 8, 8
	last, offset := "", 0
	for setbacks := 0; setbacks < mostSetbacks; {
		page, total, err := fetch(offset)
		if err != nil {
			return err
		}
		slices.SortFunc(page, func(a, b entry) int { return cmp.Compare(a.name, b.name) })
		if offset > 0 && (len(page) == 0 || page[0].name > last) {
			setbacks++
			offset = max(0, min(offset, total)-overlap<<(2*setbacks))
			continue
		}
		for _, e := range page {
			if e.name > last {
				last = e.name
				visit(e)
			}
		}
		if offset+len(page) >= total {
			return nil
		}
		if len(page) <= overlap {
			setbacks++
			continue
		}
		offset += len(page) - overlap
	}
	return failure(Transient, "the server's list was cut short or kept changing while it was read")
}
