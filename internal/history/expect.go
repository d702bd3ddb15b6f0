package history

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
)

// ErrWrongTarget says that a connection does not lead to the expected account, user, cluster or domain.
var ErrWrongTarget = errors.New("wrong target")

// Expect names the intended target. An empty field accepts any.
type Expect struct{ Account, User, Cluster, Domain string }

// Check fails unless a target is the expected one.
func (e Expect) Check(t live.Target) error {
	var wrong []string
	differ := func(what, expected, actual, shown string) {
		if expected != "" && expected != actual {
			wrong = append(wrong, fmt.Sprintf("expected %s %q, but reached %s", what, expected, shown))
		}
	}
	account := Describe("account", t.Account)
	if cmp.Or(t.AccountName, t.Account) != t.Account {
		account += fmt.Sprintf(" (named %q; expect takes the public key, as names need not be unique)", t.AccountName)
	}
	if t.HomeAccount != "" && t.HomeAccount != t.Account {
		account += fmt.Sprintf(", linked to account %q", t.HomeAccount)
	}
	if e.Account != t.HomeAccount {
		differ("account", e.Account, t.Account, account)
	}
	differ("user", e.User, t.User, Describe("user", t.User))
	differ("cluster", e.Cluster, t.Cluster, Describe("cluster", t.Cluster))
	differ("domain", e.Domain, t.Domain, Describe("domain", t.Domain))
	if wrong == nil {
		return nil
	}
	return fmt.Errorf("%w: %s; check the servers, credentials and domain, or correct expect", ErrWrongTarget, strings.Join(wrong, "; "))
}

// Describe names one part of a target, which may be empty.
func Describe(what, name string) string {
	if name == "" {
		return "no " + what
	}
	return fmt.Sprintf("%s %q", what, name)
}
