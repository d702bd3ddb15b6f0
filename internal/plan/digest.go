package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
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

// Fingerprint identifies an object and its config, and nothing that traffic changes. It is empty
// where the object was not observed.
func Fingerprint(seen *live.Object) string {
	switch seen.State {
	case live.NotFound:
		return string(live.NotFound)
	case live.Present:
		config := topology.Normal(seen.Config)
		if c, ok := config.(*topology.Consumer); ok {
			c.PauseUntil = time.Time{}
		}
		return Digest(strconv.FormatInt(seen.Created.UnixNano(), 10), topology.Owner(seen.Config),
			strconv.Itoa(seen.Decoded.UnknownSet), string(topology.Encode(config)))
	default:
		return ""
	}
}

func (r *Row) fingerprint() string {
	switch {
	case r.Key != nil && r.Status.Known():
		return strconv.FormatUint(r.Key.Revision, 10)
	case r.Live != nil:
		return Fingerprint(r.Live)
	default:
		return ""
	}
}

// seal gives a row its digest and looks up its approval.
func (p *Plan) seal(row *Row) {
	if row.Verdict != verdict.Update && row.Verdict != verdict.GuardRequired {
		return
	}
	var history Record
	if record := p.Request.Memory.Objects[row.ID]; record != nil {
		history = *record
	}
	// What has vanished is known by when it was made, and a key by when its bucket was.
	created := history.Created
	if holder := p.Observation.Object(row.ID); holder.State == live.Present {
		created = holder.Created.UnixNano()
	}
	var wanted []byte
	if row.Want != nil {
		wanted = topology.Encode(row.Want)
	} else if row.Key != nil {
		wanted = fmt.Appendf(nil, "%q %q", row.Key.seed.Set, row.Key.seed.Fill)
	}
	row.Digest = Digest(fmt.Sprint(PinOf(p.Observation.Target), row.Action, created, history.Applied),
		row.ID.String(), row.fingerprint(), string(wanted))
	if p.Request.Forced {
		row.Allowed, row.Approved = math.MaxUint64, true
	} else if row.Verdict == verdict.GuardRequired {
		row.Allowed, row.Approved = p.Request.Approvals[row.Token()]
	}
}
