package native

import (
	"testing"

	"pgregory.net/rapid"
)

func TestEscapedTextHasNoParameters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.SampledFrom([]rune("{{}}(a."))).Draw(t, "text")
		if got := Bind(Escape(text), func(string) (string, bool) { return "bound", true }); got != text {
			t.Fatalf("%q is escaped as %q, which reads as %q", text, Escape(text), got)
		}
	})
}
