package workspace

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/relay"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

// event is a line that the CLI prints under -json.
type event struct {
	Type string
	// Change is set for a planned change, and Hook for the start and the end of one.
	Change, Hook struct {
		Resource         eventResource
		PreviousResource eventResource `json:"previous_resource"`
		Action           string
		ID               string `json:"id_value"`
	}
}

type eventResource struct {
	Addr         string
	Module       string
	Resource     string
	ResourceType string          `json:"resource_type"`
	ResourceName string          `json:"resource_name"`
	ResourceKey  json.RawMessage `json:"resource_key"`
}

// savedModule implements runner.SavedModule.
type savedModule struct {
	*moduleRun
	plan *runner.ModulePlan
	file string
	// madeAt is when its run ended. readsData says that it has read a data source, and defersData that it leaves one for the apply.
	madeAt                time.Time
	readsData, defersData bool
	// detailed says that the steps have their changes, and marked that those have Unsteady.
	detailed, marked bool
	// triggered has the addresses that replace_triggered_by has replaced. Details sets it.
	triggered map[tfstate.Address]bool
	// used is what the steps refer to. Details sets it.
	used usedAttributes
	// unknown has the arguments that the module itself leaves unknown, if the plan is a check.
	unknown *unknownArguments
}

// PlanModule implements runner.ModuleEngine.
func (e *Engine) PlanModule(ctx context.Context, request runner.ModuleRequest) (*runner.ModulePlan, error) {
	memo := memoOf(request)
	if plan, err := e.recall(ctx, request, memo); plan != nil || err != nil {
		return plan, err
	}
	m, err := e.openModule(ctx, request)
	if err != nil {
		return nil, err
	}
	var p *savedModule
	if err = cmp.Or(m.writeState(), m.writeRoot()); err == nil {
		p, memo.Transcript, err = m.makePlan(ctx, planFile, newRecorder(request))
	}
	if err == nil {
		err = p.leaveRecurring(ctx)
	}
	if memo.Refusal, _ = errors.AsType[runner.PastLimit](err); request.Memo != nil {
		*request.Memo = memo
	}
	if err != nil {
		m.Discard()
		return nil, err
	}
	return p.plan, nil
}

// makePlan also returns the recorder's transcript, if the plan is clean.
func (m *moduleRun) makePlan(ctx context.Context, file string, recorder *recorder) (p *savedModule, transcript []byte, err error) {
	args := []string{"plan", "-json", "-lock=false", "-out=" + file}
	if m.Goal == runner.Destroy {
		args = append(args, "-destroy")
	} else if m.Replace != "" {
		args = append(args, "-replace="+tfstate.ModuleCall+"."+m.Replace)
	}
	calls := &router{moduleRun: m, recorder: recorder, mostCreates: int64(max(runner.MostInstances, len(m.State)))}
	if m.Routine {
		calls.unknown = &unknownArguments{}
	}
	r := m.run(ctx, relay.Command{Router: calls, MostMemory: runner.MostCLIBytes}, args...)
	warnings := m.warningsOf(r)
	if m.Warnings.Add(warnings); r.err != nil {
		return nil, nil, asBadInput(r.explain())
	}
	p = &savedModule{moduleRun: m, file: file, madeAt: time.Now(), readsData: calls.readsData.Load(), unknown: calls.unknown}
	p.plan = &runner.ModulePlan{SavedModule: p, Moved: map[string]string{}}
	state, err := m.stateInPlan(file)
	if err == nil {
		p.plan.Refreshed, p.plan.Outputs, err = m.readState(state)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("reading the saved plan: %w", err)
	}
	p.plan.Unmarked = m.keeper.unmarkedDigests()
	needsDetails, err := p.readSteps(r.stdout)
	if err = cmp.Or(err, p.checkLimits()); err == nil && needsDetails {
		err = p.Details(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	p.plan.Needs = calls.needsOf(p.plan.Steps)
	return p, recorder.transcriptOf(p, state, warnings), nil
}

var tooManyInstances = runner.PastLimit(fmt.Sprintf("The module would have more than its limit of %d resources", runner.MostInstances))

// checkLimits refuses only what would be created, so that what exists can always be changed and destroyed.
func (p *savedModule) checkLimits() error {
	instances := len(p.plan.Refreshed)
	for _, step := range p.plan.Steps {
		if step.Action == runner.Delete || step.Action == runner.Forget {
			instances--
		}
	}
	for _, step := range p.plan.Steps {
		if step.Action != runner.Create {
			continue
		}
		if address := step.Address.Resource; len(address) > runner.MostAddressBytes {
			block, _, _ := strings.Cut(address, "[")
			return runner.PastLimit(fmt.Sprintf("A key of %.200s makes an address longer than its limit of %d bytes", block, runner.MostAddressBytes))
		}
		if instances++; instances > runner.MostInstances {
			return tooManyInstances
		}
	}
	return nil
}

// asBadInput picks out the errors that only other variables can mend.
func asBadInput(err error) error {
	failure, _ := errors.AsType[runner.Diagnostics](err)
	if slices.ContainsFunc(failure, func(d runner.Diagnostic) bool { return d.OfVariable }) {
		return runner.BadInput{Diagnostics: failure}
	}
	return err
}

// plainActions are those for which the CLI's event says all. It does not tell a change from a
// new mark of sensitivity, and OpenTofu prints an action that it has no word for as one that does nothing.
var plainActions = map[string]runner.Action{"create": runner.Create, "delete": runner.Delete, "remove": runner.Forget, "forget": runner.Forget}

// readSteps takes the steps from the CLI's events, and reports whether those leave out something that matters.
func (p *savedModule) readSteps(events []byte) (needsDetails bool, err error) {
	summed := false
	for line := range bytes.Lines(events) {
		var e event
		if json.Unmarshal(line, &e) != nil {
			continue
		}
		summed = summed || e.Type == "change_summary"
		resource := e.Change.Resource
		if from := e.Change.PreviousResource.Addr; from != "" {
			p.plan.Moved[inside(from)] = inside(resource.Addr)
		}
		p.defersData = p.defersData || e.Type == "planned_change" && strings.HasPrefix(resource.Resource, "data.")
		if e.Type != "planned_change" || strings.HasPrefix(resource.Resource, "data.") || strings.HasPrefix(resource.Resource, "ephemeral.") {
			continue
		}
		action, isPlain := plainActions[e.Change.Action]
		needsDetails = needsDetails || !isPlain || p.needsValues(resource.ResourceType, action)
		p.keeper.judge(p.keeper.keysIn(resource.Addr))
		p.plan.Steps = append(p.plan.Steps, runner.Step{Address: tfstate.Address{Resource: inside(resource.Addr)}, Action: action})
	}
	if p.sortSteps(); !summed {
		return false, errors.New("the CLI has not said all that its plan does")
	}
	for at := range p.plan.Refreshed { // the events do not tell an old copy from its successor
		needsDetails = needsDetails || at.OldCopy != ""
	}
	return needsDetails, nil
}

// needsValues is true of a step that may put a secret where no schema expects one, of a
// create whose place can be known, and of one that only the plan can put on record in time.
func (p *savedModule) needsValues(resourceType string, action runner.Action) bool {
	located := p.identityOf(resourceType).Schema != nil || p.Locates != nil && p.Locates(resourceType)
	return action == runner.Create && (located || resourceType == builtInType && !p.CLI.WritesStateAtOnce) ||
		p.keeper.reachesPlainArguments(tfschema.TypeName{Mode: tfschema.Managed, Name: resourceType})
}

func (p *savedModule) sortSteps() {
	slices.SortFunc(p.plan.Steps, func(a, b runner.Step) int { return cmp.Compare(a.Address.String(), b.Address.String()) })
}
