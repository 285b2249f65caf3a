package object

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
)

// recheckDelay is the wait before a repair is checked, which shows at once if it has not taken.
const recheckDelay = time.Second

// repair applies a plan that undoes drift, but ever more rarely if the drift keeps coming back.
func (r *run) repair(ctx context.Context, p *planned, wasClean bool) error {
	changes, err := p.Changes(r.resource)
	if err != nil {
		return err
	}
	paths := r.view().ChangedPaths(changes)
	digest := r.record.Digest(p.Action, paths)
	futile, err := r.brake(digest, wasClean, func(drift *ledger.Drift) error {
		p.drift = drift
		return r.apply(ctx, p)
	})
	if !futile || err != nil {
		return err
	}
	if p.Action == runner.Create {
		return problem.New(v1alpha1.ReasonNotConverging, "The resource is gone again each time that it has been created").
			Advise("Find what removes it. It is created again ever more rarely, or now with: %s", r.annotateCommand(v1alpha1.AnnotationReconcile, `"$(date +%s)"`))
	}
	if p.Action == runner.Replace && len(p.change.Forcing) > 0 { // all else that differs only follows from these
		paths = p.change.Forcing
	}
	futility := problem.New(v1alpha1.ReasonNotConverging, "The same change to %s is planned again after each apply", report.NameSome(paths))
	futility.Plan = r.view().Plan(ledger.ShortID(digest), p.Action, changes)
	if command := r.ignoreCommand(paths); command != "" {
		return futility.Advise("Find what else sets it, write the value as the provider reads it back, which is the plan's Before, or stop applying it: %s", command)
	}
	return futility.Advise("The provider asks for this change by itself, so correct the arguments that it goes by. To stop all changes until then: %s",
		r.patchCommand("mode", `"Observe"`))
}

// brake repairs the drift with this digest if that is due, and reports whether repairs have proved futile.
func (r *run) brake(digest string, wasClean bool, repair func(*ledger.Drift) error) (futile bool, err error) {
	r.Metrics.Drifted(r.record.Provider.Ref(), r.key.Kind)
	drift := ledger.Drift{Digest: digest, Now: now(), Interval: r.policy.Interval, Requested: r.object.RequestsCheck(), WasClean: wasClean}
	due, futile := r.record.Brake(drift)
	if due {
		if err = repair(&drift); err == nil {
			r.again = recheckDelay
		}
	}
	return futile, err
}

// ignoreCommand returns the command that adds the arguments at paths to ignoreChanges, or "" if that would not end the change.
func (r *run) ignoreCommand(paths []document.Path) string {
	var ignored []string
	for _, location := range r.inputs.IgnoreChanges {
		ignored = append(ignored, location.Path.String())
	}
	before := len(ignored)
	for _, path := range paths {
		if name := path[0].Key; r.resource.Fields[name] != nil && r.resource.Fields[name].IsArgument() && !slices.Contains(ignored, name) {
			ignored = append(ignored, name)
		}
	}
	if len(ignored) == before {
		return ""
	}
	return r.patchCommand("ignoreChanges", strings.ReplaceAll(string(document.Marshal(ignored)), "'", `\u0027`))
}
