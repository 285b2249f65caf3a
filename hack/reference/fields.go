package main

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

type schema = apiextensionsv1.JSONSchemaProps

var kinds = []struct{ name, file, intro string }{
	{"LotaProvider", ownCRD("lotaproviders"), "See docs/provider.md."},
	{"LotaModule", ownCRD("lotamodules"), "See docs/modules.md."},
	{
		"Objects", "internal/crdgen/template/template.lota-operator.io_objects.yaml",
		"Every kind of a provider or a module has these, beside its own arguments. Only a module's has `moduleRef`, `imports`, and the fields of the status that tell of a " +
			"module. Only a provider's has `provider`, `importID`, `importIDFrom`, `expectID`, `createBeforeDestroy` and `status.id`. See docs/concepts/objects.md.",
	},
	{"LotaApproval", ownCRD("lotaapprovals"), "`kubectl lota approve` writes it. See docs/approvals.md."},
	{"LotaRun", ownCRD("lotaruns"), "Only the operator writes it. See docs/approvals.md#see-what-was-applied."},
	{"LotaPreview", ownCRD("lotapreviews"), "`kubectl lota plan -f` writes it. See docs/previews.md."},
}

func ownCRD(plural string) string {
	return "config/crd/lotaprovider.lota-operator.io_" + plural + ".yaml"
}

func fields(p *page) error {
	p.line("# Fields")
	p.block("`kubectl explain` shows the same, and a provider's own docs for its arguments. Required fields are **bold**.")
	table := &fieldTable{page: p, first: map[string]string{}}
	for _, kind := range kinds {
		var crd apiextensionsv1.CustomResourceDefinition
		text, err := os.ReadFile(kind.file)
		if err := cmp.Or(err, yaml.Unmarshal(text, &crd)); err != nil {
			return err
		}
		p.block("## %s\n\n%s", kind.name, linked(kind.intro))
		for _, part := range []string{"spec", "status"} {
			if s, has := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties[part]; has {
				p.table("`"+part+".`", "Type", "Meaning")
				table.kind, table.part = kind.name, part
				table.add("", s)
			}
		}
	}
	return annotations(p)
}

// fieldTable lists the fields of each type once.
type fieldTable struct {
	*page
	kind, part string
	// first says where each set of fields has been listed, by their JSON.
	first map[string]string
}

func (t *fieldTable) add(prefix string, parent schema) {
	for _, name := range slices.Sorted(maps.Keys(parent.Properties)) {
		s, path := parent.Properties[name], prefix+name
		meaning := plain(s.Description)
		if s.Items != nil {
			s, path = *s.Items.Schema, path+"[]"
		}
		label := "`" + path + "`"
		if slices.Contains(parent.Required, name) {
			label = "**" + label + "**"
		}
		inner, _ := json.Marshal(s.Properties) // they have just been read
		kind, own := typeOf(s)
		if earlier := t.first[string(inner)]; own && earlier != "" {
			kind, own = "as "+earlier, false
		}
		if t.row(label, kind, meaning); own {
			t.first[string(inner)] = "`" + t.part + "." + path + "` of [" + t.kind + "](#" + strings.ToLower(t.kind) + ")"
			t.add(path+".", s)
		}
	}
}

// typeOf names a type, and says whether it has fields of LOTA's own.
func typeOf(s schema) (name string, own bool) {
	has := func(field string) bool { return s.Properties[field].Type != "" }
	switch {
	case len(s.Enum) > 0:
		var values []string
		for _, value := range s.Enum {
			values = append(values, "`"+strings.Trim(string(value.Raw), `"`)+"`")
		}
		return strings.Join(values, ", "), false
	case has("matchLabels"):
		return "label selector", false
	case has("lastTransitionTime"):
		return "condition", false
	case s.AdditionalProperties != nil:
		return "map", false
	case s.Format == "date-time":
		return "time", false
	default:
		return cmp.Or(s.Type, "any"), len(s.Properties) > 0
	}
}
