package broker

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/net/proxy"
)

// dialTimeout bounds reaching one server, and again the handshake with it.
const dialTimeout = 5 * time.Second

// dial tries each server in turn with the same options. Only an unreachable or full server leads on to the next.
func dial(ctx context.Context, s Settings, servers []*url.URL, options []nats.Option) (*nats.Conn, error) {
	route, err := routeThrough(s.SOCKSProxy)
	if err != nil {
		return nil, err
	}
	var problems []string
	var last *Error
	for _, server := range servers {
		d := &dialer{ctx: ctx, route: route}
		nc, err := nats.Connect(server.String(), append(options, nats.SetCustomDialer(d), nats.SkipHostLookup(), nats.Timeout(dialTimeout))...)
		if d.release != nil {
			d.release()
		}
		if err == nil {
			return nc, nil
		}
		last = explainConnect(errors.Join(d.err, err), d.err == nil, s)
		problems = append(problems, server.Host+": "+last.text)
		if last.Class != Transient || ctx.Err() != nil {
			break
		}
	}
	return nil, last.reworded("cannot connect to NATS at %s", strings.Join(problems, "; at "))
}

func routeThrough(socks string) (proxy.ContextDialer, error) {
	direct := &net.Dialer{}
	if socks == "" {
		return direct, nil
	}
	if !strings.Contains(socks, "://") {
		socks = "socks5://" + socks
	}
	if u, err := url.Parse(socks); err == nil {
		through, _ := proxy.FromURL(u, direct)
		if route, ok := through.(proxy.ContextDialer); ok {
			return route, nil
		}
	}
	return nil, failure(Input, "the SOCKS proxy (NATS_SOCKS_PROXY) is malformed; write socks5://host:1080")
}

// dialer lets a context interrupt the client's handshake, and keeps the network error that the client discards.
type dialer struct {
	ctx     context.Context
	route   proxy.ContextDialer
	release func() bool
	err     error
}

func (d *dialer) Dial(network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(d.ctx, dialTimeout)
	defer cancel()
	conn, err := d.route.DialContext(ctx, network, address)
	if d.err = err; err != nil {
		return nil, err
	}
	d.release = context.AfterFunc(d.ctx, func() { _ = conn.Close() })
	return conn, nil
}

// explainConnect words a failed attempt. Reached says that something accepted the TCP connection.
func explainConnect(err error, reached bool, s Settings) *Error {
	is := func(target error) bool { return errors.Is(err, target) }
	// The client reports some refusals during the handshake only as the server's text.
	says := func(text string) bool { return strings.Contains(strings.ToLower(err.Error()), text) }
	switch {
	case has[*net.DNSError](err):
		return failure(Transient, "the host name does not resolve")
	case !reached && says("refused"):
		return failure(Transient, "connection refused; check that the server is running and the port is right")
	case !reached:
		return failure(Transient, "the host cannot be reached; check the address and the network")
	case is(nats.ErrAuthorization) && s.Auth == Auth{}:
		return failure(Policy, "the server requires credentials and none that it accepts are set; set credentials_file, user and password, nkey_seed or token")
	case is(nats.ErrAuthorization) && s.hasBearerJWT():
		return failure(Policy, "the server refused the user JWT, which was sent without its seed; unless it is a bearer token, set NATS_SEED or NATS_NKEY, or user_seed in a context")
	case is(nats.ErrAuthorization) && (isReference(s.Password) || isReference(s.Token)):
		return failure(Policy, "the server refused the credentials; a password or token such as env://NAME is sent as it stands unless it is in a context, so give the secret itself")
	case is(nats.ErrAuthorization):
		return failure(Policy, "the server refused the credentials; they may be wrong, expired, revoked or meant for another system")
	case is(nats.ErrAuthExpired), is(nats.ErrAuthRevoked), is(nats.ErrAccountAuthExpired):
		return failure(Policy, "the credentials or their account have expired or were revoked")
	case says(nats.MAX_ACCOUNT_CONNECTIONS_ERR):
		return failure(Policy, "the account has all the connections that it may have; one more is needed")
	case says(nats.MAX_CONNECTIONS_ERR):
		return failure(Transient, "the server has all the connections that it accepts")
	case is(nats.ErrSecureConnWanted), has[tls.RecordHeaderError](err):
		return failure(Policy, "the settings demand TLS, which the server does not offer in this form; check its tls block and tls.handshake_first")
	case has[x509.HostnameError](err):
		return failure(Policy, "the server's certificate is for another host name; use a name that it lists")
	case has[x509.UnknownAuthorityError](err):
		return failure(Policy, "the server's certificate is signed by an unknown authority; set tls.ca_file or tls.ca_pem")
	case has[*tls.CertificateVerificationError](err):
		return failure(Policy, "the server's certificate is expired or otherwise invalid")
	case is(nats.ErrTLS), says("tls:"):
		return failure(Policy, "the TLS handshake failed; the server may demand a client certificate (tls.cert_file and tls.key_file) from an authority that it trusts")
	case says("timeout"):
		return failure(Transient, "no NATS greeting arrived; if the server starts with TLS, set tls.handshake_first")
	}
	return failure(Transient, "the connection ended during the NATS handshake; check that this is a NATS client port, and whether it needs tls.handshake_first or a client certificate")
}

func has[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
