package text_test

import (
	"testing"

	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
)

func TestWording(t *testing.T) {
	for _, c := range [][2]string{
		{text.Count(1, "row"), "1 row"},
		{text.Count(uint64(1234567), "row"), "1,234,567 rows"},
		{text.Shorten([]string{"a", "b"}, 2, ", "), "a, b"},
		{text.Shorten([]string{"a", "b", "c"}, 2, ", "), "a, b and 1 more"},
		{text.Shorten([]string{"a", "b", "c"}, 1, "\n"), "a\nand 2 more"},
		{text.Sentence("it failed."), "It failed."},
		{text.Printable("a\x1b[2J\u202e"), `a\x1b[2J\u202e`},
		{text.Word("orders.>"), "orders.>"},
		{text.Word("two\n\"lines\" \\"), `'two\n"lines" \\'`},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
