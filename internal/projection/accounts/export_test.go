package accounts

import (
	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
)

// Unchecked returns the accounts that Derive withholds after a finding, so that a server can confirm it.
func Unchecked(bundle *contract.Bundle) []account.Account { return newDerivation(bundle).list }
