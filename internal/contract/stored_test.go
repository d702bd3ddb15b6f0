package contract_test

import (
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

func TestAConsumerOfASubjectThatIsNotStored(t *testing.T) {
	const (
		refunds = "streams: {s: {config: {subjects: [refunds.>]}}"
		mirror  = refunds + ", m: {config: {mirror: {name: s}}}}\n"
		own     = refunds + "}\n"
		listen  = "\noperations: {listen: {subscribe: {consumer: ‸c}}}"
		filter  = finding.Code("FILTER_STREAM")
	)
	others := func(profile string) files {
		return files{"a.yaml": v1("a", "", own), "b.yaml": v1("b", orderChannels, profile)}
	}
	for name, c := range map[string]struct {
		files   files
		code    finding.Code
		inCheck finding.Severity
	}{
		"a filter":                    {orders(own + "consumers: {c: {stream: s, config: {‸filter_subject: oders.>}}}"), filter, finding.Error},
		"one of two filters":          {orders(own + "consumers: {c: {stream: s, config: {filter_subjects: [refunds.>, ‸orders.>]}}}"), filter, finding.Error},
		"a generated filter":          {orders(own + "consumers: {c: {stream: s, ‸channels: [events]}}"), filter, finding.Error},
		"no filter":                   {orders(own + "consumers: {c: {stream: s}}" + listen), finding.ConsumerChannel, finding.Error},
		"not draining":                {orders(own + "consumers: {c: {stream: s, draining: false, ‸channels: [events]}}"), filter, finding.Error},
		"another's stream":            {others("consumers: {c: {stream: {contract: a, stream: s}, ‸channels: [events]}}"), filter, finding.Warning},
		"another's stream, described": {others("streams: {s: {authority: external}}\nconsumers: {c: {stream: s, ‸channels: [events]}}"), filter, finding.Warning},
		"another's stream, no filter": {others("consumers: {c: {stream: {contract: a, stream: s}}}" + listen), finding.ConsumerChannel, finding.Warning},
		"a mirror":                    {orders(mirror + "consumers: {c: {stream: m, ‸channels: [events]}}"), filter, finding.Warning},
		"a mirror, no filter":         {orders(mirror + "consumers: {c: {stream: m}}" + listen), finding.ConsumerChannel, finding.Warning},
		"a mirror's own filter": {
			orders("streams: {m: {config: {mirror: {name: o, filter_subject: refunds.>}}}}\nconsumers: {c: {stream: m, ‸channels: [events]}}"), filter, finding.Error,
		},
		"a mirror of unknown subjects": {files: orders("streams: {s: {authority: external}, m: {config: {mirror: {name: s}}}}\nconsumers: {c: {stream: m, channels: [events]}}")},
		"draining":                     {files: orders(own + "consumers: {c: {stream: s, draining: true, channels: [events]}}" + listen)},
		"draining, no filter":          {files: orders(own + "consumers: {c: {stream: s, draining: true}}" + listen)},
		"draining a mirror":            {files: orders(mirror + "consumers: {c: {stream: m, draining: true, channels: [events]}}")},
	} {
		t.Run(name, func(t *testing.T) {
			wantFinding(t, contract.Check, c.files, c.code, c.inCheck, "draining: true")
			wantFinding(t, contract.Compile, c.files, c.code, finding.Warning, "draining: true")
		})
	}
}

func TestDrainingDoesNotExcuseAFilterThatMissesItsChannel(t *testing.T) {
	fs := orders("streams: {s: {channels: [events]}}\nconsumers: {c: {stream: s, draining: true, channels: [‸events], config: {filter_subject: oders.>}}}")
	wantFinding(t, contract.Compile, fs, finding.ConsumerChannel, finding.Error, "oders.>")
}
