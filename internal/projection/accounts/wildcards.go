package accounts

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology"
)

// numbered replaces each * of a filter with $1, $2 and so on.
func numbered(filter string) string {
	tokens, count := strings.Split(filter, "."), 0
	for i, token := range tokens {
		if token == "*" {
			count++
			tokens[i] = "$" + strconv.Itoa(count)
		}
	}
	return strings.Join(tokens, ".")
}

func isNumbered(token string) bool {
	position, ok := strings.CutPrefix(token, "$")
	if !ok || position == "" || position[0] > '9' { // $JS is in most subjects, and a failed Atoi allocates.
		return false
	}
	_, err := strconv.Atoi(position)
	return err == nil
}

// unnumbered is the reverse of numbered, in whichever order the numbers stand.
func unnumbered(subject string) string {
	tokens := strings.Split(subject, ".")
	for i, token := range tokens {
		if isNumbered(token) {
			tokens[i] = "*"
		}
	}
	return strings.Join(tokens, ".")
}

// reversed returns what a transform makes of a filter, and the filter in terms of that one's wildcards: a request is
// renamed on its way to the exporter, but an import describes the way back.
func reversed(sent string, as topology.Transform) (subject, local string) {
	arriving := as.Map(numbered(sent))
	subject = unnumbered(arriving)
	renumbered := map[string]string{}
	there := strings.Split(numbered(subject), ".")
	for i, token := range strings.Split(arriving, ".") {
		renumbered[token] = there[i]
	}
	tokens := strings.Split(numbered(sent), ".")
	for i, token := range tokens {
		tokens[i] = cmp.Or(renumbered[token], token)
	}
	return subject, strings.Join(tokens, ".")
}

// onlySwaps reports whether a subject's reordering of wildcards undoes itself. To reverse a service import, the server
// applies the same reordering again.
func onlySwaps(local string) bool {
	order := slices.DeleteFunc(strings.Split(local, "."), func(token string) bool { return !isNumbered(token) })
	for i, token := range order {
		if position, _ := strconv.Atoi(token[1:]); order[position-1] != "$"+strconv.Itoa(i+1) {
			return false
		}
	}
	return true
}
