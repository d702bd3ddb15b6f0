package provider

import (
	"context"
	"os"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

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

type settingsModel struct {
	Servers            []types.String `tfsdk:"servers"`
	CredentialsFile    types.String   `tfsdk:"credentials_file"`
	Credentials        types.String   `tfsdk:"credentials"`
	NKeySeed           types.String   `tfsdk:"nkey_seed"`
	User               types.String   `tfsdk:"user"`
	Password           types.String   `tfsdk:"password"`
	Token              types.String   `tfsdk:"token"`
	Context            types.String   `tfsdk:"context"`
	TLS                *tlsModel      `tfsdk:"tls"`
	Domain             types.String   `tfsdk:"domain"`
	APIPrefix          types.String   `tfsdk:"api_prefix"`
	InboxPrefix        types.String   `tfsdk:"inbox_prefix"`
	Expect             *expectModel   `tfsdk:"expect"`
	VerifyIdentity     types.Bool     `tfsdk:"verify_identity"`
	ReadOnly           types.Bool     `tfsdk:"read_only"`
	ShowValues         types.Bool     `tfsdk:"show_values"`
	ObservationTimeout types.String   `tfsdk:"observation_timeout"`
}

type tlsModel struct {
	CAFile         types.String `tfsdk:"ca_file"`
	CAPEM          types.String `tfsdk:"ca_pem"`
	CertFile       types.String `tfsdk:"cert_file"`
	CertPEM        types.String `tfsdk:"cert_pem"`
	KeyFile        types.String `tfsdk:"key_file"`
	KeyPEM         types.String `tfsdk:"key_pem"`
	HandshakeFirst types.Bool   `tfsdk:"handshake_first"`
}

type expectModel struct {
	Account types.String `tfsdk:"account"`
	User    types.String `tfsdk:"user"`
	Cluster types.String `tfsdk:"cluster"`
	Domain  types.String `tfsdk:"domain"`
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
	var model settingsModel
	if diags.Append(config.Get(ctx, &model)...); diags.HasError() {
		return settings{}
	}
	const summary = "Invalid provider settings"
	s := model.brokerSettings()
	if err := s.Validate(); err != nil {
		diags.AddError(summary, err.Error())
	}
	decoded := settings{showValues: model.ShowValues.ValueBool(), broker: s.WithEnvironment(os.Getenv)}
	if timeout := model.ObservationTimeout.ValueString(); timeout != "" {
		var err error
		if decoded.observationTimeout, err = time.ParseDuration(timeout); err != nil || decoded.observationTimeout <= 0 {
			diags.AddError(summary, `observation_timeout must be a positive duration with a unit, such as "30s" or "2m"`)
		}
	}
	return decoded
}

func (m settingsModel) brokerSettings() broker.Settings {
	s := broker.Settings{
		Auth: broker.Auth{
			CredentialsFile: m.CredentialsFile.ValueString(),
			Credentials:     m.Credentials.ValueString(),
			NKeySeed:        m.NKeySeed.ValueString(),
			User:            m.User.ValueString(),
			Password:        m.Password.ValueString(),
			Token:           m.Token.ValueString(),
		},
		Context:      m.Context.ValueString(),
		Domain:       m.Domain.ValueString(),
		APIPrefix:    m.APIPrefix.ValueString(),
		InboxPrefix:  m.InboxPrefix.ValueString(),
		SkipIdentity: m.VerifyIdentity.Equal(types.BoolValue(false)),
		ReadOnly:     m.ReadOnly.ValueBool(),
	}
	for _, server := range m.Servers {
		s.Servers = append(s.Servers, server.ValueString())
	}
	if t := m.TLS; t != nil {
		s.TLS = broker.TLS{
			Required: true, HandshakeFirst: t.HandshakeFirst.ValueBool(),
			CAFile: t.CAFile.ValueString(), CAPEM: t.CAPEM.ValueString(),
			CertFile: t.CertFile.ValueString(), CertPEM: t.CertPEM.ValueString(),
			KeyFile: t.KeyFile.ValueString(), KeyPEM: t.KeyPEM.ValueString(),
		}
	}
	if e := m.Expect; e != nil {
		s.Expect = history.Expect{
			Account: e.Account.ValueString(), User: e.User.ValueString(), Cluster: e.Cluster.ValueString(), Domain: e.Domain.ValueString(),
		}
	}
	return s
}
