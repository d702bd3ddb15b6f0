package deployment

import (
	"errors"
	"fmt"

	"github.com/nats-io/nkeys"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// CheckInput says why an account that a user wrote cannot be judged.
func CheckInput(a account.Account) error {
	switch {
	case a.Name == "":
		return errors.New("an account has no name")
	case a.PublicKey != "" && !nkeys.IsValidPublicAccountKey(a.PublicKey):
		return errors.New("public_key is not an account's public key, which starts with A") // It may be a seed, so it is not quoted.
	}
	for _, e := range a.Exports {
		if err := checkEntry(e.Type, e.Subject); err != nil {
			return fmt.Errorf("the export %q: %w", e.Subject, err)
		}
	}
	for _, i := range a.Imports {
		err := checkEntry(i.Type, i.Subject)
		if err == nil && i.LocalSubject != "" {
			err = subject.CheckFilter(i.LocalSubject)
		}
		if err != nil {
			return fmt.Errorf("the import %q: %w", i.Subject, err)
		}
	}
	return nil
}

func checkEntry(kind account.Type, filter string) error {
	if kind != account.Stream && kind != account.Service {
		return fmt.Errorf("the type is %q, and must be stream or service", kind)
	}
	return subject.CheckFilter(filter)
}
