package broker

import (
	"context"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
)

// homeTimeout bounds the wait for JetStream's servers to name the account.
const homeTimeout = 2 * time.Second

// homeAccount returns live.Target.HomeAccount. Every server across a leaf link answers the identity request with the
// account of its end of the link, so the answer to keep is that of a server which runs the target's JetStream.
func (c *Conn) homeAccount(ctx context.Context, target live.Target) (account string) {
	switch {
	case c.settings.SkipIdentity || target.APIPrefix != "": // An import does not say whose it is.
		return ""
	case !target.Remote || c.monitor:
		return target.Account
	}
	ctx, cancel := context.WithTimeout(ctx, homeTimeout)
	defer cancel()
	var fence sync.WaitGroup
	defer fence.Wait()
	// Nothing says that no answer will come. JetStream's answer to a later request does, as it takes the same way.
	giveUpAfterJetStream := sync.OnceFunc(func() {
		fence.Go(func() {
			c.x.do(ctx, c.apiCall("INFO", nil), false)
			cancel()
		})
	})
	c.x.do(ctx, &call{msg: nats.Msg{Subject: IdentitySubject}, ignores: func(reply []byte) bool {
		if server := gjson.GetBytes(reply, "server"); account == "" && server.Get("jetstream").Bool() && server.Get("domain").Str == target.Domain {
			account = gjson.GetBytes(reply, "data.account").Str
			return false
		}
		giveUpAfterJetStream()
		return true
	}}, false)
	cancel()
	return account
}
