package plugin

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/lota-operator/lota/internal/installation"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/plugin/render"
	"github.com/lota-operator/lota/internal/rollout"
)

// keyOf reads KIND/NAME or KIND NAME. The object need not exist, since its versions outlive it.
func (s *session) keyOf(args []string) (object.Key, error) {
	typed, name, found := strings.Cut(strings.Join(args, "/"), "/")
	if !found || name == "" || strings.Contains(name, "/") {
		return object.Key{}, errors.New("name one object, as KIND/NAME")
	}
	history, progress := rollout.RecordKeys(object.ModuleKey(s.namespace, name)) // these have no object
	for _, key := range []object.Key{history, progress} {
		if strings.EqualFold(typed, key.Kind+"."+key.Group) {
			return key, nil
		}
	}
	mapper, err := s.kube.ToRESTMapper()
	if err != nil {
		return object.Key{}, err
	}
	kind, err := mapper.KindFor(schema.ParseGroupResource(strings.ToLower(typed)).WithVersion(""))
	if _, known := s.kinds[kind.GroupKind()]; err != nil || !known {
		return object.Key{}, fmt.Errorf("%s is not a kind of LOTA in this cluster", typed)
	}
	return object.Key{Group: kind.Group, Kind: kind.Kind, Namespace: s.namespace, Name: name}, nil
}

func (o *stateOptions) versionsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "versions KIND/NAME", Short: "List the versions of an object's record in the store, newest first",
		Example: "  kubectl lota state versions postgresqlrole/app", Args: cobra.RangeArgs(1, 2), ValidArgsFunction: o.completeObjects,
	}
	o.output.addTo(cmd)
	return o.command(cmd, func(ctx context.Context, s *session, args []string) error {
		key, err := s.keyOf(args)
		if err != nil {
			return err
		}
		answer, err := s.ask(ctx, installation.Request{Verb: installation.VerbVersions, Object: key})
		for _, name := range answer.SetAside {
			s.tell("A state that is no part of this history is kept in the store as %s", render.Line(name))
		}
		switch {
		case err != nil:
			return err
		case o.output != forPeople:
			return o.output.print(o.Out, itemsOf(answer.Versions))
		case len(answer.Versions) == 0:
			return fmt.Errorf("the store has no record of %s", key)
		}
		table := printers.GetNewTabWriter(o.Out)
		_, _ = fmt.Fprintln(table, "VERSION\tTIME\tCLUSTER\tHOLDS\tLAST CHANGE") // Flush reports it
		for _, v := range answer.Versions {
			if v.Cluster == answer.Status.Cluster {
				v.Cluster = "this one"
			}
			_, _ = fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\n", v.Number, v.Time.UTC().Format(time.RFC3339), render.Line(v.Cluster), render.Line(v.Holds), render.Line(v.LastChange))
		}
		return table.Flush()
	})
}

func (o *stateOptions) rollbackCommand() *cobra.Command {
	var to uint64
	cmd := &cobra.Command{
		Use: "rollback KIND/NAME --to VERSION", Short: "Make a copy of an earlier version the object's record. Later versions stay",
		Example: "  kubectl lota state rollback postgresqlrole/app --to 4", Args: cobra.RangeArgs(1, 2), ValidArgsFunction: o.completeObjects,
	}
	cmd.Flags().Uint64Var(&to, "to", 0, "The version, from kubectl lota state versions")
	cobra.CheckErr(cmd.MarkFlagRequired("to"))
	return o.command(cmd, func(ctx context.Context, s *session, args []string) error {
		key, err := s.keyOf(args)
		if err != nil {
			return err
		}
		answer, err := s.ask(ctx, installation.Request{Verb: installation.VerbRollback, Object: key, Number: to})
		if err == nil {
			_, err = fmt.Fprintf(o.Out, "The record of %s is now version %d, a copy of version %d. It counts as restored: see kubectl describe %s\n", key, answer.Number, to, key.Kubectl())
		}
		return err
	})
}
