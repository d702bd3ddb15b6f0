package permissions_test

import (
	"context"
	"errors"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/projection/permissions"
)

// startUp makes one kind of call, create or create-or-update, for each object that testdata/creators/shop.yaml creates.
func (s *shop) startUp(t *testing.T, orUpdate bool) {
	t.Helper()
	stream, consumer, bucket, objectStore := s.js.CreateStream, s.js.CreateConsumer, s.js.CreateKeyValue, s.js.CreateObjectStore
	if orUpdate {
		stream, consumer, bucket, objectStore = s.js.CreateOrUpdateStream, s.js.CreateOrUpdateConsumer, s.js.CreateOrUpdateKeyValue, s.js.CreateOrUpdateObjectStore
	}
	must(stream(s.ctx, jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.>"}}))(t)
	for _, config := range []jetstream.ConsumerConfig{
		{Durable: "all"},
		{Durable: "one", FilterSubject: "orders.eu.>"},
		{Durable: "two", FilterSubjects: []string{"orders.us.*", "orders.eu.*"}},
		{Durable: "free", FilterSubject: "orders.any"},
	} {
		must(consumer(s.ctx, "ORDERS", config))(t)
	}
	must(bucket(s.ctx, jetstream.KeyValueConfig{Bucket: "carts"}))(t)
	must(objectStore(s.ctx, jetstream.ObjectStoreConfig{Bucket: "receipts"}))(t)
}

func TestAnApplicationCreatesWhatItsContractSaysItDoes(t *testing.T) {
	for name, c := range map[string]struct {
		orUpdate   bool
		connection permissions.Connection
		options    []testbroker.Option
		selected   []string
	}{
		"create":           {},
		"create or update": {orUpdate: true},
		"in a domain":      {orUpdate: true, connection: permissions.Connection{Domain: "hub"}, options: []testbroker.Option{testbroker.Domain("hub")}},
		"not selected":     {selected: []string{"urn:ledger"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startShop(t, compile(t, "testdata/creators", c.selected...), c.connection, c.options...)
			s.startUp(t, c.orUpdate)
			s.startUp(t, c.orUpdate) // A restart finds the objects there.
			if _, err := s.js.CreateKeyValue(s.ctx, jetstream.KeyValueConfig{Bucket: "carts", History: 5}); !errors.Is(err, jetstream.ErrBucketExists) {
				t.Errorf("creating the bucket with another config gives %v", err)
			}
			s.wantNoViolation(t)
		})
	}
}

func TestCreatingAnObjectAllowsNothingMore(t *testing.T) {
	t.Parallel()
	s := startShop(t, compile(t, "testdata/creators"), permissions.Connection{})
	for _, request := range []string{
		"STREAM.CREATE.AUDIT", "STREAM.UPDATE.AUDIT", "STREAM.CREATE.PLAIN", "STREAM.CREATE.LEDGER", "STREAM.UPDATE.LEDGER",
		"STREAM.DELETE.ORDERS", "STREAM.PURGE.ORDERS", "STREAM.INFO.ORDERS", "STREAM.MSG.GET.ORDERS", "STREAM.DELETE.KV_carts", "STREAM.PURGE.OBJ_receipts",
		"CONSUMER.CREATE.ORDERS.bound", "CONSUMER.CREATE.ORDERS.ledger", "CONSUMER.CREATE.ORDERS.one", "CONSUMER.CREATE.ORDERS.one.orders.us.x",
		"CONSUMER.CREATE.ORDERS.all.orders.eu", "CONSUMER.CREATE.KV_carts.x", "CONSUMER.DELETE.ORDERS.all", "CONSUMER.MSG.NEXT.ORDERS.all",
	} {
		s.wantDenied(t, request, func(context.Context) { _ = s.nc.Publish("$JS.API."+request, nil) })
	}
	s.wantDenied(t, "$KV.carts.k", func(context.Context) { _ = s.nc.Publish("$KV.carts.k", nil) })
}
