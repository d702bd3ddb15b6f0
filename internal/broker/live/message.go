package live

import "time"

// Message is one stored message, read from the stream's leader.
type Message struct {
	Subject  string
	Sequence uint64
	Time     time.Time
	Header   map[string][]string
	// HeaderSize is the length of the headers as stored, 0 if there are none.
	HeaderSize int
	Data       []byte
}

// KeySubject is the subject under which a bucket stores a key.
func KeySubject(bucket, key string) string { return "$KV." + bucket + "." + key }
