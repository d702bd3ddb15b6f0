package broker

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/natscontract/terraform-provider-natscontract/internal/history"
)

// Settings says how to reach a broker and which one it must be. Apart from Servers, the zero value of each field is
// its default. Error messages call the fields by their names in the provider's schema.
type Settings struct {
	// Servers holds URLs, tried in order. An element may itself be a comma-separated list.
	Servers []string
	Auth
	// Context is the name or file of a nats CLI context, which supplies servers, credentials and TLS.
	Context string
	TLS     TLS
	// SOCKSProxy is a socks5:// URL, from NATS_SOCKS_PROXY or a context.
	SOCKSProxy string

	Domain      string
	APIPrefix   string
	InboxPrefix string

	Expect history.Expect
	// SkipIdentity is verify_identity = false.
	SkipIdentity bool
	ReadOnly     bool

	// environmentContext is NATS_CONTEXT. Unlike Context it gives way to every other setting, as in the nats CLI.
	environmentContext string
}

// Auth holds one way to authenticate or, for an auth callout, several that are sent together.
type Auth struct {
	CredentialsFile string
	Credentials     string
	NKeyFile        string
	NKeySeed        string
	// JWT makes the nkey a user of an operator, as a credentials file does. Without an nkey it is a bearer token.
	JWT      string
	User     string
	Password string
	Token    string
}

// TLS holds certificates as files or as PEM text. Setting any field makes TLS mandatory.
type TLS struct {
	// Required demands TLS, verified by the system's authorities, when no other field is set.
	Required          bool
	CAFile, CAPEM     string
	CertFile, CertPEM string
	KeyFile, KeyPEM   string
	HandshakeFirst    bool
}

// Validate reports every contradiction that shows without reading a file or the environment.
// Settings that are merely incomplete pass, since the environment may complete them.
func (s Settings) Validate() error {
	var problems []error
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			problems = append(problems, failure(Input, format, args...))
		}
	}
	servers, inURL, err := parseServers(s.Servers)
	problems = append(problems, err)

	problems = append(problems, s.validateMethods(inURL))

	refuse(s.Context != "" && (len(servers) > 0 || s.TLS != TLS{}), "context supplies the servers and TLS settings; remove servers and tls, or context")

	refuse(s.TLS.CAFile != "" && s.TLS.CAPEM != "", "tls has both ca_file and ca_pem; keep one")
	refuse(s.TLS.CertFile != "" && s.TLS.CertPEM != "", "tls has both cert_file and cert_pem; keep one")
	refuse(s.TLS.KeyFile != "" && s.TLS.KeyPEM != "", "tls has both key_file and key_pem; keep one")

	refuse(s.Domain != "" && s.APIPrefix != "", "domain and api_prefix are both set; keep one")
	refuse(s.Domain != "" && !isToken(s.Domain), "domain must be one subject token, such as hub: no dots, spaces or wildcards")
	refuse(s.APIPrefix != "" && !isLiteral(strings.TrimSuffix(s.APIPrefix, ".")), "api_prefix must be a subject without wildcards, such as JS.orders.API")
	refuse(s.InboxPrefix != "" && !isLiteral(s.InboxPrefix), "inbox_prefix must be a subject without wildcards or a final dot, such as _INBOX_terraform")

	refuse(s.SkipIdentity && (s.Expect.Account != "" || s.Expect.User != ""),
		"expect names an account or user, which cannot be checked with verify_identity = false; remove one of the two")
	return errors.Join(problems...)
}

// validateMethods allows several ways to authenticate only as an auth callout takes them: a key, such as its sentinel,
// with a password or a token. Any other server picks one of them without a word, so Expect must say where they lead.
func (s Settings) validateMethods(inURL Auth) error {
	keys := namesOfSet([]setting{
		{name: "credentials_file (NATS_CREDS)", set: s.CredentialsFile != ""},
		{name: "credentials", set: s.Credentials != ""},
		{name: "an nkey file (NATS_NKEY)", set: s.NKeyFile != ""},
		{name: "nkey_seed (NATS_SEED)", set: s.NKeySeed != ""},
		{name: "a user JWT (NATS_JWT)", set: s.hasBearerJWT()},
	})
	secrets := namesOfSet([]setting{
		{name: "user and password (NATS_USER, NATS_PASSWORD)", set: s.User+s.Password != ""},
		{name: "token (NATS_TOKEN, or NATS_USER alone)", set: s.Token != ""},
	})
	exclusive := namesOfSet([]setting{
		{name: "credentials in a server URL", set: inURL != Auth{}},
		{name: "context", set: s.Context != ""},
	})
	methods := slices.Concat(keys, secrets, exclusive)
	if len(methods) <= 1 {
		return nil
	}
	several := failure(Input, "more than one way to authenticate is set: %s; keep one", strings.Join(methods, ", "))
	switch {
	case len(keys) > 1 || len(exclusive) > 0:
		return several
	case s.Expect.Account != "":
		return nil
	case s.User != "": // A server that ignores the password still reports the user's name, so that proves nothing.
		return several.reworded("%s or, if an auth callout needs them together, set expect.account (--expect-account)", several)
	case s.Expect.User == "":
		return several.reworded("%s or, if an auth callout needs them together, set expect.account or expect.user (--expect-account, --expect-user)", several)
	}
	return nil
}

// setting is a field of Settings under the name that an error gives it.
type setting struct {
	name string
	set  bool
}

func namesOfSet(settings []setting) []string {
	var names []string
	for _, s := range settings {
		if s.set {
			names = append(names, s.name)
		}
	}
	return names
}

// complete checks what only the final settings must satisfy, and moves credentials out of the URLs.
func (s Settings) complete() (Settings, []*url.URL, error) {
	if err := s.Validate(); err != nil {
		return s, nil, err
	}
	servers, inURL, err := parseServers(s.Servers)
	s.Auth = cmp.Or(inURL, s.Auth)
	s.TLS.Required = s.TLS != TLS{} || slices.ContainsFunc(servers, func(u *url.URL) bool { return u.Scheme == "tls" || u.Scheme == "wss" })
	switch {
	case len(servers) == 0:
		err = failure(Input, "no server is set, and there is no default; set servers (--server on the command line), NATS_URL or a context")
	case s.Password != "" && s.User == "":
		err = failure(Input, "password is set without user")
	case s.User != "" && s.Password == "":
		err = failure(Input, "user is set without password; set password or NATS_PASSWORD")
	case (s.TLS.CertFile+s.TLS.CertPEM == "") != (s.TLS.KeyFile+s.TLS.KeyPEM == ""):
		err = failure(Input, "a TLS client certificate and its key must be set together")
	}
	return s.normalPrefix(), servers, err
}

// parseServers returns the URLs without credentials, and the credentials that they all carry.
// No error quotes a URL: in a malformed one there is no telling which part is the password.
func parseServers(lists []string) ([]*url.URL, Auth, error) {
	var servers []*url.URL
	var shared Auth
	for text := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		u, ok := parseServer(text)
		if !ok {
			return nil, Auth{}, failure(Input, "server URL %d is malformed (it is not shown, as it may hold a password); write nats://host:4222, "+
				"tls://, ws:// or wss://, and give credentials in their own settings or percent-encode them", len(servers)+1)
		}
		auth := Auth{Token: u.User.Username()}
		if password, ok := u.User.Password(); ok {
			auth = Auth{User: u.User.Username(), Password: password}
		}
		if len(servers) > 0 && auth != shared {
			return nil, Auth{}, failure(Input, "the server URLs hold different credentials; give them once, in user and password or token")
		}
		shared, u.User = auth, nil
		servers = append(servers, u)
	}
	return servers, shared, nil
}

func parseServer(text string) (*url.URL, bool) {
	if !strings.Contains(text, "://") {
		text = "nats://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "" || strings.Contains(u.Path, "@") {
		return nil, false
	}
	switch u.Scheme {
	case "nats", "tls":
		u.Host = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "4222"))
		return u, u.Path == "" || u.Path == "/"
	case "ws", "wss":
		return u, true
	}
	return nil, false
}

// isLiteral reports whether subject can be published to.
func isLiteral(subject string) bool {
	for token := range strings.SplitSeq(subject, ".") {
		if !isToken(token) {
			return false
		}
	}
	return true
}

func isToken(token string) bool {
	return token != "" && !strings.ContainsFunc(token, func(r rune) bool {
		return r == '.' || r == '*' || r == '>' || r == ' ' || unicode.IsControl(r)
	})
}
