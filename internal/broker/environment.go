package broker

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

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
	if env.User != "" && env.Auth == (Auth{User: env.User}) {
		env.Auth = Auth{Token: env.User} // As in the nats CLI, a user alone is a token.
	}
	return s.over(env)
}

// over fills s from a source of lower rank. Settings that belong together come from one source, so that credentials
// of two origins are never mixed.
func (s Settings) over(lower Settings) Settings {
	if _, inURL, _ := parseServers(s.Servers); inURL == (Auth{}) {
		s.Auth = cmp.Or(s.Auth, lower.Auth)
	}
	if len(s.Servers) == 0 {
		s.Servers = lower.Servers
	}
	if s.TLS.CAFile+s.TLS.CAPEM == "" {
		s.TLS.CAFile = lower.TLS.CAFile
	}
	if s.TLS.CertFile+s.TLS.CertPEM+s.TLS.KeyFile+s.TLS.KeyPEM == "" {
		s.TLS.CertFile, s.TLS.KeyFile = lower.TLS.CertFile, lower.TLS.KeyFile
	}
	s.TLS.HandshakeFirst = s.TLS.HandshakeFirst || lower.TLS.HandshakeFirst
	if s.Domain+s.APIPrefix == "" {
		s.Domain, s.APIPrefix = lower.Domain, lower.APIPrefix
	}
	s.InboxPrefix = cmp.Or(s.InboxPrefix, lower.InboxPrefix)
	s.SOCKSProxy = cmp.Or(s.SOCKSProxy, lower.SOCKSProxy)
	return s
}

// cliContext is a context file of the nats CLI. It is read here because the library for it can only connect, falls
// back to a default server, and drops some kinds of credentials without a word.
type cliContext struct {
	URL              string `json:"url"`
	SOCKSProxy       string `json:"socks_proxy"`
	Token            string `json:"token"`
	User             string `json:"user"`
	Password         string `json:"password"`
	Creds            string `json:"creds"`
	NKey             string `json:"nkey"`
	UserJWT          string `json:"user_jwt"`
	UserSeed         string `json:"user_seed"`
	Cert             string `json:"cert"`
	Key              string `json:"key"`
	CA               string `json:"ca"`
	TLSFirst         bool   `json:"tls_first"`
	Domain           string `json:"jetstream_domain"`
	APIPrefix        string `json:"jetstream_api_prefix"`
	InboxPrefix      string `json:"inbox_prefix"`
	NSC              string `json:"nsc"`
	WindowsCertStore string `json:"windows_cert_store"`
}

// withContext fills what s leaves open from its context, if it has one.
func (s Settings) withContext() (Settings, error) {
	name := cmp.Or(s.Context, s.environmentContext)
	if name == "" {
		return s, nil
	}
	path := name
	if !filepath.IsAbs(name) {
		path = filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), "~/.config"), "nats", "context", name+".json")
	}
	text, err := os.ReadFile(expandHome(path))
	if err != nil {
		return s, failure(Input, "cannot read context %q from %s: %s; `nats context ls` lists the contexts", name, path, fileProblem(err))
	}
	var c cliContext
	if json.Unmarshal(text, &c) != nil {
		return s, failure(Input, "%s is not a nats CLI context; save it again with `nats context add`", path)
	}
	if c.NSC != "" || c.WindowsCertStore != "" {
		return s, failure(Input, "context %q takes its credentials from nsc or the Windows certificate store, which is not supported; "+
			"export them to files and name those", name)
	}
	s.Context = ""
	return s.over(Settings{
		Servers: listOf(c.URL),
		Auth: Auth{
			CredentialsFile: os.ExpandEnv(c.Creds), NKeyFile: c.NKey, NKeySeed: c.UserSeed, JWT: c.UserJWT,
			User: c.User, Password: c.Password, Token: c.Token,
		},
		TLS:        TLS{CAFile: c.CA, CertFile: c.Cert, KeyFile: c.Key, HandshakeFirst: c.TLSFirst},
		SOCKSProxy: c.SOCKSProxy, Domain: c.Domain, APIPrefix: c.APIPrefix, InboxPrefix: c.InboxPrefix,
	}), nil
}

func listOf(servers string) []string {
	if servers == "" {
		return nil
	}
	return []string{servers}
}

func expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return path
}

// fileProblem is the cause of a failed read, without the path.
func fileProblem(err error) string {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err.Error()
	}
	return "unreadable"
}
