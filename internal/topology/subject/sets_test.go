package subject_test

import (
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

func TestIntersectionMatchesExactlyWhatBothFiltersDo(t *testing.T) {
	filters, subjects := allFilters(), allSubjects()
	for _, a := range filters {
		for _, b := range filters {
			both, some := subject.Intersection(a, b)
			for _, s := range subjects {
				if want := server.SubjectMatchesFilter(s, a) && server.SubjectMatchesFilter(s, b); want != (some && server.SubjectMatchesFilter(s, both)) {
					t.Fatalf("%s and %s give %q, which is wrong about %s", a, b, both, s)
				}
			}
		}
	}
}

// The offline rules run on a config before all of its mistakes are known.
func TestIntersectionOfAnInvalidFilterIsInvalid(t *testing.T) {
	if both, _ := subject.Intersection("a.", "a"); subject.ValidFilter(both) {
		t.Errorf("got %q", both)
	}
}
