package history

import (
	"cmp"
	"fmt"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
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

// PinTo returns the pin that an apply to a target leaves. It keeps a known account when the target names none.
func (m Memory) PinTo(t live.Target) *Pin {
	pin := PinOf(t)
	if m.Target != nil {
		pin.Account = cmp.Or(pin.Account, m.Target.Account)
	}
	return &pin
}

// Describe names the pinned target.
func (p Pin) Describe() string {
	account := "an unidentified account"
	if p.Account != "" {
		account = "account " + text.Quote(p.Account)
	}
	switch {
	case p.APIPrefix != "":
		return account + " under API prefix " + text.Quote(p.APIPrefix)
	case p.Domain != "":
		return account + " in domain " + text.Quote(p.Domain)
	default:
		return account + " with no domain"
	}
}

// StillAt fails unless a connection leads where it did when it was opened.
func StillAt(opened, now live.Target) error {
	if PinOf(opened) != PinOf(now) {
		return fmt.Errorf("%w: the connection no longer leads to the account and domain that it was opened to", ErrWrongTarget)
	}
	return nil
}

// At returns the memory that holds for what was observed: this one on the pinned target, none on a target that expect
// names in its place, and an error on any other. Anonymous says that the account is unknown by choice.
func (m Memory) At(observation *live.Observation, expect Expect, anonymous bool) (Memory, error) {
	if m.Target == nil {
		return m, nil
	}
	pinned, reached := *m.Target, PinOf(observation.Target)
	otherPlace := pinned.Domain != reached.Domain || pinned.APIPrefix != reached.APIPrefix
	otherAccount := pinned.Account != reached.Account
	switch {
	case reached.Account == "":
		// Credentials that went missing lead to the server's default account.
		otherAccount = otherAccount && !anonymous
	case pinned.Account == "":
		var read live.Status
		if otherAccount, read = m.lostEverything(observation); !read.Known() {
			return m, fmt.Errorf("cannot tell whether this topology was applied to %s, as its objects could not be read: %s", reached.Describe(), read.Reason)
		}
		otherAccount = otherAccount && !otherPlace
	}
	switch {
	case !otherAccount && !otherPlace:
		return m, nil
	case (!otherAccount || expect.Account != "") && (!otherPlace || expect.Domain != ""):
		return Memory{}, nil
	}
	way := "name the new target in the provider's expect (account, domain)"
	if otherAccount && reached.Account == "" || otherPlace && reached.Domain == "" {
		way = "remove the resource from the state with `terraform state rm`, which deletes nothing"
	}
	return m, fmt.Errorf("%w: this topology was applied to %s, but the provider now reaches %s. Check the servers, credentials and domain. "+
		"To move on purpose, %s; its history then starts afresh", ErrWrongTarget, pinned.Describe(), reached.Describe(), way)
}

// lostEverything reports whether the managed objects are all gone, and the status of the reads that say so.
// One that is still there shows that only the credentials are new.
func (m Memory) lostEverything(observation *live.Observation) (lost bool, read live.Status) {
	read.State = live.Present
	server := observation.Server()
	for id, record := range m.Objects {
		switch seen := observation.Object(id); {
		case record.Released, seen.Status == live.NotRead:
		case !seen.Known():
			read = seen.Status
		case seen.State == live.Present && m.Created(id, seen, server) == record.Created:
			return false, seen.Status
		default:
			lost = true
		}
	}
	return lost, read
}
