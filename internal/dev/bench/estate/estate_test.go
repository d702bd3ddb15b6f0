package estate_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/bench/estate"
)

func TestEstatesCompileCleanlyToTheirSize(t *testing.T) {
	t.Parallel()
	for shape, objects := range map[estate.Shape]int{
		{Streams: 500, Consumers: 3, Contracts: 200}:          2000,
		{Streams: 1, Consumers: 1000}:                         1001,
		{Streams: 1, Keys: 1024}:                              1026,
		{Streams: 10, Consumers: 2, Channels: 4, Replicas: 3}: 30,
	} {
		dir := t.TempDir()
		if err := estate.Generate(shape).Write(dir); err != nil {
			t.Fatal(err)
		}
		bundle, findings := contract.Compile(contract.Options{Path: dir})
		if len(findings) > 0 {
			t.Fatalf("%+v: %v", shape, findings)
		}
		got := 0
		for _, object := range bundle.Definitions.Objects {
			got += 1 + len(object.Seeds)
		}
		if got != objects || shape.Objects() != objects {
			t.Errorf("%+v compiles to %d objects and counts %d, want %d", shape, got, shape.Objects(), objects)
		}
	}
}

func TestSeedDecidesTheEstate(t *testing.T) {
	t.Parallel()
	generate := func(seed uint64) *estate.Estate {
		return estate.Generate(estate.Shape{Seed: seed, Streams: 5, Consumers: 2})
	}
	if diff := cmp.Diff(generate(1), generate(1)); diff != "" {
		t.Errorf("one seed gave two estates:\n%s", diff)
	}
	if cmp.Equal(generate(1), generate(2)) {
		t.Error("two seeds gave one estate")
	}
}
