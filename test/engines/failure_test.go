package engines

import (
	"context"
	"errors"
	"testing"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/pool"
)

func TestABadArgumentIsNamed(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, r *rig) {
		_, err := r.resource("postgresql_role").tryPlan(runner.Converge, `{"name": "bad", "connection_limit": -5}`)
		expectAnswer(t, err, "connection_limit: ", "at least")
	})
}

func TestAFailedCreateLeavesNoStateAndAHalfDoneOneIsTainted(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, r *rig) {
		s := r.resource("lotatest_fault")
		expectAnswer(t, s.tryConverge(`{"name": "a", "on_create": "fail"}`, "Create"), "Nothing was done")
		if s.expectOutcome("refused"); s.State != nil {
			t.Fatalf("the state is %s", describe(s.State))
		}
		expectAnswer(t, s.tryConverge(`{"name": "a", "on_create": "half"}`, "Create"), "Half was done")
		if s.expectOutcome("partial created"); !s.State.Tainted() {
			t.Fatalf("the state is %s", describe(s.State))
		}
		plan := s.plan(runner.Converge, `{"name": "a"}`, "Replace on_create")
		if !plan.Refreshed.Tainted() {
			t.Error("the refresh lost the taint")
		}
		check(t, s.apply(t.Context(), plan))
		if s.expectOutcome("done destroyed created"); s.State.Tainted() {
			t.Error("the replacement is tainted")
		}
	})
}

func TestAFailedChangeKeepsWhatIsKnown(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, r *rig) {
		s := r.resource("lotatest_fault")
		s.converge(`{"name": "a", "on_delete": "fail"}`, "Create")
		created := s.State
		for _, step := range [][2]string{{`{"name": "a", "on_update": "fail"}`, "Update"}, {`{"name": "b"}`, "Replace"}} {
			expectAnswer(t, s.tryConverge(step[0], step[1]), "Nothing was done")
			if s.expectOutcome("refused"); !s.State.Equal(created) || r.read("b") != "" {
				t.Fatalf("after a failed %s the state is %s", step[1], describe(s.State))
			}
		}
		expectAnswer(t, s.tryConverge(`{"name": "a", "on_update": "half"}`, "Update"), "Half was done")
		s.expect("on_update", `"half"`)
		if s.expectOutcome("partial"); s.State.Tainted() {
			t.Error("an update tainted it")
		}
		expectAnswer(t, s.tryConverge(`{"name": "b", "on_create": "fail"}`, "Replace"), "Nothing was done")
		if s.expectOutcome("partial destroyed"); s.State != nil || r.read("a") != "" {
			t.Errorf("the old resource is deleted, but the state is %s", describe(s.State))
		}
	})
}

func TestAProviderCanRefuseAPlan(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, r *rig) {
		s := r.resource("lotatest_thing")
		s.converge(`{"name": "a"}`, "Create")
		r.write("a.protected", "")
		_, err := s.tryPlan(runner.Destroy, "")
		expectAnswer(t, err, "Protected")
		r.write("a.unreadable", "")
		_, err = s.tryPlan(runner.Converge, `{"name": "a"}`)
		expectAnswer(t, err, "Cannot read")
	})
}

func TestACrashDuringACreateIsAnUnknownOutcome(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, r *rig) {
		s := r.resource("lotatest_fault")
		err := s.tryConverge(`{"name": "a", "on_create": "crash"}`, "Create")
		expectUnknownOutcome(t, err)
		expectError(t, err, "told to crash")
	})
}

func TestAnInterruptedCreateReturnsItsPartialState(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, r *rig) {
		s := r.resource("lotatest_fault")
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		result := s.start(ctx, s.plan(runner.Converge, `{"name": "a", "on_create": "hang"}`, "Create"))
		r.awaitFault("a")
		interrupt()
		expectUnknownOutcome(t, <-result)
		if !s.State.Tainted() {
			t.Errorf("the state is %s", describe(s.State))
		}
	})
}

func TestAProviderThatBreaksTheProtocolIsCaught(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, r *rig) {
		for lie, field := range map[string]string{"plan": "key", "leak": "password"} {
			_, err := r.resource("lotatest_raw").tryPlan(runner.Converge, `{"key": "a", "password": "p", "lie": "`+lie+`"}`)
			expectAnswer(t, err, field)
		}
		for _, lie := range []string{"apply", "unknown"} {
			s := r.resource("lotatest_raw")
			expectAnswer(t, s.tryConverge(`{"key": "a", "lie": "`+lie+`"}`, "Create"), "after apply")
			if !s.State.Tainted() {
				t.Errorf("after the lie %s the state is %s", lie, describe(s.State))
			}
		}
	})
}

func TestAnApplyThatReturnsNothingLosesNothing(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, r *rig) {
		s := r.resource("lotatest_raw")
		expectUnknownOutcome(t, s.tryConverge(`{"lie": "vanish"}`, "Create"))
		s.converge(`{"key": "a"}`, "Create")
		expectUnknownOutcome(t, s.tryConverge(`{"lie": "vanish"}`, "Update"))
		s.expect("key", `"a"`)
	})
}

func TestAnApplyThatNeverBeganIsNoUnknownOutcome(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, r *rig) {
		s := r.resource("lotatest_fault")
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		err := s.apply(ctx, s.plan(runner.Converge, `{"name": "a"}`, "Create"))
		if !errors.Is(err, context.Canceled) || errors.Is(err, errUnknown) || r.read("a") != "" {
			t.Errorf("the error is %v, and the resource is %q", err, r.read("a"))
		}
	})
}

func TestADeferredPlanIsAnError(t *testing.T) {
	t.Parallel()
	_, err := onDirect.rig(t, pool.Options{}).resource("lotatest_raw").tryPlan(runner.Converge, `{"lie": "defer"}`)
	expectAnswer(t, err, "deferred")
}
