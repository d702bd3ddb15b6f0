package testbroker

import "fmt"

// Fault is a way in which a read can fail.
type Fault string

// The faults.
const (
	// Denied puts the server's permissions violation in place of the reply.
	Denied   Fault = "denied"
	TimedOut Fault = "timed out"
	// Unreadable cuts the reply short.
	Unreadable Fault = "unreadable"
)

// Faults lists every fault.
var Faults = []Fault{Denied, TimedOut, Unreadable}

// Break makes every read that matches fail from now on, however often it is sent.
func (t *Tap) Break(match Match, fault Fault) {
	t.add(trigger{match: match, onReply: true, fault: fault})
}

func (fault Fault) spoil(request Publish, reply *frame) (forward bool) {
	switch fault {
	case Denied:
		*reply = frame{line: fmt.Appendf(nil, "-ERR 'Permissions Violation for Publish to %q'\r\n", request.Subject)}
	case Unreadable:
		reply.payload = reply.payload[:len(reply.payload)*3/4]
	case TimedOut:
	}
	return fault != TimedOut
}
