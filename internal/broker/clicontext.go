package broker

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// cliContext is a context file of the nats CLI. It is read here because one library for it links the whole server, and
// the other can only connect, falls back to a default server, and drops some kinds of credentials without a word.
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

// ContextNames lists the contexts that the nats CLI has saved.
func ContextNames() []string {
	entries, _ := os.ReadDir(contextFolder()) // Without the folder there are none.
	var names []string
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			names = append(names, name)
		}
	}
	return names
}

func contextFolder() string {
	return expandHome(filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), "~/.config"), "nats", "context"))
}

// contextPath takes NAME.json for a file, unless there is none and a saved context has that name.
func contextPath(name string) string {
	file, saved := expandHome(name), filepath.Join(contextFolder(), name+".json")
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	if filepath.IsAbs(file) || strings.HasSuffix(name, ".json") && (exists(file) || !exists(saved)) {
		return file
	}
	return saved
}

// withContext fills what s leaves open from its context, if it has one.
func (s Settings) withContext() (Settings, error) {
	name := cmp.Or(s.Context, s.environmentContext)
	if name == "" {
		return s, nil
	}
	path := contextPath(name)
	text, err := os.ReadFile(path)
	if err != nil {
		return s, failure(Input, "cannot read context %q from %s: %s; `nats context ls` lists the contexts", name, path, fileProblem(err))
	}
	var c cliContext
	if json.Unmarshal(text, &c) != nil {
		return s, failure(Input, "%s is not a nats CLI context; save it again with `nats context add`", path)
	}
	lower, err := c.settingsUnder(s)
	if err == nil {
		s.Context = ""
		s = s.over(lower)
		err = s.Validate()
	}
	if err != nil {
		return s, failure(Input, "cannot use context %q: %s", name, err)
	}
	return s, nil
}

// settingsUnder reads the secrets that the context refers to, apart from those that upper replaces.
func (c cliContext) settingsUnder(upper Settings) (Settings, error) {
	s := Settings{
		Servers: listOf(c.URL), TLS: TLS{HandshakeFirst: c.TLSFirst},
		SOCKSProxy: c.SOCKSProxy, Domain: c.Domain, APIPrefix: c.APIPrefix, InboxPrefix: c.InboxPrefix,
	}
	credentials, certificate := !upper.hasCredentials(), !upper.TLS.hasCertificateOrKey()
	switch {
	case c.NSC != "":
		return s, errors.New("its nsc setting needs the nsc program, and running it is not supported; save what `nsc generate creds` prints, and name that file in creds")
	case c.WindowsCertStore != "":
		return s, errors.New("its windows_cert_store is not supported; export the certificate and key to files, and name those in cert and key")
	case credentials && (c.User == "") != (c.Password == ""):
		return s, errors.New("it has only one of user and password; set both, or put a token in token")
	case credentials:
		s.User = c.User
	}
	for _, field := range []struct {
		name, value string
		used        bool
		read        func(string) (string, error)
		to          *string
	}{
		{name: "creds", value: c.Creds, used: credentials, read: readContextLocation, to: &s.Credentials},
		{name: "nkey", value: c.NKey, used: credentials, read: readContextLocation, to: &s.NKeySeed},
		{name: "user_seed", value: c.UserSeed, used: credentials && c.NKey == "", read: readContextSecret, to: &s.NKeySeed},
		{name: "user_jwt", value: c.UserJWT, used: credentials, read: readContextSecret, to: &s.JWT},
		{name: "password", value: c.Password, used: credentials, read: readContextSecret, to: &s.Password},
		{name: "token", value: c.Token, used: credentials, read: readContextSecret, to: &s.Token},
		{name: "ca", value: c.CA, used: !upper.TLS.hasAuthorities(), read: readContextLocation, to: &s.TLS.CAPEM},
		{name: "cert", value: c.Cert, used: certificate, read: readContextLocation, to: &s.TLS.CertPEM},
		{name: "key", value: c.Key, used: certificate, read: readContextLocation, to: &s.TLS.KeyPEM},
	} {
		if field.value == "" || !field.used {
			continue
		}
		var err error
		if *field.to, err = field.read(field.value); err != nil {
			return s, fmt.Errorf("cannot read its %s: %w", field.name, err)
		}
	}
	return s, nil
}

// readContextSecret leaves a secret that is no reference as it is: a dollar sign in a password is not a variable.
func readContextSecret(value string) (string, error) {
	if !isReference(value) {
		return value, nil
	}
	return readContextLocation(value)
}

// readContextLocation expands $NAME and ${NAME} first. As in the nats CLI, a variable that is not set is empty.
func readContextLocation(location string) (string, error) {
	var unset string
	text, err := readLocation(os.Expand(location, func(name string) string {
		value := os.Getenv(name)
		if value == "" {
			unset = name
		}
		return value
	}))
	// The variable of env:// is named as the file spells it, since an expanded name may be a secret.
	if s, name, _ := cutScheme(location); s.prefix == "env://" && !strings.Contains(name, "$") && os.Getenv(name) == "" {
		unset = name
	}
	if err != nil && unset != "" {
		return "", fmt.Errorf("the variable %s is not set, or is empty; export it", unset)
	}
	return text, err
}
