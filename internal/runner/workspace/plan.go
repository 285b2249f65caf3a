package workspace

import (
	"archive/zip"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"reflect"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/pool"
	"github.com/lota-operator/lota/internal/tfstate"
)

// exitChanges is the exit code of a plan that is not empty.
const exitChanges = 2

// Plan implements runner.Engine.
func (e *Engine) Plan(ctx context.Context, request runner.Request) (*runner.Plan, error) {
	if plan, err := e.checkWarm(ctx, request); plan != nil || err != nil {
		return plan, err
	}
	w, err := e.open(ctx, request)
	if err != nil {
		return nil, err
	}
	plan, err := w.plan(ctx)
	if err != nil {
		w.Discard()
		return nil, err
	}
	return plan, nil
}

// checkWarm returns the empty plan of a routine check that finds nothing. All else is for the
// CLI to judge, an error too, unless asking again would kill the provider again.
func (e *Engine) checkWarm(ctx context.Context, request runner.Request) (*runner.Plan, error) {
	if !request.Routine {
		return nil, nil
	}
	plan, err := e.warm.Plan(ctx, request)
	if pool.Died(err) || err != nil && ctx.Err() != nil {
		return nil, err
	}
	if plan == nil {
		return nil, nil
	}
	if plan.Discard(); plan.Action != runner.NoOp {
		return nil, nil
	}
	plan.Refreshed = asTheCLIKeeps(request, plan.Refreshed)
	return plan, nil
}

// asTheCLIKeeps drops an identity that the CLI would drop, or it would come and go in the record.
func asTheCLIKeeps(request runner.Request, instance *tfstate.Instance) *tfstate.Instance {
	if instance == nil || request.Provider.Package.CLI.KeepsIdentities {
		return instance
	}
	return instance.WithoutIdentity()
}

func (w *workspace) plan(ctx context.Context) (*runner.Plan, error) {
	options, err := w.prepare()
	if err != nil {
		return nil, err
	}
	r := w.run(ctx, append([]string{"plan", "-json", "-lock=false", "-detailed-exitcode", "-out=" + planFile}, options...)...)
	changes := r.exitedWith(exitChanges) && runner.CrashLine(r.stderr) == "" // a Go program that crashes exits with the same code
	if r.err != nil && !changes {
		return nil, r.explain()
	}
	refreshed, err := w.refreshedState()
	if err != nil {
		return nil, fmt.Errorf("reading the saved plan: %w", err)
	}
	plan := &runner.Plan{Action: runner.NoOp, Refreshed: refreshed}
	plan.Saved = &savedPlan{workspace: w, judged: plan}
	// Only an update or a replacement needs a second run to say what it changes.
	switch {
	case w.Goal == runner.Refresh:
	case w.Goal == runner.Destroy:
		if refreshed != nil {
			plan.Action = runner.Delete
		}
	case refreshed == nil:
		plan.Action, plan.After = runner.Create, w.Config
	case changes:
		err = w.describe(ctx, plan)
	}
	if plan.Action.Creates() {
		plan.Identity = w.session.Identities[w.Resource.Name].From(w.Config)
	}
	return plan, err
}

// prepare writes what a plan needs, and returns the options for its goal.
func (w *workspace) prepare() (options []string, err error) {
	if err := w.writeState(); err != nil {
		return nil, err
	}
	switch w.Goal {
	case runner.Destroy:
		return []string{"-destroy"}, nil
	case runner.Refresh:
		return []string{"-refresh-only"}, nil
	case runner.Recreate:
		options = []string{"-replace=" + w.address()}
	}
	return options, w.writeResource()
}

// refreshedState takes the state out of the saved plan, which is a zip. The only
// other way to it is to apply the plan, a second run for every drift check.
func (w *workspace) refreshedState() (*tfstate.Instance, error) {
	archive, err := zip.OpenReader(w.path(planFile))
	if err != nil {
		return nil, err
	}
	defer func() { _ = archive.Close() }()
	data, err := fs.ReadFile(archive, "tfstate")
	if err != nil {
		return nil, err
	}
	return tfstate.ParseInstance(data)
}

func (w *workspace) describe(ctx context.Context, plan *runner.Plan) error {
	r := w.run(ctx, "show", "-json", "-no-color", planFile)
	if r.err != nil {
		return r.explain()
	}
	var shown tfjson.Plan
	shown.UseJSONNumber(true)
	if err := json.Unmarshal(r.stdout, &shown); err != nil {
		return fmt.Errorf("reading the saved plan: %w", err)
	}
	if len(shown.ResourceChanges) != 1 {
		return fmt.Errorf("the plan changes %d resources where one is expected", len(shown.ResourceChanges))
	}
	change := shown.ResourceChanges[0].Change
	after := plannedValue(change.After, change.AfterUnknown)
	switch {
	case change.Actions.Replace():
		plan.Action, plan.After = runner.Replace, after
		for _, steps := range change.ReplacePaths {
			plan.ReplacePaths = append(plan.ReplacePaths, plannedPath(steps))
		}
	case !change.Actions.Update() && !change.Actions.NoOp():
		return fmt.Errorf("the plan has unexpected actions: %v", change.Actions)
	case !after.IsWhollyKnown() || !reflect.DeepEqual(change.Before, change.After):
		// The CLI also calls it an update when only its sensitivity marks differ.
		plan.Action, plan.After = runner.Update, after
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
