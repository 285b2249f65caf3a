package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/plugin/render"
	"github.com/lota-operator/lota/internal/rollout"
)

// rollingOut is one command about the rollout of one LotaModule.
type rollingOut struct {
	*app
	output  format
	color   colorMode
	timeout time.Duration
	// wait says to go on until the rollout needs a person, or is complete.
	wait, yes bool
	planID    string

	cluster *cluster
	key     object.Key
	// live and module are the LotaModule as it was last read.
	live   *live
	module *v1alpha1.LotaModule
}

func (a *app) rolloutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rollout", Short: "Follow and steer how the objects of a LotaModule get its new revision",
		Example: "  kubectl lota rollout status -n platform database --wait\n  kubectl lota rollout approve -n platform database",
	}
	add := func(verb, short string, run func(*rollingOut, context.Context) error) (*cobra.Command, *rollingOut) {
		o := &rollingOut{app: a}
		sub := &cobra.Command{Use: verb + " LOTAMODULE", Short: short, Args: cobra.RangeArgs(1, 2), RunE: func(cmd *cobra.Command, args []string) error {
			return o.run(cmd, args, run)
		}}
		o.output.addTo(sub)
		o.color.addTo(sub)
		sub.Flags().BoolVar(&o.wait, "wait", false, "Go on until the rollout is complete, or needs a person; fail if it stops")
		sub.Flags().DurationVar(&o.timeout, "timeout", 30*time.Minute, "How long to wait; the operator goes on after that")
		cmd.AddCommand(sub)
		return sub, o
	}
	request := func(verb string) func(*rollingOut, context.Context) error {
		return func(o *rollingOut, ctx context.Context) error { return o.request(ctx, verb) }
	}
	add("status", "Show the progress, and the plans of the objects that have yet to change", func(*rollingOut, context.Context) error { return nil })
	add(v1alpha1.RequestPause, "Let no more objects begin to change", request(v1alpha1.RequestPause))
	add(v1alpha1.RequestResume, "Go on after a pause, past the objects that have failed, or after an undo", request(v1alpha1.RequestResume))
	add(v1alpha1.RequestUndo, "Bring the objects back to the revision before, while the spec stays as it is", request(v1alpha1.RequestUndo))
	approve, o := add("approve", "Show the plans that wait, ask, and approve just those", (*rollingOut).approve)
	approve.Flags().BoolVarP(&o.yes, "yes", "y", false, "Do not ask")
	approve.Flags().StringVar(&o.planID, "plan-id", "", "Approve only if the plans still have this id, under which they were reviewed earlier")
	return cmd
}

func (o *rollingOut) run(cmd *cobra.Command, args []string, do func(*rollingOut, context.Context) error) (err error) {
	if cmd.Flags().Changed("plan-id") && o.planID == "" { // an unset variable in a script must not approve every plan
		return errors.New("--plan-id is empty")
	}
	if o.cluster, err = o.connect(); err != nil {
		return err
	}
	if o.key = object.ModuleKey(o.cluster.namespace, args[0]); len(args) > 1 || strings.Contains(args[0], "/") {
		if o.key, err = o.cluster.keyOf(args); err != nil || !o.key.IsModule() {
			return errors.New("give the name of one LotaModule, and its namespace with -n")
		}
	}
	ctx := cmd.Context()
	if err := o.await(ctx, func(v1alpha1.RolloutStatus) bool { return true }); err != nil {
		return err
	}
	if err := do(o, ctx); err != nil {
		return err
	}
	if o.wait {
		err = o.await(ctx, func(s v1alpha1.RolloutStatus) bool {
			return !slices.Contains([]v1alpha1.RolloutPhase{v1alpha1.RolloutPlanning, v1alpha1.RolloutChanging, v1alpha1.RolloutWaiting}, s.Phase)
		})
	}
	return cmp.Or(err, o.print())
}

func (o *rollingOut) status() v1alpha1.RolloutStatus {
	return *cmp.Or(o.module.Status.Rollout, &v1alpha1.RolloutStatus{})
}

// await reads the LotaModule until the operator has seen its spec, and its rollout fits.
func (o *rollingOut) await(ctx context.Context, fits func(v1alpha1.RolloutStatus) bool) (err error) {
	ctx, cancel := withTimeout(ctx, o.timeout)
	defer cancel()
	for told := time.Now(); ; time.Sleep(pollInterval) {
		if o.live, err = o.cluster.get(ctx, o.key); ctx.Err() != nil {
			return fmt.Errorf("stopped waiting for %s: %w", o.key, context.Cause(ctx))
		} else if o.live == nil {
			return cmp.Or(err, fmt.Errorf("%s does not exist", o.key))
		}
		if o.module, err = as[v1alpha1.LotaModule](o.live.raw); err != nil {
			return err
		}
		seen := o.live.isCurrent() && o.live.Ready().Reason != v1alpha1.ReasonProgressing
		if seen && fits(o.status()) {
			return nil
		} else if time.Since(told) >= reminderInterval {
			told = time.Now()
			o.tell("%s", map[bool]string{true: render.Line(o.status().Message), false: stateOf(o.live)}[seen])
		}
	}
}

func (o *rollingOut) print() (err error) {
	s, reason := o.status(), o.live.Ready().Reason
	switch {
	case o.output != forPeople:
		err = o.output.print(o.Out, s)
	case s.Phase == "":
		_, err = fmt.Fprintf(o.Out, "%s has had no rollout.\n", o.key)
	default:
		_, err = io.WriteString(o.Out, render.Rollout(s, o.color.on(o.Out)))
	}
	switch {
	case s.Phase == v1alpha1.RolloutStopped && o.wait:
		return errors.New("the rollout has stopped")
	case reason != v1alpha1.ReasonReady && reason != v1alpha1.ReasonRolloutStopped && o.wait:
		return fmt.Errorf("the spec of %s is not rolled out. %s", o.key, stateOf(o.live))
	case reason != v1alpha1.ReasonReady && s.Phase != v1alpha1.RolloutStopped:
		o.tell("warning: %s is not Ready. %s", o.key, stateOf(o.live))
	}
	return err
}

func (o *rollingOut) request(ctx context.Context, verb string) error {
	before := o.status()
	if before.From == before.To {
		return fmt.Errorf("%s has had no rollout. To keep the next from beginning, give its first wave approval: true", o.key)
	}
	value := rollout.Request(verb, before.To, fmt.Sprint(time.Now().UnixNano()))
	if _, err := o.cluster.annotate(ctx, o.live, v1alpha1.AnnotationRollout, value); err != nil {
		return err
	}
	if err := o.await(ctx, func(s v1alpha1.RolloutStatus) bool { return s.LastHandledRequest == value }); err != nil {
		return err
	}
	if verb == v1alpha1.RequestUndo && o.status().To != before.From {
		return fmt.Errorf("nothing was undone, since it has been already, or the spec has changed meanwhile. %s", render.Line(o.status().Message))
	}
	return nil
}

func (o *rollingOut) approve(ctx context.Context) error {
	if err := o.await(ctx, func(s v1alpha1.RolloutStatus) bool { return s.ApprovalID != "" || s.Phase != v1alpha1.RolloutPlanning }); err != nil {
		return err
	}
	s := o.status()
	switch {
	case s.ApprovalID == "":
		return fmt.Errorf("no plan of the rollout waits for approval. %s", render.Line(s.Message))
	case o.planID != "" && o.planID != s.ApprovalID:
		return fmt.Errorf("the plans have the id %s, not %s: review them again", s.ApprovalID, o.planID)
	}
	groups := slices.DeleteFunc(slices.Clone(s.Groups), func(g v1alpha1.RolloutGroup) bool { return g.State != v1alpha1.StateAwaitingApproval })
	screen := o.ErrOut // where the question is, whatever is done with the output
	if o.yes && o.output == forPeople {
		screen = o.Out
	}
	if _, err := fmt.Fprintf(screen, "%s%s Its id is %s.\n", render.Groups(groups, o.color.on(screen)), render.CountGroups(groups), render.Line(s.ApprovalID)); err != nil {
		return err
	}
	if !o.yes && !o.confirm(ctx, "Approve these plans?") {
		return errors.New("nothing was approved")
	}
	return o.sign(ctx, s)
}

func (o *rollingOut) sign(ctx context.Context, shown v1alpha1.RolloutStatus) error {
	if err := o.await(ctx, func(v1alpha1.RolloutStatus) bool { return true }); err != nil || o.status().ApprovalID != shown.ApprovalID {
		return cmp.Or(err, errors.New("the plans changed after they were shown, so nothing was approved: review them again"))
	}
	before := o.status().Message
	if _, err := o.cluster.sign(ctx, o.live, shown.ApprovalID, catalog.TermsOfModule(o.module).Authority.Namespace()); err != nil {
		return err
	}
	var refusal error
	err := o.await(ctx, func(s v1alpha1.RolloutStatus) bool {
		if s.ApprovalID == shown.ApprovalID {
			_, refusal = refusedApproval(o.live, before, s.Message)
		}
		return s.ApprovalID != shown.ApprovalID || refusal != nil
	})
	return cmp.Or(err, refusal)
}
