package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/lota-operator/lota/internal/plugin/render"
)

// errChanges ends the program with the code 2, and no message.
var errChanges = errors.New("there are changes")

type planning struct {
	*app
	selection
	files  manifestFiles
	output format
	color  colorMode

	prune, detailedExitCode bool
	timeout                 time.Duration
}

func (a *app) planCommand() *cobra.Command {
	o := &planning{app: a}
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show the plans that wait, or with -f or -k, what applying some manifests would do",
		Example: "  kubectl lota plan -A\n  kubectl lota plan postgresqldatabase/shop\n" +
			"  kubectl lota plan -f databases/ --prune -l team=shop -o markdown",
		RunE: func(cmd *cobra.Command, args []string) error {
			changes, err := o.run(cmd.Context(), args)
			if err == nil && changes && o.detailedExitCode {
				return errChanges
			}
			return err
		},
	}
	o.addTo(cmd, a)
	o.files.addTo(cmd)
	o.output.addTo(cmd, string(formatMarkdown))
	o.color.addTo(cmd)
	cmd.Flags().BoolVar(&o.prune, "prune", false, "With -f or -k: also delete the objects that match --selector, and are not among the manifests")
	cmd.Flags().BoolVar(&o.detailedExitCode, "detailed-exitcode", false, "Exit with 2 if anything would change, or waits")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 12*time.Minute, "With -f or -k: how long to wait for the operator")
	return cmd
}

func (o *planning) run(ctx context.Context, args []string) (changes bool, err error) {
	switch {
	case !o.files.given() && (o.prune || o.output == formatMarkdown):
		return false, errors.New("--prune and -o markdown need manifests, from -f or -k")
	case !o.files.given():
		return o.showWaiting(args)
	case len(args) > 0 || o.allNamespaces:
		return false, errors.New("-f and -k cannot go with the names of objects, or with --all-namespaces")
	case o.prune && (strings.TrimSpace(o.selector) == "" || o.provider != ""):
		return false, errors.New("--prune needs --selector, and cannot go with --provider")
	default:
		return o.preview(ctx)
	}
}

func (o *planning) showWaiting(args []string) (waits bool, err error) {
	c, picked, err := o.pick(o.app, args)
	if err != nil {
		return false, err
	}
	var plans []render.Waiting
	for _, l := range picked {
		switch {
		case l.Status.Plan != nil:
			plans = append(plans, waitingOf(l))
			if !l.isCurrent() {
				o.tell("warning: the plan of %s is for an earlier spec", l.Key())
			}
		case namesObjects(args):
			o.tell("%s has no plan. %s", l.Key(), stateOf(l))
		}
	}
	switch {
	case o.output != forPeople:
		err = o.output.print(o.Out, itemsOf(plans))
	case namesObjects(args):
		err = showPlans(o.Out, plans, o.color)
	case len(plans) == 0:
		o.tell("No plan waits %s.", o.where(c))
	default:
		err = listPlans(o.Out, plans)
	}
	return len(plans) > 0, err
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
