package live

import (
	"slices"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Copy is a mirror or one source, as its stream reports it.
type Copy struct {
	Origin string
	Remote bool
	// Lag is how many messages were waiting when the last one arrived.
	Lag uint64
	// Active is the time since a message or heartbeat arrived, and negative if none ever has.
	Active time.Duration
	// Error is the JetStream code of the last failure to set the copy up, or 0.
	Error int
}

// Lag returns how many messages the stream has yet to copy from an origin.
func (s *Stream) Lag(origin string) (lag uint64) {
	for _, c := range s.Copies {
		if c.Origin == origin {
			lag += c.Lag
		}
	}
	return lag
}

// CaughtUp reports whether the stream has heard from an origin, and has nothing left to copy from it.
func (s *Stream) CaughtUp(origin string) bool {
	return len(s.Copies) > 0 && !slices.ContainsFunc(s.Copies, func(c Copy) bool { return c.Origin == origin && (c.Active < 0 || c.Error != 0 || c.Lag > 0) })
}

// Health says whether a copy gets its origin's messages. Traffic moves it, so it is no part of a verdict.
type Health string

// The states of health. The names are public.
const (
	Flowing      Health = "flowing"
	NotConnected Health = "not-connected"
	Stalled      Health = "stalled"
	Unknown      Health = "unknown"
)

// Dead reports whether a copy is known to get nothing.
func (h Health) Dead() bool { return h == NotConnected || h == Stalled }

// Cause is the likely cause of a copy's health. The names are public.
type Cause string

// The causes.
const (
	OriginAbsent    Cause = "origin-absent"
	OriginRefuses   Cause = "origin-refuses"
	NeverAnswered   Cause = "never-answered"
	Silent          Cause = "silent"
	FlowControl     Cause = "flow-control"
	CopyFull        Cause = "copy-full"
	NotAdvancing    Cause = "not-advancing"
	OriginRestarted Cause = "origin-restarted"
	TooEarly        Cause = "too-early"
)

// CopyHealth is the health of one mirror or source of a stream.
type CopyHealth struct {
	Copy
	Health Health
	Cause  Cause
}

// Heartbeats come each second, and a new copy takes a moment to connect.
const (
	lateHeartbeat = 2 * time.Second
	longSilence   = 5 * time.Second
)

// Health judges a stream's copies. Earlier is a read of the stream from some seconds before, or nil; without one, a
// copy that is connected and stuck can pass for flowing.
func (s *Observation) Health(name string, earlier *Stream) (healths []CopyHealth) {
	stream := s.Stream(name)
	for i, c := range stream.Copies {
		health, cause := s.healthOf(stream, c)
		// Errors clear for a moment at each retry, and a missing import lets each retry reset the silence.
		if health == Flowing && earlier != nil && len(earlier.Copies) == len(stream.Copies) {
			if before := earlier.Copies[i]; before.Origin == c.Origin && before.Lag > 0 && c.Lag > 0 && earlier.LastSeq == stream.LastSeq {
				// The lag stays as it was when the origin drops what was waiting.
				if origin := s.Stream(c.Origin); c.Remote || origin.State != Present || origin.Messages >= c.Lag {
					health, cause = Stalled, NotAdvancing
				}
			} else if was, why := s.healthOf(earlier, before); was.Dead() && earlier.LastSeq == stream.LastSeq && before.Origin == c.Origin {
				health, cause = Unknown, why
			}
		}
		healths = append(healths, CopyHealth{Copy: c, Health: health, Cause: cause})
	}
	return healths
}

// MayBeStarting reports whether a copy has never heard from its origin, as is so for a moment after a restart or an election.
func (s *Observation) MayBeStarting(name string) bool {
	return slices.ContainsFunc(s.Health(name, nil), func(h CopyHealth) bool { return h.Cause == NeverAnswered })
}

func (s *Observation) healthOf(stream *Stream, c Copy) (Health, Cause) {
	const streamNotFound, flowControlStalled = 10059, 10228
	config, origin := stream.Stream(), s.Stream(c.Origin)
	full := config.Discard == topology.DiscardNew && config.MaxMsgs > 0 && stream.Messages >= uint64(config.MaxMsgs)
	switch {
	case c.Error == streamNotFound, !c.Remote && origin.State == NotFound:
		return NotConnected, OriginAbsent
	case c.Error == flowControlStalled:
		return Stalled, FlowControl
	case c.Error != 0:
		return NotConnected, OriginRefuses
	case c.Active < 0 && stream.At.Sub(stream.Created) > longSilence:
		return NotConnected, NeverAnswered
	case c.Active > longSilence:
		return NotConnected, Silent
	case c.Lag > 0 && full:
		return Stalled, CopyFull
	case config.Mirror != nil && !c.Remote && origin.Created.After(stream.Created) && origin.Created.Before(stream.At) && origin.LastSeq < stream.LastSeq && origin.At.After(stream.LastTime):
		return Stalled, OriginRestarted
	case c.Active < 0 || c.Active > lateHeartbeat:
		return Unknown, TooEarly
	}
	return Flowing, ""
}
