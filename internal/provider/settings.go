package provider

import (
	"context"
	"os"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-framework/types/basetypes"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/history"
)

type settings struct {
	// unknown is set while any value of the provider block is not known yet.
	unknown            bool
	showValues         bool
	observationTimeout time.Duration
	broker             broker.Settings
}

// settingsModel holds the zero value for each null.
type settingsModel struct {
	Servers            []string    `tfsdk:"servers"`
	CredentialsFile    string      `tfsdk:"credentials_file"`
	Credentials        string      `tfsdk:"credentials"`
	NKeySeed           string      `tfsdk:"nkey_seed"`
	User               string      `tfsdk:"user"`
	Password           string      `tfsdk:"password"`
	Token              string      `tfsdk:"token"`
	Context            string      `tfsdk:"context"`
	TLS                *tlsModel   `tfsdk:"tls"`
	Domain             string      `tfsdk:"domain"`
	APIPrefix          string      `tfsdk:"api_prefix"`
	InboxPrefix        string      `tfsdk:"inbox_prefix"`
	Expect             expectModel `tfsdk:"expect"`
	VerifyIdentity     *bool       `tfsdk:"verify_identity"`
	ReadOnly           bool        `tfsdk:"read_only"`
	ShowValues         bool        `tfsdk:"show_values"`
	ObservationTimeout string      `tfsdk:"observation_timeout"`
}

type tlsModel struct {
	CAFile         string `tfsdk:"ca_file"`
	CAPEM          string `tfsdk:"ca_pem"`
	CertFile       string `tfsdk:"cert_file"`
	CertPEM        string `tfsdk:"cert_pem"`
	KeyFile        string `tfsdk:"key_file"`
	KeyPEM         string `tfsdk:"key_pem"`
	HandshakeFirst bool   `tfsdk:"handshake_first"`
}

type expectModel struct {
	Account string `tfsdk:"account"`
	User    string `tfsdk:"user"`
	Cluster string `tfsdk:"cluster"`
	Domain  string `tfsdk:"domain"`
}

func settingsSchema() schema.Schema {
	text := func(description string) schema.Attribute {
		return schema.StringAttribute{Optional: true, MarkdownDescription: description}
	}
	secret := func(description string) schema.Attribute {
		return schema.StringAttribute{Optional: true, Sensitive: true, MarkdownDescription: description}
	}
	flag := func(description string) schema.Attribute {
		return schema.BoolAttribute{Optional: true, MarkdownDescription: description}
	}
	return schema.Schema{
		MarkdownDescription: "Manages NATS JetStream topology that AsyncAPI contracts declare. " +
			"The provider opens one connection, when it first needs the broker. Set one way to authenticate; only an auth callout takes several.",
		Attributes: map[string]schema.Attribute{
			"servers": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "Server URLs (`nats://`, `tls://`, `ws://` or `wss://`), tried in order. Defaults to `NATS_URL`; there is no default server.",
			},
			"credentials_file": text("Path of a `.creds` file. Defaults to `NATS_CREDS`."),
			"credentials":      secret("Text of a `.creds` file."),
			"nkey_seed":        secret("A user's nkey seed. Defaults to `NATS_SEED`, or the file that `NATS_NKEY` names."),
			"user":             text("User name, with `password`. Defaults to `NATS_USER`."),
			"password":         secret("Password of `user`. Defaults to `NATS_PASSWORD`."),
			"token":            secret("Authentication token. Defaults to `NATS_TOKEN`."),
			"context":          text("Name of a nats CLI context, or the path of its `.json` file, in place of `servers`, credentials and `tls`. Defaults to `NATS_CONTEXT` when `servers` is not set."),
			"tls": schema.SingleNestedAttribute{
				Optional: true, MarkdownDescription: "TLS settings. Any value, even `{}`, makes TLS mandatory.",
				Attributes: map[string]schema.Attribute{
					"ca_file":         text("Path of the certificate authorities to trust in place of the system's. Defaults to `NATS_CA`."),
					"ca_pem":          text("The same as PEM text."),
					"cert_file":       text("Path of the client certificate. Defaults to `NATS_CERT`."),
					"cert_pem":        text("The client certificate as PEM text."),
					"key_file":        text("Path of the client certificate's key. Defaults to `NATS_KEY`."),
					"key_pem":         secret("The client certificate's key as PEM text."),
					"handshake_first": flag("Start TLS before the NATS protocol, for a server with `handshake_first`."),
				},
			},
			"domain":       text("JetStream domain to manage. Defaults to that of the connected server."),
			"api_prefix":   text("Prefix under which another account's JetStream API is imported, in place of `domain`."),
			"inbox_prefix": text("Prefix of reply subjects, for a user who may not subscribe to `_INBOX.>`."),
			"expect": schema.SingleNestedAttribute{
				Optional: true, MarkdownDescription: "The intended target. A connection that leads anywhere else is refused before anything is read.",
				Attributes: map[string]schema.Attribute{
					"account": text("Account name; in operator mode, its public key."),
					"user":    text("User name; for an nkey or a JWT, its public key. Behind an auth callout, the name that the callout gives."),
					"cluster": text("Name of the connected server's cluster."),
					"domain":  text("JetStream domain."),
				},
			},
			"verify_identity": flag("With credentials, ask the server (`" + broker.IdentitySubject + "`) which account and user they lead to, and refuse if it does not say. Defaults to `true`."),
			"read_only":       flag("Refuse every write. Defaults to `false`."),
			"show_values":     flag("Show the broker's configuration values in plan rows, beside the declared ones. Key values are never shown. Defaults to `false`."),
			"observation_timeout": text("Time allowed for reading the broker once, such as `30s`. What is not read by then is `unobserved`. " +
				"Defaults to 5 seconds, and more in proportion above 2,000 objects."),
		},
	}
}

// decodeSettings reports no attribute paths: Terraform would print the line, which may hold a secret.
// It leaves faults of the environment to the first connection, since offline data sources need none.
func decodeSettings(ctx context.Context, config tfsdk.Config, diags *diag.Diagnostics) settings {
	if !config.Raw.IsFullyKnown() {
		return settings{unknown: true}
	}
	var block types.Object
	var model settingsModel
	diags.Append(config.Get(ctx, &block)...)
	if diags.Append(block.As(ctx, &model, basetypes.ObjectAsOptions{UnhandledNullAsEmpty: true})...); diags.HasError() {
		return settings{}
	}
	const summary = "Invalid provider settings"
	s := model.brokerSettings()
	if err := s.Validate(); err != nil {
		diags.AddError(summary, err.Error())
	}
	decoded := settings{showValues: model.ShowValues, broker: s.WithEnvironment(os.Getenv)}
	if timeout := model.ObservationTimeout; timeout != "" {
		var err error
		if decoded.observationTimeout, err = time.ParseDuration(timeout); err != nil || decoded.observationTimeout <= 0 {
			diags.AddError(summary, `observation_timeout must be a positive duration with a unit, such as "30s" or "2m"`)
		}
	}
	return decoded
}

func (m settingsModel) brokerSettings() broker.Settings {
	s := broker.Settings{
		Servers: m.Servers,
		Auth: broker.Auth{
			CredentialsFile: m.CredentialsFile,
			Credentials:     m.Credentials,
			NKeySeed:        m.NKeySeed,
			User:            m.User,
			Password:        m.Password,
			Token:           m.Token,
		},
		Context:      m.Context,
		Domain:       m.Domain,
		APIPrefix:    m.APIPrefix,
		InboxPrefix:  m.InboxPrefix,
		Expect:       history.Expect(m.Expect),
		SkipIdentity: m.VerifyIdentity != nil && !*m.VerifyIdentity,
		ReadOnly:     m.ReadOnly,
	}
	if t := m.TLS; t != nil {
		s.TLS = broker.TLS{
			Required: true, HandshakeFirst: t.HandshakeFirst,
			CAFile: t.CAFile, CAPEM: t.CAPEM,
			CertFile: t.CertFile, CertPEM: t.CertPEM,
			KeyFile: t.KeyFile, KeyPEM: t.KeyPEM,
		}
	}
	return s
}
