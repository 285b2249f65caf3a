package crdgen

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lota-operator/lota/internal/tfschema"
)

const (
	// longestKind leaves room for "List" and "-set" in a DNS label.
	longestKind = 59
	hashBytes   = 4
)

// Names are what Kubernetes calls one Terraform type.
type Names struct{ Kind, Singular, Plural string }

// NamesOf names every type of a provider. It takes them all, selected or not, so
// that no name depends on a selection. Their order does not matter.
//
// Where types would share a kind, a resource comes before a data source and then
// the order is alphabetical: the first keeps it, and the others end in a hash.
func NamesOf(all []tfschema.TypeName) map[tfschema.TypeName]Names {
	kinds := kindsOf(all)
	// kubectl takes a singular or a plural, so a word with two claims would hit the wrong kind.
	claims := map[string]int{}
	for _, kind := range kinds {
		claims[strings.ToLower(kind)]++
		claims[pluralOf(strings.ToLower(kind))]++
	}
	names := make(map[tfschema.TypeName]Names, len(kinds))
	for t, kind := range kinds {
		singular := strings.ToLower(kind)
		plural := pluralOf(singular)
		if claims[plural] > 1 {
			plural = singular + "-set"
		}
		names[t] = Names{Kind: kind, Singular: singular, Plural: plural}
	}
	return names
}

func kindsOf(all []tfschema.TypeName) map[tfschema.TypeName]string {
	ordered := slices.Compact(slices.SortedFunc(slices.Values(all), func(a, b tfschema.TypeName) int {
		return cmp.Or(cmp.Compare(b.Mode, a.Mode), cmp.Compare(a.Name, b.Name))
	}))
	kinds := make(map[tfschema.TypeName]string, len(ordered))
	taken := map[string]bool{}
	claim := func(t tfschema.TypeName, kind string) {
		// The API server refuses a kind that is another kind's list kind.
		singular, list := strings.ToLower(kind), kind+"List"
		if len(kind) <= longestKind && !taken[singular] && !taken[kind] && !taken[list] {
			kinds[t], taken[singular], taken[kind], taken[list] = kind, true, true, true
		}
	}
	for _, t := range ordered {
		claim(t, t.Kind())
	}
	for _, t := range ordered {
		for attempt := 0; kinds[t] == ""; attempt++ {
			claim(t, hashedKind(t, attempt))
		}
	}
	return kinds
}

func hashedKind(t tfschema.TypeName, attempt int) string {
	kind := t.Kind()
	sum := sha256.Sum256(fmt.Appendf(nil, "%s.%s.%d", t.Mode, t.Name, attempt))
	return fmt.Sprintf("%s%x", kind[:min(len(kind), longestKind-2*hashBytes)], sum[:hashBytes])
}

var (
	sibilantEnding = regexp.MustCompile(`(s|x|z|ch|sh)$`)
	consonantThenY = regexp.MustCompile(`[b-df-hj-np-tv-z]y$`)
)

func pluralOf(singular string) string {
	switch {
	case sibilantEnding.MatchString(singular):
		return singular + "es"
	case consonantThenY.MatchString(singular):
		return strings.TrimSuffix(singular, "y") + "ies"
	default:
		return singular + "s"
	}
}

// TypesByKind returns a provider's types by the kinds that NamesOf gives them.
func TypesByKind(all []tfschema.TypeName) map[string]tfschema.TypeName {
	types := map[string]tfschema.TypeName{}
	for t, names := range NamesOf(all) {
		types[names.Kind] = t
	}
	return types
}
