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
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/crdgen"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/plugin/exporter"
	"github.com/lota-operator/lota/internal/plugin/render"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/tfschema"
)

type exporting struct {
	*cluster
	selection
	providers           providers
	output              format
	dir, stateNamespace string

	resolver *inputs.Resolver
	used     map[object.Key]*usedProvider
	// destroying counts the objects whose deletion would destroy a resource.
	destroying int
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
	o.resolver = o.newResolver(installer, o.stateNamespace, &redact.Redactor{})
	var resources []exporter.Resource
	var calls []exporter.Call
	var result exported
	for _, l := range objects {
		if l.Observes() || l.Terminating() {
			o.tell("warning: %s is left out, because it is only observed or is being deleted", l.Key())
			continue
		}
		if l.Provider().IsModule() {
			calls = append(calls, exporter.Call{})
			calls[len(calls)-1], err = o.resolveCall(ctx, l)
		} else {
			resources = append(resources, exporter.Resource{})
			resources[len(resources)-1], err = o.resolve(ctx, l)
		}
		if err != nil {
			return fmt.Errorf("%s: %s", l.Key(), render.Line(o.resolver.Redactor.Message(err.Error())))
		}
		result.Objects = append(result.Objects, l.Key())
	}
	if len(result.Objects) == 0 {
		return errors.New("there is nothing to export")
	}
	module, err := exporter.Module(resources, calls, o.resolver.Redactor, string(uuid.NewUUID()))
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
	o.tell("Exported %d objects, which LOTA still manages. Every file but %s holds secrets.", len(result.Objects), exporter.ConfigFile)
	if module[exporter.OriginalStateFile] != nil {
		o.tell("%s has other addresses than some objects were imported from. For the configuration that they came from, use %s.", exporter.ConfigFile, exporter.OriginalStateFile)
	}
	if o.destroying > 0 {
		o.tell("warning: deleting %d of them would DESTROY their resources: set lifecycle.onDelete to Orphan first", o.destroying)
	}
	if result.Files = slices.Sorted(maps.Keys(files)); o.output != forPeople {
		return o.output.print(o.Out, result)
	}
	_, err = fmt.Fprintln(o.Out, strings.Join(result.Files, "\n"))
	return err
}

// note warns of an object that is not settled, and counts one whose deletion would destroy.
func (o *exporting) note(l *live, defaults v1alpha1.Policy, managed, settled bool) {
	if managed && l.Policy(defaults).OnDelete == v1alpha1.OnDeleteDestroy {
		o.destroying++
	}
	if !settled {
		o.tell("warning: %s is not Ready, or has a change that is not applied, so Terraform may plan one", l.Key())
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
		return r, errCreating
	case len(r.Record.OldCopies()) > 0:
		return r, errors.New("a replacement has yet to destroy the old resource: export once that is settled")
	case r.Record.Provider != p.Key:
		return r, fmt.Errorf("its record belongs to %s", r.Record.Provider)
	default:
		o.resolver.Redactor.Add(r.Record.SecretParts...)
	}
	exported := *l.Object
	exported.Spec.WriteSecret = nil // Terraform gets none, so a mistake in it does not matter
	if r.Inputs, err = o.resolver.Resolve(ctx, &exported, r.Schema); err == nil {
		o.note(l, p.defaults, t.Mode == tfschema.Managed, isSettled(r))
	}
	return r, err
}

var errCreating = errors.New("a create is under way, or its outcome is unknown: export once that is settled")

// resolveCall takes a module's object as its record has it.
func (o *exporting) resolveCall(ctx context.Context, l *live) (c exporter.Call, err error) {
	c.Object = l.Object
	switch c.Record, err = o.resolver.Records.Load(ctx, l.Key()); {
	case err != nil:
		return c, err
	case c.Record == nil:
		return c, fmt.Errorf("the namespace %s has no record of it: wait until it is applied, or check --state-namespace", o.stateNamespace)
	case c.Record.Facts().Intent != nil:
		return c, errCreating
	case c.Record.Module.Digest == "" || c.Record.Facts().MayLackResources:
		return c, errors.New("its record has not been matched with its module yet: export once it is Ready")
	}
	for _, binding := range c.Record.Module.Providers {
		p, err := o.provider(ctx, binding.Provider)
		if err != nil {
			return c, err
		}
		c.Providers = append(c.Providers, &p.Provider)
	}
	m, err := mustGet[v1alpha1.LotaModule](ctx, o.cluster, c.Record.Provider)
	if err != nil {
		return c, err
	}
	facts := c.Record.Facts()
	o.note(l, m.Spec.Defaults, true, l.IsReady() || l.Spec.Lifecycle.Suspend && facts.WaitingPlan == "" && !facts.Unfinished)
	if address := strings.TrimSpace(c.Record.Module.Source.Address); address == "" {
		c.Files, err = o.filesOf(ctx, m, c.Record.Module.Digest)
	} else if exporter.WithoutCredentials(address) != address {
		o.tell("warning: the credentials in the address of LotaModule %s are left out, so give git or Terraform its own", m.Name)
	}
	return c, err
}

// filesOf returns the files that a LotaModule holds, which must be those that were applied.
func (o *exporting) filesOf(ctx context.Context, m *v1alpha1.LotaModule, digest string) (map[string][]byte, error) {
	if m.Status.Digest != digest || m.Status.ObservedGeneration != m.Generation || !meta.IsStatusConditionTrue(m.Status.Conditions, v1alpha1.ConditionReady) {
		return nil, fmt.Errorf("LotaModule %s is not Ready, or has other files than were applied: export once the object has followed it", m.Name)
	}
	source, err := o.resolver.ModuleSource(ctx, m.Namespace, m.Spec.Source)
	for name := range source.Files {
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("the path %q leaves the module", name)
		}
	}
	return source.Files, err
}

func (o *exporting) provider(ctx context.Context, key object.Key) (*usedProvider, error) {
	if p := o.used[key]; p != nil {
		return p, nil
	}
	provider, err := mustGet[v1alpha1.LotaProvider](ctx, o.cluster, key)
	if err != nil {
		return nil, err
	}
	pkg, err := o.providers.get(ctx, &provider.Spec)
	if err != nil {
		return nil, err
	}
	p := &usedProvider{pkg: pkg, types: crdgen.TypesByKind(pkg.Types), defaults: provider.Spec.Defaults, Provider: exporter.Provider{
		Key: key, Name: provider.Spec.Name, Source: pkg.Source, Version: pkg.Version.String(), Schema: pkg.Settings,
	}}
	if o.allNamespaces && inputs.IsTemplated(&provider.Spec) {
		return nil, fmt.Errorf("%s has other settings for each namespace, so export one namespace at a time", key)
	}
	if p.Settings, err = o.settingsOf(ctx, o.resolver, provider, pkg.Settings, o.namespace); err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	o.used[key] = p
	return p, nil
}
