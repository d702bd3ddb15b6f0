package broker

import "github.com/natscontract/terraform-provider-natscontract/internal/broker/live"

// Every read has a bound on its reply before it is sent. A server ignores max_payload in its replies, but a leaf
// link that meets a larger one closes for all its users; and a server drops a client that has max_pending waiting.
const (
	// mostPending keeps the replies that may be on their way below the default max_pending of 64 MiB.
	mostPending = 48 << 20
	// largestInfo is a stream or consumer with as much metadata and description as the server takes.
	largestInfo = 144 << 10
	listPage    = 256
	// largestName bounds one entry of NAMES, of which a page has 1,024.
	largestName = 260
	// largestSubject is the default max_control_line.
	largestSubject = 4 << 10
)

// bound says what is known of a read's reply.
type bound struct {
	bytes uint64
	// costly reads keep the server busy, so they are not sent again while it may still be working.
	costly bool
}

// ordinary is the bound of a reply about one object, or of a page of names.
var ordinary = bound{bytes: 1024 * largestName}

// fits fails for a read whose reply could be too large. Nothing smaller than an ordinary read exists, so that always fits.
func (c *Conn) fits(b bound) *Error {
	switch {
	case b.bytes <= ordinary.bytes:
	case c.target.Remote && b.bytes > uint64(c.target.MaxPayload):
		return failure(Policy, "the reply could pass max_payload and cut a leaf link; connect to the servers that run this JetStream, "+
			"or limit a bucket's max_value_size to 700KiB").because(ErrTooLarge, ErrNotSent)
	case b.bytes > mostPending:
		return failure(Policy, "the reply could pass the server's max_pending").because(ErrTooLarge, ErrNotSent)
	}
	return nil
}

// messageBound bounds the reply with a message of a stream, which holds it in base64. No read tells a message's size,
// and max_msg_size says nothing of those stored before it was set.
func (c *Conn) messageBound(stream *live.Stream, query MessageQuery) bound {
	const smallestStored, growth = 17, 64 << 10
	largest := stream.Bytes - min(stream.Bytes, (max(stream.Messages, 1)-1)*smallestStored) + growth
	// A seeded key has to be read, so it is taken to be within its bucket's limit, and not far above the average.
	if query.LastBySubject != "" {
		const outlier = 100
		largest = min(largest, outlier*stream.Bytes/max(stream.Messages, 1))
		if limit := stream.Stream().MaxMsgSize; limit > 0 {
			largest = min(largest, uint64(limit))
		}
	}
	if !c.target.Remote {
		largest = min(largest, uint64(c.target.MaxPayload))
	}
	return bound{bytes: largest*4/3 + 2*largestSubject}
}
