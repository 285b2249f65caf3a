package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/crdgen"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/plugin/importer"
	"github.com/lota-operator/lota/internal/plugin/render"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/direct"
	"github.com/lota-operator/lota/internal/runner/pool"
	"github.com/lota-operator/lota/internal/tfschema"
)

// mostAdopted bounds what --all lists.
const mostAdopted = 10_000

type adopting struct {
	*cluster
	providers   providers
	options     importer.Options
	output      format
	secretsFile secretsFile
	all         bool

	provider, stateNamespace string

	engine *direct.Engine
	// request has the provider, configured, and the type.
	request  runner.Request
	redactor redact.Redactor
}

func (a *app) adoptCommand() *cobra.Command {
	o := &adopting{options: importer.Options{OnDelete: v1alpha1.OnDeleteOrphan}}
	cmd := &cobra.Command{
		Use:               "adopt KIND (ID... | --all)",
		Short:             "Print manifests for resources that exist; nothing is changed",
		Example:           "  kubectl lota adopt PostgresqlRole billing reporting > roles.yaml\n  kubectl lota adopt aws_iam_role --all",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: a.completeKinds,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if o.all == (len(args) > 1) {
				return errors.New("give either the ids of the resources, or --all")
			}
			if o.cluster, err = a.connect(); err != nil {
				return err
			}
			defer o.providers.stop()
			if err := o.run(cmd.Context(), args[0], args[1:]); err != nil {
				return errors.New(render.Line(o.redactor.Message(err.Error())))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&o.all, "all", false, "Adopt every resource that the provider lists, but for those that have an object in this namespace")
	cmd.Flags().StringVar(&o.provider, "provider", "", "The LotaProvider, as name or namespace/name (default: the namespace's only one for KIND)")
	cmd.Flags().StringVar(&o.options.Prefix, "prefix", "", "Start every object's name with this")
	addStateNamespace(cmd, &o.stateNamespace)
	o.secretsFile.addTo(cmd)
	o.providers.addTo(cmd)
	o.output.addTo(cmd)
	return cmd
}

func (o *adopting) run(ctx context.Context, typed string, ids []string) error {
	kind, err := o.kindSpelt(typed)
	if err != nil {
		return err
	}
	served, err := o.findProvider(ctx, kind)
	if err != nil {
		return err
	}
	if err := o.start(ctx, served, kind); err != nil {
		return fmt.Errorf("LotaProvider %s: %w", served.Name, err)
	}
	existing, err := o.objects.Resource(o.kinds[kind]).Namespace(o.namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var found []importer.Live
	if o.all {
		found, err = o.findAll(ctx, idsOf(existing.Items, object.ProviderKey(served.Namespace, served.Name)))
	} else {
		found, err = o.findEach(ctx, ids)
	}
	if err != nil {
		return err
	}
	o.options.Namespace = o.namespace
	result, err := importer.Adopt(ctx, found, o.request.Resource.TypeName, importer.Running(o.engine, o.request.Provider), served, o.options)
	if err != nil {
		return err
	}
	if o.warn(result.Warnings); len(result.Objects) == 0 {
		return errors.New("there is nothing to adopt")
	}
	for _, adopted := range result.Objects {
		if slices.ContainsFunc(existing.Items, func(u unstructured.Unstructured) bool { return u.GetName() == adopted.Name }) {
			o.tell("warning: %s exists already, and its manifest would change it: rename that, or use --prefix", adopted.Key())
		}
	}
	if err := o.secretsFile.write(o.app, result.Objects); err != nil {
		return err
	}
	return o.printConverted(o.output, result)
}

func (o *adopting) findProvider(ctx context.Context, kind schema.GroupKind) (*v1alpha1.LotaProvider, error) {
	if o.provider == "" {
		names, err := o.providersOf(ctx, kind.Group)
		if len(names) != 1 {
			return nil, cmp.Or(err, fmt.Errorf("the namespace %s has %d LotaProviders for %s: name one with --provider", o.namespace, len(names), kind.Kind))
		}
		o.provider = names[0]
	}
	p, err := mustGet[v1alpha1.LotaProvider](ctx, o.cluster, object.ProviderNamed(o.namespace, o.provider))
	if err == nil && v1alpha1.GroupOf(p.Spec.Name) != kind.Group {
		err = fmt.Errorf("LotaProvider %s has no kind %s", p.Name, kind.Kind)
	}
	return p, err
}

// start prepares the provider to run on this machine, with the settings that it has in the cluster.
func (o *adopting) start(ctx context.Context, p *v1alpha1.LotaProvider, kind schema.GroupKind) error {
	pkg, err := o.providers.get(ctx, &p.Spec)
	if err != nil {
		return err
	}
	t, has := crdgen.TypesByKind(pkg.Types)[kind.Kind]
	if !has || t.Mode != tfschema.Managed {
		return fmt.Errorf("%s is none of its resource types", kind.Kind)
	}
	resolver := o.newResolver(o.providers.installer, o.stateNamespace, &o.redactor)
	settings, err := o.settingsOf(ctx, resolver, p, pkg.Settings, o.namespace)
	if err != nil {
		return err
	}
	provider := &runner.Provider{Name: p.Name, Package: pkg, Env: settings.Env, Secrets: settings.Secrets, PodIdentity: p.Spec.PodIdentity}
	o.request = runner.Request{Provider: provider, Secrets: &o.redactor}
	var errs [3]error
	provider.Settings, errs[0] = settings.Config(pkg.Settings)
	o.request.Resource, errs[1] = pkg.Resource(t)
	o.engine, errs[2] = o.providers.engine()
	return errors.Join(errs[:]...)
}

// findEach fails unless every id names a resource. Two that name one give one object.
func (o *adopting) findEach(ctx context.Context, ids []string) (found []importer.Live, err error) {
	for _, id := range ids {
		id = strings.TrimRight(id, "\r\n")
		instance, err := o.engine.Import(ctx, o.request, id)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", id, err)
		}
		if !slices.ContainsFunc(found, func(l importer.Live) bool { return l.Instance.Equal(instance) }) {
			found = append(found, importer.Live{ID: id, Instance: instance})
		}
	}
	return found, nil
}

// idsOf returns the ids of one LotaProvider's objects.
func idsOf(objects []unstructured.Unstructured, provider object.Key) map[string]bool {
	ids := map[string]bool{}
	for i := range objects {
		if id, _, _ := unstructured.NestedString(objects[i].Object, "status", "id"); id != "" && object.ProviderOf(&objects[i]) == provider {
			ids[id] = true
		}
	}
	return ids
}

func (o *adopting) findAll(ctx context.Context, taken map[string]bool) (found []importer.Live, err error) {
	identities, err := o.engine.List(ctx, o.request, mostAdopted+1)
	switch {
	case errors.Is(err, pool.ErrCannotList):
		return nil, fmt.Errorf("%w: give the ids of the resources", err)
	case err != nil:
		return nil, err
	case len(identities) > mostAdopted:
		return nil, fmt.Errorf("there are more than %d: give the ids of those that you want", mostAdopted)
	}
	for _, identity := range identities {
		switch live, err := o.findByIdentity(ctx, identity); {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			o.warn([]string{o.redactor.Message(fmt.Sprintf("%s is left out: %v", identity, err))})
		case !taken[live.Instance.ID()]:
			found = append(found, live)
		}
	}
	slices.SortFunc(found, func(a, b importer.Live) int { return strings.Compare(a.ID, b.ID) })
	return found, nil
}

// findByIdentity looks for an id that imports this very resource, since an object adopts by id.
func (o *adopting) findByIdentity(ctx context.Context, identity json.RawMessage) (importer.Live, error) {
	listed, err := o.engine.Find(ctx, o.request, runner.Locator{Identity: identity})
	if listed == nil {
		return importer.Live{}, cmp.Or(err, errors.New("it has just gone"))
	}
	candidates := []string{listed.ID()}
	parts, _ := document.Parse(identity) // the engine has written it
	document.Leaves(parts, nil, func(_ document.Path, part document.Value) {
		text, _ := document.Text(part)
		candidates = append(candidates, text)
	})
	for _, id := range slices.DeleteFunc(candidates, func(id string) bool { return id == "" }) {
		if instance, _ := o.engine.Find(ctx, o.request, runner.Locator{ID: id}); instance.IdentityText() == listed.IdentityText() && instance != nil {
			return importer.Live{ID: id, Instance: instance}, nil
		}
	}
	return importer.Live{}, errors.New("no id was found that imports it; the provider's docs give its form")
}
