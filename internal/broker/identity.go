package broker

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
)

// IdentitySubject is the request by which a server tells a connection its account and user.
const IdentitySubject = "$SYS.REQ.USER.INFO"

// globalAccount is where a server puts the clients that it has no account for.
const globalAccount = "$G"

const verifyTimeout = 10 * time.Second

// Verify asks afresh where the connection leads, and fails unless that agrees with the credentials and Settings.Expect.
func (c *Conn) Verify(ctx context.Context) (live.Target, error) {
	ctx, cancel := context.WithTimeout(ctx, verifyTimeout)
	defer cancel()
	nc := c.x.nc
	target := live.Target{
		APIPrefix: c.settings.APIPrefix,
		Server:    nc.ConnectedServerName(), ServerVersion: nc.ConnectedServerVersion(), Cluster: nc.ConnectedClusterName(),
	}
	var err error
	if c.settings.needsIdentity() {
		err = c.identify(ctx, &target) // Its reply also proves the inbox.
	} else {
		err = c.x.confirmInbox(ctx)
	}
	if err == nil {
		target.Domain, err = c.domain(ctx)
	}
	// A limit of the account or user replaces the server's only after the handshake.
	target.MaxPayload = nc.MaxPayload()
	local, _ := nc.ConnectedServerJetStream()
	target.Remote = !local || target.APIPrefix != "" || target.Domain != nc.ConnectedDomain()
	if err == nil {
		target.HomeAccount = c.homeAccount(ctx, target)
	}
	if err == nil && c.Closed() { // A closed client describes no server, which would read as another target.
		err = connectionLost()
	}
	if err != nil {
		return live.Target{}, err
	}
	if err := c.settings.Expect.Check(target); err != nil {
		return live.Target{}, failure(Policy, "%s", err).because(err)
	}
	return target, nil
}

func (s Settings) needsIdentity() bool {
	return !s.SkipIdentity && (s.Auth != Auth{} || s.TLS.hasClientCertificate() || s.Expect.Account != "" || s.Expect.User != "")
}

func (c *Conn) identify(ctx context.Context, target *live.Target) error {
	const waiver = "or set verify_identity = false to go on without knowing the account"
	// The request also crosses leaf links, and the far side answers with the identity of the link.
	ours := c.x.nc.ConnectedServerId()
	foreign := func(reply []byte) bool {
		id := gjson.GetBytes(reply, "server.id")
		return id.Exists() && id.Str != ours
	}
	o := c.x.do(ctx, &call{msg: nats.Msg{Subject: IdentitySubject}, ignores: foreign}, true)
	data := gjson.GetBytes(o.body, "data")
	switch {
	case o.err != nil && o.err.Subject == IdentitySubject:
		return o.err.reworded("cannot verify the identity: %s, %s", o.err, waiver)
	case o.err != nil && (o.err.Class == Policy || errors.Is(o.err, ErrClosed)):
		return o.err.reworded("cannot verify the identity: %s", o.err)
	case data.Get("account").Str == "":
		return failure(Transient, "cannot verify the identity: the server does not answer %s; make that service available to this user, %s",
			IdentitySubject, waiver)
	}
	target.Account, target.AccountName = data.Get("account").Str, data.Get("account_name").Str
	// Permissions that cannot be read deny nothing here; the server still enforces them.
	_ = json.Unmarshal([]byte(data.Get("permissions.publish").Raw), &target.Publish)
	target.User = c.printableUser(data.Get("user").Str)
	return c.checkUser(*target)
}

// printableUser drops a name that stands for a secret. Some releases report a token as the user, and a callout may too.
func (c *Conn) printableUser(reported string) string {
	s := c.settings
	holds := func(secret string) bool { return secret != "" && strings.Contains(reported, secret) }
	if reported != c.user && reported != s.Expect.User && (holds(s.Token) || holds(s.Password) || reported == "[REDACTED]") {
		return ""
	}
	return reported
}

// checkUser refuses another user than the credentials name, unless Expect vouches for it. An auth callout may rename
// the user, but a server that ignores the credentials also reports another.
func (c *Conn) checkUser(target live.Target) error {
	expect := c.settings.Expect
	mayIgnore := c.settings.mayBeIgnored(target)
	if c.user == "" || target.User == c.user || expect.User != "" || expect.Account != "" && !mayIgnore {
		return nil // Verify goes on to check Expect.
	}
	vouch := "expect.account or expect.user (--expect-account, --expect-user)"
	if mayIgnore {
		vouch = "expect.user (--expect-user)"
	}
	return failure(Policy, "wrong identity: the server reports %s in account %q, which is not the user that the credentials name; "+
		"check that they are meant for this server or, if an auth callout renames the user, set %s",
		history.Describe("user", target.User), target.Account, vouch).because(history.ErrWrongTarget)
}

// mayBeIgnored reports whether a server could have admitted the client to target whatever its credentials were.
func (s Settings) mayBeIgnored(target live.Target) bool {
	if nkeys.IsValidPublicAccountKey(target.Account) {
		return false // In operator mode every client is verified.
	}
	open := target.Account == globalAccount
	noAuthUser := s.Password+s.Token == "" // The server falls back to it when neither is sent.
	mappedCertificate := s.TLS.hasClientCertificate()
	// Those last two are users of the configuration, which always have a name.
	return open || target.User != "" && (noAuthUser || mappedCertificate)
}

// domain avoids asking JetStream where it can, so that the answer does not vary with permissions or cluster health.
func (c *Conn) domain(ctx context.Context) (string, error) {
	if c.monitor {
		return c.x.nc.ConnectedDomain(), nil
	}
	if c.prefix != defaultPrefix {
		return c.settings.Domain, nil
	}
	if local, _ := c.x.nc.ConnectedServerJetStream(); local {
		return c.x.nc.ConnectedDomain(), nil
	}
	info, err := c.Reader().read(ctx, "INFO", nil, ordinary, nil)
	if errors.Is(err, ErrDenied) {
		return c.x.nc.ConnectedDomain(), nil
	}
	return gjson.GetBytes(info, "domain").Str, err
}
