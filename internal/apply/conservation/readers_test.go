package conservation_test

import (
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// wholeBacklog is a pull for more messages than any stream holds.
const wholeBacklog = 2000

// nearlyAckWait is how long a reader may hold a message before the server's default timer can send it again.
const nearlyAckWait = 25 * time.Second

// reader is an application on one consumer. It follows the consumer's config, as if deployed together with it.
type reader struct {
	// id is the consumer's as it is named now.
	id     topology.ID
	config gjson.Result
	// inbox is a push consumer's standing subscription, or that of the pull under way.
	inbox *nats.Subscription
	// Of the messages that it has taken and not finished, the reader gives back those that have another attempt.
	toGiveBack, toFinish []*nats.Msg
	processed            map[tag]int
	// mayRepeat holds the messages that were unacknowledged past their time, or in a migration whose plan said that such come again.
	mayRepeat map[tag]bool
}

func (r *reader) pushed() bool { return r.config.Get("deliver_subject").Exists() }

func (r *reader) finish(m *nats.Msg) {
	if t := tag(m.Header.Get(tagHeader)); r.processed[t] == 0 || !r.mayRepeat[t] {
		r.processed[t]++
	}
	if r.config.Get("ack_policy").Str != "none" {
		check(m.Ack())
	}
}

// expectRedelivery excuses a repeat of what the reader has been sent and has never finished.
func (r *reader) expectRedelivery() {
	if r.config.Get("ack_policy").Str == "none" {
		return
	}
	r.toFinish = append(r.toFinish, arrived(r.inbox)...)
	for _, m := range slices.Concat(r.toGiveBack, r.toFinish) {
		if t := tag(m.Header.Get(tagHeader)); r.processed[t] == 0 {
			r.mayRepeat[t] = true
		}
	}
}

// readdress sends what the reader holds to its stream's new name, which spares the test the wait for ack_wait.
func (r *reader) readdress(from, to string) {
	r.toFinish = append(r.toFinish, arrived(r.inbox)...)
	for _, m := range slices.Concat(r.toGiveBack, r.toFinish) {
		m.Reply = strings.Replace(m.Reply, "."+from+".", "."+to+".", 1)
	}
}

// stop ends the application, and with it the work on what it had taken.
func (r *reader) stop() {
	r.detach()
	r.toGiveBack, r.toFinish = nil, nil
}

func (r *reader) detach() {
	if r.inbox != nil {
		check(r.inbox.Unsubscribe())
		r.inbox = nil
	}
}

// attachReaders gives each application's consumer a reader. Those of a consumer that is gone stay, and get nothing.
func (s *site) attachReaders() {
	for id, config := range s.consumers() {
		if s.readers[firstID(id)] == nil {
			s.readers[firstID(id)] = &reader{processed: map[tag]int{}, mayRepeat: map[tag]bool{}}
		}
		r := s.readers[firstID(id)]
		if r.inbox != nil && (r.inbox.Subject != config.Get("deliver_subject").Str || r.inbox.Queue != config.Get("deliver_group").Str) {
			r.toFinish = append(r.toFinish, arrived(r.inbox)...)
			r.detach()
		}
		if r.id, r.config = id, config; r.pushed() && r.inbox == nil {
			r.inbox = must(s.client.QueueSubscribeSync(config.Get("deliver_subject").Str, config.Get("deliver_group").Str))
		}
	}
}

// pull has each pull consumer's reader ask for some messages, until stopPulling.
func (s *site) pull(batch int) {
	for _, r := range s.readers {
		if !r.pushed() {
			r.inbox = must(s.client.SubscribeSync(nats.NewInbox()))
			request := encode(fields{"batch": batch, "group": r.config.Get("priority_groups.0").Str})
			check(s.client.PublishRequest("$JS.API.CONSUMER.MSG.NEXT."+r.id.Parent+"."+r.id.Name, r.inbox.Subject, []byte(request)))
		}
	}
}

func (s *site) stopPulling() {
	for _, r := range s.readers {
		if !r.pushed() {
			r.detach()
		}
	}
}

// arrived returns the tagged messages that wait in a subscription.
func arrived(subscription *nats.Subscription) (messages []*nats.Msg) {
	if subscription == nil {
		return nil
	}
	waiting, _, err := subscription.Pending()
	check(err)
	for range waiting {
		// A status, such as that of a deleted consumer, is an error or has no tag.
		if m, err := subscription.NextMsg(requestTimeout); err == nil && m.Header.Get(tagHeader) != "" {
			messages = append(messages, m)
		}
	}
	return messages
}

// process finishes what has arrived, and returns how many messages that was.
func (s *site) process() (count int) {
	for _, r := range s.readers {
		for _, m := range arrived(r.inbox) {
			r.finish(m)
			count++
		}
	}
	return count
}

// leavePending has each reader take a few messages and not finish them, so that a change meets pending acknowledgments.
func (s *site) leavePending() {
	s.taken = time.Now()
	s.pull(2)
	s.settle(nil)
	for _, r := range s.readers {
		for _, m := range arrived(r.inbox) {
			switch {
			case r.config.Get("ack_policy").Str == "none":
				r.finish(m)
			case r.config.Get("max_deliver").Int() == 1:
				r.toFinish = append(r.toFinish, m)
			default:
				r.toGiveBack = append(r.toGiveBack, m)
			}
		}
	}
	s.stopPulling()
}

// drain has each reader deal with what it had taken, and then process everything that it can get.
func (s *site) drain() {
	for _, r := range s.readers {
		if !s.taken.IsZero() && time.Since(s.taken) > nearlyAckWait {
			r.expectRedelivery()
		}
		for _, m := range r.toGiveBack {
			check(m.Nak())
		}
		for _, m := range r.toFinish {
			r.finish(m)
		}
		r.toGiveBack, r.toFinish = nil, nil
	}
	s.taken = time.Time{}
	s.pull(wholeBacklog)
	s.settle(s.process)
	s.stopPulling()
}

// republished returns what the Core subscriber has received since the last call, by the stream that sent it on.
func (s *site) republished() map[topology.ID]map[tag]int {
	received := map[topology.ID]map[tag]int{}
	for _, m := range arrived(s.subscriber) {
		id := topology.IDOfStream(strings.Split(m.Subject, ".")[1])
		if received[id] == nil {
			received[id] = map[tag]int{}
		}
		received[id][tag(m.Header.Get(tagHeader))]++
	}
	return received
}
