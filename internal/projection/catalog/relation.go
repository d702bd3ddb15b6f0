package catalog

import "slices"

// Relation is what an edge stands for.
type Relation string

// The relations. The table below says what each means.
const (
	CorePublish      Relation = "core-publish"
	JetStreamPublish Relation = "jetstream-publish"
	Capture          Relation = "capture"
	StreamAck        Relation = "stream-ack"
	Match            Relation = "match"
	CoreSubscribe    Relation = "core-subscribe"
	QueueSubscribe   Relation = "queue-subscribe"
	QueueDeliver     Relation = "queue-deliver"
	Consume          Relation = "consume"
	Deliver          Relation = "deliver"
	Push             Relation = "push"
	ConsumerAck      Relation = "consumer-ack"
	Reply            Relation = "reply"
	Mirror           Relation = "mirror"
	Sourcing         Relation = "source"
	Republish        Relation = "republish"
	Import           Relation = "import"
	LeafLink         Relation = "leaf-link"
	Reads            Relation = "reads"
	Writes           Relation = "writes"
	OtherSend        Relation = "other-send"
	OtherReceive     Relation = "other-receive"

	DeployedIn Relation = "deployed-in"
	PlacedOn   Relation = "placed-on"
	Declares   Relation = "declares"
	Addresses  Relation = "addresses"
	Offers     Relation = "offers"
	Carries    Relation = "carries"
	Uses       Relation = "uses"
	Holds      Relation = "holds"
	Link       Relation = "link"
)

// arrowKind is how a relation shows in a diagram.
type arrowKind int

const (
	noArrow arrowKind = iota
	// messageArrow edges carry the message itself.
	messageArrow
	// answerArrow edges answer a message.
	answerArrow
	// storeArrow edges are an application's use of a store.
	storeArrow
)

type relationRow struct {
	Relation  Relation
	arrowKind arrowKind
	// Label names an arrow, and Meaning is Markdown.
	Label, Meaning string
}

var relations = []relationRow{
	{CorePublish, messageArrow, "Core publish", "An operation publishes with no confirmation."},
	{JetStreamPublish, messageArrow, "JetStream publish", "An operation publishes and waits for a stream's acknowledgment. Core subscribers see the message too."},
	{Capture, messageArrow, "capture", "A stream stores what is published on these subjects, however it was published."},
	{StreamAck, answerArrow, "stream ack", "The stream tells the publisher that it stored the message. It does not say that anyone read it."},
	{Match, messageArrow, "match", "A subscription filter matches subjects of a family. A filter cannot be published to."},
	{CoreSubscribe, messageArrow, "Core subscribe", "Every connected instance gets each message. Nothing is replayed or acknowledged."},
	{QueueSubscribe, messageArrow, "queue subscribe", "A queue group listens on Core. It keeps no messages and no position."},
	{QueueDeliver, messageArrow, "one member", "One connected member gets each message. Groups of one name are one group for any message that both match."},
	{Consume, messageArrow, "consume", "A durable consumer reads a stream and keeps its position."},
	{Deliver, messageArrow, "deliver", "An operation reads through the consumer. Its instances share the messages."},
	{Push, messageArrow, "push", "A push consumer sends its messages to a delivery subject."},
	{ConsumerAck, answerArrow, "consumer ack", "The receiver tells the consumer that it is done with a message. The publisher does not learn of it."},
	{Reply, answerArrow, "reply", "The receiving application answers the requester."},
	{Mirror, messageArrow, "mirror", "A stream is a copy of one origin, with its sequence numbers."},
	{Sourcing, messageArrow, "source", "A stream copies messages from an origin, among others."},
	{Republish, messageArrow, "republish", "A stream publishes what it stores on other subjects, with no confirmation."},
	{Import, messageArrow, "import", "Messages pass to another account by an export and an import, which may rename their subjects."},
	{LeafLink, messageArrow, "leaf link", "Messages pass to the same account in another domain."},
	{Reads, storeArrow, "read", "An application reads a store."},
	{Writes, storeArrow, "read and write", "An application reads and writes a store."},
	{OtherSend, messageArrow, "send", "An operation sends with the protocol that is named, not with NATS."},
	{OtherReceive, messageArrow, "receive", "An operation receives with the protocol that is named, not with NATS."},

	{Relation: DeployedIn}, {Relation: PlacedOn}, {Relation: Declares}, {Relation: Addresses}, {Relation: Offers},
	{Relation: Carries}, {Relation: Uses}, {Relation: Holds}, {Relation: Link},
}

func (r Relation) row() *relationRow {
	for i := range relations {
		if relations[i].Relation == r {
			return &relations[i]
		}
	}
	panic("catalog: the relation " + r + " has no row")
}

func drawnRelations() []relationRow {
	return slices.DeleteFunc(slices.Clone(relations), func(row relationRow) bool { return row.arrowKind == noArrow })
}
