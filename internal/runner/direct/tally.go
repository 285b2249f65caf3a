package direct

import (
	"cmp"
	"fmt"

	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/pool"
	"github.com/lota-operator/lota/internal/tfstate"
)

// Tally works out what an apply did to one resource from its calls to the provider, whoever made them.
type Tally struct {
	operation
	action runner.Action
	result runner.Result
}

// NewTally starts the tally of an action on the resource whose state is before.
func NewTally(request runner.Request, session *pool.Session, action runner.Action, before *tfstate.Instance) *Tally {
	return &Tally{operation{request, session}, action, runner.Result{Outcome: runner.Refused, State: before}}
}

// Result returns what the calls so far come to.
func (t *Tally) Result() runner.Result { return t.result }

// Add counts a call, and returns its error.
func (t *Tally) Add(x pool.Exchange) error {
	if !x.Sent {
		return x.Err
	}
	r, before := &t.result, t.result.State
	state, answered, err := t.judge(x, before)
	r.State = state
	r.Destroyed = r.Destroyed || before != nil && state == nil
	r.Created = r.Created || before == nil && state != nil
	switch {
	case !answered || err != nil && x.Interrupted:
		r.Outcome = runner.Unknown
		return fmt.Errorf("the provider gave no answer: %w", err)
	case err == nil && (t.action != runner.Replace || r.Created):
		r.Outcome = runner.Done
	case !state.Equal(before):
		r.Outcome = runner.Partial
	}
	return err
}

// judge returns the state to store after a call, and whether the reply tells what became of the resource.
func (t *Tally) judge(x pool.Exchange, before *tfstate.Instance) (state *tfstate.Instance, answered bool, err error) {
	if x.Reply == nil {
		return before, false, x.Err
	}
	planned, plannedErr := decode(x.Request.GetPlannedState(), t.Resource.Type)
	value, err := decode(x.Reply.GetNewState(), t.Resource.Type)
	switch {
	case err != nil || plannedErr != nil:
		return before, false, cmp.Or(x.Err, err, plannedErr)
	case value.IsNull() && x.Err != nil:
		return before, true, x.Err
	case value.IsNull() && planned.IsNull():
		return nil, true, nil
	case value.IsNull() || !value.IsKnown():
		return before, false, cmp.Or(x.Err, runner.Failure("The provider returned no state after apply", ""))
	}
	failed := cmp.Or(x.Err, t.checkResult(planned, value, x.Reply.GetLegacyTypeSystem()))
	state, err = t.store(object{
		value:   withoutWriteOnly(t.Resource.Block, cty.UnknownAsNull(value)),
		private: x.Reply.GetPrivate(), identity: cmp.Or(x.Reply.GetNewIdentity(), x.Request.GetPlannedIdentity()),
	}, before.Tainted() || before == nil && failed != nil)
	return cmp.Or(state, before), state != nil, cmp.Or(failed, err)
}

func (o operation) checkResult(planned, value cty.Value, legacy bool) error {
	block := o.Resource.Block
	switch {
	case planned.IsNull():
		return runner.Failure("The provider still returned a state after deleting the resource", "")
	case !value.IsWhollyKnown():
		return runner.Failure("The provider left values unknown after apply", "")
	case !legacy:
		broken := inconsistent(nil, withEmptyBlocks(block, planned), withEmptyBlocks(block, value))
		return o.blame("The provider produced an inconsistent result after apply", broken)
	default:
		return o.blame("The provider returned a write-only value after apply", keptWriteOnly(block, value))
	}
}
