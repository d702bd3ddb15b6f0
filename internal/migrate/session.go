package migrate

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/write"
)

// session is the connection of a migration. Unlike the rest of an apply it dials again: clients may be waiting for it.
type session struct {
	given   *broker.Conn
	current atomic.Pointer[write.Migrator]
}

func newSession(writer *write.Migrator) *session {
	s := &session{given: writer.Conn()}
	s.current.Store(writer)
	return s
}

func (s *session) writer() *write.Migrator { return s.current.Load() }

func (s *session) reader() *broker.Reader { return s.writer().Conn().Reader().Eager() }

// guard makes each later write wait for a check.
func (s *session) guard(check func(context.Context, string) error) {
	s.current.Store(s.writer().Guarded(check))
}

// mend replaces a connection that was lost.
func (s *session) mend(ctx context.Context, patience time.Duration) error {
	if !s.writer().Conn().Closed() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return broker.Poll(ctx, func() (bool, error) {
		conn, err := s.writer().Conn().Redial(ctx)
		if err == nil {
			s.close()
			s.current.Store(s.writer().Over(conn))
		}
		return err == nil, err
	})
}

func (s *session) close() {
	if s.writer().Conn() != s.given {
		s.writer().Conn().Close()
	}
}
