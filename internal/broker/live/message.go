package live

import "time"

// Message is one stored message, read from the stream's leader.
type Message struct {
	Subject  string
	Sequence uint64
	Time     time.Time
	Header   map[string][]string
	// RawHeader is the header block as stored, empty if there is none.
	RawHeader []byte
	Data      []byte
}

// KeySubject is the subject under which a bucket stores a key.
func KeySubject(bucket, key string) string { return "$KV." + bucket + "." + key }
