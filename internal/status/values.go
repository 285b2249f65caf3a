package status

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/runner"
)

// Bounds on a status.
const (
	MostAttributeBytes = 32 << 10
	MostChanges        = 100
	mostValueBytes     = 1024
)

// View shows the values of one resource.
type View struct {
	Mask     redact.Mask
	Redactor *redact.Redactor
}

// ID returns a resource's id, fit to be shown.
func (v View) ID(id string) string {
	// It has echoed a secret that is no longer known, so which part is secret is not known either.
	if id != "" && v.Mask.Covers(document.Path{}.Key("id")) && !v.Redactor.Echoes(id) {
		return v1alpha1.ValueSensitive
	}
	return shorten(v.Redactor.Text(id), mostValueBytes)
}

// Attributes returns the attributes that are not secret, less the largest ones
// if they do not all fit, whose names it returns too.
func (v View) Attributes(attributes document.Object) (shown *apiextensionsv1.JSON, omitted []string) {
	public, _ := exact(v.Redactor.Value(v.Mask, nil, attributes, nil)).(document.Object)
	names, sizes := document.Keys(public), map[string]int{}
	for _, name := range names {
		sizes[name] = len(name) + len(`"":,`) + len(document.Marshal(public[name]))
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(sizes[a], sizes[b]) })
	total := 0
	for _, name := range names {
		if total += sizes[name]; total >= MostAttributeBytes {
			delete(public, name)
			omitted = append(omitted, name)
		}
	}
	slices.Sort(omitted)
	return &apiextensionsv1.JSON{Raw: document.Marshal(public)}, omitted
}

// Plan returns a plan, fit to be shown.
func (v View) Plan(id string, action runner.Action, changes []runner.Change) *v1alpha1.Plan {
	// What matters most comes first, and so survives the bound.
	rank := func(c runner.Change) int {
		return slices.Index([]bool{c.ForcesReplacement, c.After != document.Value(document.Unknown{}), true}, true)
	}
	changes = slices.SortedStableFunc(slices.Values(changes), func(a, b runner.Change) int { return rank(a) - rank(b) })
	shown := changes[:min(len(changes), MostChanges)]
	plan := &v1alpha1.Plan{ID: id, Action: string(action), OmittedChanges: int32(len(changes) - len(shown))}
	for _, change := range shown {
		plan.Changes = append(plan.Changes, v1alpha1.Change{
			Path:   shorten(v.Redactor.Text(v.cut(change.Path).String()), mostValueBytes),
			Before: v.value(change.Path, change.Before), After: v.value(change.Path, change.After),
			ForcesReplacement: change.ForcesReplacement,
		})
	}
	return plan
}

// ChangedPaths returns the paths of some changes that a message may name.
func (v View) ChangedPaths(changes []runner.Change) []document.Path {
	var paths []document.Path
	for _, change := range changes {
		if change.After != document.Value(document.Unknown{}) || change.ForcesReplacement {
			paths = append(paths, change.Path)
		}
	}
	return v.Paths(paths)
}

// Paths returns paths cut where the mask starts, since the keys of a secret map can be secret too.
func (v View) Paths(paths []document.Path) []document.Path {
	var public []document.Path
	for _, path := range paths {
		public = append(public, v.cut(path))
	}
	return slices.CompactFunc(public, slices.Equal)
}

func (v View) cut(path document.Path) document.Path {
	for n := range path {
		if v.Mask.Covers(path[:n]) && (!path[n].IsIndex || len(v.Mask.PlainItems) == 0) {
			return path[:n]
		}
	}
	return path
}

func (v View) value(at document.Path, value document.Value) *apiextensionsv1.JSON {
	if value == nil {
		return nil
	}
	value = exact(v.Redactor.Value(v.Mask, at, value, v1alpha1.ValueSensitive))
	if text, ok := value.(string); ok {
		value = shorten(text, mostValueBytes)
	} else if encoded := document.Marshal(value); len(encoded) > mostValueBytes {
		value = shorten(string(encoded), mostValueBytes)
	}
	return &apiextensionsv1.JSON{Raw: document.Marshal(value)}
}

// exact turns into text what Kubernetes cannot store: an unknown, and a number that it would round.
func exact(value document.Value) document.Value {
	return document.Rewrite(value, nil, func(_ document.Path, value document.Value) (document.Value, bool) {
		switch value := value.(type) {
		case document.Unknown:
			return v1alpha1.ValueUnknown, true
		case json.Number:
			return value.String(), !survives(value)
		default:
			return nil, false
		}
	})
}

func survives(n json.Number) bool {
	if !strings.Contains(n.String(), ".") {
		_, err := n.Int64()
		return err == nil
	}
	float, err := n.Float64()
	return err == nil && strconv.FormatFloat(float, 'f', -1, 64) == n.String()
}

// Same reports whether the API server would store two statuses alike.
func Same(a, b v1alpha1.ObjectStatus) bool {
	if reflect.DeepEqual(a, b) {
		return true
	}
	left, leftErr := runtime.DefaultUnstructuredConverter.ToUnstructured(&a)
	right, rightErr := runtime.DefaultUnstructuredConverter.ToUnstructured(&b)
	return leftErr == nil && rightErr == nil && reflect.DeepEqual(left, right)
}
