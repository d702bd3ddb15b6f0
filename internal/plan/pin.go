package plan

import (
	"cmp"

	txt "github.com/natscontract/terraform-provider-natscontract/internal/report/text"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
)

// Pin is the part of a target that an object's identity depends on.
type Pin struct {
	// Account is empty where the server was not asked who we are.
	Account   string `json:"account,omitempty"`
	Domain    string `json:"domain,omitempty"`
	APIPrefix string `json:"api_prefix,omitempty"`
}

// PinOf returns the pin of a target.
func PinOf(t live.Target) Pin {
	return Pin{Account: t.Account, Domain: t.Domain, APIPrefix: t.APIPrefix}
}

// updated keeps a known account when the target does not say which it is.
func (p *Pin) updated(t live.Target) Pin {
	pin := PinOf(t)
	if p != nil {
		pin.Account = cmp.Or(pin.Account, p.Account)
	}
	return pin
}

// Differs reports in which parts a target is another than the pinned one. An account that is not known differs from none.
func (p *Pin) Differs(t live.Target) (account, place bool) {
	if p == nil {
		return false, false
	}
	return p.Account != "" && t.Account != "" && p.Account != t.Account, p.Domain != t.Domain || p.APIPrefix != t.APIPrefix
}

// Elsewhere reports whether a memory that pins no account now meets a named one that holds none of its objects.
// One object with the remembered creation time shows that only the credentials are new.
func (m Memory) Elsewhere(observation *live.Observation) bool {
	if m.Target == nil || m.Target.Account != "" || observation.Target.Account == "" {
		return false
	}
	missed := false
	for id, record := range m.Objects {
		if record.Released {
			continue
		}
		switch seen := observation.Object(id); {
		case seen.State == live.Present && seen.Created.UnixNano() == record.Created:
			return false
		case seen.Known():
			missed = true
		}
	}
	return missed
}

// Describe names the pinned target.
func (p *Pin) Describe() string {
	text := "an unidentified account"
	if p.Account != "" {
		text = "account " + txt.Quote(p.Account)
	}
	switch {
	case p.APIPrefix != "":
		return text + " under API prefix " + txt.Quote(p.APIPrefix)
	case p.Domain != "":
		return text + " in domain " + txt.Quote(p.Domain)
	default:
		return text + " with no domain"
	}
}

// Pin returns the target that an apply of this plan is pinned to.
func (p *Plan) Pin() *Pin { return new(p.Request.Memory.Target.updated(p.Observation.Target)) }
