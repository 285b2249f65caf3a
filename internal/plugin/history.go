package plugin

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/kube-openapi/pkg/validation/strfmt"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/plugin/render"
)

// pastChange is an entry of an object's history.
type pastChange struct {
	Object object.Key `json:"object"`
	v1alpha1.HistoryEntry
}

func (a *app) historyCommand() *cobra.Command {
	var (
		s      selection
		output format
		since  string
		causes []string
	)
	cmd := &cobra.Command{
		Use:     "history",
		Short:   "List the last changes to resources, newest first, with their causes",
		Example: "  kubectl lota history postgresqlrole/app\n  kubectl lota history -A --since 24h --cause Drift",
		RunE: func(_ *cobra.Command, args []string) error {
			wanted, err := historyFilter(since, causes)
			if err != nil {
				return err
			}
			c, picked, err := s.pick(a, args)
			if err != nil {
				return err
			}
			var changes []pastChange
			for _, l := range picked {
				for _, entry := range slices.DeleteFunc(l.Status.History, func(e v1alpha1.HistoryEntry) bool { return !wanted(e) }) {
					changes = append(changes, pastChange{l.Key(), entry})
				}
			}
			slices.SortStableFunc(changes, func(a, b pastChange) int { return b.Time.Compare(a.Time.Time) })
			switch {
			case output != forPeople:
				return output.print(a.Out, itemsOf(changes))
			case len(changes) == 0:
				a.tell("No such change is known %s.", s.where(c))
				return nil
			default:
				return listHistory(a.Out, changes)
			}
		},
	}
	s.addTo(cmd, a)
	output.addTo(cmd)
	cmd.Flags().StringVar(&since, "since", "", "Only changes this recent, such as 90m or 7d, or since a date or an RFC 3339 time")
	cmd.Flags().StringSliceVar(&causes, "cause", nil, fmt.Sprint("Only changes of these causes, among ", v1alpha1.Causes))
	return cmd
}

func historyFilter(since string, causes []string) (func(v1alpha1.HistoryEntry) bool, error) {
	start, err := parseSince(strings.TrimSpace(since))
	var wanted []v1alpha1.Cause
	for _, typed := range causes {
		i := slices.IndexFunc(v1alpha1.Causes, func(c v1alpha1.Cause) bool { return strings.EqualFold(string(c), strings.TrimSpace(typed)) })
		if i < 0 {
			return nil, fmt.Errorf("--cause: %q is none of %v", typed, v1alpha1.Causes)
		}
		wanted = append(wanted, v1alpha1.Causes[i])
	}
	return func(e v1alpha1.HistoryEntry) bool {
		return !e.Time.Time.Before(start) && (wanted == nil || slices.Contains(wanted, e.Cause))
	}, err
}

func parseSince(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if start, err := time.Parse(layout, text); err == nil || text == "" {
			return start, nil
		}
	}
	age, err := strfmt.ParseDuration(text)
	if err != nil || age <= 0 {
		return time.Time{}, fmt.Errorf("--since: %q is neither a duration such as 24h nor a date such as 2030-01-31", text)
	}
	return time.Now().Add(-age), nil
}

func listHistory(out io.Writer, changes []pastChange) error {
	table := printers.GetNewTabWriter(out)
	_, _ = fmt.Fprintln(table, "TIME\tNAMESPACE\tOBJECT\tACTION\tCAUSE\tREVISION\tPLAN\tAPPROVED BY\tPATHS") // Flush reports it
	for _, c := range changes {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s/%s\t%s\t%s\t%s\t%s\t%s\t%s\n", c.Time.UTC().Format(time.RFC3339), c.Object.Namespace, c.Object.Kind, c.Object.Name,
			render.Line(c.Action), render.Line(string(c.Cause)), strings.TrimPrefix(fmt.Sprint(c.Revision), "0"), render.Line(c.PlanID), render.Line(c.ApprovedBy),
			render.Line(strings.Join(c.Paths, ", ")))
	}
	return table.Flush()
}
