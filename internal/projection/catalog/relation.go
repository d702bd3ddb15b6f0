package catalog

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
	Reads            Relation = "reads"
	Writes           Relation = "writes"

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

// course is how a relation shows in a diagram.
type course int

const (
	undrawn course = iota
	// onward edges carry the message itself.
	onward
	// back edges answer a message.
	back
	// aside edges are an application's use of a store.
	aside
)

type relationRow struct {
	Relation Relation
	course   course
	// Label names an arrow, and Meaning is Markdown.
	Label, Meaning string
}

var relations = []relationRow{
	{CorePublish, onward, "Core publish", "An operation publishes with no confirmation."},
	{JetStreamPublish, onward, "JetStream publish", "An operation publishes and waits for a stream's acknowledgment. Core subscribers see the message too."},
	{Capture, onward, "capture", "A stream stores what is published on these subjects, however it was published."},
	{StreamAck, back, "stream ack", "The stream tells the publisher that it stored the message. It does not say that anyone read it."},
	{Match, onward, "match", "A subscription filter matches subjects of a family. A filter cannot be published to."},
	{CoreSubscribe, onward, "Core subscribe", "Every connected instance gets each message. Nothing is replayed or acknowledged."},
	{QueueSubscribe, onward, "queue subscribe", "A queue group listens on Core. It keeps no messages and no position."},
	{QueueDeliver, onward, "one member", "One connected member gets each message. Groups of one name are one group for any message that both match."},
	{Consume, onward, "consume", "A durable consumer reads a stream and keeps its position."},
	{Deliver, onward, "deliver", "An operation reads through the consumer. Its instances share the messages."},
	{Push, onward, "push", "A push consumer sends its messages to a delivery subject."},
	{ConsumerAck, back, "consumer ack", "The receiver tells the consumer that it is done with a message. The publisher does not learn of it."},
	{Reply, back, "reply", "The receiving application answers the requester."},
	{Mirror, onward, "mirror", "A stream is a copy of one origin, with its sequence numbers."},
	{Sourcing, onward, "source", "A stream copies messages from an origin, among others."},
	{Republish, onward, "republish", "A stream publishes what it stores on other subjects, with no confirmation."},
	{Reads, aside, "read", "An application reads a store."},
	{Writes, aside, "read and write", "An application reads and writes a store."},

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
	var rows []relationRow
	for _, row := range relations {
		if row.course != undrawn {
			rows = append(rows, row)
		}
	}
	return rows
}
