package broker

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/semaphore"
)

// MaxInFlight bounds the requests that await a reply on one connection. It is far below the 10,000 at which a server
// discards its whole request queue, and high enough that 500 requests take four round trips.
const MaxInFlight = 128

// silence is how long a connection must hear nothing before an unanswered read counts as lost. Replies to other
// requests show that the server is only busy, and sending again would add to its queue.
const silence = time.Second

// exchange matches replies, denials and the loss of the connection to the requests that wait for them. The client's
// own Request would let a denied request run into its timeout.
type exchange struct {
	nc        *nats.Conn
	inbox     string // ends in a dot
	slots     chan struct{}
	pending   *semaphore.Weighted // bytes of the replies that may be on their way
	started   time.Time
	lastHeard atomic.Int64 // time since started

	mu      sync.Mutex
	lastID  uint64
	waiting map[string]*call // by reply subject
	broken  *Error           // why no request can be answered any more
}

// call is one request, however often it is sent.
type call struct {
	msg nats.Msg
	// mapped is the subject as a server in the addressed domain checks and reports it.
	mapped string
	// ignores, if set, picks out replies that are not the answer, where several servers respond.
	ignores func(reply []byte) bool
	// eager calls are sent again when they are late, whatever else is heard.
	eager   bool
	outcome chan outcome
	sent    bool
}

type outcome struct {
	body         []byte
	noResponders bool
	err          *Error
	// cutOff says that err is no answer to the request, which may still have been carried out.
	cutOff bool
}

func newExchange() *exchange {
	return &exchange{slots: make(chan struct{}, MaxInFlight), pending: semaphore.NewWeighted(mostPending), started: time.Now(), waiting: map[string]*call{}}
}

// options routes the client's events to x. The client never reconnects: it could land on another target, and would
// deliver buffered writes after we had reported them failed.
func (x *exchange) options() []nats.Option {
	return []nats.Option{
		nats.NoReconnect(),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { x.onError(err) }),
		nats.ClosedHandler(func(*nats.Conn) { x.breakDown(connectionLost()) }),
	}
}

func connectionLost() *Error {
	return failure(Transient, "the connection to the server was lost").because(ErrClosed)
}

func (x *exchange) listen(nc *nats.Conn) error {
	x.mu.Lock()
	x.nc, x.inbox = nc, nc.NewInbox()+"."
	x.mu.Unlock()
	subscription, err := nc.Subscribe(x.inbox+"*", x.onReply)
	if err != nil || subscription.SetPendingLimits(-1, -1) != nil { // MaxInFlight is the bound.
		return connectionLost()
	}
	return nil
}

// confirmInbox returns once a refusal of the reply subscription would have arrived. The server carries out requests
// whose replies it cannot deliver, so this must be known before any write.
func (x *exchange) confirmInbox(ctx context.Context) error {
	if x.nc.FlushWithContext(ctx) != nil {
		return connectionLost()
	}
	if err := x.nc.LastError(); err != nil {
		x.onError(err)
	}
	return nil
}

func (x *exchange) onReply(msg *nats.Msg) {
	x.lastHeard.Store(int64(time.Since(x.started)))
	x.mu.Lock()
	defer x.mu.Unlock()
	if c := x.waiting[msg.Subject]; c != nil && (c.ignores == nil || !c.ignores(msg.Data)) {
		c.settle(outcome{body: msg.Data, noResponders: len(msg.Data) == 0 && msg.Header.Get("Status") == "503"})
	}
}

func (x *exchange) onError(err error) {
	if errors.Is(err, nats.ErrMaxSubscriptionsExceeded) {
		x.breakDown(failure(Policy, "the user or account may have no more subscriptions, and replies need one"))
	}
	if !errors.Is(err, nats.ErrPermissionViolation) {
		return
	}
	if strings.Contains(err.Error(), "for Subscription to") {
		if !strings.Contains(err.Error(), strings.TrimSuffix(x.inboxPattern(), ">")) { // Whoever else listens can do without.
			return
		}
		e := denied("subscribe", x.inboxPattern())
		x.breakDown(e.reworded("%s, or set inbox_prefix to one that it may use", e))
		return
	}
	_, rest, _ := strings.Cut(err.Error(), "for Publish to ")
	quoted, _ := strconv.QuotedPrefix(rest)
	subject, _ := strconv.Unquote(quoted)
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, c := range x.waiting {
		if subject == c.msg.Subject || subject == c.mapped || withoutDomain(subject) == c.mapped {
			c.settle(outcome{err: denied("publish", subject)})
		}
	}
}

// withoutDomain returns a JetStream request under the default prefix. A server with default_js_domain adds that domain
// to a request before it checks it.
func withoutDomain(subject string) string {
	if tokens := strings.SplitN(subject, ".", 4); len(tokens) == 4 && tokens[0] == "$JS" && tokens[2] == "API" {
		return defaultPrefix + tokens[3]
	}
	return subject
}

// inboxPattern covers the inbox of every connection with our prefix.
func (x *exchange) inboxPattern() string {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.inbox[:strings.LastIndex(strings.TrimSuffix(x.inbox, "."), ".")+1] + ">"
}

func (x *exchange) breakDown(reason *Error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.broken == nil {
		x.broken = reason
	}
	for _, c := range x.waiting {
		c.settle(outcome{err: x.broken, cutOff: true})
	}
}

func (c *call) settle(o outcome) {
	select {
	case c.outcome <- o:
	default:
	}
}

// do sends one request and waits for what becomes of it. With resend, a request that seems lost is sent again, and
// an answer to any of its copies counts.
func (x *exchange) do(ctx context.Context, c *call, resend bool) outcome {
	c.outcome = make(chan outcome, 1)
	x.mu.Lock()
	if broken := x.broken; broken != nil {
		x.mu.Unlock()
		return outcome{err: broken, cutOff: true}
	}
	x.lastID++
	c.msg.Reply = x.inbox + strconv.FormatUint(x.lastID, 36)
	x.waiting[c.msg.Reply] = c
	x.mu.Unlock()
	defer func() {
		x.mu.Lock()
		defer x.mu.Unlock()
		delete(x.waiting, c.msg.Reply)
	}()

	timeout := silence
	if c.eager {
		timeout /= 4
	}
	for ; !ended(ctx); timeout *= 2 {
		select {
		case x.slots <- struct{}{}:
			o, settled := x.attempt(ctx, c, resend, timeout)
			<-x.slots
			if settled {
				return o
			}
		case o := <-c.outcome:
			return o
		case <-ctx.Done():
		}
	}
	return outcome{err: failure(Transient, "no answer to %s came in time", c.msg.Subject), cutOff: true}
}

func (x *exchange) attempt(ctx context.Context, c *call, resend bool, timeout time.Duration) (o outcome, settled bool) {
	if ended(ctx) {
		return outcome{}, false
	}
	switch err := x.nc.PublishMsg(&c.msg); {
	case errors.Is(err, nats.ErrMaxPayload):
		return outcome{err: failure(Input, "the request is larger than the server's max_payload")}, true
	case errors.Is(err, nats.ErrConnectionClosed):
		return outcome{err: connectionLost(), cutOff: true}, true
	case err != nil: // Some of it may have reached the socket.
		c.sent = true
		return outcome{err: connectionLost(), cutOff: true}, true
	}
	c.sent = true
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	if !resend {
		timer.Stop()
	}
	for {
		select {
		case o := <-c.outcome:
			return o, true
		case <-ctx.Done():
			return outcome{}, false
		case <-timer.C:
			quiet := time.Since(x.started) - time.Duration(x.lastHeard.Load())
			if quiet >= silence || c.eager {
				return outcome{}, false
			}
			timer.Reset(silence - quiet)
		}
	}
}

// ended also looks at the clock. Contexts that share a deadline are cancelled one after another, and the slot that
// the first gives up must not let the next send a request that has no time left.
func ended(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ctx.Err() != nil || ok && !time.Now().Before(deadline)
}
