package topology

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// ChosenKey is the metadata key that lists the defaults which the server picked for an object by
// limits that it does not show. Without it they could not be told from values set by hand.
const ChosenKey = "natscontract.defaults"

func chosenEntry(f *Field, config Config) string {
	return f.Name + "=" + strconv.FormatInt(f.In(config).Int(), 10)
}

// chosenIn returns the fields of an observed config that still have the value listed under ChosenKey, or remembered from it.
func chosenIn(observed Config, remembered string) FieldSet {
	listed := strings.TrimSpace((*metadata(observed))[ChosenKey] + " " + remembered)
	if listed == "" {
		return 0
	}
	var set FieldSet
	for f := range observed.Table().In(observed.Table().ServerChosen()) {
		if slices.Contains(strings.Fields(listed), chosenEntry(f, observed)) {
			set = set.With(f)
		}
	}
	return set
}

// Chosen returns the value for ChosenKey of an object that is as wanted: what the server chose in the write just read
// back, and before. State remembers it too, since an application's update erases the key.
func (r Resolution) Chosen(observed Config, remembered string) string {
	chosen := chosenIn(observed, remembered)
	if r.LeftToServer != 0 {
		chosen |= r.LeftToServer & Diff(Normal(observed), r.Want)
	}
	var entries []string
	for f := range observed.Table().In(chosen) {
		entries = append(entries, chosenEntry(f, observed))
	}
	return strings.Join(entries, " ")
}

// ChosenRequest returns the update that lists that under ChosenKey, or nil if there is nothing to add.
func (r Resolution) ChosenRequest(live string, observed Config) (json.RawMessage, error) {
	chosen := r.Chosen(observed, "")
	if chosen == (Resolution{}).Chosen(observed, "") {
		return nil, nil
	}
	return sjson.SetBytes([]byte(live), metadataPath(ChosenKey), chosen)
}

func metadataPath(key string) string { return "metadata." + gjson.Escape(key) }

// Inherited returns, by field name, the values that an in-sync consumer has from the limits of its
// stream or account. They remain defaults after those limits change.
func (o *Object) Inherited(observed Config) map[string]int64 {
	c, ok := observed.(*Consumer)
	if !ok || c.InactiveThreshold == 0 && c.MaxAckPending == defaultMaxAckPending {
		return nil
	}
	var inherited map[string]int64
	for f := range ConsumerTable.In(SetOf(OfConsumer.MaxAckPending, OfConsumer.InactiveThreshold) &^ (o.Declared | o.Ignore)) {
		if !f.IsZero(c) {
			if inherited == nil {
				inherited = map[string]int64{}
			}
			inherited[f.Name] = f.In(c).Int()
		}
	}
	return inherited
}
