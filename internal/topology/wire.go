package topology

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
)

// Decoded says what Decode found besides values.
type Decoded struct {
	// Present holds the top-level fields that the JSON names, with whatever value.
	Present FieldSet
	// UnknownSet and UnknownZero count the keys, at any depth, that have no row, by whether they hold
	// a value. Their names are left out on purpose: they come from the broker and must not be printed.
	UnknownSet, UnknownZero int
}

// Decode reads native JSON into config, as it is written. An error names the field, never the value.
func Decode(native string, config Config) (Decoded, error) {
	return config.Table().Decode(native, config)
}

// Decode reads JSON into record, a pointer to the struct that the table describes.
func (t *Table) Decode(native string, record any) (Decoded, error) {
	var d Decoded
	var err error
	d.Present, err = d.record(t, gjson.Parse(native), reflect.ValueOf(record).Elem())
	return d, err
}

func (d *Decoded) record(t *Table, from gjson.Result, to reflect.Value) (present FieldSet, err error) {
	if !from.IsObject() {
		return 0, errWrongType
	}
	from.ForEach(func(key, value gjson.Result) bool {
		f := t.byName[key.Str]
		switch {
		case f != nil:
			present = present.With(f)
			if err = d.value(&f.Type, value, to.Field(f.index)); err != nil {
				err = fmt.Errorf("%s: %w", f.Name, err)
			}
		case isZeroJSON(value):
			d.UnknownZero++
		default:
			d.UnknownSet++
		}
		return err == nil
	})
	return present, err
}

var errWrongType = fmt.Errorf("not a value of the field's type")

func (d *Decoded) value(t *Type, from gjson.Result, to reflect.Value) (err error) {
	switch form := t.Form; {
	case from.Type == gjson.Null:
	case (form == Text || form == Enum) && from.Type == gjson.String:
		to.SetString(from.Str)
	case form == Bool && from.IsBool():
		to.SetBool(from.Bool())
	case form == Count || form == Size || form == Duration:
		return setNumber(from.Raw, to)
	case form == Time:
		if to.Addr().Interface().(*time.Time).UnmarshalText([]byte(from.Str)) != nil {
			return errWrongType
		}
	case form == List && from.IsArray():
		to.SetZero()
		from.ForEach(func(_, item gjson.Result) bool {
			to.Grow(1)
			to.SetLen(to.Len() + 1)
			err = d.value(t.Elem, item, to.Index(to.Len()-1))
			return err == nil
		})
	case form == Map && from.IsObject():
		entries := map[string]string{}
		from.ForEach(func(key, value gjson.Result) bool {
			entries[key.Str] = value.String()
			return true
		})
		to.Set(reflect.ValueOf(entries))
	case form == Record:
		if to.Kind() == reflect.Pointer {
			to.Set(reflect.New(to.Type().Elem()))
			to = to.Elem()
		}
		_, err = d.record(t.Table, from, to)
	default:
		return errWrongType
	}
	return err
}

// Numbers are read from their text: nanoseconds pass 2^53 after 104 days.
func setNumber(digits string, to reflect.Value) error {
	if to.CanUint() {
		n, err := strconv.ParseUint(digits, 10, 64)
		if err != nil {
			return errWrongType
		}
		to.SetUint(n)
		return nil
	}
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return errWrongType
	}
	to.SetInt(n)
	return nil
}

func isZeroJSON(v gjson.Result) bool {
	switch v.Type {
	case gjson.True:
		return false
	case gjson.Number:
		return v.Num == 0
	case gjson.String:
		return v.Str == "" || v.Str == "0001-01-01T00:00:00Z"
	case gjson.JSON:
		zero := true
		v.ForEach(func(_, member gjson.Result) bool {
			zero = v.IsObject() && isZeroJSON(member)
			return zero
		})
		return zero
	default:
		return true
	}
}

// Encode returns config as native JSON, without its zero fields.
func Encode(config Config) json.RawMessage { return marshal(config) }

// marshal leaves ">" readable, which json.Marshal would escape in every subject.
func marshal(v any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic("topology: a plain value did not encode: " + err.Error())
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}
