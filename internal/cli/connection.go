package cli

import (
	"context"
	"errors"
	"flag"
	"os"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/observe"
)

// connection holds the flags of a command that reads a broker.
type connection struct {
	settings       broker.Settings
	verifyIdentity bool
	timeout        time.Duration
}

// connectionFlags defines the flags, under the nats CLI's names where it has them. No flag takes its default from the
// environment, because --help prints defaults.
func connectionFlags(flags *flag.FlagSet) *connection {
	c := &connection{settings: broker.Settings{ReadOnly: true}}
	s := &c.settings
	addServers := func(urls string) error {
		s.Servers = append(s.Servers, urls)
		return nil
	}
	flags.Func("server", "server `URLs`, separated by commas (NATS_URL)", addServers)
	flags.Func("s", "short for --server `URLs`", addServers)
	for _, f := range []struct {
		to          *string
		name, usage string
	}{
		{&s.Context, "context", "`name` of a nats CLI context (NATS_CONTEXT)"},
		{&s.CredentialsFile, "creds", "credentials `file` (NATS_CREDS)"},
		{&s.NKeyFile, "nkey", "`file` with a user's nkey seed (NATS_NKEY)"},
		{&s.User, "user", "user `name` (NATS_USER)"},
		{&s.Password, "password", "`password`; other users of this machine can see it, so prefer NATS_PASSWORD"},
		{&s.Token, "token", "`token`; other users of this machine can see it, so prefer NATS_TOKEN"},
		{&s.TLS.CAFile, "tlsca", "`file` of certificate authorities to trust (NATS_CA)"},
		{&s.TLS.CertFile, "tlscert", "client certificate `file` (NATS_CERT)"},
		{&s.TLS.KeyFile, "tlskey", "client key `file` (NATS_KEY)"},
		{&s.Domain, "js-domain", "JetStream `domain`"},
		{&s.APIPrefix, "js-api-prefix", "`prefix` of an imported JetStream API"},
		{&s.InboxPrefix, "inbox-prefix", "`prefix` of reply subjects, in place of _INBOX"},
		{&s.Expect.Account, "expect-account", "refuse any other `account`"},
		{&s.Expect.User, "expect-user", "refuse any other `user`"},
		{&s.Expect.Cluster, "expect-cluster", "refuse any other `cluster`"},
		{&s.Expect.Domain, "expect-domain", "refuse any other JetStream `domain`"},
	} {
		flags.StringVar(f.to, f.name, "", f.usage)
	}
	flags.BoolVar(&s.TLS.HandshakeFirst, "tlsfirst", false, "start TLS before the NATS protocol")
	flags.BoolVar(&c.verifyIdentity, "verify-identity", true, "with credentials, refuse unless the server confirms the account and user")
	flags.DurationVar(&c.timeout, "observation-timeout", 0, "`time` allowed for reading the broker (default 5s, more above 2,000 objects)")
	return c
}

// connect opens a connection that cannot write. The caller closes it.
func (c *connection) connect(ctx context.Context) (*broker.Conn, error) {
	if c.timeout < 0 {
		return nil, errors.New("--observation-timeout must be positive")
	}
	c.settings.SkipIdentity = !c.verifyIdentity
	return broker.Connect(ctx, c.settings.WithEnvironment(os.Getenv))
}

// budget is the time for one pass over so many objects.
func (c *connection) budget(objects int) time.Duration {
	if c.timeout > 0 {
		return c.timeout
	}
	return observe.DefaultBudget(objects)
}
