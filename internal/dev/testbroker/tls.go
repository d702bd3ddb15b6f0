package testbroker

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go"
)

// PEM is one certificate or key, as text and as a file.
type PEM struct{ Text, File string }

// Certificates is a private certificate authority with one pair for a server on 127.0.0.1 and one for a client.
type Certificates struct {
	CA                    PEM
	ServerCert, ServerKey PEM
	ClientCert, ClientKey PEM
}

// NewCertificates issues certificates whose files last as long as the test.
func NewCertificates(t T) *Certificates {
	t.Helper()
	dir := must(os.MkdirTemp("", "natscontract-tls-"))(t)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	save := func(name, kind string, der []byte) PEM {
		text, file := pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), filepath.Join(dir, name)
		return must(PEM{Text: string(text), File: file}, os.WriteFile(file, text, 0o600))(t)
	}

	var authority *x509.Certificate
	var authorityKey *ecdsa.PrivateKey
	issue := func(name string, template *x509.Certificate) (cert, key PEM) {
		private := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
		template.Subject = pkix.Name{CommonName: name}
		template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
		if template.IsCA {
			authority, authorityKey = template, private
		}
		der := must(x509.CreateCertificate(rand.Reader, template, authority, private.Public(), authorityKey))(t)
		return save(name+".pem", "CERTIFICATE", der), save(name+".key", "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private))(t))
	}

	var c Certificates
	c.CA, _ = issue("ca", &x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign})
	c.ServerCert, c.ServerKey = issue("server", &x509.Certificate{
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
	c.ClientCert, c.ClientKey = issue("client", &x509.Certificate{ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	return &c
}

// TLS makes a broker require TLS. The text is added to the tls block: "verify: true" demands a client certificate,
// and "handshake_first: true" starts TLS before the NATS protocol, which also needs Admin(nats.TLSHandshakeFirst()).
func TLS(c *Certificates, text string) Option {
	return func(s *setup) {
		Config(fmt.Sprintf("tls {\ncert_file: %q\nkey_file: %q\nca_file: %q\ntimeout: 30\n%s\n}",
			c.ServerCert.File, c.ServerKey.File, c.CA.File, text))(s)
		Admin(nats.RootCAs(c.CA.File), nats.ClientCert(c.ClientCert.File, c.ClientKey.File))(s)
	}
}
