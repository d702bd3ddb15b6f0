package history

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

const digestBytes = 6

// Digest returns a short digest of some values.
func Digest(parts ...string) string {
	var framed []byte
	for _, part := range parts {
		framed = append(strconv.AppendInt(framed, int64(len(part)), 10), ':')
		framed = append(framed, part...)
	}
	sum := sha256.Sum256(framed)
	return hex.EncodeToString(sum[:digestBytes])
}

// Created returns the creation time that identifies an object which is present: a remembered one, if it is that object.
//
// Server 2.11 reads the clock a second time for a consumer's file, and reports that later time from its next start on,
// even if that start is the upgrade to a newer release.
func (m Memory) Created(id topology.ID, seen *live.Object, server topology.Version) int64 {
	created, slack := seen.Created.UnixNano(), 20*time.Millisecond
	if id.Kind != topology.KindConsumer {
		return created
	}
	if server.Before(topology.V2_12) {
		slack = time.Second
	}
	record := m.Of(id)
	for _, known := range []int64{record.Remade, record.Created} {
		if later := time.Duration(created - known); later >= 0 && later <= slack {
			return known
		}
	}
	return created
}

// Fingerprint identifies an object and its config, and nothing that traffic changes. It is empty
// where the object was not observed.
func (m Memory) Fingerprint(id topology.ID, seen *live.Object, server topology.Version) string {
	switch seen.State {
	case live.NotFound:
		return string(live.NotFound)
	case live.Present:
		config := topology.Normal(seen.Config)
		if c, ok := config.(*topology.Consumer); ok {
			c.PauseUntil = time.Time{}
		}
		// An application's create-or-update call erases our mark, and changes nothing else.
		owner := topology.Owner(seen.Config)
		if record := m.Of(id); owner == "" && record.Marked {
			owner = record.Contract
		}
		return Digest(strconv.FormatInt(m.Created(id, seen, server), 10), owner,
			strconv.Itoa(seen.Decoded.UnknownSet), string(topology.Encode(config)))
	default:
		return ""
	}
}
