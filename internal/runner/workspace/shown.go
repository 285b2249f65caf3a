package workspace

import (
	"encoding/json"
	"fmt"
	"reflect"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/runner"
)

// showPlan reads what a run of show has printed.
func showPlan(r *run) (*tfjson.Plan, error) {
	if r.err != nil {
		return nil, r.explain()
	}
	shown := &tfjson.Plan{}
	shown.UseJSONNumber(true)
	if err := json.Unmarshal(r.stdout, shown); err != nil {
		return nil, fmt.Errorf("reading the saved plan: %w", err)
	}
	return shown, nil
}

// describeChange sets a plan's action, and what that would make of the resource.
func describeChange(change *tfjson.Change, plan *runner.Plan) error {
	switch after := plannedValue(change.After, change.AfterUnknown); {
	case change.Actions.Create():
		plan.Action, plan.After = runner.Create, after
	case change.Actions.Delete():
		plan.Action = runner.Delete
	case change.Actions.Forget():
		plan.Action = runner.Forget
	case change.Actions.Replace():
		plan.Action, plan.After = runner.Replace, after
		for _, steps := range change.ReplacePaths {
			plan.ReplacePaths = append(plan.ReplacePaths, plannedPath(steps))
		}
	case !change.Actions.Update() && !change.Actions.NoOp():
		return fmt.Errorf("the plan has unexpected actions: %v", change.Actions)
	case !after.IsWhollyKnown() || !reflect.DeepEqual(change.Before, change.After):
		plan.Action, plan.After = runner.Update, after
	default: // the CLI also calls it an update when only its sensitivity marks differ
		plan.Action = runner.NoOp
	}
	return nil
}

// plannedValue joins the two trees in which a shown plan gives values and unknowns.
func plannedValue(v, unknown document.Value) cty.Value {
	if unknown == true {
		return cty.DynamicVal
	}
	switch v := v.(type) {
	case string:
		return cty.StringVal(v)
	case bool:
		return cty.BoolVal(v)
	case json.Number:
		return cty.MustParseNumberVal(v.String())
	case document.List:
		items := make([]cty.Value, len(v))
		for i, item := range v {
			items[i] = plannedValue(item, document.Get(unknown, document.Path{}.Index(i)))
		}
		return cty.TupleVal(items)
	case document.Object:
		unknowns, _ := unknown.(document.Object)
		entries := map[string]cty.Value{}
		for _, keys := range []document.Object{v, unknowns} {
			for key := range keys {
				if _, done := entries[key]; !done {
					entries[key] = plannedValue(v[key], unknowns[key])
				}
			}
		}
		return cty.ObjectVal(entries)
	default:
		return cty.NullVal(cty.DynamicPseudoType)
	}
}

func plannedPath(steps document.Value) cty.Path {
	list, _ := steps.(document.List)
	var path cty.Path
	for _, step := range list {
		path = path.Index(plannedValue(step, nil))
	}
	return path
}
