package schema_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology/schema"
)

func TestOnlyNumbersPastTheBoundAreRefused(t *testing.T) {
	for number, want := range map[string]bool{
		"0": false, "-1.7976931348623157e+308": false, "5e-324": false, "1e1100": false, strings.Repeat("9", 309): false, `"1e9999999"`: false,
		"1e-9999999": true, "1E1101": true, "0e99999999999999999999": true, "0." + strings.Repeat("0", 1100): true,
	} {
		if _, err := schema.Decode([]byte(`{"a": [1, {"b": ` + number + `}], "c": 2}`)); errors.Is(err, schema.ErrExtremeNumber) != want || err != nil && !want {
			t.Errorf("%.30s: %v", number, err)
		}
	}
	if schema.Extreme("0xe9999") {
		t.Error("a hexadecimal digit is taken for an exponent")
	}
}
