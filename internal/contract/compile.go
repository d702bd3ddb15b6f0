package contract

import "github.com/natscontract/terraform-provider-natscontract/internal/finding"

// Compile reads and checks a bundle. The bundle is nil exactly when a finding is an error.
func Compile(options Options) (*Bundle, Findings) {
	return nil, Findings{finding.New(finding.NoContract, finding.Position{File: options.Path}, "The compiler is not written yet.")}
}
