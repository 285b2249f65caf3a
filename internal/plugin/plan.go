package plugin

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/lota-operator/lota/internal/plugin/render"
)

func (a *app) planCommand() *cobra.Command {
	var (
		s      selection
		output format
		color  colorMode
	)
	cmd := &cobra.Command{
		Use:     "plan",
		Short:   "List the plans that wait, or show an object's plan",
		Example: "  kubectl lota plan -A\n  kubectl lota plan postgresqldatabase/shop",
		RunE: func(_ *cobra.Command, args []string) error {
			c, picked, err := s.pick(a, args)
			if err != nil {
				return err
			}
			var plans []render.Waiting
			for _, l := range picked {
				switch {
				case l.Status.Plan != nil:
					plans = append(plans, waitingOf(l))
					if !l.isCurrent() {
						a.tell("warning: the plan of %s is for an earlier spec", l.Key())
					}
				case namesObjects(args):
					a.tell("%s has no plan. %s", l.Key(), stateOf(l))
				}
			}
			switch {
			case output != forPeople:
				return output.print(a.Out, itemsOf(plans))
			case namesObjects(args):
				return showPlans(a.Out, plans, color)
			case len(plans) == 0:
				a.tell("No plan waits %s.", s.where(c))
				return nil
			default:
				return listPlans(a.Out, plans)
			}
		},
	}
	s.addTo(cmd, a)
	output.addTo(cmd)
	color.addTo(cmd)
	return cmd
}

func waitingOf(l *live) render.Waiting {
	return render.Waiting{Object: l.Key(), Reason: l.Ready().Reason, Message: l.Ready().Message, Plan: *l.Status.Plan}
}

func showPlans(out io.Writer, plans []render.Waiting, color colorMode) error {
	texts := make([]string, len(plans))
	for i, plan := range plans {
		texts[i] = render.Plan(plan, color.on(out))
	}
	_, err := io.WriteString(out, strings.Join(texts, "\n"))
	return err
}

func listPlans(out io.Writer, plans []render.Waiting) error {
	table := printers.GetNewTabWriter(out)
	_, _ = fmt.Fprintln(table, "NAMESPACE\tOBJECT\tACTION\tCHANGES\tREASON\tPLAN") // Flush reports it
	for _, w := range plans {
		_, _ = fmt.Fprintf(table, "%s\t%s/%s\t%s\t%d\t%s\t%s\n", w.Object.Namespace, w.Object.Kind, w.Object.Name,
			w.Plan.Action, w.Changes(), w.Reason, render.Line(w.Plan.ID))
	}
	return table.Flush()
}
