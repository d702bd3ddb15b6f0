// Package generate makes the files of a catalog, a subject library, an xRegistry document or accounts, and writes them to a
// folder without touching anything that it did not write.
package generate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/accounts"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/catalog"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/generate/library"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/xregistry"
)

// Target is a kind of output.
type Target string

// The targets.
const (
	Catalog    Target = "catalog"
	Rust       Target = "rust"
	TypeScript Target = "typescript"
	XRegistry  Target = "xregistry"
	Accounts   Target = "accounts"
)

// Targets returns the name of every target.
func Targets() []string {
	return []string{string(Catalog), string(Rust), string(TypeScript), string(XRegistry), string(Accounts)}
}

// Request says what to generate.
type Request struct {
	Target Target
	// Inspection is the JSON of an inspection for the catalog to overlay, or nil.
	Inspection []byte
	// Deployment is the JSON of an observation of the servers, for a page of the catalog, or nil.
	Deployment []byte
	// Package names a library.
	Package library.Package
	// PublicKeys holds those of the accounts, by name.
	PublicKeys map[string]string
}

// Check says what is wrong with the request, whatever the bundle.
func (r Request) Check() error {
	switch {
	case !slices.Contains(Targets(), string(r.Target)):
		return fmt.Errorf("there is no target %q; choose one of %s", r.Target, strings.Join(Targets(), ", "))
	case r.Target != Catalog && r.Inspection != nil:
		return errors.New("only a catalog shows an inspection; leave it out")
	case r.Target != Catalog && r.Deployment != nil:
		return errors.New("only a catalog shows a deployment; leave it out")
	case r.Target != Rust && r.Target != TypeScript && r.Package != library.Package{}:
		return errors.New("only a library has a package name and version; leave them out")
	case r.Target != Accounts && len(r.PublicKeys) > 0:
		return errors.New("only accounts have public keys; leave them out")
	default:
		return nil
	}
}

// Output is what one request generates. The same bundle and request always give the same output.
type Output struct {
	// Files holds the content by path, with slashes. The manifest is among them.
	Files map[string]string

	manifest string
}

// Generate returns the output of a request.
func Generate(bundle *contract.Bundle, request Request) (*Output, error) {
	err := request.Check()
	if err != nil {
		return nil, err
	}
	out := &Output{manifest: ".natscontract-" + string(request.Target) + ".json"}
	switch request.Target {
	case Catalog:
		out.Files, err = catalog.Files(bundle, request.Inspection, request.Deployment)
	case Rust:
		out.Files, err = library.Files(library.Rust(), bundle, request.Package)
	case TypeScript:
		out.Files, err = library.Files(library.TypeScript(), bundle, request.Package)
	case XRegistry:
		out.Files, err = xregistry.Files(bundle)
	case Accounts:
		out.Files, err = accountFiles(bundle, request.PublicKeys)
	}
	if err != nil {
		return nil, err
	}
	out.Files[out.manifest] = newManifest(out.Files).encode()
	return out, nil
}

func accountFiles(bundle *contract.Bundle, publicKeys map[string]string) (map[string]string, error) {
	if bundle.Partial {
		return nil, errors.New("an account's exports follow from every contract, and some have mistakes; correct those first")
	}
	derived, findings := accounts.Derive(bundle)
	if findings.Failed() {
		return nil, fmt.Errorf("no server would accept these accounts:\n%s", strings.TrimSpace(findings.String()))
	}
	if err := accounts.SetPublicKeys(derived, publicKeys); err != nil {
		return nil, err
	}
	return accounts.Files(derived)
}
