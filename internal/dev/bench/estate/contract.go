package estate

import (
	_ "embed"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
)

//go:embed contract.yaml.tmpl
var contractTemplate string

// Write writes each contract to dir as NAME.yaml, in the natscontract/v1 profile.
func (e *Estate) Write(dir string) error {
	layout, err := template.New("contract").Parse(contractTemplate)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	for _, c := range e.Contracts {
		var text strings.Builder
		if err := layout.Execute(&text, c); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, c.Name+".yaml"), []byte(text.String()), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// HasConsumers reports whether any stream of the contract has a consumer.
func (c Contract) HasConsumers() bool {
	return slices.ContainsFunc(c.Streams, func(s Stream) bool { return len(s.Consumers) > 0 })
}
