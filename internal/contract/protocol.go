package contract

import (
	"slices"
	"strings"
)

// otherProtocols holds how the protocols of other brokers start. One that is not listed is taken for NATS.
var otherProtocols = []string{
	"amqp", "anypointmq", "googlepubsub", "http", "ibmmq", "jms", "kafka", "mercure", "mqtt", "pulsar", "redis", "ros2",
	"secure-mqtt", "sns", "solace", "sqs", "stomp",
}

// webSockets are also a way to reach NATS, so they mean another server only beside one with the protocol nats.
var webSockets = []string{"ws", "wss", "websocket", "websockets"}

// servers is what a document's servers say about its channels.
type servers struct {
	hasNATS bool
	// otherProtocol is that of a channel that lists no servers, and so is on all of them.
	otherProtocol string
}

func (c *compiler) readServers(u *unit) {
	var protocols []string
	for _, server := range c.follow(u.root.Get("servers")).Entries() {
		protocols = append(protocols, c.protocolOf(server))
	}
	u.servers.hasNATS = slices.ContainsFunc(protocols, func(protocol string) bool { return strings.HasPrefix(protocol, "nats") })
	u.servers.otherProtocol = u.servers.otherThanNATS(protocols)
}

func (c *compiler) protocolOf(server *node) string {
	return strings.ToLower(c.follow(server).Get("protocol").Text())
}

// otherThanNATS returns the first of protocols, unless there are none or one may be NATS.
func (s servers) otherThanNATS(protocols []string) string {
	mayBeNATS := func(protocol string) bool {
		if slices.Contains(webSockets, protocol) {
			return !s.hasNATS
		}
		return !slices.ContainsFunc(otherProtocols, func(other string) bool { return strings.HasPrefix(protocol, other) })
	}
	if len(protocols) == 0 || slices.ContainsFunc(protocols, mayBeNATS) {
		return ""
	}
	return protocols[0]
}

// otherProtocolOf returns "" for a NATS channel. One that has an entry in the profile always is.
func (c *compiler) otherProtocolOf(ch *channel) string {
	listed := c.follow(ch.definition.Get("servers")).Items()
	switch {
	case ch.entry != nil || ch.unit.Profile == Draft:
		return ""
	case len(listed) == 0:
		return ch.unit.servers.otherProtocol
	}
	protocols := make([]string, len(listed))
	for i, server := range listed {
		if server.IsScalar() { // AsyncAPI 2 lists names.
			server = c.follow(ch.at.File().Root.Get("servers")).Get(server.Text())
		}
		protocols[i] = c.protocolOf(server)
	}
	return ch.unit.servers.otherThanNATS(protocols)
}

// use is called where the profile names a channel, or an operation on it. That makes the channel NATS whatever its
// servers say, and an error of any reference that hides its subjects.
func (c *compiler) use(ch *channel) {
	if ch.OtherProtocol != "" {
		ch.OtherProtocol = ""
		c.readSubjects(ch)
	}
	c.log.Add(ch.unresolved)
}
