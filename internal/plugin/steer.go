package plugin

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lota-operator/lota/api/v1alpha1"
)

func (a *app) reconcileCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "reconcile", Short: "Check objects, LotaProviders or LotaModules against the world now"}
	return a.steer(cmd, &change{selection: selection{providers: true}}, "reconcile requested", reconcile, func(l *live) bool { return !l.isSuspended() })
}

func (a *app) suspendCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "suspend", Short: "Pause all work on objects, or on all those of a LotaProvider or LotaModule"}
	return a.steer(cmd, &change{selection: selection{namedProviders: true}}, "suspended", suspend, func(*live) bool { return true })
}

func (a *app) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "resume", Short: "Take up work on suspended objects again"}
	return a.steer(cmd, &change{selection: selection{namedProviders: true}}, "resumed", resume, (*live).isSuspended)
}

// suspendField returns where an object's suspension is set.
func (l *live) suspendField() []string {
	if isGenerated(kindOf(l.Key())) {
		return []string{"spec", "lifecycle", "suspend"}
	}
	return []string{"spec", "suspend"}
}

func (l *live) isSuspended() bool {
	suspended, _, _ := unstructured.NestedBool(l.raw.Object, l.suspendField()...)
	return suspended
}

// steer makes cmd a command that does one thing to each object. Of those that are not named, it passes over any that it does not concern.
func (a *app) steer(cmd *cobra.Command, ch *change, done string, edit func(context.Context, *cluster, *live) (*live, goal, error), concerns func(*live) bool,
) *cobra.Command {
	cmd.Example = fmt.Sprintf("  kubectl lota %[1]s postgresqlrole/app\n  kubectl lota %[1]s -l team=shop --wait=false", cmd.Use)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, picked, err := ch.pickSome(a, args)
		if err != nil {
			return err
		}
		if all := len(picked); !namesObjects(args) {
			if picked = slices.DeleteFunc(picked, func(l *live) bool { return !concerns(l) }); len(picked) < all {
				a.tell("Passed over %d of %d objects, which %s does not concern.", all-len(picked), all, cmd.Name())
			}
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
	patched, err := c.patch(ctx, l, true, l.suspendField()...)
	if !isGenerated(kindOf(l.Key())) {
		return patched, func(l *live) (bool, error) { return l.isCurrent(), nil }, err
	}
	// The operator says so only once the work that was under way has ended.
	return patched, func(l *live) (bool, error) { return l.isCurrent() && l.Ready().Reason == v1alpha1.ReasonSuspended, nil }, err
}

func resume(ctx context.Context, c *cluster, l *live) (*live, goal, error) {
	if !l.isSuspended() {
		return l, settled, nil
	}
	patched, err := c.patch(ctx, l, nil, l.suspendField()...)
	return patched, settled, err
}
