package crdgen

import (
	"fmt"
	"strings"

	"github.com/lota-operator/lota/internal/tfschema"
)

// longestDescription keeps a kind's three own texts within the budget even if JSON escapes every byte.
const longestDescription = 12_000

func describeKind(p Provider, r *tfschema.Resource) string {
	what := "resource"
	if r.Mode == tfschema.Data {
		what = "data source"
	}
	text := fmt.Sprintf("The %s %s of the Terraform provider %s.", what, r.Name, p.Source)
	if r.Mode == tfschema.Module {
		text = "One call of a Terraform module, which a LotaModule names."
	}
	if r.Deprecated {
		text += " It is deprecated."
	}
	return shorten(text + "\n\n" + strings.TrimSpace(r.Description))
}

func describeSpec(r *tfschema.Resource) string {
	text := fmt.Sprintf("The arguments of %s, beside LOTA's own fields. A required argument may come from valuesFrom.", r.Name)
	var names []string
	for _, name := range computedNames(r) {
		if holdsSecret(r.Fields[name]) {
			name += " (secret)"
		}
		names = append(names, name)
	}
	if len(names) > 0 {
		text += "\n\nComputed attributes: " + strings.Join(names, ", ") + "."
	}
	return shorten(text)
}

func describeAttributes(shared string, r *tfschema.Resource) string {
	lines := []string{shared + " References and writeSecret see the secrets too. Besides the arguments:", ""}
	if r.Mode == tfschema.Module {
		lines[0] = "The module's outputs, less the secret ones. References and writeSecret see those too. Besides any that are named like a variable:"
	}
	for _, name := range computedNames(r) {
		line := "- " + name
		if holdsSecret(r.Fields[name]) {
			line += " (secret)"
		}
		if description := strings.Fields(r.Fields[name].Description); len(description) > 0 {
			line += ": " + strings.Join(description, " ")
		}
		lines = append(lines, line)
	}
	return shorten(strings.Join(lines, "\n"))
}

// computedNames lists the top-level attributes that only the provider sets.
func computedNames(r *tfschema.Resource) []string {
	var names []string
	for _, name := range r.Names() {
		if !r.Fields[name].IsArgument() {
			names = append(names, name)
		}
	}
	return names
}

func holdsSecret(f *tfschema.Field) bool {
	if f.Nested != nil {
		for _, inner := range f.Nested.Fields {
			if holdsSecret(inner) {
				return true
			}
		}
	}
	return f.IsSecret()
}

// describeArgument leads with the notes that a provider's own docs lead with.
func describeArgument(f *tfschema.Field) string {
	notes := []string{"Optional"}
	if f.Required {
		notes[0] = "Required"
	}
	note := func(applies bool, text string) {
		if applies {
			notes = append(notes, text)
		}
	}
	note(f.Computed, "Computed")
	note(f.Sensitive, "Sensitive")
	note(f.WriteOnly, "Write-only")
	note(f.Deprecated, "Deprecated")
	if f.MinItems > 1 {
		notes = append(notes, fmt.Sprintf("Min: %d", f.MinItems))
	}
	if f.MaxItems > 1 {
		notes = append(notes, fmt.Sprintf("Max: %d", f.MaxItems))
	}
	return shorten("(" + strings.Join(notes, ", ") + ") " + strings.TrimSpace(f.Description))
}

func shorten(text string) string {
	if len(text) > longestDescription {
		text = strings.ToValidUTF8(text[:longestDescription], "") + "…"
	}
	return strings.TrimSpace(text)
}
