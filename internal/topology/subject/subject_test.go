package subject_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats-server/v2/server/gsl"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// words returns every sequence of 1 to longest symbols.
func words(symbols []string, separator string, longest int) []string {
	all, last := slices.Clone(symbols), symbols
	for range longest - 1 {
		var next []string
		for _, word := range last {
			for _, symbol := range symbols {
				next = append(next, word+separator+symbol)
			}
		}
		all, last = append(all, next...), next
	}
	return all
}

// set is the brute-force form of a filter, domain or family: membership over a small universe.
type set []bool

func setOf(universe []string, member func(string) bool) set {
	s := make(set, len(universe))
	for i, word := range universe {
		s[i] = member(word)
	}
	return s
}

func (s set) meets(other set) bool {
	for i := range s {
		if s[i] && other[i] {
			return true
		}
	}
	return false
}

func (s set) within(others ...set) bool {
	for i := range s {
		if s[i] && !slices.ContainsFunc(others, func(o set) bool { return o[i] }) {
			return false
		}
	}
	return true
}

// Generated filters never name z and are shorter than the longest subject, so this universe tells them all apart.
func allSubjects() []string { return words([]string{"a", "b", "c", "z"}, ".", 4) }

func allFilters() []string {
	return slices.DeleteFunc(words([]string{"a", "b", "*", ">"}, ".", 3), func(f string) bool { return !server.IsValidSubject(f) })
}

func subscribed(t *testing.T, filters []string) map[string]set {
	t.Helper()
	universe, sets := allSubjects(), map[string]set{}
	for _, filter := range filters {
		list := gsl.NewSublist[struct{}]()
		if err := list.Insert(filter, struct{}{}); err != nil {
			t.Fatal(err)
		}
		sets[filter] = setOf(universe, list.HasInterest)
	}
	return sets
}

func TestFiltersAgreeWithBruteForceAndTheServer(t *testing.T) {
	filters, universe := allFilters(), allSubjects()
	sets := subscribed(t, filters)
	for _, a := range filters {
		if !slices.Equal(sets[a], setOf(universe, func(s string) bool { return subject.Contains(a, s) })) {
			t.Errorf("Contains(%q, subject) differs from the server", a)
		}
		for _, b := range filters {
			if got := subject.Overlap(a, b); got != sets[a].meets(sets[b]) || got != server.SubjectsCollide(a, b) {
				t.Errorf("Overlap(%q, %q) = %v", a, b, got)
			}
			if got := subject.Contains(a, b); got != sets[b].within(sets[a]) || got != server.SubjectMatchesFilter(b, a) {
				t.Errorf("Contains(%q, %q) = %v", a, b, got)
			}
		}
	}
}

func TestFiltersCoverTogether(t *testing.T) {
	filters := allFilters()
	sets := subscribed(t, filters)
	jointly := 0
	for _, inner := range filters {
		for _, a := range filters {
			for _, b := range filters {
				want := sets[inner].within(sets[a], sets[b])
				if got := subject.Covers([]string{a, b}, inner); got != want {
					t.Fatalf("Covers([%q %q], %q) = %v", a, b, inner, got)
				}
				if want && !subject.Contains(a, inner) && !subject.Contains(b, inner) {
					jointly++
				}
			}
		}
	}
	if jointly == 0 || subject.Covers(nil, "a") {
		t.Errorf("%d joint covers; an empty list covers: %v", jointly, subject.Covers(nil, "a"))
	}
}

func TestFilterFunctionsDoNotAllocate(t *testing.T) {
	filters := []string{"a.*", "a.*.>"}
	allocations := testing.AllocsPerRun(10, func() {
		_ = subject.ValidSubject("a.b.c") && subject.Overlap("a.*.c", "a.>") && subject.Contains("a.>", "a.b") && subject.Covers(filters, "a.>")
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestInvalidSubjectsNameTheCause(t *testing.T) {
	for text, want := range map[string]error{
		"": subject.ErrEmpty, "a..b": subject.ErrEmptyToken, "a.": subject.ErrEmptyToken, "a b": subject.ErrWhitespace,
		"a\n": subject.ErrWhitespace, "a\x00": subject.ErrEncoding, "\xff": subject.ErrEncoding, ">.a": subject.ErrTail,
		"a.*": subject.ErrWildcard, "$KV.a*.é>": nil,
	} {
		if got := subject.CheckSubject(text); !errors.Is(got, want) {
			t.Errorf("CheckSubject(%q) = %v, want %v", text, got, want)
		}
	}
}

func TestDomainsAgreeWithBruteForce(t *testing.T) {
	// Two characters of each class that the alphabets tell apart, and one outside them all.
	universe := words(strings.Split("abghAB01_-$", ""), "", 3)
	r := rand.New(rand.NewPCG(1, 1))
	domains, sets := []subject.Domain{subject.Any()}, []set{setOf(universe, func(string) bool { return true })}
	for len(domains) < 150 {
		p := subject.Pattern{
			Prefix: pick(r, "", "", "a", "g", "A", "a0", "-"), Alphabet: pick(r, subject.ASCII, subject.Lower, subject.Hex),
			FirstLetter: r.IntN(2) == 0, MinLength: 1 + r.IntN(3), MaxLength: 1 + r.IntN(3),
		}
		letters := map[subject.Alphabet]string{subject.ASCII: "A-Za-z", subject.Lower: "a-z", subject.Hex: "a-f"}[p.Alphabet]
		expression := "[" + letters + map[bool]string{true: "0-9]*$", false: "0-9_-]*$"}[p.Alphabet == subject.Hex]
		if p.FirstLetter {
			expression = "[" + letters + "]" + expression
		}
		shape := regexp.MustCompile("^" + p.Prefix + expression)
		members := setOf(universe, func(v string) bool { return len(v) >= p.MinLength && len(v) <= p.MaxLength && shape.MatchString(v) })
		domain, err := subject.Token(p)
		if (err == nil) != slices.Contains(members, true) {
			t.Fatalf("Token(%+v): %v", p, err)
		}
		if err == nil {
			domains, sets = append(domains, domain), append(sets, members)
		}
		values := []string{pick(r, "a", "g", "a0", "A", "$"), pick(r, "a", "g", "a0", "-", "ga")}
		domains, sets = append(domains, must(subject.Enum(values...))), append(sets, setOf(universe, func(v string) bool { return slices.Contains(values, v) }))
	}
	for i, a := range domains {
		if !slices.Equal(sets[i], setOf(universe, a.Accepts)) {
			t.Errorf("%s accepts the wrong values", a.Text())
		}
		if back, err := subject.ParseDomain(a.Text()); err != nil || !back.Equal(a) {
			t.Errorf("%s reads back as %s, %v", a.Text(), back.Text(), err)
		}
		for j, b := range domains {
			if a.Intersects(b) != sets[i].meets(sets[j]) || a.Contains(b) != sets[j].within(sets[i]) || a.Equal(b) != slices.Equal(sets[i], sets[j]) {
				t.Errorf("%q against %q: intersects %v, contains %v, equal %v", a.Text(), b.Text(), a.Intersects(b), a.Contains(b), a.Equal(b))
			}
		}
	}
}

func TestAnEnumCanExhaustAPattern(t *testing.T) {
	hexDigits := strings.Split("0123456789abcdef", "")
	digit := must(subject.Token(subject.Pattern{Alphabet: subject.Hex, MinLength: 1, MaxLength: 1}))
	huge := must(subject.Token(subject.Pattern{Alphabet: subject.ASCII, MinLength: 1, MaxLength: 128}))
	if all := must(subject.Enum(hexDigits...)); !all.Equal(digit) || all.Contains(huge) || must(subject.Enum(hexDigits[1:]...)).Equal(digit) {
		t.Error("only all sixteen digits equal one hex character")
	}
	family := must(subject.ParseAddress("{d}", map[string]subject.Domain{"d": digit}))
	if !family.CoveredBy(hexDigits...) || family.CoveredBy(hexDigits[1:]...) {
		t.Error("only all sixteen digits cover one hex character")
	}
}

func randomFamily(r *rand.Rand) subject.Family {
	domains := map[string]subject.Domain{}
	var tokens []string
	for i := range 1 + r.IntN(3) {
		name := fmt.Sprint("p", i)
		tokens = append(tokens, pick(r, "a", "b", "*", "{"+name+"}", "{"+name+"}"))
		if r.IntN(4) > 0 {
			domains[name] = must(subject.Enum("a", pick(r, "a", "b", "b", "c")))
		}
	}
	if r.IntN(4) == 0 {
		tokens[len(tokens)-1] = ">"
	}
	return must(subject.ParseAddress(strings.Join(tokens, "."), domains))
}

func TestFamiliesAgreeWithBruteForce(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	universe, filters := allSubjects(), allFilters()
	filterSets := subscribed(t, filters)
	var families []subject.Family
	var sets []set
	for range 150 {
		family := randomFamily(r)
		families = append(families, family)
		sets = append(sets, setOf(universe, func(s string) bool { _, err := family.Parse(s); return err == nil }))
	}
	var pairs, indexed [][2]int
	for j, a := range families {
		for i, b := range families {
			if a.Overlaps(b) != sets[j].meets(sets[i]) || a.Contains(b) != sets[i].within(sets[j]) || a.Equal(b) != slices.Equal(sets[i], sets[j]) {
				t.Fatalf("%s %v against %s %v", a, a.DomainTexts(), b, b.DomainTexts())
			}
			if i < j && a.Overlaps(b) {
				pairs = append(pairs, [2]int{i, j})
			}
		}
		if !a.CoveredBy(a.Filter()) {
			t.Errorf("%s is not covered by its own filter", a)
		}
		for range 200 {
			x, y, z := pick(r, filters...), pick(r, filters...), pick(r, filters...)
			if a.CoveredBy(x, y, z) != sets[j].within(filterSets[x], filterSets[y], filterSets[z]) || a.OverlapsFilter(x) != sets[j].meets(filterSets[x]) {
				t.Fatalf("%s %v against %s, %s, %s", a, a.DomainTexts(), x, y, z)
			}
		}
	}
	for i, j := range subject.OverlappingFamilies(families) {
		indexed = append(indexed, [2]int{i, j})
	}
	if !slices.Equal(pairs, indexed) {
		t.Errorf("the index finds %d pairs of %d", len(indexed), len(pairs))
	}
}

func TestRenderAndParseNameTheFault(t *testing.T) {
	family := must(subject.ParseAddress("$SRV.{region}.{the-id}.{region}", map[string]subject.Domain{"region": must(subject.Enum("eu", "us"))}))
	render := func(values map[string]string) error { _, err := family.Render(values); return err }
	parse := func(s string) error { _, err := family.Parse(s); return err }
	address := func(a string) error { _, err := subject.ParseAddress(a, nil); return err }
	_, wildcard := must(subject.ParseAddress("a.>", nil)).Render(nil)
	for want, errs := range map[subject.Fault][]error{
		subject.BadAddress:      {address(""), address("a..b"), address("v{n}"), address("{}"), address("{a}{b}"), address(">.a")},
		subject.WrongParameters: {render(map[string]string{"region": "eu"}), render(map[string]string{"region": "eu", "the-id": "1", "x": "1"})},
		subject.BadValue: {
			render(map[string]string{"region": "EU", "the-id": "1"}), render(map[string]string{"region": "eu", "the-id": "a.b"}),
			render(map[string]string{"region": "eu", "the-id": "*"}), render(map[string]string{"region": "eu", "the-id": ""}), parse("$SRV.eu.>.eu"),
		},
		subject.NoMatch:     {parse("$SRV.eu.1"), parse("SRV.eu.1.eu"), parse("$SRV.eu.1.us")},
		subject.NotConcrete: {wildcard},
	} {
		for i, err := range errs {
			if got, ok := errors.AsType[*subject.Error](err); !ok || got.Fault != want {
				t.Errorf("fault %d, case %d: %v", want, i, err)
			}
		}
	}
}

func TestIndexFindsWhatAllPairsWould(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	all := slices.DeleteFunc(words([]string{"a", "b", "c", "*", ">"}, ".", 4), func(f string) bool { return !subject.ValidFilter(f) })
	for _, size := range []int{0, 5, 40, 600} {
		filters := make([]string, size)
		for i := range filters {
			filters[i] = pick(r, all...)
		}
		index := subject.NewIndex(filters)
		for _, query := range all {
			var want []int
			for i, filter := range filters {
				if server.SubjectsCollide(filter, query) {
					want = append(want, i)
				}
			}
			if got := index.Overlapping(query); !slices.Equal(got, want) {
				t.Fatalf("among %d, %q overlaps %v, want %v", size, query, got, want)
			}
		}
	}
}

func FuzzGrammar(f *testing.F) {
	f.Add("orders.{region}.x", "eu", "orders.*.>")
	f.Add("{a}.{a}", "*", ">")
	f.Add("$KV.{b}.>", "a.b", "token lower 1..32 prefix=p first=letter")
	f.Fuzz(func(t *testing.T, address, value, filter string) {
		if domain, err := subject.ParseDomain(filter); err == nil && !must(subject.ParseDomain(domain.Text())).Equal(domain) {
			t.Fatalf("the domain %q does not read back", filter)
		}
		if err := subject.CheckFilter(filter); (err == nil) != server.IsValidSubject(filter) && !errors.Is(err, subject.ErrEncoding) {
			t.Fatalf("CheckFilter(%q) = %v, unlike the server", filter, err)
		}
		family, err := subject.ParseAddress(address, nil)
		if err != nil {
			return
		}
		own := family.Filter()
		if family.String() != address || !subject.ValidFilter(own) {
			t.Fatalf("%q reads as %q with filter %q", address, family, own)
		}
		if subject.ValidFilter(filter) {
			if want := server.SubjectsCollide(own, filter); subject.Overlap(own, filter) != want || family.OverlapsFilter(filter) != want {
				t.Fatalf("overlap of %q and %q", own, filter)
			}
			if want := server.SubjectMatchesFilter(own, filter); subject.Contains(filter, own) != want || family.CoveredBy(filter) != want {
				t.Fatalf("%q within %q", own, filter)
			}
		}
		wantSafeRendering(t, family, value)
	})
}

func wantSafeRendering(t *testing.T, family subject.Family, value string) {
	t.Helper()
	address := family.String()
	values := map[string]string{}
	for _, name := range family.Parameters() {
		values[name] = value
	}
	rendered, err := family.Render(values)
	if err != nil {
		return
	}
	if !server.IsValidPublishSubject(rendered) || strings.Count(rendered, ".") != strings.Count(address, ".") {
		t.Fatalf("%q made %q of %q", value, rendered, address)
	}
	if parsed, err := family.Parse(rendered); err != nil || !maps.Equal(parsed, values) {
		t.Fatalf("%q parses as %v, %v", rendered, parsed, err)
	}
}

// Half of the filters start with a wildcard, which makes a plain trie visit every branch.
func BenchmarkOverlappingFilters(b *testing.B) {
	for _, size := range []int{2_000, 20_000} {
		filters := make([]string, size)
		for i := range filters {
			filters[i] = fmt.Sprintf([]string{"*.event%d.*", "service%d.created.>"}[i%2], i)
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				for i, j := range subject.OverlappingFilters(filters) {
					b.Fatalf("%s overlaps %s", filters[i], filters[j])
				}
			}
		})
	}
}
