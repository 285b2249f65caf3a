package plugin

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/lota-operator/lota/api/v1alpha1"
)

func (a *app) reconcileCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "reconcile", Short: "Check objects, LotaProviders or LotaModules against the world now"}
	return a.steer(cmd, &change{selection: selection{providers: true}}, "reconcile requested", reconcile)
}

func (a *app) suspendCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "suspend", Short: "Pause all work on objects, deletion included"}
	return a.steer(cmd, &change{}, "suspended", suspend)
}

func (a *app) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "resume", Short: "Take up work on suspended objects again"}
	return a.steer(cmd, &change{}, "resumed", resume)
}

// steer makes cmd a command that does one thing to each object.
func (a *app) steer(cmd *cobra.Command, ch *change, done string, edit func(context.Context, *cluster, *live) (*live, goal, error)) *cobra.Command {
	cmd.Example = fmt.Sprintf("  kubectl lota %[1]s postgresqlrole/app\n  kubectl lota %[1]s -l team=shop --wait=false", cmd.Use)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, picked, err := ch.pickSome(a, args)
		if err != nil {
			return err
		}
		return ch.apply(cmd.Context(), c, picked, done, func(l *live) (*live, goal, error) { return edit(cmd.Context(), c, l) })
	}
	ch.addTo(cmd, a)
	return cmd
}

func reconcile(ctx context.Context, c *cluster, l *live) (*live, goal, error) {
	if l.Spec.Lifecycle.Suspend {
		return nil, nil, fmt.Errorf("%s is suspended: run kubectl lota resume %s", l.Key(), l.Key().Kubectl())
	}
	patched, err := c.annotate(ctx, l, v1alpha1.AnnotationReconcile, time.Now().UTC().Format(time.RFC3339Nano))
	return patched, func(l *live) (bool, error) {
		// Somebody may have asked again since, and a later check is as good.
		if l.Status.LastHandledReconcile != l.Annotations[v1alpha1.AnnotationReconcile] {
			return false, nil
		}
		return settled(l)
	}, err
}

func suspend(ctx context.Context, c *cluster, l *live) (*live, goal, error) {
	patched, err := c.patch(ctx, l, true, "spec", "lifecycle", "suspend")
	// The operator says so only once the work that was under way has ended.
	return patched, func(l *live) (bool, error) { return l.isCurrent() && l.Ready().Reason == v1alpha1.ReasonSuspended, nil }, err
}

func resume(ctx context.Context, c *cluster, l *live) (*live, goal, error) {
	if !l.Spec.Lifecycle.Suspend {
		return l, settled, nil
	}
	patched, err := c.patch(ctx, l, nil, "spec", "lifecycle", "suspend")
	return patched, settled, err
}
