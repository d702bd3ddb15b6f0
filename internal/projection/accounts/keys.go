package accounts

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nkeys"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
)

// SetPublicKeys gives accounts their keys, by name: every account or none. An error never quotes a key, which may be a seed.
func SetPublicKeys(accounts []account.Account, keys map[string]string) error {
	if len(keys) == 0 {
		return nil
	}
	names := make([]string, len(accounts))
	for i, a := range accounts {
		names[i] = a.Name
	}
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		if _, _, err := nkeys.DecodeSeed([]byte(name)); err == nil {
			return errors.New("a secret seed stands in the place of an account's name; give the name, and its public key")
		}
		if _, found := slices.BinarySearch(names, name); !found {
			return fmt.Errorf("no contract names the account %s. %s", text.Quote(name), strings.TrimSuffix(finding.Suggest(name, names, ""), "."))
		}
	}
	for i, name := range names {
		if accounts[i].PublicKey = keys[name]; !nkeys.IsValidPublicAccountKey(keys[name]) {
			return fmt.Errorf("the account %s has no valid public key; give its 56 characters, which start with A", text.Quote(name))
		}
	}
	return nil
}
