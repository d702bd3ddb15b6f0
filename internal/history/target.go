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
	// HomeAccount is that of live.Target. Where either side lacks it, it decides nothing.
	HomeAccount string `json:"home_account,omitempty"`
}

// PinOf returns the pin of a target.
func PinOf(t live.Target) Pin {
	return Pin{Account: t.Account, Domain: t.Domain, APIPrefix: t.APIPrefix, HomeAccount: t.HomeAccount}
}

// PinTo returns the pin that an apply to a target leaves. It keeps a known account when the target names none.
func (m Memory) PinTo(t live.Target) *Pin {
	pin := PinOf(t)
	if m.Target != nil {
		pin.Account = cmp.Or(pin.Account, m.Target.Account)
		pin.HomeAccount = cmp.Or(pin.HomeAccount, m.Target.HomeAccount)
	}
	return &pin
}

// Describe names the pinned target. It leaves out the home account, so that learning it changes no plan.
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

// otherHome reports whether the streams are known to be in different accounts.
func (p Pin) otherHome(other Pin) bool {
	return p.HomeAccount != "" && other.HomeAccount != "" && p.HomeAccount != other.HomeAccount
}

// StillAt fails unless a connection leads where it did when it was opened.
func StillAt(opened, now live.Target) error {
	before, after := PinOf(opened), PinOf(now)
	if !before.otherHome(after) {
		after.HomeAccount = before.HomeAccount
	}
	if before != after {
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
	// Two leaves may use one name for different accounts of their hub, so that name cannot vouch for a move between them.
	relinked := !otherAccount && !otherPlace && pinned.otherHome(reached)
	switch {
	case relinked && expect.Account != reached.HomeAccount:
		return m, fmt.Errorf("%w: this topology's streams are in account %s, as their servers name it, but the provider now reaches account %[3]s there. "+
			"Check the servers, and the credentials of the leaf link. To move on purpose, set the provider's expect.account to %[3]s; its history then starts afresh",
			ErrWrongTarget, text.Quote(pinned.HomeAccount), text.Quote(reached.HomeAccount))
	case !otherAccount && !otherPlace && !relinked:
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
