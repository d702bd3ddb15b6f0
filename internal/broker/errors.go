package broker

import (
	"errors"
	"fmt"
	"slices"
)

// Class says how a failure is handled.
type Class int

// The four classes of failure.
const (
	// Input is a mistake in the settings or the request. It is reported at once.
	Input Class = iota + 1
	// Transient may pass. A read is retried until its context ends; a write never is.
	Transient
	// Policy is the server's decision. Asking again would get the same answer.
	Policy
	// Absent says that the stream, consumer or message does not exist.
	Absent
)

// Causes that callers tell apart with errors.Is.
var (
	// ErrDenied is a missing permission. Error.Subject names the subject to allow.
	ErrDenied = errors.New("permission denied")
	// ErrNoJetStream says that the server, the account or the domain has no JetStream.
	ErrNoJetStream = errors.New("no JetStream")
	// ErrMismatch marks a reply that cannot be read, or is about something else than was asked for.
	ErrMismatch = errors.New("mismatched reply")
	// ErrTooLarge marks a read that was not sent, since its reply could do harm.
	ErrTooLarge = errors.New("reply too large")
	// ErrClosed says that the connection is gone.
	ErrClosed = errors.New("connection closed")
	// ErrNotSent says that the request never left this process.
	ErrNotSent = errors.New("request not sent")
	// ErrMayHaveHappened marks a write that was sent and not answered. Read before trying it again.
	ErrMayHaveHappened = errors.New("the write may have happened")
	// ErrConflict marks a write refused because the object or key is no longer as it was observed.
	ErrConflict = errors.New("changed by someone else")
)

// Error is every failure that this package returns. Its text is our own and fit to publish: it holds no credential
// and nothing that the server wrote.
type Error struct {
	Class Class
	// Code is the JetStream error code, or 0 if the server gave none.
	Code int
	// Subject is the subject to allow, for ErrDenied.
	Subject string
	// LastSequence is the stream's, where a publish expected another.
	LastSequence uint64

	text   string
	causes []error
}

func (e *Error) Error() string { return e.text }

// Unwrap gives errors.Is the Err values above. Errors of the NATS client are never wrapped, as they quote secrets.
func (e *Error) Unwrap() []error { return e.causes }

// ClassOf is the class of err, or 0 if err is nil or not from this package.
func ClassOf(err error) Class {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Class
	}
	return 0
}

// UnlessAbsent returns err, or nil if that only says that something does not exist.
func UnlessAbsent(err error) error {
	if ClassOf(err) == Absent {
		return nil
	}
	return err
}

// CodeOf is the JetStream error code of err, or 0 if it has none.
func CodeOf(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return 0
}

func failure(class Class, format string, args ...any) *Error {
	return &Error{Class: class, text: fmt.Sprintf(format, args...)}
}

// because returns a copy of e that also has the given causes.
func (e *Error) because(causes ...error) *Error {
	extended := *e
	extended.causes = slices.Concat(causes, e.causes)
	return &extended
}

// reworded returns a copy of e with other text.
func (e *Error) reworded(format string, args ...any) *Error {
	changed := *e
	changed.text = fmt.Sprintf(format, args...)
	return &changed
}

func denied(action, subject string) *Error {
	e := failure(Policy, "permission denied: allow this user to %s to %s", action, subject).because(ErrDenied)
	e.Subject = subject
	return e
}

func mismatch(format string, args ...any) *Error {
	return failure(Policy, format, args...).because(ErrMismatch)
}

func malformedReply() *Error {
	return mismatch("the reply is not one that JetStream gives; check that nothing else answers on its subjects")
}
