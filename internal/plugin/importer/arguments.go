package importer

import (
	"context"
	"fmt"
	"reflect"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/tfmodule"
)

// A state does not say which arguments a person set, and a schema gives no defaults. So each argument starts as the
// schema and the configuration suggest, and the provider is then asked of one at a time: is the spec still accepted
// without it, and does the plan stay empty? Whatever is left out, and is no default, is warned of.

// fitting is the search for one item's arguments.
type fitting struct {
	*item
	choices
	// canPlan says that the provider plans this resource. Some do not without their settings.
	canPlan bool
	verdict verdict
}

func (c *conversion) chooseArguments(ctx context.Context, it *item) error {
	f := &fitting{item: it, choices: choicesOf(it)}
	for _, f.canPlan = range []bool{true, false} {
		for _, option := range f.all {
			if it.written != nil {
				option.written = it.written.Sets(option.path)
			}
			option.on = c.startsOn(f, option)
		}
		if _, _, planned := it.foresee(ctx, f.spec(), it.instance); planned {
			break
		}
	}
	if err := f.search(ctx); err != nil {
		return fmt.Errorf("%s: checking it with %s: %s", it.address.full, it.provider.Source, c.secrecy.all.Text(err.Error()))
	}
	c.warnOfDoubts(ctx, f)
	for _, objection := range f.verdict.objections {
		c.Refusals = append(c.Refusals, it.address.full+": "+c.secrecy.all.Message(objection))
	}
	it.arguments = f.spec()
	return ctx.Err()
}

func (f *fitting) spec() document.Object { return f.choices.arguments(f.item) }

// usesSDK reports whether the resource is written with the plugin SDK, and not with the framework.
func (it *item) usesSDK() bool {
	return it.schema.Fields["id"] != nil && it.schema.Fields["id"].Synthetic
}

// search changes one choice at a time, until none helps.
func (f *fitting) search(ctx context.Context) (err error) {
	if f.verdict, err = f.judge(ctx, f.spec(), f.canPlan); err != nil {
		return err
	}
	for {
		last := f.verdict
		// What is given up is first what is empty, and what is added is first what is not.
		for _, step := range []struct{ on, empty bool }{{true, true}, {true, false}, {false, false}, {false, true}} {
			for _, option := range f.all {
				if option.on == step.on && option.empty == step.empty && f.isWorthTrying(option) {
					if err := f.try(ctx, option); err != nil {
						return err
					}
				}
			}
		}
		if f.verdict.compare(last) == 0 {
			return f.dropEmptyBlocks(ctx)
		}
	}
}

// dropEmptyBlocks comes last, since a block is empty only once the defaults in it have gone.
func (f *fitting) dropEmptyBlocks(ctx context.Context) error {
	for _, option := range f.all {
		if option.on && option.empty && option.field.IsBlock && f.isWorthTrying(option) {
			if err := f.try(ctx, option); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *fitting) isWorthTrying(option *choice) bool {
	switch {
	case len(f.verdict.objections) > 0:
		return true
	case option.on:
		return f.canPlan && option.written != tfmodule.Set && !option.field.Computed && (option.empty || !option.field.IsBlock)
	default:
		return f.canPlan && !f.verdict.isPerfect()
	}
}

// try turns a choice over, and back again unless that is better.
func (f *fitting) try(ctx context.Context, option *choice) error {
	before := f.spec()
	undo := f.turn(option)
	after := f.spec()
	if reflect.DeepEqual(before, after) {
		undo()
		return nil
	}
	v, err := f.judge(ctx, after, f.canPlan)
	harmless := option.on || option.empty || option.field.Computed
	switch order := v.compare(f.verdict); {
	case err != nil:
		return err
	case order < 0 && (harmless || v.isPerfect()):
		f.verdict = v
	case order == 0 && !option.on && v.planned && (option.empty || f.createsAlike(ctx, before, after)):
		f.verdict = v
	default:
		undo()
	}
	return nil
}

// createsAlike reports whether the provider would make the same resource from both, so that they differ only in defaults.
func (f *fitting) createsAlike(ctx context.Context, a, b document.Object) bool {
	if !f.canPlan {
		return false
	}
	_, fromA, plannedA := f.foresee(ctx, a, nil)
	_, fromB, plannedB := f.foresee(ctx, b, nil)
	return plannedA && plannedB && len(document.Diff(fromA, fromB)) == 0
}
