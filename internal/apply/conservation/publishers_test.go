package conservation_test

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// tagHeader carries a message's tag, which a header keeps through copies, transforms and headers-only delivery.
const tagHeader = "Tag"

// tag identifies a message: its round and the subject that it was published on, as in "probe1:a.x.large".
type tag string

func (t tag) subject() string { _, subject, _ := strings.Cut(string(t), ":"); return subject }

// Each variant has subjects of its own. So no message replaces another of its round, in a race with the readers.
var variants = []string{"small", "large", "reused", "rollup", "ttl"}

// answer is what a publisher was told. The zero value is no answer at all.
type answer struct {
	stream    string
	duplicate bool
	refusal   string
}

func (a answer) acknowledged() bool { return a.stream != "" && a.refusal == "" }

// subjectsOf returns every subject that some stream of a sequence can capture.
func subjectsOf(e estate) (subjects []string) {
	for _, id := range append(e.ofKind(topology.KindBucket, topology.KindObjectStore), streamA, streamB, sourcing, newcomer, theirs) {
		for _, variant := range variants {
			subjects = append(subjects, root(id)+".x."+variant, root(id)+".y."+variant)
		}
	}
	return subjects
}

func message(round, subject string) *nats.Msg {
	m := &nats.Msg{Subject: subject, Header: nats.Header{tagHeader: {round + ":" + subject}}, Data: []byte("payload")}
	switch subject[strings.LastIndex(subject, ".")+1:] {
	case "large":
		m.Data = make([]byte, largePayload)
	case "reused":
		m.Header.Set(nats.MsgIdHdr, subject)
	case "rollup":
		m.Header.Set(nats.MsgRollup, nats.MsgRollupSubject)
	case "ttl":
		m.Header.Set(nats.MsgTTLHdr, "1h")
	}
	return m
}

// outwaitWindows returns once every short duplicate window has forgotten the last round's ids.
func (s *site) outwaitWindows() { time.Sleep(time.Until(s.published.Add(shortWindow + s.pause))) }

// publish sends one round, a message on every subject, and returns the answers.
func (s *site) publish(round string) map[tag]answer {
	s.outwaitWindows()
	inbox := nats.NewInbox() + "."
	replies := must(s.client.SubscribeSync(inbox + "*"))
	var sent []tag
	for i, subject := range s.subjects {
		m := message(round, subject)
		m.Reply = inbox + strconv.Itoa(i)
		sent = append(sent, tag(m.Header.Get(tagHeader)))
		check(s.client.PublishMsg(m))
	}
	timeout := requestTimeout
	if slices.ContainsFunc(s.streams(), func(info gjson.Result) bool { return info.Get("config.no_ack").Bool() }) {
		timeout = 5 * s.pause
	}
	answers := answersIn(replies, len(sent), timeout, sent)
	check(replies.Unsubscribe())
	s.published = time.Now()
	return answers
}

// answersIn reads so many replies. The last token of a reply's subject is the place of its message among those sent.
func answersIn(replies *nats.Subscription, count int, timeout time.Duration, sent []tag) map[tag]answer {
	answers := map[tag]answer{}
	for range count {
		reply, err := replies.NextMsg(timeout)
		if errors.Is(err, nats.ErrNoResponders) {
			continue
		} else if err != nil {
			break
		}
		ack := gjson.ParseBytes(reply.Data)
		answers[sent[must(strconv.Atoi(reply.Subject[len(replies.Subject)-1:]))]] = answer{
			stream: firstName(ack.Get("stream").Str), duplicate: ack.Get("duplicate").Bool(), refusal: ack.Get("error.description").Str,
		}
	}
	return answers
}
