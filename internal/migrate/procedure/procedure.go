// Package procedure says how an object is made again without loss: which procedure serves, the configs along the way,
// and, from the journal and what is observed, the steps that remain. It is pure; package migrate has the effects.
package procedure

import (
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Kind names a procedure. The names are public.
type Kind string

// The procedures.
const (
	// Relay hands the subjects to a copy that follows the stream, makes the stream again, and hands them back.
	Relay Kind = "relay"
	// StopAndCopy takes no publishes between the first copy and the last.
	StopAndCopy Kind = "stop-and-copy"
	// Consumer makes a consumer again at its position.
	Consumer Kind = "consumer"
)

var stream = topology.OfStream

// Choose returns the procedure that takes a stream or store from one config to another, or why there is none.
func Choose(kind topology.Kind, from, to *topology.Stream, server topology.Version) (Kind, error) {
	needs := func(v topology.Version) (Kind, error) { return "", reason.MigrationNeedsServer.With(v.String()) }
	byMirror := Relayable(from, to) && kind == topology.KindStream && !to.Retains(topology.RetentionWorkQueue)
	switch {
	case to.FirstSeq > from.FirstSeq:
		return "", reason.NoProcedure.In(topology.SetOf(stream.FirstSeq))
	case to.Mirror != nil && (from.Mirror == nil || !to.Mirror.Equal(*from.Mirror)):
		return "", reason.NoProcedure.In(topology.SetOf(stream.Mirror))
	case from.AllowMsgSchedules:
		// Schedules go on firing behind a fence.
		return "", reason.NoProcedure.In(topology.SetOf(stream.AllowMsgSchedules))
	case from.Mirror != nil && from.Republish != nil:
		// Nothing fences a mirror, so what it takes after the copy would be republished twice.
		return "", reason.NoProcedure.In(topology.SetOf(stream.Republish))
	case rewritesArchives(server) && Relayable(from, to) && (kind == topology.KindStream || from.Name == to.Name):
		return Relay, nil
	case rewritesArchives(server):
		return StopAndCopy, nil
	case byMirror && !server.Before(topology.V2_12):
		return Relay, nil
	case from.Storage == topology.StorageFile && to.Storage == topology.StorageFile && from.Name == to.Name:
		return StopAndCopy, nil
	case byMirror:
		return needs(topology.V2_12)
	}
	return needs(topology.V2_15)
}

// Relayable reports whether a mirror can follow a stream, and another can become its successor.
func Relayable(from, to *topology.Stream) bool {
	// A mirror drains a workqueue. Its hidden consumer cannot inherit max_ack_pending, and asks for a threshold of its own.
	const mirrorsThreshold = 10 * time.Second
	shutOut := from.ConsumerLimits.MaxAckPending > 0 || topology.Tighter(mirrorsThreshold, from.ConsumerLimits.InactiveThreshold)
	return !from.Retains(topology.RetentionWorkQueue) && !shutOut && from.Mirror == nil &&
		!from.Sealed && !to.Sealed && !from.AllowMsgCounter && !to.AllowMsgCounter
}

// rewritesArchives reports whether a snapshot can be restored under another name and storage, and with other consumers.
func rewritesArchives(server topology.Version) bool { return !server.Before(topology.V2_15) }

// Means is how a procedure moves messages.
type Means int

// The means.
const (
	// BySnapshot pipes a snapshot into a restore.
	BySnapshot Means = iota
	// ByMirror starts the copy empty, and lets the server fill it.
	ByMirror
	// ByStash stores a snapshot's chunks as the messages of the copy.
	ByStash
)

// MeansOf returns how a procedure moves messages on a server.
func MeansOf(kind Kind, server topology.Version) Means {
	switch {
	case rewritesArchives(server):
		return BySnapshot
	case kind == Relay:
		return ByMirror
	}
	return ByStash
}

// Pause estimates how long consumers pause for the copying of a stream, and in a stop and copy publishers too. The
// rates are those of a server with a local disk.
func Pause(kind Kind, original *live.Stream, server topology.Version) time.Duration {
	const copiedBytes, copiedMessages, singleReads = 150e6, 300e3, 15e3
	copying := float64(original.Bytes)/copiedBytes + float64(original.Messages)/copiedMessages
	verifying := copying
	if !rewritesArchives(server) {
		verifying += 2 * float64(original.Messages) / singleReads
	}
	seconds := copying + verifying
	if kind == StopAndCopy {
		seconds *= 2
	}
	return time.Duration(seconds * float64(time.Second))
}
