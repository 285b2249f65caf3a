package inputs

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/suggest"
	"github.com/lota-operator/lota/internal/tfschema"
)

// mostIDBytes bounds an expected id, which must fit in a record's envelope.
const mostIDBytes = 4 << 10

// ImportID returns the id of the resource that an object adopts.
func (r *Resolver) ImportID(ctx context.Context, o *object.Object) (id string, err error) {
	const field = "spec.lifecycle.importIDFrom"
	lifecycle := o.Spec.Lifecycle
	if id = lifecycle.ImportID; lifecycle.ImportIDFrom != nil {
		if id != "" {
			return "", problem.Invalid("%s: set this or importID, not both", field)
		}
		isLive := r.sameAsLive(o, func(live *object.Object) bool {
			return reflect.DeepEqual(live.Spec.Lifecycle.ImportIDFrom, lifecycle.ImportIDFrom)
		})
		v, err := r.readAs(ctx, o.Namespace, field, *lifecycle.ImportIDFrom, !isLive)
		if err != nil {
			return "", err
		}
		if document.HoldsUnknown(v.content) {
			return "", problem.New(v1alpha1.PreviewUnplanned, "Its import id is not known yet")
		}
		id, _ = document.Text(v.content)
	}
	// A file or a block scalar ends in a line break that is no part of the id.
	if id = strings.TrimRight(id, "\r\n"); id == "" {
		return "", problem.Invalid("%s: the id must be text, and not empty", field)
	}
	return id, nil
}

// CheckExpectIDs checks a LotaProvider's expectIDs against the types that its provider has.
func CheckExpectIDs(templates map[string]string, types []tfschema.TypeName) error {
	var names []string
	for _, t := range types {
		if t.Mode == tfschema.Managed {
			names = append(names, t.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		if !slices.Contains(names, name) {
			return problem.Invalid("spec.expectIDs: the provider has no resource type %q%s", name, suggest.Hint(name, names))
		}
		if _, err := parseTemplate(fmt.Sprintf("spec.expectIDs[%q]", name), templates[name]); err != nil {
			return err
		}
	}
	return nil
}

// OwnExpectedID returns the import id that the object's lifecycle.expectID says a create would give its resource, or "".
func (in *Inputs) OwnExpectedID(resource *tfschema.Resource) (string, error) {
	if in.expectID == nil {
		return "", nil
	}
	return renderID(in.expectID, in.Stored(resource), in.budget)
}

// ExpectedID is OwnExpectedID for a template of a LotaProvider's expectIDs, which need not fit every resource of its type.
func ExpectedID(text string, arguments document.Value) string {
	t, err := parseTemplate("", text)
	if err != nil || text == "" {
		return ""
	}
	id, _ := renderID(t, arguments, budget{})
	return id
}

// renderID returns "" with any error, and for an id that needs a value which is not known yet.
func renderID(t *template, arguments document.Value, b budget) (string, error) {
	known := document.Rewrite(arguments, nil, func(_ document.Path, v document.Value) (document.Value, bool) {
		_, unknown := v.(document.Unknown)
		return nil, unknown
	})
	id, err := t.render(document.Object{"arguments": known}, &b)
	switch id = strings.TrimRight(id, "\r\n"); {
	case err != nil && document.HoldsUnknown(arguments):
		return "", nil
	case err != nil:
		return "", err
	case id == "" || len(id) > mostIDBytes:
		return "", problem.Invalid("%s: the id must be from 1 to %d bytes long", t.field, mostIDBytes)
	}
	return id, nil
}
