package flow

import (
	"slices"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// SelectFamilies is Select for the subjects of channels. A parameter keeps its domain wherever a transform moves it.
func SelectFamilies(families []subject.Family, selects []topology.Transform) (passing []subject.Family) {
	for _, family := range families {
		own := family.Filter()
		for _, t := range selects {
			switch in, _ := t.Filters(); {
			case t.Dest == "" && subject.Contains(in, own):
				passing = append(passing, family)
			case subject.Overlap(in, own) && family.OverlapsFilter(in):
				passing = append(passing, mapFamily(family, t))
			}
		}
	}
	return passing
}

// StoreFamilies is Store for the subjects of channels.
func StoreFamilies(s *topology.Stream, families []subject.Family) []subject.Family {
	if s.SubjectTransform == nil {
		return families
	}
	in, _ := s.SubjectTransform.Filters()
	untouched := slices.DeleteFunc(slices.Clone(families), func(family subject.Family) bool { return family.CoveredBy(in) })
	return append(untouched, SelectFamilies(families, []topology.Transform{*s.SubjectTransform})...)
}

// mapFamily sends each open {parameter} through the transform as if it were a literal, and finds it again in the result.
func mapFamily(family subject.Family, t topology.Transform) subject.Family {
	in, _ := t.Filters()
	matching, _ := subject.Intersection(family.Filter(), in)
	tokens := strings.Split(matching, ".")
	for i, part := range family.Parts {
		if tokens[i] == "*" {
			tokens[i] = part.Text
		}
	}
	mapped := subject.FromFilter(t.Map(strings.Join(tokens, ".")))
	for i, part := range mapped.Parts {
		if j := slices.IndexFunc(family.Parts, func(p subject.Part) bool { return p.Text == part.Text }); j >= 0 {
			mapped.Parts[i] = family.Parts[j]
		}
	}
	return mapped
}
