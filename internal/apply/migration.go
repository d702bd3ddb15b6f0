package apply

import (
	"context"
	"crypto/rand"
	"strconv"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard/count"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/preview"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/reason"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// migrate carries out a row's migration. They take turns, since each was found to have room for itself alone.
func (r *run) migrate(ctx context.Context, step plan.Step) error {
	r.migrating.Lock()
	defer r.migrating.Unlock()
	var stopped bool
	if r.record(func(o *plan.Outcome) { stopped = len(o.Failed) > 0 }); stopped {
		return nil
	}
	row := step.Row
	job := migrate.Job{Intent: row.Migration.Begun, Resumes: row.Migration.Begun != nil, Back: row.Migration.Back}
	job.Count = func(ctx context.Context, reader *broker.Reader, limit int64, repeats uint64) error {
		return countMigration(ctx, count.New(reader, r.outcome.Plan, r.budget), row, limit, repeats)
	}
	var err error
	if !job.Resumes {
		if job.Intent, err = r.intent(ctx, step); err != nil {
			return err
		}
	}
	options := r.options.Migration.WithDefaults()
	writer, err := r.writer.Migrator(row.ID, job.Intent, options.Patience)
	if err != nil {
		return err
	}
	result, err := migrate.Run(ctx, writer, job, options)
	if r.record(func(o *plan.Outcome) { o.Migrated[row.ID] = result }); err != nil {
		return err
	}
	// An interrupt does not end a migration that is nearly done, so it must not hide that either.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*settleTime)
	defer cancel()
	reader, done := r.readerNow(ctx)
	defer done()
	seen, err := readBack(ctx, reader, step)
	if err != nil {
		return err
	}
	r.done(step, plan.Written{Object: seen})
	return r.noteChosen(ctx, step, seen)
}

// readerNow returns a reader that works if any does: a migration outlives the apply's connection.
func (r *run) readerNow(ctx context.Context) (_ *broker.Reader, done func()) {
	if r.conn.Closed() {
		if again, err := r.conn.Redial(ctx); err == nil {
			return again.Reader(), again.Close
		}
	}
	return r.reader, func() {}
}

// readAfter reads the topology once more, so that the memory keeps the consumers which a migration made again. Without
// that they are reported as another's work, and no harm is done.
func (r *run) readAfter(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTime+r.budget)
	defer cancel()
	reader, done := r.readerNow(ctx)
	defer done()
	request := r.outcome.Plan.Request
	r.outcome.After, _ = preview.Begin(reader, r.options.Options, request).Draft(ctx, request)
}

func (r *run) intent(ctx context.Context, step plan.Step) (*procedure.Intent, error) {
	row := step.Row
	current, err := r.readAgain(ctx, step)
	if err != nil {
		return nil, err
	}
	holder := current
	if !row.ID.IsStream() {
		if holder, err = r.reader.Object(ctx, topology.StreamID(row.ID.Parent)); err != nil {
			return nil, err
		}
	}
	limit, _ := r.outcome.Plan.Request.Approvals.Limit(row.ID, row.Reviewed())
	return row.Intent(rand.Text(), current, holder, limit)
}

// countMigration holds a migration to its number at the last moment before publishers are fenced.
func countMigration(ctx context.Context, counter *count.Counter, row *plan.Row, limit int64, repeats uint64) error {
	loss, err := counter.Again(ctx, row)
	messages, _ := loss.Total().Messages()
	switch {
	case err != nil:
		return err
	case len(loss.Obstacles) > 0:
		return loss.Obstacles[0]
	case !guard.Within(loss.Total(), limit):
		return reason.LossGrew.With(strconv.FormatUint(messages, 10))
	case !guard.Within(loss.Total().Plus(guard.AtMost(repeats)), limit):
		return reason.WouldRepeat.With(strconv.FormatUint(messages+repeats, 10))
	}
	return nil
}
