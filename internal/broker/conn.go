// Package broker makes the one connection to NATS, verifies where it leads, and reads from JetStream. Writing is in
// the package write.
package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/internal/mutation"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
)

const (
	defaultPrefix = "$JS.API."
	// requestTimeout bounds one read with its retries, or one write, when the context allows longer.
	requestTimeout = 30 * time.Second
)

// Conn is a verified connection, safe for concurrent use. Once lost it stays lost; see Closed.
type Conn struct {
	// given are the settings as passed to Connect, and settings those in effect.
	given, settings Settings
	// user is whom the credentials name, if anyone.
	user   string
	prefix string
	target live.Target
	x      *exchange
	// monitor is set for the connection of a Monitor, which never asks JetStream.
	monitor bool
}

// Connect connects with exactly the given settings, and checks identity and Settings.Expect.
// Call Settings.WithEnvironment first where the environment should count.
func Connect(ctx context.Context, s Settings) (*Conn, error) { return connect(ctx, s, false) }

func connect(ctx context.Context, s Settings, monitor bool) (*Conn, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	given := s
	s, err := s.withContext()
	if err != nil {
		return nil, err
	}
	s, servers, err := s.complete()
	if err != nil {
		return nil, err
	}
	c := &Conn{given: given, settings: s, prefix: s.prefix(), x: newExchange(), monitor: monitor}
	options, err := c.options()
	if err != nil {
		return nil, err
	}
	nc, err := dial(ctx, s, servers, options)
	if err != nil {
		return nil, err
	}
	if err = c.x.listen(nc); err == nil {
		c.target, err = c.Verify(ctx)
	}
	if err != nil {
		nc.Close()
		return nil, err
	}
	return c, nil
}

func (c *Conn) options() ([]nats.Option, error) {
	s := c.settings
	login, user, err := s.login()
	if err != nil {
		return nil, err
	}
	c.user = user
	options := append(c.x.options(), login, nats.Name("terraform-provider-natscontract"))
	if s.InboxPrefix != "" {
		options = append(options, nats.CustomInboxPrefix(s.InboxPrefix))
	}
	if s.TLS.Required {
		config, err := s.TLS.config()
		if err != nil {
			return nil, err
		}
		options = append(options, nats.Secure(config))
	}
	if s.TLS.HandshakeFirst {
		options = append(options, nats.TLSHandshakeFirst())
	}
	return options, nil
}

// prefix starts the subject of every JetStream request.
func (s Settings) prefix() string {
	switch {
	case s.Domain != "":
		return "$JS." + s.Domain + ".API."
	case s.APIPrefix != "":
		return s.APIPrefix + "."
	}
	return defaultPrefix
}

// Target is where the connection led when it was made.
func (c *Conn) Target() live.Target { return c.target }

// Reader returns the reading half of the connection.
func (c *Conn) Reader() *Reader { return &Reader{conn: c} }

// ReadOnly reports whether the settings forbid writing.
func (c *Conn) ReadOnly() bool { return c.settings.ReadOnly }

// Closed reports whether the connection is gone, so that only a new one can make progress.
func (c *Conn) Closed() bool { return c.x.nc.IsClosed() }

// Redial returns a new connection with the same settings, if that leads to the same target.
func (c *Conn) Redial(ctx context.Context) (*Conn, error) {
	again, err := Connect(ctx, c.given)
	if err != nil {
		return nil, err
	}
	if err := history.StillAt(c.target, again.target); err != nil {
		again.Close()
		return nil, err
	}
	return again, nil
}

// Close ends the connection.
func (c *Conn) Close() { c.x.nc.Close() }

// Send sends a write once and returns its reply. It is for the package write alone.
func (c *Conn) Send(ctx context.Context, request mutation.Request) ([]byte, error) {
	if c.ReadOnly() {
		return nil, failure(Input, "read_only is set").because(ErrNotSent)
	}
	if slices.ContainsFunc(request.Names, func(name string) bool { return !isToken(name) }) || request.API == "" && !isLiteral(request.Subject) {
		return nil, invalidName()
	}
	call := c.writeCall(request)
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	o := c.x.do(ctx, call, false)
	if o.noResponders && request.Subject != "" {
		return nil, failure(Transient, "no stream takes messages on %s", call.msg.Subject)
	}
	reply, err := c.interpret(call, o)
	if err == nil && !gjson.ValidBytes(reply) && (!request.Plain || len(reply) > 0) {
		err = malformedReply()
	}
	switch {
	case err == nil:
		return reply, nil
	case call.sent && (o.cutOff || errors.Is(err, ErrMismatch)):
		return reply, err.reworded("%s, so the write may or may not have happened", err).because(ErrMayHaveHappened)
	}
	return reply, err
}

// Denied returns the subject of a write if the server has said that this user may not publish to it.
func (c *Conn) Denied(request mutation.Request, permission live.Permission) (subject string, denied bool) {
	call := c.writeCall(request)
	return call.msg.Subject, permission.Denies(call.msg.Subject) && permission.Denies(call.mapped)
}

func (c *Conn) writeCall(request mutation.Request) *call {
	call := c.apiCall(request.Path(), request.Body)
	if request.Subject != "" {
		call.msg.Subject, call.mapped = request.Subject, request.Subject
		if c.prefix != defaultPrefix && !request.Plain {
			call.msg.Subject = c.prefix + request.Subject
		}
	}
	call.msg.Header = request.Header
	return call
}

func (c *Conn) apiCall(api string, body []byte) *call {
	return &call{msg: nats.Msg{Subject: c.prefix + api, Data: body}, mapped: defaultPrefix + api}
}

// interpret turns what became of a JetStream request into its reply or its failure.
func (c *Conn) interpret(call *call, o outcome) ([]byte, *Error) {
	switch {
	case o.err != nil && !call.sent:
		return nil, o.err.because(ErrNotSent)
	case o.err != nil:
		return nil, o.err
	case o.noResponders:
		return nil, c.nobodyAnswers()
	}
	if problem := gjson.GetBytes(o.body, "error"); problem.Exists() {
		refused := refusal(int(problem.Get("err_code").Int()))
		_, _ = fmt.Sscanf(problem.Get("description").Str, "wrong last sequence: %d", &refused.LastSequence)
		return nil, refused
	}
	return o.body, nil
}

func (c *Conn) nobodyAnswers() *Error {
	var e *Error
	switch s := c.settings; {
	case s.Domain != "":
		e = failure(Policy, "no JetStream answers in domain %q (the connected server is in %s); check domain, and that the leaf node link to it is up",
			s.Domain, history.Describe("domain", c.x.nc.ConnectedDomain()))
	case s.APIPrefix != "":
		e = failure(Policy, "no JetStream answers under api_prefix %q; check that this account imports the JetStream API there", s.APIPrefix)
	default:
		e = failure(Policy, serverWithoutJetStream)
	}
	return e.because(ErrNoJetStream)
}

func invalidName() *Error {
	return failure(Input, "the name is empty or holds a wildcard, a space or a stray dot").because(ErrNotSent)
}

// normalPrefix gives each target one spelling, so that state does not take a respelling for a move.
func (s Settings) normalPrefix() Settings {
	s.APIPrefix = strings.TrimSuffix(s.APIPrefix, ".")
	if tokens := strings.Split(s.APIPrefix, "."); tokens[0] == "$JS" && tokens[len(tokens)-1] == "API" && len(tokens) <= 3 {
		s.Domain, s.APIPrefix = cmp.Or(s.Domain, strings.Join(tokens[1:len(tokens)-1], "")), ""
	}
	return s
}
