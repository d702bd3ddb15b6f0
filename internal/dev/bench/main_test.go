package main

import (
	"io"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
)

func TestSmallRunCountsWhatAPlanSends(t *testing.T) {
	t.Setenv(tfcli.ProviderVariable, tftest.Provider(t))
	var out strings.Builder
	if err := run(t.Context(), []string{"-small", "-runs=1", "-scenarios=2000"}, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"connections of a no-change plan | 1 | 1 | not judged |", "| plan with 5% drift |", "| beside the baseline |"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("want %q in:\n%s", want, &out)
		}
	}
}

func TestUnknownScenarioIsRefused(t *testing.T) {
	t.Parallel()
	if _, err := parseOptions([]string{"-scenarios=30,31"}, io.Discard); err == nil || !strings.Contains(err.Error(), `named "31"`) {
		t.Errorf("got %v", err)
	}
}
