package pack_test

import (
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
