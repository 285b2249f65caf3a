package engines

import (
	"context"
	"errors"
	"os"
	"syscall"
	"testing"

	"github.com/lota-operator/lota/internal/runner"
)

func TestTheCLIThatPlansANewResourceCreatesItWhenToldTo(t *testing.T) {
	onBothCLIs(t, func(t *testing.T, p pooled) {
		s := p.resource("lotatest_fault")
		planning, cancel := context.WithCancel(t.Context())
		plan, err := p.engine.Plan(planning, s.request(runner.Converge, `{"name": "a", "on_create": "hang"}`))
		cancel()
		check(t, err)
		planner, _ := p.runningCLI("a")
		if p.read("a") != "" {
			t.Fatal("the plan has made the resource")
		}

		result := s.start(t.Context(), plan)
		p.awaitFault("a")
		if applier, _ := p.runningCLI("a"); applier != planner {
			t.Errorf("process %d planned, and %d applies", planner, applier)
		}
		p.write("a.release", "")
		check(t, <-result)
		s.expectOutcome("done created")
	})
}

func TestAPlannedCreateThatDoesNotGoAheadNeverReachesTheProvider(t *testing.T) {
	onBothCLIs(t, func(t *testing.T, p pooled) {
		s := p.resource("lotatest_thing")
		for name, abandon := range map[string]func(plan *runner.Plan, cli int){
			"discarded": func(plan *runner.Plan, _ int) { plan.Discard() },
			"too-late": func(plan *runner.Plan, _ int) {
				ctx, cancel := context.WithTimeout(t.Context(), 0)
				defer cancel()
				expectError(t, s.apply(ctx, plan), "deadline")
				s.expectOutcome("refused")
			},
			"killed": func(plan *runner.Plan, cli int) {
				_, dir := p.runningCLI("killed")
				check(t, syscall.Kill(cli, syscall.SIGKILL))
				eventually(t, "the relay has closed", func() bool { return len(socketsIn(dir)) == 0 })
				expectError(t, s.apply(t.Context(), plan), "the CLI ended")
				s.expectOutcome("refused")
			},
		} {
			plan := s.plan(runner.Converge, `{"name": `+quoted(name)+`}`, "Create")
			cli, dir := p.runningCLI(name)
			abandon(plan, cli)
			awaitExit(t, cli)
			if _, err := os.Stat(dir); !os.IsNotExist(err) || p.read(name) != "" {
				t.Errorf("%s: the resource is %q, and of the workspace: %v", name, p.read(name), err)
			}
		}
	})
}

// expiring is a context whose deadline passes when it is cancelled, so that no test has to wait for one.
type expiring struct{ context.Context }

func (e expiring) Err() error {
	if e.Context.Err() != nil {
		return context.DeadlineExceeded
	}
	return nil
}

func TestAProcessThatHangsInThePlanOfANewResourceIsReplaced(t *testing.T) {
	onBothCLIs(t, func(t *testing.T, p pooled) {
		s := p.resource("lotatest_fault")
		ctx, expire := context.WithCancelCause(t.Context())
		defer expire(nil)
		request, result := s.request(runner.Converge, `{"name": "a", "on_create": "stall"}`), make(chan error, 1)
		go func() {
			_, err := p.engine.Plan(expiring{ctx}, request)
			result <- err
		}()
		hung := p.awaitFault("a.stalled")
		expire(errors.New("time is up"))
		expectError(t, <-result)
		p.awaitSuccessor(hung)
	})
}
