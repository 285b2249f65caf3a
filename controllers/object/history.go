package object

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/status"
)

// origins returns what the resource would be made from now.
func (r *run) origins() status.Origins {
	var version string
	if r.isModule() {
		version = r.module.Version.Revision
	} else {
		version = r.connection.Package.Version.String()
	}
	return status.Origins{
		Spec:      r.record.Digest(inputs.WithoutWriteOnly(r.resource, r.object.Arguments), r.object.Spec.ValuesFrom)[:12],
		Source:    r.record.Digest(r.object.Provider(), version)[:12],
		Arguments: r.argumentsDigest[:12],
	}
}

// entryOf returns the history's entry for a plan that is about to be applied.
func (r *run) entryOf(action runner.Action, plan ledger.Plan, paths []string) v1alpha1.HistoryEntry {
	entry := v1alpha1.HistoryEntry{Action: string(action), Cause: v1alpha1.CauseSpec, Paths: paths, PlanID: r.approvedPlan}
	if r.object.Terminating() {
		return entry
	}
	requested := false
	for _, c := range plan.Changes {
		requested = requested || c.Requested
	}
	present := r.origins()
	last := r.record.MadeFrom
	if r.record.Matches(r.argumentsDigest) { // a record from before there was a history has no origins
		last = cmp.Or(last, present)
		last.Spec = present.Spec // another spelling of the same arguments causes nothing
	}
	entry.Cause = status.CauseOf(last, present, requested)
	return entry
}

// remember puts a change that has been made into the record, which is about to be saved, and returns its Event.
func (r *run) remember(entry v1alpha1.HistoryEntry, done deed) deed {
	entry.Time = metav1.NewTime(now().Truncate(time.Second))
	r.record.History = status.Remember(r.record.History, entry, &r.redactor)
	done.message += " " + status.Explain(r.record.History[0])
	return done
}

// pathsOf returns what a plan changes in a resource that is there. For a replacement, what forces it comes first.
func (r *run) pathsOf(p *planned) (paths []string) {
	if p.Action != runner.Update && p.Action != runner.Replace {
		return nil
	}
	changes, _ := p.Changes(r.resource) // the state has just come from the provider, and is JSON
	for _, path := range slices.Concat(p.change.Forcing, r.view().ChangedPaths(changes)) {
		paths = append(paths, path.String())
	}
	return paths
}

// modulePathsOf is pathsOf for a module. A resource that is created or destroyed is only named.
func (r *run) modulePathsOf(p *modulePlan) (paths []string) {
	for _, step := range p.Steps {
		var changed []string
		if step.Action == runner.Update {
			for _, path := range (status.View{Mask: step.Mask}).ChangedPaths(step.Changes) {
				changed = append(changed, step.Address.String()+"."+path.String())
			}
		}
		if paths = append(paths, changed...); changed == nil {
			paths = append(paths, step.Address.String())
		}
	}
	return paths
}

// vanished returns the addresses whose resources a plan makes anew. It must be asked before the plan begins.
func (r *run) vanished(plan ledger.Plan) (addresses []ledger.Address) {
	for _, c := range plan.Changes {
		if r.record.Recreates(c) {
			addresses = append(addresses, c.Address)
		}
	}
	return addresses
}

// warnOfVanished comes as soon as the plan has begun: if it fails, the record no longer tells that there was a resource.
func (r *run) warnOfVanished(ctx context.Context, addresses []ledger.Address) {
	if len(addresses) == 0 {
		return
	}
	what := "The resource"
	if r.isModule() {
		what = r.redactor.Text(report.NameSome(addresses))
	}
	r.Events.Announce(ctx, report.Subject{Key: r.key, UID: r.object.UID}, corev1.EventTypeWarning, v1alpha1.EventVanished,
		what+" had vanished, and is being created again, without the data that it held. To be asked first, set spec.lifecycle.onMissing: Hold.")
}
