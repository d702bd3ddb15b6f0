package broker

import "cmp"

// WithEnvironment fills what s leaves open from the nats CLI's environment variables, read through getenv.
// Settings that name a context take nothing from the environment, and those that name servers ignore NATS_CONTEXT.
func (s Settings) WithEnvironment(getenv func(string) string) Settings {
	if s.Context != "" {
		return s
	}
	if len(s.Servers) == 0 {
		s.environmentContext = getenv("NATS_CONTEXT")
	}
	env := Settings{
		Servers: listOf(getenv("NATS_URL")),
		Auth: Auth{
			CredentialsFile: getenv("NATS_CREDS"),
			NKeyFile:        getenv("NATS_NKEY"),
			NKeySeed:        getenv("NATS_SEED"),
			JWT:             getenv("NATS_JWT"),
			User:            getenv("NATS_USER"),
			Password:        getenv("NATS_PASSWORD"),
			Token:           getenv("NATS_TOKEN"),
		},
		TLS:        TLS{CAFile: getenv("NATS_CA"), CertFile: getenv("NATS_CERT"), KeyFile: getenv("NATS_KEY")},
		SOCKSProxy: getenv("NATS_SOCKS_PROXY"),
	}
	if s.User != "" || s.Password != "" {
		s.User, s.Password = cmp.Or(s.User, env.User), cmp.Or(s.Password, env.Password)
	}
	if env.Password == "" && env.Token == "" {
		env.User, env.Token = "", env.User // As in the nats CLI, a user without a password is a token.
	}
	return s.over(env)
}

// over fills s from a source of lower rank. Settings that belong together come from one source, so that credentials
// of two origins are never mixed.
func (s Settings) over(lower Settings) Settings {
	if !s.hasCredentials() {
		s.Auth = lower.Auth
	}
	if len(s.Servers) == 0 {
		s.Servers = lower.Servers
	}
	if !s.TLS.hasAuthorities() {
		s.TLS.CAFile, s.TLS.CAPEM = lower.TLS.CAFile, lower.TLS.CAPEM
	}
	if !s.TLS.hasCertificateOrKey() {
		s.TLS.CertFile, s.TLS.CertPEM = lower.TLS.CertFile, lower.TLS.CertPEM
		s.TLS.KeyFile, s.TLS.KeyPEM = lower.TLS.KeyFile, lower.TLS.KeyPEM
	}
	s.TLS.HandshakeFirst = s.TLS.HandshakeFirst || lower.TLS.HandshakeFirst
	if s.Domain+s.APIPrefix == "" {
		s.Domain, s.APIPrefix = lower.Domain, lower.APIPrefix
	}
	s.InboxPrefix = cmp.Or(s.InboxPrefix, lower.InboxPrefix)
	s.SOCKSProxy = cmp.Or(s.SOCKSProxy, lower.SOCKSProxy)
	return s
}

func (s Settings) hasCredentials() bool {
	_, inURL, _ := parseServers(s.Servers)
	return s.Auth != Auth{} || inURL != Auth{}
}

func listOf(servers string) []string {
	if servers == "" {
		return nil
	}
	return []string{servers}
}
