package document_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/natscontract/terraform-provider-natscontract/internal/contract/document"
	"github.com/natscontract/terraform-provider-natscontract/internal/contract/finding"
)

const (
	cleanYAML = "# A comment\né: 😀\nlist:\n  - a/b\n  - {n: 9223372036854775807}\n"
	cleanJSON = "{\n  \"é\": \"😀\",\n  \"list\": [\"a/b\",\n    {\"n\": 9223372036854775807}]\n}\n"
	cleanTree = `{"list":["a/b",{"n":9223372036854775807}],"é":"😀"}`
)

func parse(t *testing.T, name, content string) *document.Node {
	t.Helper()
	root, findings := document.Parse(name, []byte(content))
	if len(findings) > 0 {
		t.Fatalf("%q:\n%s", content, findings)
	}
	return root
}

func utf16(order unicode.Endianness, mark unicode.BOMPolicy, text string) string {
	encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
	return encoded
}

func TestFilesAsPeopleSaveThemReadAlike(t *testing.T) {
	for name, c := range map[string]struct{ clean, position string }{"a.yaml": {cleanYAML, "a.yaml:5:9"}, "a.JSON": {cleanJSON, "a.JSON:4:11"}} {
		for _, content := range []string{
			c.clean, "\ufeff" + c.clean, strings.ReplaceAll(c.clean, "\n", "\r\n"), strings.ReplaceAll(c.clean, "\n", "\r"), strings.TrimSpace(c.clean),
			utf16(unicode.LittleEndian, unicode.UseBOM, c.clean), utf16(unicode.BigEndian, unicode.UseBOM, c.clean),
		} {
			root := parse(t, name, content)
			if at := root.Get("list").Items()[1].Get("n").Position().String(); string(root.JSON()) != cleanTree || at != c.position {
				t.Errorf("%q reads as %s, with n at %s", content, root.JSON(), at)
			}
		}
	}
	for content, name := range map[string]string{
		"%YAML 1.2\n---\n" + cleanYAML: "a.yaml", "---\n" + cleanYAML + "---\n": "a.yaml", cleanYAML + "...\n": "a.yaml", cleanJSON: "a.yaml",
		strings.NewReplacer("😀", `\ud83d\ude00`, "/", `\/`, "  ", "\t").Replace(cleanJSON): "a.json",
	} {
		if got := string(parse(t, name, content).JSON()); got != cleanTree {
			t.Errorf("%q reads as %s", content, got)
		}
	}
}

func TestScalarsKeepTheirMeaning(t *testing.T) {
	for written, want := range map[string]string{
		"1.10": "1.10", "010": `"010"`, "0x10": "16", "1_000": "1000", "+5": "5", ".5": "0.5", "99999999999999999999": "99999999999999999999",
		"2024-01-02": `"2024-01-02"`, "yes": `"yes"`, "True": "true", "~": "null", ".inf": `".inf"`, "'1'": `"1"`, "!!str 1": `"1"`,
		"{200: a, null: b}": `{"200":"a","null":"b"}`, `"a>\u0001"`: `"a>\u0001"`,
	} {
		if got := string(parse(t, "a.yaml", "v: "+written).Get("v").JSON()); got != want {
			t.Errorf("%s reads as %s, want %s", written, got, want)
		}
	}
	for written, want := range map[string]string{
		"1e3": "1000 true", "9007199254740993.0": "9007199254740993 true", "1.5": "0 false", "1e-999999999": "0 false", "1e999999999": "0 false", "9223372036854775808": "0 false",
	} {
		if got := fmt.Sprint(document.ParseInt(written)); got != want {
			t.Errorf("%s is the integer %s, want %s", written, got, want)
		}
	}
}

var broken = []struct {
	name, content string
	code          finding.Code
	at, says      string
}{
	{"a.yaml", "a:\n  b: 1\n  b: 2\n", finding.DuplicateKey, "3:3", "line 2"},
	{"a.json", "{\"a\": 1,\n \"\\u0061\": 2}", finding.DuplicateKey, "2:2", "line 1"},
	{"a.yaml", "a: &a {x: 1}\nb: {<<: *a, <<: *a}\n", finding.DuplicateKey, "2:13", "<<: ["},
	{"a.yaml", "a: {<<: 1}\n", finding.Syntax, "1:4", "merge key"},
	{"a.yaml", "a: 1\n---\nb: 2\n", finding.Syntax, "3:1", "second"},
	{"a.yaml", "a:\n\tb: 1\n", finding.Syntax, "2:1", "tabs"},
	{"a.yaml", "a: {tenant}.orders\n", finding.Syntax, "1:12", "quotes"},
	{"a.yaml", "a: {{ .Values.a }}\n", finding.Syntax, "1:5", "quotes"},
	{"a.yaml", "a: !include b.yaml\n", finding.Syntax, "1:4", "$ref"},
	{"a.yaml", "a: 1\n<<<<<<< HEAD\nb: 1\n=======\n", finding.Syntax, "3:1", "merge conflict"},
	{"a.yaml", "a:\u00a01\nb: 2\n", finding.Syntax, "2:2", "no-break"},
	{"a.yaml", "a: 1\nb: \x1b\n", finding.Syntax, "2:4", "control character"},
	{"a.json", "{\"a\": 1,\n}", finding.Syntax, "2:1", "comma"},
	{"a.json", "", finding.Syntax, "1:1", "end of JSON"},
	{"a.yaml", "a: 1\nb: caf\xe9\n", finding.FileEncoding, "2:7", "UTF-8"},
	{"a.yaml", utf16(unicode.LittleEndian, unicode.IgnoreBOM, "a: 1"), finding.FileEncoding, "1:2", "UTF-8"},
}

func TestBrokenFilesNameThePlaceAndCause(t *testing.T) {
	for _, c := range broken {
		_, findings := document.Parse(c.name, []byte(c.content))
		if len(findings) != 1 || !strings.HasPrefix(findings.String(), fmt.Sprintf("%s:%s: [%s]", c.name, c.at, c.code)) || !strings.Contains(findings.String(), c.says) {
			t.Errorf("%q: want %s at %s with %q, got:\n%s", c.content, c.code, c.at, c.says, findings)
		}
	}
}

func TestWideMappingsFindEveryKeyAndDuplicate(t *testing.T) {
	var wide strings.Builder
	for i := range 100 {
		fmt.Fprintf(&wide, "k%d: %[1]d\n", i)
	}
	root := parse(t, "a.yaml", wide.String())
	patched := root.Patch(parse(t, "b.yaml", "k0: 0\nk100: 100"))
	for i := range 101 {
		if got := patched.Get(fmt.Sprint("k", i)).Text(); got != fmt.Sprint(i) {
			t.Errorf("k%d is %q", i, got)
		}
	}
	if _, findings := document.Parse("a.yaml", []byte(wide.String()+"k3: again")); root.Get("k100") != nil || len(findings) != 1 {
		t.Errorf("got:\n%s", findings)
	}
}

// Whatever is read must come back the same from its own JSON.
func FuzzParse(f *testing.F) {
	f.Add(cleanYAML, false)
	f.Add(cleanJSON, true)
	f.Add("a: &a {x: [1.5, 0x1, ~]}\nb: {<<: [*a], ? y : !!int 1}\nc: >\n  text\n", false)
	for _, c := range broken {
		f.Add(c.content, c.name == "a.json")
	}
	f.Fuzz(func(t *testing.T, content string, asJSON bool) {
		name := "a.yaml"
		if asJSON {
			name = "a.json"
		}
		root, findings := document.Parse(name, []byte(content))
		if root == nil {
			if !findings.Failed() {
				t.Fatal("no tree and no error")
			}
			return
		}
		if root.Size() > 1<<20 {
			return
		}
		text := root.JSON()
		if again, findings := document.Parse("b.json", text); !json.Valid(text) || len(findings) > 0 || string(again.JSON()) != string(text) {
			t.Fatalf("%s reads back as %s\n%s", text, again.JSON(), findings)
		}
	})
}
