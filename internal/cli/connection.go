package cli

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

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
func (in *invocation) connectionFlags() *connection {
	c := &connection{settings: broker.Settings{ReadOnly: true}}
	s := &c.settings
	flags := in.flagGroup("Connection flags")
	flags.StringArrayVarP(&s.Servers, "server", "s", nil, "server `URLS`, separated by commas (NATS_URL)")
	for _, f := range []struct {
		to          *string
		name, usage string
		complete    cobra.CompletionFunc
	}{
		{to: &s.Context, name: "context", usage: "`NAME` or .json file of a nats CLI context (NATS_CONTEXT)", complete: completeContexts},
		{to: &s.CredentialsFile, name: "creds", usage: "credentials `FILE` (NATS_CREDS)", complete: completeFiles},
		{to: &s.NKeyFile, name: "nkey", usage: "`FILE` with a user's nkey seed (NATS_NKEY)", complete: completeFiles},
		{to: &s.User, name: "user", usage: "user `NAME` (NATS_USER)"},
		{to: &s.Password, name: "password", usage: "the user's `PASSWORD`; others on this machine can see it, so prefer NATS_PASSWORD"},
		{to: &s.Token, name: "token", usage: "authentication `TOKEN`; others on this machine can see it, so prefer NATS_TOKEN"},
		{to: &s.TLS.CAFile, name: "tlsca", usage: "`FILE` of certificate authorities to trust (NATS_CA)", complete: completeFiles},
		{to: &s.TLS.CertFile, name: "tlscert", usage: "client certificate `FILE` (NATS_CERT)", complete: completeFiles},
		{to: &s.TLS.KeyFile, name: "tlskey", usage: "client key `FILE` (NATS_KEY)", complete: completeFiles},
	} {
		flags.StringVar(f.to, f.name, "", f.usage)
		if f.complete != nil {
			in.completions[f.name] = f.complete
		}
	}
	flags.BoolVar(&s.TLS.HandshakeFirst, "tlsfirst", false, "start TLS before the NATS protocol")
	flags.StringVar(&s.Domain, "js-domain", "", "JetStream `DOMAIN`")
	flags.StringVar(&s.APIPrefix, "js-api-prefix", "", "`PREFIX` of an imported JetStream API")
	flags.StringVar(&s.InboxPrefix, "inbox-prefix", "", "`PREFIX` of reply subjects, in place of _INBOX")
	flags.DurationVar(&c.timeout, "observation-timeout", 0, "`TIME` allowed for reading the broker (default 5s, more above 2,000 objects)")

	flags = in.flagGroup("Target flags")
	flags.StringVar(&s.Expect.Account, "expect-account", "", "refuse any other `ACCOUNT`")
	flags.StringVar(&s.Expect.User, "expect-user", "", "refuse any other `USER`")
	flags.StringVar(&s.Expect.Cluster, "expect-cluster", "", "refuse any other `CLUSTER`")
	flags.StringVar(&s.Expect.Domain, "expect-domain", "", "refuse any other JetStream `DOMAIN`")
	flags.BoolVar(&c.verifyIdentity, "verify-identity", true, "have the server confirm the account and user; --verify-identity=false goes without")
	return c
}

// completeContexts leaves the shell to offer files when no name fits.
func completeContexts(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return broker.ContextNames(), cobra.ShellCompDirectiveDefault
}

// connect opens a connection that cannot write. The caller closes it.
func (c *connection) connect(ctx context.Context) (*broker.Conn, error) {
	settings, err := c.resolve()
	if err != nil {
		return nil, err
	}
	return broker.Connect(ctx, settings)
}

// resolve returns the settings that the flags and the environment give.
func (c *connection) resolve() (broker.Settings, error) {
	if c.timeout < 0 {
		return broker.Settings{}, errors.New("--observation-timeout must be positive")
	}
	c.settings.SkipIdentity = !c.verifyIdentity
	return c.settings.WithEnvironment(os.Getenv), nil
}

// budget is the time for one pass over so many objects.
func (c *connection) budget(objects int) time.Duration {
	if c.timeout > 0 {
		return c.timeout
	}
	return observe.DefaultBudget(objects)
}
