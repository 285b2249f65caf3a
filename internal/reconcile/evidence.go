package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/status"
	"github.com/lota-operator/lota/internal/subject"
	"github.com/lota-operator/lota/internal/tfschema"
)

// Runs keeps LotaRuns. One that it cannot write blocks nothing.
type Runs interface {
	// Keep writes one, and notes in it what a later write of it needs.
	Keep(ctx context.Context, run *v1alpha1.LotaRun)
}

// evidence is the LotaRun of one apply. Every apply of a module has one, and of a single resource one that is approved or fails.
type evidence struct {
	chronicle
	runs Runs
	ctx  context.Context
	run  v1alpha1.LotaRun
	id   string

	// stop ends follower, which alone touches run until then.
	stop     func()
	follower sync.WaitGroup
	written  bool
}

// followInterval is how often the LotaRun of a slow apply is brought up to date.
const followInterval = 2 * time.Second

// mostNameBytes leaves room in a LotaRun's name for its id.
const mostNameBytes = 200

func (e Executor) newEvidence(c chronicle, applyID string, revision int32) *evidence {
	v := &evidence{chronicle: c, runs: e.Runs, ctx: e.Life.Saving, id: "r" + ledger.Digest(nil, applyID)[:12], stop: func() {}}
	v.run.Namespace, v.run.Name = c.Object.Namespace, strings.TrimRight(fmt.Sprintf("%.*s", mostNameBytes, c.Object.Name), ".-")+"-"+v.id
	v.run.Spec = v1alpha1.LotaRunSpec{
		Object: c.key().Subject(c.Object.UID), Started: metav1.NewMicroTime(c.Clock.Now()), Outcome: v1alpha1.OutcomeRunning, Cause: c.cause,
		Provider: c.call.Of.Ref(), Source: cmp.Or(c.call.Origin, c.call.Source+" "+c.call.Version), Revision: revision, ApprovedBy: c.plan.approvedBy,
	}
	return v
}

func (v *evidence) isOfModule() bool { return v.Type.Mode == tfschema.Module }

// begin comes before the first change. Who has approved that is written at once, so that a crash cannot lose it.
func (v *evidence) begin() {
	if v.plan.approvedAs != "" {
		v.write(nil)
	}
	if !v.isOfModule() {
		return
	}
	ctx, stop := context.WithCancel(v.ctx)
	v.stop = stop
	v.follower.Go(func() {
		_ = wait.PollUntilContextCancel(ctx, followInterval, false, func(context.Context) (bool, error) { // it ends only with ctx
			if !v.written || v.run.Spec.Log != status.Log(v.Log.Lines(), false, v.Redactor) {
				v.write(nil)
			}
			return false, nil
		})
	})
}

func (v *evidence) write(last []string) {
	v.run.Spec.Plan = *v.plan.showWith(v.details, cmp.Or(v.plan.approvedAs, v.id), v.Redactor)
	v.run.Spec.Log = status.Log(append(v.Log.Lines(), last...), v.run.Spec.Ended != nil, v.Redactor)
	v.runs.Keep(v.ctx, &v.run)
	v.written = true
}

// end comes once the redactor knows the secrets of the new state. A failure that only repeats the last one, and changes nothing, gets no run.
func (v *evidence) end(outcome subject.Outcome, failure error, warnings runner.Diagnostics, lastFailure string) {
	v.stop()
	v.follower.Wait()
	failed, spec := problem.From(failure, v1alpha1.ReasonApplyFailed), &v.run.Spec
	if !v.written && (failed == nil && !v.isOfModule() || failed != nil && len(outcome.Done) == 0 && v.Redactor.Message(failed.Cause) == lastFailure) {
		return
	}
	if !v.isOfModule() {
		v.details, _ = v.plan.details(v.ctx) // without them the run has only the action
	}
	var last []string
	for _, warning := range warnings.Texts() {
		last = append(last, "Warning: "+warning)
	}
	if spec.Ended, spec.Outcome = new(metav1.NewMicroTime(v.Clock.Now())), v1alpha1.OutcomeSucceeded; failed != nil {
		spec.Outcome, last = v1alpha1.OutcomeFailed, append(last, "Error: "+failed.Cause)
	}
	spec.Resources = v.outcomes(outcome)
	v.write(last)
}

func (v *evidence) outcomes(outcome subject.Outcome) (all []v1alpha1.ResourceOutcome) {
	byAddress := map[string]v1alpha1.Outcome{}
	for _, c := range v.plan.Changes {
		switch done, name := outcome.Done[c.Address], status.Address(c.Address, v.Redactor); {
		case done == runner.Delete && c.Action == runner.Replace:
			byAddress[name] = v1alpha1.OutcomeOnlyDestroyed
		case done != "" || v.run.Spec.Outcome == v1alpha1.OutcomeSucceeded:
			byAddress[name] = v1alpha1.OutcomeSucceeded
		}
	}
	for _, address := range outcome.InFlight {
		byAddress[status.Address(ledger.Address{Resource: address}, v.Redactor)] = v1alpha1.OutcomeRunning
	}
	for _, listed := range v.plan.showWith(nil, "", v.Redactor).Resources {
		all = append(all, v1alpha1.ResourceOutcome{Address: listed.Address, Outcome: cmp.Or(byAddress[listed.Address], v1alpha1.OutcomeNotDone)})
	}
	return all
}
