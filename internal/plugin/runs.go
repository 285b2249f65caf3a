package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/plugin/render"
)

var runs = v1alpha1.GroupVersion.WithResource("lotaruns")

// runsWith returns the LotaRuns that have a label, the oldest first.
func (c *cluster) runsWith(ctx context.Context, namespace, label, value string) (found []v1alpha1.LotaRun, err error) {
	selector, err := labels.ValidatedSelectorFromSet(labels.Set{label: value})
	if err != nil {
		return nil, fmt.Errorf("%q is no id", value)
	}
	list, err := c.objects.Resource(runs).Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, err
	}
	for i := range list.Items {
		list.Items[i].SetManagedFields(nil)
		run, err := as[v1alpha1.LotaRun](&list.Items[i])
		if err != nil {
			return nil, err
		}
		found = append(found, *run)
	}
	slices.SortFunc(found, func(a, b v1alpha1.LotaRun) int { return a.Spec.Started.Compare(b.Spec.Started.Time) })
	return found, nil
}

// keyOf returns the object that some arguments name. It need not exist any more.
func (c *cluster) keyOf(args []string) (object.Key, error) {
	resource, name, _ := strings.Cut(strings.Join(args, "/"), "/")
	mapper, err := c.kube.ToRESTMapper()
	if err != nil {
		return object.Key{}, err
	}
	kind, err := mapper.KindFor(schema.ParseGroupResource(strings.ToLower(resource)).WithVersion(""))
	if _, ours := c.kinds[kind.GroupKind()]; err != nil || !ours || name == "" {
		return object.Key{}, errors.Join(errors.New("name one object of a kind of LOTA, as KIND/NAME"), err)
	}
	return object.Key{Group: kind.Group, Kind: kind.Kind, Namespace: c.namespace, Name: name}, nil
}

func (a *app) logsCommand() *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use: "logs KIND/NAME", Short: "Print the log of an object's last apply, also after the object is gone",
		Example: "  kubectl lota logs appdatabase/shop\n  kubectl lota logs appdatabase/shop -f",
		Args:    cobra.RangeArgs(1, 2), ValidArgsFunction: a.completeObjects,
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := a.connect()
			if err != nil {
				return err
			}
			key, err := c.keyOf(args)
			if err != nil {
				return err
			}
			return c.printLog(cmd.Context(), key, follow)
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "Go on until the apply ends, and wait for one that is about to begin")
	return cmd
}

func (c *cluster) printLog(ctx context.Context, key object.Key, follow bool) error {
	name, printed := "", 0
	for {
		// Its status is read first: a run is written before the status that follows from it.
		l, _ := c.get(ctx, key) // whoever may not read it gets the last run
		busy := follow && name == "" && l != nil && (!l.isCurrent() || l.Ready().Reason == v1alpha1.ReasonProgressing)
		all, err := c.runsWith(ctx, key.Namespace, v1alpha1.LabelRunOf, key.Fingerprint())
		if all = slices.DeleteFunc(all, func(run v1alpha1.LotaRun) bool { return name != "" && run.Name != name }); err != nil {
			return err
		} else if len(all) == 0 && !busy {
			return fmt.Errorf("%s has no LotaRun. Each apply of a module has one, and a change to a single resource that is approved or fails", key)
		}
		if last := len(all) - 1; last >= 0 && (!busy || all[last].Spec.Ended == nil) {
			run := all[last]
			if name == "" {
				c.tell("%s. For its plan: kubectl lota show -n %s %s", render.RunHeading(run), run.Namespace, render.Line(run.Spec.Plan.ID))
			}
			lines := render.Lines(run.Spec.Log)
			if _, err := io.WriteString(c.Out, strings.Join(lines[min(printed, len(lines)):], "")); err != nil || !follow || run.Spec.Ended != nil {
				return err
			}
			name, printed = run.Name, len(lines)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(2 * pollInterval):
		}
	}
}

func (a *app) showCommand() *cobra.Command {
	var (
		output        format
		color         colorMode
		allNamespaces bool
	)
	cmd := &cobra.Command{
		Use: "show PLAN-ID", Short: "Print what was applied under a plan's id: who approved it, its values, its revision and its log",
		Example: "  kubectl lota history appdatabase/shop\n  kubectl lota show p769b0b7083ccfa0",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := a.connect()
			if err != nil {
				return err
			}
			namespace := map[bool]string{false: c.namespace}[allNamespaces]
			found, err := c.runsWith(cmd.Context(), namespace, v1alpha1.LabelPlan, strings.TrimSpace(args[0]))
			switch {
			case err != nil:
				return err
			case len(found) == 0:
				return fmt.Errorf("no LotaRun %s has that id: kubectl get lotaruns lists them, and kubectl lota plan shows the plans that wait", (&selection{allNamespaces: allNamespaces}).where(c))
			case output != forPeople:
				return output.print(a.Out, itemsOf(found))
			}
			_, err = io.WriteString(a.Out, render.Runs(found, color.on(a.Out)))
			return err
		},
	}
	output.addTo(cmd)
	color.addTo(cmd)
	cmd.Flags().BoolVarP(&allNamespaces, "all-namespaces", "A", false, "Look in every namespace, as for the approval of a rollout")
	return cmd
}
