package topology

import "slices"

// RemoteOrigin is what the contracts declare of a copy's origin in another account or domain, which a plan cannot read.
// It holds only what decides whether copying is safe, so that the origin's other changes leave the copy's definitions alone.
type RemoteOrigin struct {
	// Name and API are those of the mirror or source, and Binding is the deployment that declares the origin.
	Name    string `json:"name"`
	API     string `json:"api"`
	Binding string `json:"binding"`
	// Retention is empty, and the fields after it say nothing, where the origin's contract leaves any of them to another owner.
	Retention   string `json:"retention,omitempty"`
	AllowRollup bool   `json:"allow_rollup_hdrs,omitempty"`
	// IsCopy is set where the origin has origins of its own.
	IsCopy bool `json:"is_copy,omitempty"`
	// Consumers names those that the copy reads through, if they are declared for that: with ack_policy: flow_control.
	Consumers []string `json:"consumers,omitempty"`
}

// RemoteReader is a stream or store of another binding that the contracts declare to copy an object.
type RemoteReader struct {
	ID      ID     `json:"id"`
	Binding string `json:"binding"`
	Mirrors bool   `json:"mirrors,omitempty"`
}

// NewRemoteOrigin describes a declared stream or store of a binding, which is reached through an API prefix.
func NewRemoteOrigin(origin *Object, binding, api string) RemoteOrigin {
	described := RemoteOrigin{Name: origin.ID.Stream(), API: api, Binding: binding}
	if origin.Ignore&SetOf(OfStream.Retention, OfStream.AllowRollup, OfStream.Mirror, OfStream.Sources) == 0 {
		s := Baseline(origin.Stream(), Context{})
		described.Retention, described.AllowRollup, described.IsCopy = s.Retention, s.AllowRollup, len(s.Origins()) > 0
	}
	return described
}

// RemoteOrigin returns the declaration of what a mirror or source of the object copies, or nil. The object may be nil.
func (o *Object) RemoteOrigin(source Source) *RemoteOrigin {
	if o == nil || source.External == nil {
		return nil
	}
	if i := slices.IndexFunc(o.RemoteOrigins, func(r RemoteOrigin) bool { return r.Name == source.Name && r.API == source.External.API }); i >= 0 {
		return &o.RemoteOrigins[i]
	}
	return nil
}
