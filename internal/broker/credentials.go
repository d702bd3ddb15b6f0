package broker

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
	"github.com/tidwall/gjson"
)

// login turns the credentials into a client option. The user is whom they name, or empty where they name nobody.
func (a Auth) login() (option nats.Option, user string, err error) {
	key, keyUser, err := a.keyLogin()
	if err != nil {
		return nil, "", err
	}
	return func(o *nats.Options) error {
		o.User, o.Password, o.Token = a.User, a.Password, a.Token
		return key(o)
	}, cmp.Or(keyUser, a.User), nil
}

// keyLogin is the part of login that presents a JWT or an nkey.
func (a Auth) keyLogin() (option nats.Option, user string, err error) {
	switch {
	case a.CredentialsFile != "" || a.Credentials != "":
		text, err := textOrFile(a.Credentials, a.CredentialsFile, "credentials_file (NATS_CREDS)")
		if err != nil {
			return nil, "", err
		}
		jwt, _ := nkeys.ParseDecoratedJWT(text) // It returns its input when that has no JWT block.
		key, user, ok := userKey(text)
		if !ok || !isJWT(jwt) {
			return nil, "", failure(Input, "the credentials do not hold both a user JWT and its seed, as a .creds file does; "+
				"in the provider, credentials_file takes its path and credentials its whole text")
		}
		return signedJWT(jwt, key), user, nil

	case a.hasBearerJWT():
		jwt, user, err := userJWT(a.JWT)
		unsigned := func([]byte) ([]byte, error) { return nil, nil }
		return nats.UserJWT(func() (string, error) { return jwt, nil }, unsigned), user, err

	case a.NKeyFile != "" || a.NKeySeed != "":
		return a.nkeyLogin()
	}
	return func(*nats.Options) error { return nil }, "", nil
}

func (a Auth) nkeyLogin() (option nats.Option, user string, err error) {
	seed, err := resolve(a.NKeySeed)
	if err != nil {
		return nil, "", failure(Input, "cannot read nkey_seed (NATS_SEED): %s", err)
	}
	text, err := textOrFile(seed, a.NKeyFile, "the nkey file (NATS_NKEY)")
	if err != nil {
		return nil, "", err
	}
	key, user, ok := userKey(text)
	switch {
	case !ok:
		return nil, "", failure(Input, "the nkey is not a user's seed, which has 58 characters and starts with SU")
	case a.JWT == "":
		return nats.Nkey(user, key.Sign), user, nil
	}
	jwt, _, err := userJWT(a.JWT)
	return signedJWT(jwt, key), user, err
}

func (a Auth) hasBearerJWT() bool { return a.JWT != "" && a.NKeyFile+a.NKeySeed == "" }

// userJWT returns the JWT that a setting holds or refers to, and the public key of its user.
func userJWT(value string) (jwt, user string, err error) {
	if jwt, err = resolve(value); err != nil {
		return "", "", failure(Input, "cannot read the user JWT (NATS_JWT): %s", err)
	}
	jwt = strings.TrimSpace(jwt)
	if parts := strings.Split(jwt, "."); isJWT(jwt) && len(parts) == 3 {
		claims, _ := base64.RawURLEncoding.DecodeString(parts[1]) // Claims that do not decode name no user.
		user = gjson.GetBytes(claims, "sub").Str
	}
	if !nkeys.IsValidPublicUserKey(user) {
		return "", "", failure(Input, "the user JWT (NATS_JWT) is not a user's JWT, which starts with eyJ; write a file as file://PATH")
	}
	return jwt, user, nil
}

// isJWT keeps a bare seed from being sent to the server in place of a JWT.
func isJWT(text string) bool {
	return strings.HasPrefix(text, "eyJ") && !strings.ContainsAny(text, " \n")
}

func signedJWT(jwt string, key nkeys.KeyPair) nats.Option {
	return nats.UserJWT(func() (string, error) { return jwt, nil }, key.Sign)
}

func userKey(text []byte) (key nkeys.KeyPair, public string, ok bool) {
	key, err := nkeys.ParseDecoratedUserNKey(bytes.TrimSpace(text))
	if err != nil {
		return nil, "", false
	}
	public, err = key.PublicKey()
	return key, public, err == nil
}

func (t TLS) config() (*tls.Config, error) {
	ca, caErr := textOrFile(t.CAPEM, t.CAFile, "tls.ca_file (NATS_CA)")
	cert, certErr := textOrFile(t.CertPEM, t.CertFile, "tls.cert_file (NATS_CERT)")
	key, keyErr := textOrFile(t.KeyPEM, t.KeyFile, "tls.key_file (NATS_KEY)")
	if err := cmp.Or(caErr, certErr, keyErr); err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if t.hasAuthorities() {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(ca) {
			return nil, failure(Input, "the TLS certificate authority holds no PEM certificate; ca_file takes a path and ca_pem takes text")
		}
	}
	if t.hasClientCertificate() {
		pair, err := tls.X509KeyPair(cert, key)
		if err != nil {
			return nil, failure(Input, "the TLS client certificate and key are not a matching pair in unencrypted PEM")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func (t TLS) hasAuthorities() bool       { return t.CAPEM+t.CAFile != "" }
func (t TLS) hasClientCertificate() bool { return t.CertPEM+t.CertFile != "" }
func (t TLS) hasCertificateOrKey() bool  { return t.hasClientCertificate() || t.KeyPEM+t.KeyFile != "" }

func textOrFile(text, location, setting string) ([]byte, error) {
	if location != "" {
		var err error
		if text, err = readLocation(location); err != nil {
			return nil, failure(Input, "cannot read %s: %s", setting, err)
		}
	}
	return []byte(strings.TrimPrefix(text, "\uFEFF")), nil
}
