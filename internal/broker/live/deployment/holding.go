package deployment

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/report/text"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

// holding judges entries against one account on one server. An entry that is wider than needed counts.
type holding struct {
	AccountView
	// id returns what the server calls an account, or nothing if that is unknown.
	id               func(name string) string
	exports          func(filter string) []Export
	imports, claimed func(filter string) []Import
}

func newHolding(view AccountView, id func(string) string) *holding {
	imported := func(i Import) string { return i.Subject }
	return &holding{
		AccountView: view, id: id, exports: overlapping(view.Exports, func(e Export) string { return e.Subject }),
		imports: overlapping(view.Imports, imported), claimed: overlapping(view.Claimed, imported),
	}
}

// overlapping returns a search for the items whose subjects overlap a filter.
func overlapping[T any](items []T, subjectOf func(T) string) func(filter string) []T {
	subjects := make([]string, len(items))
	for i, item := range items {
		subjects[i] = subjectOf(item)
	}
	index := subject.NewIndex(subjects)
	return func(filter string) (found []T) {
		for _, i := range index.Overlapping(filter) {
			found = append(found, items[i])
		}
		// A server lists its entries in any order.
		slices.SortStableFunc(found, func(a, b T) int { return cmp.Compare(subjectOf(a), subjectOf(b)) })
		return found
	}
}

var unusable = judgment{Invalid, "the account has expired, or its JWT is not valid"}

func (h *holding) judgeExport(want account.Export, importers []string) judgment {
	covering := slices.DeleteFunc(h.exports(want.Subject), func(e Export) bool { return e.Type != want.Type || !subject.Contains(e.Subject, want.Subject) })
	// A server goes by the export of the very subject, and otherwise by any one of the wider ones.
	if i := slices.IndexFunc(covering, func(e Export) bool { return e.Subject == want.Subject }); i >= 0 {
		covering = covering[i : i+1]
	}
	switch {
	case len(covering) == 0:
		return judgment{Missing, "no " + string(want.Type) + " export covers the subject"}
	case h.Unusable:
		return unusable
	}
	for _, e := range covering {
		// The other types are reported as Streamed and Chunked, and both allow several replies.
		if want.ResponseType == account.Streamed && cmp.Or(e.ResponseType, account.Singleton) == account.Singleton {
			return judgment{Invalid, "the export passes only the first reply; set its response_type to Stream"}
		}
		for _, name := range importers {
			if len(e.Approved) > 0 && !slices.Contains(e.Approved, h.id(name)) {
				return judgment{Invalid, "the export's accounts do not include " + text.Word(name)}
			}
		}
	}
	return judgment{status: Present}
}

func (h *holding) judgeImport(want account.Import) judgment {
	exporter := h.id(want.Account)
	if exporter == "" {
		return judgment{Unobserved, NeedsKey(want.Account)}
	}
	foreign := func(i Import) bool { return i.Type != want.Type || i.Account != exporter }
	related, claims := slices.DeleteFunc(h.imports(want.Subject), foreign), slices.DeleteFunc(h.claimed(want.Subject), foreign)
	local := localTokens(want.Subject, want.LocalSubject, numbered(want.Subject))
	covers := func(i Import) bool { return subject.Contains(i.Subject, want.Subject) }
	renames := func(i Import) []string { return localTokens(i.Subject, i.LocalSubject, numbered(want.Subject)) }
	claimed := slices.ContainsFunc(claims, func(i Import) bool { return covers(i) && slices.Equal(renames(i), local) })
	serves := func(i Import) bool {
		// An import in force is reported with * for each $1, so only claims tell the order of its wildcards.
		return covers(i) && (len(claims) == 0 || claimed) && (slices.Equal(renames(i), local) || mayRename(i, want.Subject, local))
	}
	inForce := slices.IndexFunc(related, func(i Import) bool { return serves(i) && !i.Invalid })
	switch {
	case inForce >= 0 && h.Unusable:
		return unusable
	case inForce >= 0:
		for n, other := range related {
			if n != inForce && want.Type == account.Stream && !other.Invalid && subject.Overlap(cmp.Or(other.LocalSubject, other.Subject), asFilter(local)) {
				return judgment{Invalid, "the import of " + text.Quote(other.Subject) + " overlaps that of " + text.Quote(related[inForce].Subject) + ", so messages arrive twice"}
			}
		}
		if !claimed && !slices.Equal(renames(related[inForce]), local) {
			return judgment{Present, "the server does not report the order of the wildcards"}
		}
		return judgment{status: Present}
	case slices.ContainsFunc(related, serves):
		return judgment{Invalid, "the server has withdrawn the import: its export is gone, or its activation token has expired or was revoked"}
	case claimed:
		return judgment{Invalid, "the account's JWT has the import, and the server refused it: its export or activation token is lacking, or it forms a cycle"}
	}
	for _, other := range slices.Concat(claims, related) {
		if covers(other) {
			return judgment{Missing, "the subject is imported only under another name, " + text.Quote(cmp.Or(other.LocalSubject, other.Subject))}
		}
	}
	return judgment{Missing, "no " + string(want.Type) + " import from " + text.Word(want.Account) + " covers the subject"}
}

// NeedsKey is the reason why an account without a public key cannot be found.
func NeedsKey(name string) string {
	return "in operator mode accounts go by public key; give that of " + text.Word(name)
}

// numbered returns the tokens of a filter, with each * told apart from the others by a number after it.
func numbered(filter string) []string {
	tokens := strings.Split(filter, ".")
	for i, token := range tokens {
		if token == "*" {
			tokens[i] = "* " + strconv.Itoa(i) // No token holds a space.
		}
	}
	return tokens
}

func asFilter(tokens []string) string {
	plain := make([]string, len(tokens))
	for i, token := range tokens {
		plain[i], _, _ = strings.Cut(token, " ")
	}
	return strings.Join(plain, ".")
}

// captures returns the tokens that a filter's wildcards take: one for each *, and the rest for >.
func captures(filter string, tokens []string) (stars, rest []string) {
	for i, token := range strings.Split(filter, ".") {
		switch token {
		case "*":
			stars = append(stars, tokens[i])
		case ">":
			rest = tokens[i:]
		}
	}
	return stars, rest
}

// localTokens returns what an import of filter as local makes of tokens, which the filter contains.
func localTokens(filter, local string, tokens []string) (renamed []string) {
	stars, rest := captures(filter, tokens)
	next := 0
	for token := range strings.SplitSeq(cmp.Or(local, filter), ".") {
		switch n, err := strconv.Atoi(strings.TrimPrefix(token, "$")); {
		case token == ">":
			renamed = append(renamed, rest...)
		case token == "*" && next < len(stars):
			renamed, next = append(renamed, stars[next]), next+1
		case local != "" && err == nil && token[0] == '$' && n >= 1 && n <= len(stars):
			renamed = append(renamed, stars[n-1])
		default:
			renamed = append(renamed, token)
		}
	}
	return renamed
}

// mayRename reports whether an import in force gives a filter the local name, in some order of its wildcards.
func mayRename(i Import, filter string, local []string) bool {
	pattern := cmp.Or(i.LocalSubject, i.Subject)
	if !subject.Contains(pattern, asFilter(local)) {
		return false
	}
	given, givenRest := captures(i.Subject, numbered(filter))
	taken, takenRest := captures(pattern, local)
	slices.Sort(given)
	slices.Sort(taken)
	return slices.Equal(given, taken) && slices.Equal(givenRest, takenRest)
}
