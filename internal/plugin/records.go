package plugin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/lota-operator/lota/internal/installation"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/tfschema"
)

// strayRecord is a state record whose object does not exist. It shows nothing of the state, which may be secret.
type strayRecord struct {
	Object   object.Key `json:"object"`
	Provider string     `json:"provider,omitempty"`
	// Holds says what forgetting the record would lose track of.
	Holds  string `json:"holds"`
	Secret string `json:"secret"`

	version string
	// inStore says that only the operator can forget it, since the store would bring it back.
	inStore bool
}

type recordsOptions struct {
	*app
	stateNamespace string
}

func (a *app) recordsCommand() *cobra.Command {
	o := recordsOptions{app: a}
	var output format
	cmd := &cobra.Command{
		Use:     "records",
		Short:   "List the state records whose object does not exist, of every namespace",
		Example: "  kubectl lota records\n  kubectl lota records forget lota-5acda8b69c76b4e7926d19d3bbf36d5eef064ee8",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, strays, err := o.strays(cmd.Context(), nil)
			if err != nil {
				return err
			}
			return o.print(output, strays)
		},
	}
	forget := &cobra.Command{
		Use:   "forget RECORD...",
		Short: "Delete records that have no object. Their resources stay, and LOTA knows no more of them",
		Args:  cobra.MinimumNArgs(1),
		RunE:  func(cmd *cobra.Command, names []string) error { return o.forget(cmd.Context(), names) },
	}
	output.addTo(cmd)
	addStateNamespace(cmd, &o.stateNamespace)
	addStateNamespace(forget, &o.stateNamespace)
	cmd.AddCommand(forget)
	return cmd
}

// strays returns the records without an object: all, or those in the named Secrets.
func (o *recordsOptions) strays(ctx context.Context, only []string) (c *cluster, strays []strayRecord, err error) {
	if c, err = o.connect(); err != nil {
		return nil, nil, err
	}
	records := c.records(o.stateNamespace)
	keys, err := records.Objects(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, key := range keys {
		if only != nil && !slices.Contains(only, state.SecretName(key)) {
			continue
		}
		switch l, err := c.get(ctx, key); {
		case err != nil:
			return nil, nil, fmt.Errorf("looking for %s: %w", key, err)
		case l != nil:
			continue
		}
		stray := strayRecord{Object: key, Secret: state.SecretName(key), Holds: "a state that cannot be read"}
		switch record, err := records.Load(ctx, key); {
		case record != nil:
			stray.Provider, stray.Holds, stray.version = record.Provider.Namespace+"/"+record.Provider.Name, holdings(record), record.ResourceVersion()
			stray.inStore = record.InStore.Version > 0
		case err == nil: // it has just gone
			continue
		case !state.IsUnreadable(err):
			return nil, nil, err
		}
		strays = append(strays, stray)
	}
	slices.SortFunc(strays, func(a, b strayRecord) int { return strings.Compare(a.Object.String(), b.Object.String()) })
	return c, strays, nil
}

func holdings(record *state.Record) string {
	switch facts := record.Facts(); {
	case facts.LastLifecycle != nil:
		return "a resource that the operator is disposing of"
	case facts.Intent != nil:
		return "a create that was cut off"
	case !record.Occupied() || record.Mode == tfschema.Data:
		return "nothing"
	case facts.Retained:
		return "a retained resource"
	case facts.Owner == "":
		return "a resource from kubectl lota import"
	default:
		return "a resource"
	}
}

func (o *recordsOptions) print(output format, strays []strayRecord) error {
	if output != forPeople {
		return output.print(o.Out, itemsOf(strays))
	}
	if len(strays) == 0 {
		o.tell("Every record in the namespace %s has its object.", o.stateNamespace)
		return nil
	}
	table := printers.GetNewTabWriter(o.Out)
	_, _ = fmt.Fprintln(table, "RECORD\tNAMESPACE\tOBJECT\tPROVIDER\tHOLDS")
	for _, s := range strays {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s/%s\t%s\t%s\n", s.Secret, s.Object.Namespace, s.Object.Kind, s.Object.Name, s.Provider, s.Holds)
	}
	return table.Flush()
}

// forget deletes nothing unless every name is that of a record without an object.
func (o *recordsOptions) forget(ctx context.Context, names []string) error {
	c, strays, err := o.strays(ctx, names)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !slices.ContainsFunc(strays, func(s strayRecord) bool { return s.Secret == name }) {
			return fmt.Errorf("%q is not a record without an object, so nothing was forgotten: take a name from kubectl lota records", name)
		}
	}
	for _, s := range strays {
		if err := o.forgetOne(ctx, c, s); err != nil {
			return fmt.Errorf("forgetting the record of %s: %w", s.Object, err)
		}
		_, _ = fmt.Fprintf(o.Out, "%s, of %s, is forgotten\n", s.Secret, s.Object)
	}
	return nil
}

func (o *recordsOptions) forgetOne(ctx context.Context, c *cluster, stray strayRecord) error {
	if !stray.inStore {
		return c.records(o.stateNamespace).Delete(ctx, stray.Object, stray.version, true)
	}
	s, err := c.openSession(ctx, o.stateNamespace)
	if err == nil {
		_, err = s.ask(ctx, installation.Request{Verb: installation.VerbForget, Object: stray.Object, Record: stray.version})
	}
	return err
}
