package provider

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/preview"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// session is what the resources and data sources of one configured provider share. Terraform
// configures the provider anew for each walk, so nothing here outlives a plan or an apply.
type session struct {
	id           string
	settings     settings
	definitions  memo[string, *topology.Definitions]
	declarations memo[*topology.Definitions, string]
	bundles      bundles

	connecting sync.Mutex
	conn       *broker.Conn
	connErr    error

	// refreshes holds each resource's *refresh, under its stored memory, for the plan that follows.
	refreshes sync.Map
	// reviews holds each resource's guard.Review, under its reviewKey, for the apply that follows.
	reviews sync.Map
	// refreshing is set once this walk has refreshed a block, and applying once it has begun to apply one.
	refreshing, applying atomic.Bool
	// revisions holds the revisions that this walk's applies have made.
	revisions sync.Map
	claims    claims
}

func newSession(settings settings) *session {
	id := rand.Text()
	return &session{id: id, settings: settings, claims: newClaims(id)}
}

// decodeDefinitions reads the definitions attribute, once however many blocks are given the same value.
func (s *session) decodeDefinitions(encoded string, diags *diag.Diagnostics) *topology.Definitions {
	definitions, err := s.definitions.get(encoded, func() (*topology.Definitions, error) { return topology.DecodeDefinitions(encoded) })
	if err != nil {
		diags.AddAttributeError(path.Root("definitions"), "Unreadable definitions",
			"The value cannot be read: "+err.Error()+". Pass the definitions attribute of a natscontract_bundle data source, unchanged.")
	}
	return definitions
}

// declared returns the declared attribute of a topology without drift.
func (s *session) declared(definitions *topology.Definitions) types.String {
	declared, _ := s.declarations.get(definitions, func() (string, error) { return report.Declared(definitions, nil, report.NamesOnly), nil })
	return types.StringValue(declared)
}

// encodeAndPrepare sends the definitions attribute. Then it does what a topology will need of that, while Terraform is
// busy with the bundle.
func (s *session) encodeAndPrepare(compiled *topology.Definitions, to chan<- string) {
	encoded := compiled.Encode()
	to <- encoded
	if definitions := s.decodeDefinitions(encoded, &diag.Diagnostics{}); definitions != nil {
		s.declared(definitions)
	}
}

// open returns the one connection, opening it on first need. A failure is remembered, so that many
// blocks do not each wait for it.
func (s *session) open(ctx context.Context) (*broker.Conn, error) {
	s.connecting.Lock()
	defer s.connecting.Unlock()
	if s.connErr == nil && (s.conn == nil || s.conn.Closed()) {
		s.conn, s.connErr = broker.Connect(ctx, s.settings.broker)
	}
	return s.conn, s.connErr
}

// connect is open with the failure reported, and nil for it.
func (s *session) connect(ctx context.Context, diags *diag.Diagnostics) *broker.Conn {
	conn, err := s.open(ctx)
	if err != nil {
		addBrokerError(diags, err)
		return nil
	}
	return conn
}

func (s *session) previewOptions() preview.Options {
	return preview.Options{Timeout: s.settings.observationTimeout, Expect: s.settings.broker.Expect, SkipIdentity: s.settings.broker.SkipIdentity}
}

func (s *session) detail() report.Detail {
	if s.settings.showValues {
		return report.AllValues
	}
	return report.DeclaredValues
}

// addBrokerError names no attribute: Terraform would print its source line, which may hold a password.
func addBrokerError(diags *diag.Diagnostics, err error, paragraphs ...string) {
	diags.AddError("Cannot use the NATS broker", strings.Join(append([]string{text.Sentence(err.Error())}, paragraphs...), "\n\n"))
}

func addWarnings(diags *diag.Diagnostics, notices ...report.Notice) {
	for _, n := range notices {
		diags.AddWarning(n.Summary, n.Detail)
	}
}

func addError(diags *diag.Diagnostics, n report.Notice) { diags.AddError(n.Summary, n.Detail) }
