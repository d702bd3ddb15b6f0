package main

import (
	"io"
	"maps"
	"strings"
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
	"github.com/natscontract/terraform-provider-natscontract/internal/migrate/procedure"
)

func TestRelayIsMeasuredWithoutTheNatsCLI(t *testing.T) {
	testbroker.Start(t).NeedLevel(t, 2)
	t.Setenv(tfcli.ProviderVariable, tftest.Provider(t))
	var out strings.Builder
	if err := run(t.Context(), strings.Fields("-scenarios=migration -runs=1 -sizes=1 -payloads=1024 -readers=busy"), &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	if got := out.String(); !strings.Contains(got, "| R1, 1 MB of 1024 B | 1 |") || !strings.Contains(got, "| hand-back |") || strings.Contains(got, "nats CLI") {
		t.Errorf("got:\n%s", got)
	}
}

func TestVerifyFindsALostMessage(t *testing.T) {
	t.Parallel()
	for name, lost := range map[string]int{"of the history": 3, "of a publisher": 6} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := testbroker.Start(t)
			b.Must(t, "STREAM.CREATE.BENCH", `{"name": "BENCH", "subjects": ["bench.*"]}`)
			clients, err := newTraffic(b, 1, 100)
			if err != nil {
				t.Fatal(err)
			}
			defer clients.close()
			if err := clients.fill(t.Context(), 5); err != nil {
				t.Fatal(err)
			}
			clients.publish(t.Context(), busyReader)
			if err := clients.verify(t.Context()); err != nil {
				t.Fatal(err)
			}
			b.Must(t, "STREAM.MSG.DELETE.BENCH", map[string]int{"seq": lost})
			if err := clients.verify(t.Context()); err == nil || !strings.HasSuffix(err.Error(), "renumbered: 1") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestStepLastsUntilTheNextIsLogged(t *testing.T) {
	t.Parallel()
	got, err := stepTimes(`2026-05-01T10:00:00.000+0200 [INFO]  provider.p: Migrating stream/BENCH: percent=0 step=copy
2026-05-01T10:00:01.000+0200 [INFO]  provider.p: Migrating stream/BENCH: step=copy percent=60
2026-05-01T10:00:01.500+0200 [INFO]  provider.p: Migrating stream/BENCH: percent=0 step=unlock
2026-05-01T10:00:01.750+0200 [INFO]  provider.p: Wrote stream/BENCH: done=1
`)
	if want := (map[procedure.Step]float64{procedure.Copy: 1.5, procedure.Unlock: 0.25}); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}
