package module

import (
	"context"
	"maps"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/subject"
)

// Apply saves each resource as it completes.
func (s saved) Apply(ctx context.Context, journal subject.Journal) (subject.Outcome, error) {
	result := runner.ModuleResult{Progress: runner.Progress{State: s.Refreshed, Unmarked: s.Unmarked}, Outputs: s.Outputs, Files: s.record.Extras.Files}
	if s.settled() {
		return s.outcome(result, nil), nil
	}
	var done map[ledger.Address]runner.Action
	save := func(progress runner.Progress) error {
		done = s.doneBy(progress, done)
		return journal.Save(s.progress(progress, done))
	}
	if err := save(result.Progress); err != nil {
		return subject.Outcome{Progress: s.progress(result.Progress, nil)}, err
	}
	ctx, cancel := s.withDeadline(ctx)
	defer cancel()
	result, err := s.ModulePlan.Apply(ctx, runner.ApplyWatcher{Save: save, MayUpdate: journal.MayUpdate, MayDestroy: journal.MayDestroy})
	if err != nil {
		failed := s.progress(result.Progress, s.doneBy(result.Progress, done))
		failed.Amend = withFiles(failed.Amend, result)
		return subject.Outcome{Progress: failed}, subject.Failure(ctx, v1alpha1.ReasonApplyFailed, "Applying the module", err)
	}
	done = map[ledger.Address]runner.Action{}
	for _, step := range s.Steps {
		done[step.Address] = step.Action
	}
	return s.outcome(result, done), nil
}

func (s saved) progress(p runner.Progress, done map[ledger.Address]runner.Action) subject.Progress {
	return subject.Progress{Progress: ledger.Progress{State: p.State, InFlight: p.InFlight, Done: done}, Amend: func(record state.Record) state.Record {
		record.Module.Unmarked = p.Unmarked
		return s.noteApplied(record)
	}}
}

// outcome is that of an apply which has done all of its plan.
func (s saved) outcome(result runner.ModuleResult, done map[ledger.Address]runner.Action) subject.Outcome {
	outcome := subject.Outcome{Progress: s.progress(result.Progress, done)}
	progressed, named := outcome.Amend, subject.Amend(nil)
	if s.goal != ledger.Destroy {
		outcome.Outputs, named = s.outputsOf(result.Outputs, s.record)
	}
	outcome.Amend = withFiles(func(record state.Record) state.Record {
		if done != nil { // or nothing has been made from them
			record.Extras.Data = result.Outputs.Data
		}
		return named.To(progressed(record))
	}, result)
	return outcome
}

func withFiles(amend subject.Amend, result runner.ModuleResult) subject.Amend {
	return func(record state.Record) state.Record {
		record.Extras.Files = result.Files
		return amend(record)
	}
}

// doneBy tells from the state what an apply has done so far, given what it had done earlier.
func (s saved) doneBy(p runner.Progress, earlier map[ledger.Address]runner.Action) map[ledger.Address]runner.Action {
	done := map[ledger.Address]runner.Action{}
	maps.Copy(done, earlier)
	for _, step := range s.Steps {
		switch before, now := s.Refreshed[step.Address], p.State[step.Address]; {
		case done[step.Address] == step.Action:
		case now == nil && step.Action == runner.Replace:
			done[step.Address] = runner.Delete
		case done[step.Address] == runner.Delete, now != before && !now.Equal(before):
			done[step.Address] = step.Action
		}
	}
	return done
}
