package permissions

import (
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/seed"
)

const identityRequest = "$SYS.REQ.USER.INFO"

// Role describes a user of the provider or of its command line.
type Role struct {
	Connection
	// Apply adds writing to reading.
	Apply bool
	// Definitions is the topology. Nil stands for any in the account.
	Definitions *topology.Definitions
	// Retire and ForceDestroy are the resource's inputs. Without them nothing can be deleted.
	Retire       []topology.ID
	ForceDestroy bool
	// Migrate holds the objects in the resource's input of that name.
	Migrate []topology.ID
	// ReadMessages allows reading stored messages, which makes the loss under max_age and max_bytes exact.
	ReadMessages bool
	// ViaLeaf says that JetStream is across a leaf link although the connection names no domain. It is not assumed,
	// since STREAM.INFO on another team's stream lists its subjects, and so a bucket's keys.
	ViaLeaf bool
}

// Permissions returns what the role needs.
func (r Role) Permissions() Permissions {
	g := roleGrants{newGrants(r.Connection), r}
	g.request(identityRequest)
	g.api("INFO")
	g.api("STREAM.NAMES")
	g.api("STREAM.LIST")
	// A listing could cut the leaf link to another domain or account, so there each stream is asked for by name.
	if r.Domain != "" || r.APIPrefix != "" || r.ViaLeaf {
		g.api("STREAM.INFO", "*")
	}
	if r.Definitions == nil {
		g.anything()
	} else {
		for _, o := range r.Definitions.Objects {
			g.object(o)
		}
	}
	for _, id := range r.Retire {
		g.read(id)
		g.remove(id)
	}
	for _, id := range r.Migrate {
		g.migrate(id)
	}
	return g.permissions()
}

type roleGrants struct {
	*grants
	role Role
}

// anything grants what objects named * would need, with every key.
func (g roleGrants) anything() {
	g.object(&topology.Object{ID: topology.StreamID("*"), Config: &topology.Stream{}, Authority: topology.ByContract})
	g.object(&topology.Object{ID: topology.ConsumerID("*", "*"), Config: &topology.Consumer{}, Authority: topology.ByContract})
	// No wildcard selects the streams of buckets alone, so seeds can be read only where every message can.
	if g.role.Apply && g.role.ReadMessages {
		g.put("*", ">")
	}
}

// read allows observing an object. A stream's consumers come with it: those that no contract declares count toward
// a loss, and those that are no longer declared are still looked at.
func (g roleGrants) read(id topology.ID) {
	stream := id.Stream()
	g.api("STREAM.INFO", stream)
	g.api("CONSUMER.INFO", stream, "*")
	g.api("CONSUMER.NAMES", stream)
	g.api("CONSUMER.LIST", stream)
	if id.Kind == topology.KindKey {
		g.api("STREAM.MSG.GET", stream)
	}
}

func (g roleGrants) object(o *topology.Object) {
	owned := o.Authority == topology.ByContract
	g.read(o.ID)
	if former, renamed := o.Former(); renamed && owned {
		g.read(former)
	}
	if config := o.Stream(); config != nil {
		if len(o.Seeds) > 0 || owned && g.role.ReadMessages {
			g.api("STREAM.MSG.GET", o.ID.Stream())
		}
		for _, origin := range config.Origins() {
			if owned && origin.External == nil {
				g.api("STREAM.INFO", origin.Name)
			}
		}
	}
	if owned && g.role.Apply {
		g.write(o)
	}
}

func (g roleGrants) write(o *topology.Object) {
	if g.role.ForceDestroy {
		g.remove(o.ID)
	}
	if o.ID.Kind == topology.KindConsumer {
		g.api("CONSUMER.CREATE", o.ID.Parent, o.ID.Name)
		return
	}
	g.api("STREAM.CREATE", o.ID.Stream())
	g.api("STREAM.UPDATE", o.ID.Stream())
	for _, s := range o.Seeds {
		g.put(o.ID.Name, s.Key)
	}
	if config := o.Stream(); o.ID.Kind == topology.KindBucket && config.MaxAge > 0 && config.Mirror == nil {
		g.put(o.ID.Name, seed.CanaryKey)
		g.api("STREAM.MSG.GET", o.ID.Stream())
	}
}

func (g roleGrants) remove(id topology.ID) {
	switch {
	case !g.role.Apply:
	case id.Kind == topology.KindKey:
		g.put(id.Parent, id.Name)
	case id.Kind == topology.KindConsumer:
		g.api("CONSUMER.DELETE", id.Parent, id.Name)
	default:
		g.api("STREAM.DELETE", id.Stream())
	}
}

func (g roleGrants) migrate(id topology.ID) {
	former, readers := id, []string(nil)
	if d := g.role.Definitions; d != nil {
		if o := d.Object(id); o != nil && o.RenamedFrom != "" {
			former, _ = o.Former()
		}
		for _, o := range d.Objects {
			sourcesIt := func(s topology.Source) bool { return s.Name == id.Stream() && s.External == nil }
			if id.IsStream() && o.ID.IsStream() && o.Authority == topology.ByContract && slices.ContainsFunc(o.Stream().Sources, sourcesIt) {
				readers = append(readers, o.ID.Stream())
			}
		}
	}
	if g.api("STREAM.MSG.GET", procedure.JournalPrefix+former.Stream()); !g.role.Apply || id.Kind == topology.KindKey {
		return
	}
	needs := procedure.NeedsOf(former, id, readers)
	for _, request := range needs.API {
		g.api(request)
	}
	for _, subject := range needs.Publish {
		g.request(subject)
	}
	g.listen(localAPI+needs.Pulls, "")
	g.responses = true
}
