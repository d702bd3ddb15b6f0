package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/accounts"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// checkResult is what check --json prints. Contracts and objects are empty unless the bundle is valid.
type checkResult struct {
	Valid     bool              `json:"valid"`
	Findings  contract.Findings `json:"findings"`
	Digest    string            `json:"digest,omitempty"`
	Contracts []checkedContract `json:"contracts"`
	Objects   []checkedObject   `json:"objects"`
}

type checkedContract struct {
	ID       string           `json:"id"`
	Version  string           `json:"version"`
	File     string           `json:"file"`
	Profile  contract.Profile `json:"profile"`
	Channels int              `json:"channels"`
}

type checkedObject struct {
	ID        topology.ID        `json:"id"`
	Binding   string             `json:"binding,omitempty"`
	Authority topology.Authority `json:"authority"`
	Contract  string             `json:"contract"`
	Config    topology.Config    `json:"config"`
}

func checkCommand() command {
	return command{
		name:     "check",
		operands: []operand{contractsOperand("PATH")},
		summary:  "Find the mistakes in a contract or a folder of them, offline",
		details: `Each finding has a file, line and column, a code and a fix. Every environment is tried.
The json format also holds the compiled objects; github prints annotations for a GitHub Actions workflow.

Exit codes: 0 valid, 1 not valid.`,
		examples: []string{"check contracts", "check space.yaml --parameter tenant=acme --json", "check contracts --format github"},
		define: func(in *invocation) action {
			output, options := in.formatFlags(formatJSON, formatGitHub), in.compileFlags()
			return func(_ context.Context, operands []string) (int, error) {
				return runCheck(in, operands, options, output)
			}
		},
	}
}

func runCheck(in *invocation, operands []string, options *contract.Options, output *formatChoice) (int, error) {
	options.Path = operands[0]
	result := newCheckResult(contract.CheckWith(*options, accounts.Check))
	var err error
	switch {
	case output.is(formatJSON):
		encoder := json.NewEncoder(in.stdout)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(result)
	case output.is(formatGitHub):
		_, err = fmt.Fprint(in.stdout, annotations(result.Findings), result.summary(), "\n")
	default:
		_, err = fmt.Fprint(in.stdout, result.Findings, result.summary(), "\n")
	}
	if !result.Valid {
		return exitError, err
	}
	return exitClean, err
}

func newCheckResult(bundle *contract.Bundle, findings contract.Findings) checkResult {
	result := checkResult{Findings: append(contract.Findings{}, findings...), Contracts: []checkedContract{}, Objects: []checkedObject{}}
	if bundle == nil {
		return result
	}
	result.Valid, result.Digest = true, bundle.Digest
	for _, c := range bundle.Contracts {
		result.Contracts = append(result.Contracts, checkedContract{c.ID, c.Version, c.File, c.Profile, len(c.Channels)})
	}
	for _, d := range bundle.Deployments {
		for _, o := range d.Objects {
			if bundle.Definitions == nil || bundle.Definitions.Binding == d.Binding {
				result.Objects = append(result.Objects, checkedObject{o.ID, d.Binding, o.Authority, o.Contract, o.Native()})
			}
		}
	}
	return result
}

func (r checkResult) summary() string {
	if !r.Valid {
		errors := 0
		for _, f := range r.Findings {
			if f.Severity == finding.Error {
				errors++
			}
		}
		return counted(errors, "error") + "."
	}
	channels, kinds := 0, map[topology.Kind]int{}
	for _, c := range r.Contracts {
		channels += c.Channels
	}
	for _, o := range r.Objects {
		kinds[o.ID.Kind]++
	}
	parts := []string{counted(len(r.Contracts), "contract"), counted(channels, "channel")}
	for _, kind := range []topology.Kind{topology.KindStream, topology.KindConsumer, topology.KindBucket, topology.KindObjectStore} {
		if kinds[kind] > 0 {
			parts = append(parts, counted(kinds[kind], strings.ReplaceAll(string(kind), "-", " ")))
		}
	}
	if len(r.Objects) == 0 {
		parts = append(parts, "no topology")
	}
	return "Valid: " + strings.Join(parts, ", ") + "."
}

func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", count, noun)
}
