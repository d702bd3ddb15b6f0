package write

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/internal/mutation"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// localAPI is what a server checks a request to its own JetStream under, whichever domain that names.
const localAPI = "$JS.API."

// Migrator makes the writes of one migration. It sends nothing that procedure.NeedsOf does not list.
type Migrator struct {
	conn    *broker.Conn
	needs   procedure.Needs
	timeout time.Duration
	check   func(ctx context.Context, subject string) error
	server  topology.Version
}

// Migrator returns the writer of a migration that the decision permits. It waits so long for each answer.
func (w *Writer) Migrator(id topology.ID, in *procedure.Intent, timeout time.Duration) (*Migrator, error) {
	if !w.decision.Permits(id, topology.Migrate) || id != in.ID && id != in.Former {
		return nil, ErrNotPermitted
	}
	return &Migrator{conn: w.conn, needs: procedure.NeedsOf(in.Former, in.ID, in.Readers), timeout: timeout, server: in.Server}, nil
}

// Conn returns the connection in use.
func (m *Migrator) Conn() *broker.Conn { return m.conn }

// Over returns the same writer on another connection to the same target.
func (m *Migrator) Over(conn *broker.Conn) *Migrator {
	again := *m
	again.conn = conn
	return &again
}

// Guarded returns the same writer with a check before each write. That gets the subject of a publish, or nothing.
func (m *Migrator) Guarded(check func(ctx context.Context, subject string) error) *Migrator {
	guarded := *m
	guarded.check = check
	return &guarded
}

// DeniedOf returns a subject that a migration needs and a user's permission rules out in whole or in part, if there is one.
func DeniedOf(permission live.Permission, needs procedure.Needs) (name string, denied bool) {
	subjects := slices.Clone(needs.Publish)
	for _, api := range needs.API {
		subjects = append(subjects, localAPI+api)
	}
	for _, name := range subjects {
		if permission.Denies(name) || subject.OverlapsAny(permission.Deny, name) {
			return name, true
		}
	}
	return "", false
}

func (m *Migrator) send(ctx context.Context, request mutation.Request) ([]byte, error) {
	if !subject.Covers(m.needs.API, request.Path()) && !subject.Covers(m.needs.Publish, request.Subject) {
		return nil, ErrNotPermitted
	}
	if m.check != nil {
		if err := m.check(ctx, request.Subject); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, m.timeout)
	defer cancel()
	return m.conn.Send(ctx, request)
}

func (m *Migrator) call(ctx context.Context, api string, body any, names ...string) ([]byte, error) {
	request := mutation.Request{API: api + ".", Names: names}
	if body != nil {
		var err error
		if request.Body, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	return m.send(ctx, request)
}

// Put creates or updates a stream, or a consumer of a stream, and returns the reply.
func (m *Migrator) Put(ctx context.Context, action topology.Action, id topology.ID, config topology.Config) ([]byte, error) {
	wire, err := Request{ID: id, Action: action, Body: topology.Encode(config)}.wire()
	if err != nil {
		return nil, err
	}
	return m.send(ctx, wire)
}

// Delete deletes a stream or a consumer. One that is gone already is no error.
func (m *Migrator) Delete(ctx context.Context, id topology.ID) error {
	wire, err := Request{ID: id, Action: topology.Delete}.wire()
	if err == nil {
		_, err = m.send(ctx, wire)
	}
	return broker.UnlessAbsent(err)
}

// DeleteMessage deletes one message. One that is gone already is no error.
func (m *Migrator) DeleteMessage(ctx context.Context, stream string, sequence uint64) error {
	const deleteFailed = 10057 // The server says no more of a message that it does not hold.
	_, err := m.call(ctx, "STREAM.MSG.DELETE", struct {
		Sequence uint64 `json:"seq"`
		NoErase  bool   `json:"no_erase"`
	}{sequence, true}, stream)
	if broker.CodeOf(err) == deleteFailed {
		return nil
	}
	return broker.UnlessAbsent(err)
}

// PurgeBelow deletes the messages before a sequence.
func (m *Migrator) PurgeBelow(ctx context.Context, stream string, sequence uint64) error {
	if sequence <= 1 { // To the server, zero means all.
		return nil
	}
	_, err := m.call(ctx, "STREAM.PURGE", atSequence{sequence}, stream)
	return err
}

type atSequence struct {
	Sequence uint64 `json:"seq"`
}

// StepDown makes another replica the leader of a stream or consumer.
func (m *Migrator) StepDown(ctx context.Context, id topology.ID) (err error) {
	if id.IsStream() {
		_, err = m.call(ctx, "STREAM.LEADER.STEPDOWN", nil, id.Stream())
	} else {
		_, err = m.call(ctx, "CONSUMER.LEADER.STEPDOWN", nil, id.Parent, id.Name)
	}
	return err
}

// Pause stops a consumer's deliveries until a time. The zero time starts them again.
func (m *Migrator) Pause(ctx context.Context, id topology.ID, until time.Time) error {
	_, err := m.call(ctx, "CONSUMER.PAUSE", struct {
		Until time.Time `json:"pause_until,omitzero"`
	}{until}, id.Parent, id.Name)
	return err
}

// Reset makes a sequence the next that a consumer delivers.
func (m *Migrator) Reset(ctx context.Context, id topology.ID, sequence uint64) error {
	_, err := m.call(ctx, "CONSUMER.RESET", atSequence{sequence}, id.Parent, id.Name)
	return err
}

// Append stores a message on one of the migration's own subjects, if the stream's last sequence is as expected.
func (m *Migrator) Append(ctx context.Context, on string, last uint64, data []byte) error {
	header := nats.Header{nats.ExpectedLastSeqHdr: {strconv.FormatUint(last, 10)}}
	reply, err := m.send(ctx, mutation.Request{Subject: on, Plain: true, Header: header, Body: data})
	if err == nil && gjson.GetBytes(reply, "seq").Uint() != last+1 {
		return fmt.Errorf("the reply does not confirm the write: %w", broker.ErrMayHaveHappened)
	}
	return err
}

// Barrier returns once a stream has dealt with every publish that reached it before. It gives the last sequence then,
// or 0 where the stream refuses the barrier for another cause, as one that is sealed does.
func (m *Migrator) Barrier(ctx context.Context, on string) (last uint64, _ error) {
	err := m.Append(ctx, on, math.MaxInt64, nil)
	if refusal, answered := errors.AsType[*broker.Error](err); answered && refusal.Code != 0 && refusal.Class != broker.Transient {
		return refusal.LastSequence, nil
	}
	return 0, cmp.Or(err, errors.New("the stream stored a barrier"))
}
