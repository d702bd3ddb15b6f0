// Package applytest applies requests for tests that are about something else.
package applytest

import (
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/apply"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/guard"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/preview"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
)

// Converge plans a request, approves every guard whatever it costs, and requires the apply to succeed.
func Converge(t testing.TB, conn *broker.Conn, request plan.Request, options apply.Options) *plan.Outcome {
	t.Helper()
	p, err := preview.Begin(conn.Reader(), options.Options, request).Plan(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	request.Approvals.Tokens = map[string]int64{}
	for _, row := range p.Writing() {
		request.Approvals.Tokens[row.Token()] = guard.AnyCost
	}
	outcome, err := apply.Run(t.Context(), conn, request, p.Review(), options)
	if err != nil {
		t.Fatal(err)
	}
	if !outcome.Succeeded() {
		t.Fatal(report.Failure(outcome, report.AllValues))
	}
	return outcome
}
