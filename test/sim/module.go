package sim

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/tfmodule"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

// tree is the one module. Its variable has the arguments of each resource, by an address such as sim_role.a.
// It works on them in the order of those, or with together announces all its creates at once.
var tree = func() *install.Tree {
	module, err := tfmodule.ReadAlone(fstest.MapFS{"module/main.tf": {Data: []byte(`
		terraform {
		  required_providers {
		    sim = { source = "lota/sim" }
		  }
		}
		variable "resources" {
		  type    = map(map(string))
		  default = {}
		}
		variable "together" { default = false }
		output "count" { value = length(var.resources) }`)}}, "module", false)
	if err != nil {
		panic(err)
	}
	return &install.Tree{Module: module, Digest: "sha256:the-only-one"}
}()

// files implements module.Installer.
type files struct{}

func (files) CLI(context.Context) (install.CLI, error) { return install.CLI{}, nil }

func (files) CachedModule(context.Context, string) (*install.Tree, error) { return tree, nil }

func (files) FetchModule(context.Context, install.ModuleSource) (*install.Tree, error) {
	return tree, nil
}

func blockAt(address string) tfstate.Block {
	name, label, _ := strings.Cut(address, ".")
	return tfstate.Block{TypeName: tfschema.TypeName{Mode: tfschema.Managed, Name: name}, Label: label, Provider: pkg.Source.String()}
}

func placed(instance *tfstate.Instance, address string) *tfstate.Instance {
	if instance == nil {
		return nil
	}
	out := *instance
	out.Of = blockAt(address)
	return &out
}

func (engine) PlanModule(ctx context.Context, request runner.ModuleRequest) (*runner.ModulePlan, error) {
	s := worldOf(ctx).serverOf(request.Providers[0].Provider)
	wanted, _ := request.Inputs["resources"].(document.Object)
	plan := &runner.ModulePlan{Refreshed: tfstate.Instances{}}
	for at, stored := range request.State {
		if found := s.read(stored.Of.Name, stored); found != nil {
			plan.Refreshed[at] = found
		}
	}
	for address, id := range request.Imports {
		found := s.find(blockAt(address).Name, id)
		if found == nil || wanted[address] == nil {
			return nil, fmt.Errorf("%s: cannot import what does not exist", address)
		}
		plan.Refreshed[tfstate.Address{Resource: address}] = placed(found.instance(), address)
	}
	addresses := maps.Clone(plan.Refreshed)
	for address := range wanted {
		addresses[tfstate.Address{Resource: address}] = nil
	}
	for _, at := range addresses.Addresses() {
		schema, err := pkg.Resource(blockAt(at.Resource).TypeName)
		one := &runner.Plan{Action: runner.Delete, Refreshed: plan.Refreshed[at]}
		if values, kept := wanted[at.Resource].(document.Object); err == nil && kept && at.OldCopy == "" && request.Goal != runner.Destroy {
			one, err = planOf(schema, plan.Refreshed[at], values, request.Replace == at.Resource)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", at, err)
		}
		if changes, _ := one.Changes(schema); one.Action != runner.NoOp && (one.Action != runner.Delete || one.Refreshed != nil) {
			plan.Steps = append(plan.Steps, runner.Step{
				Address: at, Action: one.Action, Changes: changes, Mask: redact.Mask{Block: schema.Block}, Type: schema.Name, Provider: "sim", After: schema.Encode(one.After),
			})
		}
	}
	plan.Outputs.Values = map[string]tfstate.Output{"count": {Value: document.Marshal(len(wanted)), Type: json.RawMessage(`"number"`)}}
	plan.Foreseen, plan.SavedModule = document.Object{"count": json.Number(fmt.Sprint(len(wanted)))}, savedModule{s, plan, request.Inputs["together"] == true}
	return plan, nil
}

type savedModule struct {
	server   server
	plan     *runner.ModulePlan
	together bool
}

func (savedModule) Details(context.Context) error      { return nil }
func (savedModule) MarkUnsteady(context.Context) error { return nil }
func (savedModule) Discard()                           {}

// Apply saves as the real engine does: before each create, and after each change. A step that fails stops no other.
func (m savedModule) Apply(_ context.Context, watcher runner.ApplyWatcher) (runner.ModuleResult, error) {
	p := runner.Progress{State: maps.Clone(m.plan.Refreshed)}
	var failure, unsaved error
	save := func() {
		if unsaved == nil {
			unsaved = watcher.Save(runner.Progress{State: maps.Clone(p.State), InFlight: slices.Clone(p.InFlight)})
		}
	}
	announce := func(step runner.Step) {
		if !slices.Contains(p.InFlight, step.Address.Resource) {
			p.InFlight = append(p.InFlight, step.Address.Resource)
		}
	}
	for _, step := range m.plan.Steps {
		if m.together && step.Action == runner.Create {
			announce(step)
		}
	}
	for _, step := range m.plan.Steps {
		var err error
		at, before := step.Address, p.State[step.Address]
		note := func(result runner.Result, failed error) {
			if err = failed; result.Outcome == runner.Done || result.Created {
				if p.State[at] = placed(result.State, at.Resource); result.State == nil {
					delete(p.State, at)
				}
			}
		}
		if unsaved == nil && step.Action == runner.Update {
			if err = watcher.MayUpdate(); err == nil {
				note(m.server.update(step.Type, before, valuesOf(step.After)))
			}
		}
		if unsaved == nil && step.Action.Destroys() {
			if err = watcher.MayDestroy(); err == nil {
				note(m.server.destroy(step.Type, before))
			}
		}
		if err == nil && step.Action.Creates() {
			announce(step)
			result := runner.Result{Outcome: runner.Refused}
			if save(); unsaved == nil {
				result, err = m.server.create(step.Type, valuesOf(step.After))
			}
			if note(result, err); result.Outcome != runner.Unknown {
				p.InFlight = slices.DeleteFunc(p.InFlight, func(address string) bool { return address == at.Resource })
			}
		}
		if save(); err != nil {
			failure = errors.Join(failure, fmt.Errorf("%s: %w", at, err))
		}
	}
	return runner.ModuleResult{Progress: p, Outputs: m.plan.Outputs}, cmp.Or(unsaved, failure)
}
