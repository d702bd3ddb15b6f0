// Package manual_test checks what the docs say about the repository.
package manual_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

var repository = os.DirFS("../../../..")

// files returns the text of each file under the roots whose name has a suffix.
func files(t *testing.T, suffix string, roots ...string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, root := range roots {
		err := fs.WalkDir(repository, root, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(name, suffix) {
				return err
			}
			text, err := fs.ReadFile(repository, name)
			texts[name] = string(text)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return texts
}

func TestEveryTestThatTheSafetyPageCitesExists(t *testing.T) {
	var source strings.Builder
	for _, text := range files(t, "_test.go", "internal") {
		source.WriteString(text)
	}
	const page = "templates/guides/safety.md"
	cited := regexp.MustCompile("`(Test\\w+)`").FindAllStringSubmatch(files(t, ".md", page)[page], -1)
	if len(cited) == 0 {
		t.Fatal("the page cites no test")
	}
	for _, name := range cited {
		if !strings.Contains(source.String(), "func "+name[1]+"(") {
			t.Errorf("there is no %s", name[1])
		}
	}
}

func TestRelativeLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([\w./-]+)(#[\w-]*)?\)`)
	for name, text := range files(t, ".md", "README.md", "docs", "examples") {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			if _, err := fs.Stat(repository, path.Join(path.Dir(name), match[1])); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, match[1])
			}
		}
	}
}
