package broker

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"os"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

// login turns the one chosen method into a client option. The user is whom the server must report, or empty where
// the method names nobody.
func (a Auth) login() (option nats.Option, user string, err error) {
	switch {
	case a.CredentialsFile != "" || a.Credentials != "":
		text, err := textOrFile(a.Credentials, a.CredentialsFile, "credentials_file (NATS_CREDS)")
		if err != nil {
			return nil, "", err
		}
		jwt, _ := nkeys.ParseDecoratedJWT(text) // It returns its input when that has no JWT block.
		key, user, ok := userKey(text)
		if !ok || !isJWT(jwt) {
			return nil, "", failure(Input, "the credentials do not hold both a user JWT and its seed; "+
				"give the path of a .creds file in credentials_file, or its whole text in credentials")
		}
		return signedJWT(jwt, key), user, nil

	case a.NKeyFile != "" || a.NKeySeed != "":
		text, err := textOrFile(a.NKeySeed, a.NKeyFile, "the nkey file (NATS_NKEY)")
		if err != nil {
			return nil, "", err
		}
		key, user, ok := userKey(text)
		if !ok {
			return nil, "", failure(Input, "the nkey is not a user's seed, which has 58 characters and starts with SU")
		}
		if a.JWT != "" {
			return signedJWT(a.JWT, key), user, nil
		}
		return nats.Nkey(user, key.Sign), user, nil

	case a.Token != "":
		return nats.Token(a.Token), "", nil
	}
	return nats.UserInfo(a.User, a.Password), a.User, nil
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
	if t.CAPEM != "" || t.CAFile != "" {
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

func (t TLS) hasClientCertificate() bool { return t.CertPEM != "" || t.CertFile != "" }

// textOrFile never quotes the path, because people put the secret itself where its path belongs.
func textOrFile(text, path, setting string) ([]byte, error) {
	content := []byte(text)
	if path != "" {
		var err error
		if content, err = os.ReadFile(expandHome(path)); err != nil {
			return nil, failure(Input, "cannot read %s: %s; it must be the path of a file", setting, fileProblem(err))
		}
	}
	return bytes.TrimPrefix(content, []byte("\uFEFF")), nil
}
