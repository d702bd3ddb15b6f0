// Package mutation holds the argument of broker.Conn.Send. Go lets only packages under broker import it, so no other
// package can write without going through broker/write.
package mutation

import (
	"strings"

	"github.com/nats-io/nats.go"
)

// Request is one request that changes the broker. Exactly one of API and Subject is set.
type Request struct {
	// API is a JetStream subject between its prefix and the Names of its object, such as "STREAM.CREATE.".
	API   string
	Names []string
	// Subject is a subject of a bucket, such as $KV.settings.defaults, unless it is Plain.
	Subject string
	// Plain marks a Subject that is sent as it is, in any domain, and whose reply may be empty.
	Plain  bool
	Header nats.Header
	Body   []byte
}

// Path returns a JetStream request's subject without its prefix.
func (r Request) Path() string { return r.API + strings.Join(r.Names, ".") }
