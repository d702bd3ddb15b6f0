package markdown_test

import (
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/report/markdown"
)

func TestTextCannotBecomeMarkup(t *testing.T) {
	for text, want := range map[string]string{
		"max_msgs lowered":   "max_msgs lowered",
		"a|b\n\n# c":         `a\|b  \# c`,
		"<img src=x> &amp;":  "&#60;img src=x&#62; &#38;amp;",
		"[a](b) *c* _d_ `e`": "\\[a\\](b) \\*c\\* \\_d\\_ \\`e\\`",
		"- item":             `\- item`,
		"12. item, not 1.2":  `12\. item, not 1.2`,
		"@team":              "@&#8288;team",
		"a\u202eb":           "a b",
	} {
		if got := markdown.Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}
