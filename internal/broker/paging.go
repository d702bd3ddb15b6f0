package broker

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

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
	return readPage(ctx, r, "STREAM.LIST", offset, listPage, func(info *streamInfo) described[*live.Stream] { return info.describe(nil) })
}

// ConsumerPage lists a stream's consumers from offset on, of which it had count when it was read.
// On a cluster, an absent stream gives an empty page.
func (r *Reader) ConsumerPage(ctx context.Context, stream string, offset, count int) (Page[*live.Consumer], error) {
	if !isToken(stream) {
		return Page[*live.Consumer]{}, invalidName()
	}
	return readPage(ctx, r, "CONSUMER.LIST."+stream, offset, min(count+1, listPage), func(info *consumerInfo) described[*live.Consumer] { return info.describe(stream, nil) })
}

// listing is one page of streams or of consumers, as descriptions or as names.
type listing[Item any] struct {
	Total, Limit       int
	Streams, Consumers []Item
	Missing            []string
	Offline            map[string]string
}

func readListing[Item any](ctx context.Context, r *Reader, api string, request pageRequest, limit bound) (list listing[Item], items []Item, _ error) {
	_, err := r.read(ctx, api, request.encode(), limit, func(reply []byte) *Error {
		if decode(reply, &list) != nil || list.Limit <= 0 {
			return malformedReply()
		}
		return nil
	})
	return list, append(list.Streams, list.Consumers...), err
}

func readPage[Info, T any](ctx context.Context, r *Reader, api string, offset, entries int, describe func(*Info) described[T]) (Page[T], error) {
	list, infos, err := readListing[Info](ctx, r, api, pageRequest{Offset: offset}, bound{bytes: uint64(entries) * largestInfo})
	if err != nil {
		return Page[T]{}, err
	}
	page := Page[T]{Items: make(map[string]T, len(infos)), Unsettled: slices.AppendSeq(list.Missing, maps.Keys(list.Offline)), Total: list.Total, Limit: list.Limit}
	for i := range infos {
		if got := describe(&infos[i]); got.settled(got.name) == nil {
			page.Items[got.name] = got.value
		} else if got.name != "" {
			page.Unsettled = append(page.Unsettled, got.name)
		}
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
	return r.names(ctx, "STREAM.NAMES", filter)
}

// ConsumerNames is StreamNames for the consumers of a stream.
func (r *Reader) ConsumerNames(ctx context.Context, stream string) ([]string, error) {
	if !isToken(stream) {
		return nil, invalidName()
	}
	return r.names(ctx, "CONSUMER.NAMES."+stream, "")
}

func (r *Reader) names(ctx context.Context, api, filter string) ([]string, error) {
	var names []string
	err := walk(func(offset int) (page []entry, total int, err error) {
		list, listed, err := readListing[string](ctx, r, api, pageRequest{Offset: offset, Subject: filter}, ordinary)
		for _, name := range listed {
			page = append(page, entry{name: name})
		}
		return page, list.Total, err
	}, func(e entry) { names = append(names, e.name) })
	if err != nil {
		return nil, err
	}
	return names, nil
}

// SubjectCounts calls visit once for each subject of a stream, with the messages that it holds.
func (r *Reader) SubjectCounts(ctx context.Context, stream *live.Stream, visit func(subject string, messages uint64)) error {
	// Each subject is among the stored bytes at least once. The margin allows for new ones since the stream was read.
	const perEntry = 24
	subjects := stream.NumSubjects*5/4 + 16
	limit := bound{bytes: largestInfo + min(subjects*largestSubject, stream.Bytes*5/4+16*largestSubject) + subjects*perEntry, costly: true}
	return walk(func(offset int) (page []entry, total int, err error) {
		_, info, err := r.streamInfo(ctx, stream.Stream().Name, pageRequest{Offset: offset, SubjectsFilter: ">"}.encode(), limit)
		if err != nil {
			return nil, 0, err
		}
		for subject, count := range info.State.Subjects {
			page = append(page, entry{subject, count})
		}
		return page, info.Total, nil
	}, func(e entry) { visit(e.name, e.count) })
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
