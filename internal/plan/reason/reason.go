// Package reason holds, as data, why a row has its verdict. The codes are public; package report has their words.
package reason

import (
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
	"github.com/natscontract/terraform-provider-natscontract/internal/plan/verdict"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// Reason is a code and what it is about. It holds names, and never a value that was observed.
type Reason struct {
	Code string
	// Verdict is what the reason makes of a row; empty for one that only informs, or that arises at apply.
	Verdict verdict.Verdict
	// Object is the other party, if there is one.
	Object topology.ID
	// Fields are those of the row's own object.
	Fields topology.FieldSet
	// Detail is a name, a version, or a clause from a lower layer; Fix is that layer's advice.
	Detail, Fix string
	// State is what became of the read behind an unobserved row.
	State live.State
}

// About names the other party.
func (r Reason) About(object topology.ID) Reason {
	r.Object = object
	return r
}

// In names the fields.
func (r Reason) In(fields topology.FieldSet) Reason {
	r.Fields = fields
	return r
}

// With adds the detail.
func (r Reason) With(detail string) Reason {
	r.Detail = detail
	return r
}

// After adds the result of the read that failed.
func (r Reason) After(read live.Status) Reason {
	r.State = read.State
	return r.With(read.Reason)
}

// Error lets apply return a reason as the failure of a write.
func (r Reason) Error() string { return r.Code }
