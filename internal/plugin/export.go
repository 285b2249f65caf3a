package plugin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/crdgen"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/plugin/exporter"
	"github.com/lota-operator/lota/internal/plugin/render"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/tfschema"
)

type exporting struct {
	*cluster
	selection
	providers           providers
	output              format
	dir, stateNamespace string

	resolver inputs.Resolver
	used     map[object.Key]*usedProvider
}

// usedProvider is a LotaProvider that an exported object names.
type usedProvider struct {
	exporter.Provider
	pkg      *install.Package
	types    map[string]tfschema.TypeName
	defaults v1alpha1.Policy
}

// exported is the output of export.
type exported struct {
	Files   []string     `json:"files"`
	Objects []object.Key `json:"objects"`
}

func (a *app) exportCommand() *cobra.Command {
	o := &exporting{used: map[object.Key]*usedProvider{}}
	cmd := &cobra.Command{
		Use:     "export",
		Short:   "Write objects as Terraform configuration and state; the cluster is not changed",
		Example: "  kubectl lota export -n shop --dir shop",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var picked []*live
			if o.cluster, picked, err = o.pickSome(a, args); err != nil {
				return err
			}
			return o.run(cmd.Context(), picked)
		},
	}
	cmd.Flags().StringVar(&o.dir, "dir", "lota-export", "The directory to write to")
	addStateNamespace(cmd, &o.stateNamespace)
	o.addTo(cmd, a)
	o.providers.addTo(cmd)
	o.output.addTo(cmd)
	return cmd
}

func (o *exporting) run(ctx context.Context, objects []*live) error {
	installer, err := o.providers.open()
	if err != nil {
		return err
	}
	o.resolver = inputs.Resolver{
		Core: o.core, Objects: asRecorded{o.cluster}, Records: state.NewStore(o.core, o.stateNamespace),
		Installer: installer, Redactor: &redact.Redactor{},
	}
	var resources []exporter.Resource
	var result exported
	for _, l := range objects {
		if l.Observes() || l.Terminating() {
			o.tell("warning: %s is left out, because it is only observed or is being deleted", l.Key())
			continue
		}
		resource, err := o.resolve(ctx, l)
		if err != nil {
			return fmt.Errorf("%s: %s", l.Key(), render.Line(o.resolver.Redactor.Message(err.Error())))
		}
		resources, result.Objects = append(resources, resource), append(result.Objects, l.Key())
	}
	if len(resources) == 0 {
		return errors.New("there is nothing to export")
	}
	module, err := exporter.Module(resources, o.resolver.Redactor, string(uuid.NewUUID()))
	if err != nil {
		return err
	}
	files := map[string][]byte{}
	for name, content := range module {
		files[filepath.Join(o.dir, name)] = content
	}
	if err := writePrivate(files); err != nil {
		return err
	}
	o.advise(resources)
	if result.Files = slices.Sorted(maps.Keys(files)); o.output != forPeople {
		return o.output.print(o.Out, result)
	}
	_, err = fmt.Fprintln(o.Out, strings.Join(result.Files, "\n"))
	return err
}

func (o *exporting) advise(resources []exporter.Resource) {
	destroying := 0
	for _, r := range resources {
		if r.Schema.Mode == tfschema.Managed && r.Object.Policy(o.used[r.Provider.Key].defaults).OnDelete == v1alpha1.OnDeleteDestroy {
			destroying++
		}
		if !isSettled(r) {
			o.tell("warning: %s is not Ready, or has a change that is not applied, so Terraform may plan one", r.Object.Key())
		}
	}
	o.tell("Exported %d objects, which LOTA still manages. Every file but %s holds secrets.", len(resources), exporter.ConfigFile)
	if destroying > 0 {
		o.tell("warning: deleting %d of them would DESTROY their resources: set lifecycle.onDelete to Orphan first", destroying)
	}
}

// isSettled goes by the record for a suspended object, whose status says nothing of its plan.
func isSettled(r exporter.Resource) bool {
	if !r.Object.Spec.Lifecycle.Suspend {
		return r.Object.IsReady()
	}
	return r.Record != nil && r.Record.Facts().WaitingPlan == "" && r.Record.Matches(r.Record.Digest(r.Inputs.Stored(r.Schema)))
}

func (o *exporting) resolve(ctx context.Context, l *live) (r exporter.Resource, err error) {
	p, err := o.provider(ctx, l.Provider())
	if err != nil {
		return r, err
	}
	t, ok := p.types[l.Kind]
	if !ok {
		return r, fmt.Errorf("%s %s has no such kind", p.Source, p.Version)
	}
	r = exporter.Resource{Object: l.Object, Provider: &p.Provider}
	if r.Schema, err = p.pkg.Resource(t); err != nil {
		return r, err
	}
	if r.Record, err = o.resolver.Records.Load(ctx, l.Key()); err != nil {
		return r, err
	}
	// Without its state, Terraform would create the resource a second time.
	switch mayExist := l.Annotations[v1alpha1.AnnotationLineage] != "" || l.Imports(); {
	case t.Mode == tfschema.Data:
	case r.Record == nil && mayExist:
		return r, fmt.Errorf("its resource may exist, but the namespace %s has no record of it: check --state-namespace", o.stateNamespace)
	case r.Record == nil:
	case r.Record.Facts().Intent != nil:
		return r, errors.New("a create is under way, or its outcome is unknown: export once that is settled")
	case len(r.Record.OldCopies()) > 0:
		return r, errors.New("a replacement has yet to destroy the old resource: export once that is settled")
	case r.Record.Provider != p.Key:
		return r, fmt.Errorf("its record belongs to %s", r.Record.Provider)
	default:
		o.resolver.Redactor.Add(r.Record.SecretParts...)
	}
	r.Inputs, err = o.resolver.Resolve(ctx, l.Object, r.Schema)
	return r, err
}

func (o *exporting) provider(ctx context.Context, key object.Key) (*usedProvider, error) {
	if p := o.used[key]; p != nil {
		return p, nil
	}
	u, err := o.objects.Resource(o.kinds[providerKind]).Namespace(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	provider, err := asProvider(u)
	if err != nil {
		return nil, err
	}
	pkg, err := o.providers.get(ctx, &provider.Spec)
	if err != nil {
		return nil, err
	}
	p := &usedProvider{pkg: pkg, types: map[string]tfschema.TypeName{}, defaults: provider.Spec.Defaults, Provider: exporter.Provider{
		Key: key, Name: provider.Spec.Name, Source: pkg.Source, Version: pkg.Version.String(), Schema: pkg.Settings,
	}}
	if p.Settings, err = o.resolver.Settings(ctx, provider, pkg.Settings); err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	for t, names := range crdgen.NamesOf(pkg.Types) {
		p.types[names.Kind] = t
	}
	o.used[key] = p
	return p, nil
}

// asRecorded presents every object as Ready, so that references are read from
// its record. Objects are often suspended, and so not Ready, while they move.
type asRecorded struct{ cluster *cluster }

func (r asRecorded) Get(ctx context.Context, key object.Key) (*object.Object, error) {
	l, err := r.cluster.get(ctx, key)
	if l == nil || err != nil {
		return nil, err
	}
	l.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, ObservedGeneration: l.Generation}}
	return l.Object, nil
}
