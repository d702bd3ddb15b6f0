package procedure

import "github.com/natscontract/terraform-provider-natscontract/internal/topology"

// Needs is what a user must be allowed for a migration.
type Needs struct {
	// API holds JetStream requests without their prefix, and Publish other subjects.
	API, Publish []string
	// Pulls is the JetStream request to listen to. A user who may also answer it wakes pull consumers' clients at once.
	Pulls string
}

// NeedsOf returns what the migration of an object needs, by any procedure. Readers are the streams that source it.
func NeedsOf(former, id topology.ID, readers []string) Needs {
	name := former.Stream()
	needs := Needs{Publish: []string{Subjects}, Pulls: "CONSUMER.MSG.NEXT." + name + ".*"}
	allow := func(object string, requests ...string) {
		for _, request := range requests {
			needs.API = append(needs.API, request+"."+object)
		}
	}
	allow(JournalPrefix+name, "STREAM.CREATE", "STREAM.INFO", "STREAM.MSG.GET", "STREAM.DELETE")
	onConsumers := []string{"CONSUMER.INFO", "CONSUMER.CREATE", "CONSUMER.PAUSE", "CONSUMER.RESET", "CONSUMER.LEADER.STEPDOWN"}
	if id.Kind == topology.KindConsumer {
		allow(name, "STREAM.INFO")
		for _, consumer := range []string{former.Name, id.Name} {
			allow(name+"."+consumer, append(onConsumers, "CONSUMER.DELETE")...)
		}
		allow(name+"."+Placeholder, "CONSUMER.INFO", "CONSUMER.CREATE", "CONSUMER.DELETE")
		needs.Pulls = "CONSUMER.MSG.NEXT." + name + "." + former.Name
		return needs
	}
	for _, stream := range []string{name, id.Stream(), CopyPrefix + name} {
		allow(stream, "STREAM.INFO", "STREAM.CREATE", "STREAM.UPDATE", "STREAM.DELETE", "STREAM.SNAPSHOT", "STREAM.RESTORE",
			"STREAM.MSG.GET", "STREAM.MSG.DELETE", "STREAM.LEADER.STEPDOWN")
		needs.Publish = append(needs.Publish, "$JS.SNAPSHOT.ACK."+stream+".>", "$JS.SNAPSHOT.RESTORE."+stream+".*")
	}
	allow(CopyPrefix+name, "STREAM.PURGE")
	for _, stream := range []string{name, id.Stream()} {
		allow(stream, "CONSUMER.NAMES")
		allow(stream+".*", onConsumers...)
	}
	for _, reader := range readers {
		allow(reader, "STREAM.INFO", "STREAM.UPDATE")
	}
	return needs
}
