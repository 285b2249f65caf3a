package plugin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/approval"
	"github.com/lota-operator/lota/internal/plugin/render"
)

type approving struct {
	*app
	change
	color  colorMode
	yes    bool
	planID string
}

func (a *app) approveCommand() *cobra.Command {
	o := &approving{app: a}
	cmd := &cobra.Command{
		Use:   "approve",
		Short: "Show the plans that wait, ask, approve them, and wait for the result",
		Example: "  kubectl lota approve postgresqldatabase/shop\n  kubectl lota approve -l team=shop\n" +
			"  kubectl lota approve postgresqldatabase shop --plan-id ID --yes",
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd.Context(), args) },
	}
	o.addTo(cmd, a)
	o.color.addTo(cmd)
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "Do not ask")
	cmd.Flags().StringVar(&o.planID, "plan-id", "", "Approve only the plan with this id, which was reviewed earlier")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("plan-id") && o.planID == "" { // an unset variable in a script must not approve every plan
			return errors.New("--plan-id is empty")
		}
		return nil
	}
	return cmd
}

func (o *approving) run(ctx context.Context, args []string) error {
	c, picked, err := o.pickSome(o.app, args)
	if err != nil {
		return err
	}
	var shown []*live
	var plans []render.Waiting
	for _, l := range picked {
		switch err := o.check(l); {
		case err == nil:
			shown, plans = append(shown, l), append(plans, waitingOf(l))
		case namesObjects(args):
			return err
		case l.Status.Plan != nil:
			o.tell("Skipped: %v", err)
		}
	}
	if len(shown) == 0 {
		return fmt.Errorf("no plan that can be approved waits %s", o.where(c))
	}
	screen := o.ErrOut // where the question is, whatever is done with the output
	if o.yes && o.output == forPeople {
		screen = o.Out
	}
	if err := showPlans(screen, plans, o.color); err != nil {
		return err
	}
	question := "Approve this plan?"
	if len(plans) > 1 {
		question = fmt.Sprintf("Approve these %d plans?", len(plans))
	}
	if !o.yes && !o.confirm(ctx, question) {
		return errors.New("nothing was approved")
	}
	return o.apply(ctx, c, shown, "approved", func(l *live) (*live, goal, error) { return approve(ctx, c, l) })
}

// check returns why the object's plan cannot be approved, or nil.
func (o *approving) check(l *live) error {
	plan, reason := l.Status.Plan, l.Ready().Reason
	uncertain := reason == v1alpha1.ReasonStateLost || reason == v1alpha1.ReasonCreateOutcomeUnknown
	switch {
	case !l.isCurrent():
		return fmt.Errorf("the operator has not yet planned the latest spec of %s: try again in a moment", l.Key())
	case plan == nil || reason != v1alpha1.ReasonAwaitingApproval && (!uncertain || l.Terminating() && !l.Provider().IsModule()):
		return fmt.Errorf("%s does not wait for approval. %s", l.Key(), stateOf(l))
	case o.planID != "" && plan.ID != o.planID:
		return fmt.Errorf("the plan of %s is %s, not %s: review it again", l.Key(), plan.ID, o.planID)
	default:
		return nil
	}
}

// approve approves the plan that shown holds, whatever the object's plan is by now.
func approve(ctx context.Context, c *cluster, shown *live) (*live, goal, error) {
	id := shown.Status.Plan.ID
	waits := func(l *live) bool { return l.Status.Plan != nil && l.Status.Plan.ID == id }
	// The operator would ignore an id that has ended, but the person should hear of it now.
	now, err := c.get(ctx, shown.Key())
	if err != nil {
		return nil, nil, err
	}
	if now == nil || !waits(now) || now.Generation != shown.Generation {
		return nil, nil, fmt.Errorf("%s changed after its plan was shown, so that was not approved: review it again", shown.Key())
	}
	patched, err := c.sign(ctx, shown, id, shown.Status.Plan.ApproveIn)
	was := now.Ready()
	return patched, func(l *live) (bool, error) {
		if ready := l.Ready(); waits(l) && ready.Reason == was.Reason {
			return refusedApproval(l, was.Message, ready.Message)
		}
		return settled(l)
	}, err
}

// refusedApproval is the goal's answer for a plan that still waits. The operator says so if it does not count a LotaApproval.
func refusedApproval(l *live, before, now string) (bool, error) {
	if now != before && strings.Contains(now, approval.Refused) {
		return true, fmt.Errorf("%s still waits: %s", l.Key(), render.Line(now))
	}
	return false, nil
}
