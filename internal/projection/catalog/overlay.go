package catalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/report"
)

// Inspection is the time and scope of an overlaid inspection.
type Inspection struct {
	ObservedAt time.Time     `json:"observedAt"`
	Binding    string        `json:"binding"`
	Server     report.Server `json:"server"`
	Account    string        `json:"account"`
	Complete   bool          `json:"complete"`
	Undeclared []string      `json:"undeclared"`
	Limits     []string      `json:"limits"`
}

// Status is what an inspection says of an object.
type Status string

// The statuses.
const (
	InSync  Status = "in-sync"
	Differs Status = "differs"
	Absent  Status = "absent"
	// Unknown was not observed, which says nothing of whether it exists.
	Unknown Status = "unknown"
)

var statuses = []Status{InSync, Differs, Absent, Unknown}

// Observed is an object's part of an inspection. It leaves out the row's reason, which may hold values.
type Observed struct {
	Status      Status          `json:"status"`
	Observation live.State      `json:"observation"`
	Verdict     verdict.Verdict `json:"verdict,omitempty"`
	Guards      []string        `json:"guards,omitempty"`
	Fields      []string        `json:"fields,omitempty"`
}

// decodeSaved reads the JSON that a command printed.
func decodeSaved(saved []byte, into any) error {
	// PowerShell saves a command's output with a byte order mark, or as UTF-16.
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

func decodeInspection(saved []byte) (*report.Inspection, error) {
	var in report.Inspection
	err := decodeSaved(saved, &in)
	if err == nil && (in.ObservedAt.IsZero() || in.Rows == nil || in.Matching == nil) {
		err = errors.New("it lacks observed_at, rows or matching")
	}
	if err != nil {
		return nil, fmt.Errorf("the inspection cannot be read (%w); give what `inspect --json` prints, or the json of a natscontract_inspection", err)
	}
	return &in, nil
}

// overlay gives every object a status: whatever the inspection does not name is unknown.
func (g *Graph) overlay(bundle *contract.Bundle, in *report.Inspection) error {
	binding := in.Binding
	definitions := bundle.Deployment(binding)
	if definitions == nil {
		return fmt.Errorf("the inspection is of the binding %q, and these contracts have no such binding; inspect them, or name the same binding", binding)
	}
	if chosen := bundle.Definitions; chosen != nil && chosen.Binding == binding {
		definitions = chosen // Under select, an inspection covers only this part.
	}
	if in.Definitions != definitions.Digest() {
		return errors.New("the inspection compared the broker with other definitions than these; " +
			"inspect again, with the same contracts, environment, binding, selection and parameters")
	}
	g.Inspection = &Inspection{in.ObservedAt.UTC(), binding, in.Server, in.Account, in.Complete, in.Undeclared, in.Limits}
	seen := map[string]*Observed{}
	for _, id := range in.Matching {
		seen[id] = &Observed{Status: InSync, Observation: live.Present, Verdict: verdict.InSync}
	}
	for id, row := range in.Rows {
		seen[id] = &Observed{statusOf(row), row.Observation, row.Verdict, row.Guards, row.Fields}
	}
	for _, n := range ofKind(g.Nodes, KindStream, KindConsumer, KindBucket, KindObjectStore, KindKey, KindRemoteStream) {
		if n.Object != nil && n.Binding == binding {
			n.Observed = seen[n.Object.ID.String()]
		}
		if n.Observed == nil {
			n.Observed = &Observed{Status: Unknown, Observation: live.Unvisited}
		}
	}
	return nil
}

func statusOf(row report.InspectionRow) Status {
	switch {
	case row.Observation == live.NotFound:
		return Absent
	case row.Observation == live.Present && row.Verdict != verdict.Unobserved:
		return Differs
	default:
		return Unknown
	}
}

// tally counts the statuses among nodes, as in "3 in-sync, 1 unknown".
func tally(nodes []*Node) string {
	counts := map[Status]int{}
	for _, n := range nodes {
		if n.Observed != nil {
			counts[n.Observed.Status]++
		}
	}
	var parts []string
	for _, status := range statuses {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return strings.Join(parts, ", ")
}
