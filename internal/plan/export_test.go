package plan

import "github.com/natscontract/terraform-provider-natscontract/internal/topology"

// Rule and Rules open the table to the tests.
type Rule = rule

var Rules = &rules

func (r rule) Field() *topology.Field { return r.field }

func (r rule) Refusal() string { return string(r.refusal.Verdict) }
