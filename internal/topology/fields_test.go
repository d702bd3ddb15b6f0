package topology_test

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

func TestEveryFieldOfTheServerHasARow(t *testing.T) {
	t.Parallel()
	wantRows(t, "stream", reflect.TypeFor[server.StreamConfig](), topology.StreamTable)
	wantRows(t, "consumer", reflect.TypeFor[server.ConsumerConfig](), topology.ConsumerTable)
}

func wantRows(t *testing.T, path string, typ reflect.Type, table *topology.Table) {
	t.Helper()
	rows := 0
	for field := range typ.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if !field.IsExported() || name == "-" {
			continue
		}
		row := table.Field(name)
		if row == nil {
			t.Errorf("%s.%s has no row", path, name)
			continue
		}
		rows++
		inner := field.Type
		for inner.Kind() == reflect.Pointer || inner.Kind() == reflect.Slice {
			inner = inner.Elem()
		}
		nested := nestedTable(row.Type)
		if isRecord := inner.Kind() == reflect.Struct && inner.PkgPath() != "time"; isRecord != (nested != nil) {
			t.Errorf("%s.%s is a %s on the server", path, name, field.Type)
		} else if isRecord {
			wantRows(t, path+"."+name, inner, nested)
		}
	}
	if rows != len(table.Fields) {
		t.Errorf("%s has %d rows, of which the server knows %d", path, len(table.Fields), rows)
	}
}

func nestedTable(typ topology.Type) *topology.Table {
	if typ.Elem != nil {
		return typ.Elem.Table
	}
	return typ.Table
}

const fieldsPreface = `---
page_title: "Fields"
description: |-
  Every field of a stream, consumer, bucket and object store, with its type, default, first server version and what changing it does.
---

# Fields

These are the keys of ~config~ in a contract. Streams and consumers use the server's own names.

A field that is dropped from a contract returns to its default, as an ordinary change. One that was never declared and is not
at its default blocks the row until it is declared or listed under ~ignore~.

| On change | Meaning |
|---|---|
| in place | An ~update~: it loses nothing and can be undone. |
| depends | An ~update~, unless the text that follows names a guard, a migration or a block. |
| one-way | Turning it on needs the ~one-way~ guard; turning it off is a migration. |
| fixed | Any change is ~migration-required~. See [Migrations](migrations.md). |
| not compared | Sent at creation, then left to operators. |

A duration is written as ~30s~ or ~7d~ and a size as ~10GiB~ or in bytes. A field with no default is off, empty or zero.
"Since" is the first server that knows the field; an empty cell stands for every supported server.
`

func TestTheFieldsPageIsCurrent(t *testing.T) {
	t.Parallel()
	const path = "../../templates/guides/fields.md"
	var page strings.Builder
	page.WriteString(strings.ReplaceAll(fieldsPreface, "~", "`"))
	for _, section := range []struct {
		title string
		table *topology.Table
	}{{"Streams", topology.StreamTable}, {"Consumers", topology.ConsumerTable}, {"Buckets", topology.BucketTable}, {"Object stores", topology.ObjectStoreTable}} {
		fmt.Fprintf(&page, "\n## %s\n\n| Field | Type | Default | Since | Meaning | On change |\n|---|---|---|---|---|---|\n", section.title)
		writeRows(&page, "", section.table)
	}
	if os.Getenv("UPDATE_GOLDEN") == "1" {
		if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if current, err := os.ReadFile(path); err != nil || string(current) != page.String() {
		t.Fatalf("%s is out of date (%v): run this test with UPDATE_GOLDEN=1", path, err)
	}
}

func writeRows(page *strings.Builder, prefix string, table *topology.Table) {
	for _, f := range table.Fields {
		if f.Internal {
			continue
		}
		change := f.Change
		if f.Effect != "" {
			change = strings.TrimSpace("**" + string(f.Effect) + "** " + change)
		}
		doc, nested := f.Doc, nestedTable(f.Type)
		if f.Name == "sources" {
			doc, nested = doc+" Each has the fields of `mirror`.", nil
		}
		fmt.Fprintf(page, "| `%s%s` | %s | %s | %s | %s | %s |\n", prefix, f.Name, typeName(f.Type), f.Default, release(f.Since), doc, change)
		if nested != nil {
			writeRows(page, prefix+f.Name+".", nested)
		}
	}
}

func release(v topology.Version) string {
	if !topology.V2_11.Before(v) {
		return ""
	}
	return strings.TrimSuffix(v.String(), ".0")
}

func typeName(typ topology.Type) string {
	switch typ.Form {
	case topology.List:
		return "list of " + typeName(*typ.Elem) + "s"
	case topology.Enum:
		var values []string
		for _, value := range typ.Values {
			if values = append(values, "`"+value+"`"); typ.ValueSince[value] != (topology.Version{}) {
				values[len(values)-1] += " (" + release(typ.ValueSince[value]) + ")"
			}
		}
		return strings.Join(values, ", ")
	default:
	}
	name := map[topology.Form]string{
		topology.Text: "string", topology.Bool: "boolean", topology.Count: "integer", topology.Size: "size",
		topology.Duration: "duration", topology.Time: "RFC 3339 time", topology.Map: "map of strings", topology.Record: "object",
	}[typ.Form]
	if typ.Limit {
		name += " or `unlimited`"
	}
	return name
}
