package broker

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/internal/mutation"
)

// Inbox returns a new subject under the connection's inbox prefix.
func (c *Conn) Inbox() string { return c.x.nc.NewInbox() }

// Listen hands each message on a subject to receive, until stop is called. The server knows of it on return.
func (c *Conn) Listen(ctx context.Context, subject string, receive func(*nats.Msg)) (stop func(), _ error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	subscription, err := c.x.nc.Subscribe(subject, receive)
	if err != nil {
		return nil, connectionLost()
	}
	stop = func() { _ = subscription.Unsubscribe() }
	if c.x.nc.FlushWithContext(ctx) != nil {
		stop()
		return nil, failure(Transient, "the server did not confirm a subscription")
	}
	return stop, nil
}

// Tell sends a message that gets no reply. It is for the package write alone.
func (c *Conn) Tell(request mutation.Request) error {
	if c.x.nc.PublishMsg(&nats.Msg{Subject: request.Subject, Header: request.Header, Data: request.Body}) != nil {
		return connectionLost()
	}
	return nil
}
