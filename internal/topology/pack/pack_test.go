package pack_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology/pack"
)

func TestDecodeSaysWhyAValueIsUnreadable(t *testing.T) {
	encoded := pack.Encode("test.1", []byte("a document"))
	if got, err := pack.Decode("test.1", encoded); got != "a document" || err != nil {
		t.Fatalf("the round trip gives %q, %v", got, err)
	}
	for value, want := range map[string]string{
		encoded[:len(encoded)-4]:                        "cut short",
		strings.Replace(encoded, "test.1", "test.2", 1): "newer release",
		"a secret": "not a value that this provider wrote",
	} {
		if _, err := pack.Decode("test.1", value); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Decode(%q) fails with %v, want %q", value, err, want)
		}
	}
}

// A changed string is a change in plan.
func TestEncodingDoesNotDependOnWhatWasEncodedBefore(t *testing.T) {
	document := func(lines int) (text []byte) {
		for i := range lines {
			text = fmt.Appendf(text, "stream/S%d has %d messages\n", i%97, i*i%1013)
		}
		return text
	}
	first := map[int]string{}
	for _, lines := range []int{3, 200, 20000, 200, 3, 20000, 20000, 3} {
		if encoded := pack.Encode("test.1", document(lines)); first[lines] == "" {
			first[lines] = encoded
		} else if encoded != first[lines] {
			t.Errorf("%d lines now encode differently", lines)
		}
	}
}
