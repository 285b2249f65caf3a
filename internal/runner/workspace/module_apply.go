package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/relay"
	"github.com/lota-operator/lota/internal/tfstate"
)

// eventsFile takes the CLI's output during an apply. Unlike a pipe, a file can be read up to the very present.
const eventsFile = "events"

// Apply implements runner.SavedModule. Unless the CLI ends well, the state comes from what the relay saw.
func (p *savedModule) Apply(ctx context.Context, watcher runner.ApplyWatcher) (runner.ModuleResult, error) {
	t := newTracker(p, watcher)
	result := runner.ModuleResult{Progress: t.progress(), Files: p.Files}
	events, err := os.Create(p.path(eventsFile))
	if err != nil {
		return result, withoutPath(err)
	}
	defer func() { _ = events.Close() }()
	t.events = events
	p.Log.ReadFrom(p.logSoFar)

	until, interrupt := context.WithCancel(ctx)
	var guard sync.WaitGroup
	guard.Go(func() { p.guardDestroy(until, watcher, interrupt) })
	guard.Go(func() { t.watchBuiltIn(until) })
	r := p.run(ctx, relay.Command{Stdout: events, Watcher: t, Until: until}, "apply", "-json", "-lock=false", "-backup=-", planFile)
	interrupt()
	guard.Wait()
	r.stdout, _ = os.ReadFile(p.path(eventsFile))                            // without it, the error is only vaguer
	defer p.Log.ReadFrom(func() []string { return p.logOf(r.stdout, true) }) // once the secrets of the new state are known
	result.Progress, result.Files = t.end(), p.writtenFiles()
	p.Warnings.Add(p.warningsOf(r))
	data, _ := os.ReadFile(p.path(stateFile)) // and then it does not parse
	written, outputs, unreadable := p.readState(data)
	if result.Unmarked = p.keeper.unmarkedDigests(); unreadable == nil && (r.err == nil || r.exitedWith(1) && len(written) == 0 && p.hasOnlyForgotten(result.State)) {
		result.State, result.InFlight, result.Outputs = written, nil, outputs
		return result, nil
	}
	result.InFlight = slices.DeleteFunc(result.InFlight, func(address string) bool { return p.takeCreated(address, result.State, written) })
	if enrich(result.State, written); unreadable == nil && r.exitedWith(1) { // the state of a CLI that was killed may be behind
		takeBuiltIn(result.State, written)
	}
	p.warnOfUnplaced(t.unplaced, result.State)
	if r.err == nil {
		return result, errors.Join(errors.New("the CLI has not written its state"), unreadable)
	}
	return result, cmp.Or(t.saver.failure, context.Cause(ctx), r.explain())
}

// hasOnlyForgotten reports whether a deletion has done all of its plan, which lets go of some resources. OpenTofu calls that a failure.
func (p *savedModule) hasOnlyForgotten(tracked tfstate.Instances) bool {
	forgets := slices.ContainsFunc(p.plan.Steps, func(step runner.Step) bool { return step.Action == runner.Forget })
	return p.Goal == runner.Destroy && forgets && !slices.ContainsFunc(p.plan.Steps, func(step runner.Step) bool {
		left := tracked[step.Address]
		return step.Action != runner.Forget && left != nil && left.Of.Name != builtInType
	})
}

// guardInterval is how often guardDestroy asks.
const guardInterval = 500 * time.Millisecond

// guardDestroy interrupts a deletion that may no longer go on. The relay cannot hold back a provisioner or a built-in resource.
func (p *savedModule) guardDestroy(until context.Context, watcher runner.ApplyWatcher, interrupt func()) {
	builtIn := func(step runner.Step) bool { return tfstate.TypeAt(step.Address.Resource) == builtInType }
	if p.Goal != runner.Destroy || !slices.ContainsFunc(p.plan.Steps, builtIn) && (p.Tree == nil || len(p.Tree.Provisioners) == 0) {
		return
	}
	_ = wait.PollUntilContextCancel(until, guardInterval, false, func(context.Context) (bool, error) { return false, watcher.MayDestroy() }) // the watcher knows why
	interrupt()
}

// takeCreated takes a create that could not be tracked from the CLI's state, if that has a resource which was not there before.
func (p *savedModule) takeCreated(address string, tracked, written tfstate.Instances) bool {
	at := tfstate.Address{Resource: address}
	made := written[at]
	if made == nil {
		return false
	}
	for _, before := range []tfstate.Instances{p.State, p.plan.Refreshed} {
		for _, old := range before {
			if old.Of.TypeName == made.Of.TypeName && old.ID() == made.ID() {
				return false
			}
		}
	}
	leavesOld := slices.ContainsFunc(p.plan.Steps, func(step runner.Step) bool { return step.Address == at && step.LeavesOld })
	if old := tracked[at]; old != nil && !leavesOld { // create_before_destroy
		tracked[tfstate.Address{Resource: address, OldCopy: newOldCopyKey()}] = old
	}
	tracked[at] = made
	return true
}

// warnOfUnplaced names the new resources that the state lacks, since only a person can now tell their addresses.
func (p *savedModule) warnOfUnplaced(unplaced []*tfstate.Instance, state tfstate.Instances) {
	stored := slices.Collect(maps.Values(state))
	var names []string
	for _, made := range unplaced {
		same := func(other *tfstate.Instance) bool {
			return other.Of.TypeName == made.Of.TypeName && other.ID() == made.ID()
		}
		if made.ID() != "" && !slices.ContainsFunc(stored, same) {
			names = append(names, fmt.Sprintf("%s with the id %q", made.Of.Name, made.ID()))
		}
	}
	if len(names) > 0 {
		p.Warnings.Add(runner.Diagnostics{{
			Summary: "The CLI ended before it gave the addresses of these new resources. Adopt each one with lifecycle.imports", Detail: strings.Join(names, ", "),
		}})
	}
}

// enrich takes from the state of a CLI that failed what only that knows: dependencies, marks
// of sensitivity, the taint of a provisioner, and fields that are newer than LOTA.
func enrich(tracked, written tfstate.Instances) {
	for at, instance := range written {
		known := tracked[at]
		if known != nil {
			bare := *instance.WithTaint(known.Tainted())
			if bare.Dependencies, bare.Unknown = known.Dependencies, known.Unknown; bare.Equal(known) {
				tracked[at] = instance.WithTaint(known.Tainted() || instance.Tainted())
			}
		}
	}
}
