package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/cluster"
	"github.com/lota-operator/lota/internal/crdgen"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/tfschema"
)

const (
	// crdsPerPass paces an installation: each CRD costs the API server a rebuild of its discovery.
	crdsPerPass     = 25
	mostFailedKinds = 20
)

type definition = apiextensionsv1.CustomResourceDefinition

// groupWork lets one provider at a time change a group's CRDs.
type groupWork struct {
	sync.Mutex
	// probes holds, by CRD, arguments that the API server has yet to take after a widening.
	probes map[string]document.Object
}

// conflictError is a CRD that stands in the way of a kind.
type conflictError struct{ error }

// kindsPass brings one provider's CRDs a step closer to what it selects.
type kindsPass struct {
	*run
	*groupWork
	pkg       *install.Package
	origin    crdgen.Provider
	names     map[tfschema.TypeName]crdgen.Names
	installed map[tfschema.TypeName]*definition
	writes    int
}

func (r *run) installKinds(ctx context.Context, pkg *install.Package) error {
	selected, selectErr := crdgen.Select(pkg.Types, &r.provider.Spec)
	switch {
	case errors.Is(selectErr, crdgen.ErrTooManyKinds):
		return problem.New(v1alpha1.ReasonTooManyKinds, "%v", selectErr)
	case selectErr != nil && !errors.Is(selectErr, crdgen.ErrNoMatch):
		return problem.Invalid("%v", selectErr)
	}
	group := v1alpha1.GroupOf(r.provider.Spec.Name)
	work, _ := r.groups.LoadOrStore(group, &groupWork{probes: map[string]document.Object{}})
	pass := &kindsPass{
		run: r, groupWork: work.(*groupWork), pkg: pkg, names: crdgen.NamesOf(pkg.Types),
		origin: crdgen.Provider{Name: r.provider.Spec.Name, Source: pkg.Source.Identity(), Version: pkg.Version.String()},
	}
	pass.Lock()
	defer pass.Unlock()
	r.watch.Watch(cluster.GroupSource(group))
	if err := pass.survey(ctx, group); err != nil {
		return err
	}
	if err := pass.ensureAll(ctx, selected); err != nil || selectErr == nil {
		return err
	}
	return problem.Invalid("%v", selectErr)
}

func (p *kindsPass) survey(ctx context.Context, group string) error {
	crds, err := p.Cluster.CRDsOf(ctx, group)
	p.installed = map[tfschema.TypeName]*definition{}
	for i := range crds {
		crd := &crds[i]
		if source := crd.Annotations[v1alpha1.AnnotationSource]; source != p.origin.Source {
			return problem.New(v1alpha1.ReasonConflict, "The API group %s belongs to the provider %s, and this is %s", group, source, p.origin.Source).
				Advise("Give this LotaProvider another spec.name, or remove the other provider and its objects.")
		}
		p.installed[crdgen.TypeOf(crd)] = crd
	}
	return err
}

func (p *kindsPass) ensureAll(ctx context.Context, selected []tfschema.TypeName) error {
	var ready, failed int
	reason := v1alpha1.ReasonConflict
	p.status.FailedKinds = nil
	for _, t := range selected {
		served, err := p.ensure(ctx, t)
		if served {
			ready++
		}
		if err == nil {
			continue
		}
		if _, conflict := errors.AsType[conflictError](err); !conflict {
			reason = v1alpha1.ReasonKindsFailed
		}
		if failed++; failed <= mostFailedKinds {
			p.status.FailedKinds = append(p.status.FailedKinds, v1alpha1.FailedKind{Kind: p.names[t].Kind, Message: fmt.Sprintf("%.500s", err)})
		}
	}
	p.status.Kinds, p.status.SelectedKinds = int32(ready), int32(len(selected))
	switch {
	case ready+failed < len(selected):
		p.again = pollDelay
		return problem.New(v1alpha1.ReasonProgressing, "%d of %d kinds are installed", ready, len(selected))
	case failed > 0:
		first := p.status.FailedKinds[0]
		return problem.New(reason, "%d of %d kinds failed, and the others are served. %s: %s", failed, len(selected), first.Kind, first.Message).
			Advise("Fix what status.failedKinds lists, or leave those types out with spec.resources.exclude.")
	default:
		return nil
	}
}

// ensure reports whether a type's CRD is in place, in force, and watched.
func (p *kindsPass) ensure(ctx context.Context, t tfschema.TypeName) (bool, error) {
	crd := p.installed[t]
	switch {
	case crd != nil && crd.DeletionTimestamp != nil:
		return false, nil
	case crd == nil || !crdgen.Holds(crd, p.origin):
		if p.writes == crdsPerPass {
			return false, nil
		}
		err := p.write(ctx, t)
		if err == nil {
			p.writes++
		}
		return false, err
	case apihelpers.IsCRDConditionFalse(crd, apiextensionsv1.NamesAccepted):
		return false, conflictError{errors.New(apihelpers.FindCRDCondition(crd, apiextensionsv1.NamesAccepted).Message)}
	}
	kind := p.Cluster.Kinds.Of(crd)
	if !kind.Follows(crd) {
		if err := kind.Refusal(); err != nil {
			return false, fmt.Errorf("the operator needs a role for this API group: %w", err)
		}
		return false, nil
	}
	if probe := p.probes[crd.Name]; probe != nil {
		if accepted, err := kind.Accepts(ctx, p.Cluster.StateNamespace, probe); !accepted {
			return false, err
		}
		delete(p.probes, crd.Name)
	}
	return true, nil
}

// write creates a type's CRD, or widens the installed one.
func (p *kindsPass) write(ctx context.Context, t tfschema.TypeName) error {
	resource, err := p.pkg.ReadResource(t)
	if err != nil {
		return err
	}
	wanted := crdgen.Generate(p.origin, p.names[t], resource)
	installed := &definition{}
	err = p.Cluster.Live.Get(ctx, client.ObjectKey{Name: cmp.Or(p.installed[t], wanted).Name}, installed)
	switch {
	case apierrors.IsNotFound(err):
		return p.create(ctx, wanted)
	case err != nil:
		return err
	case installed.Labels[v1alpha1.LabelProviderName] == "":
		return conflictError{fmt.Errorf("the CRD %s exists, and LOTA did not make it", installed.Name)}
	case crdgen.TypeOf(installed) != t || installed.Annotations[v1alpha1.AnnotationSource] != p.origin.Source:
		return clash(installed)
	case crdgen.Holds(installed, p.origin): // the cache is behind
		return nil
	}
	next := crdgen.Merge(installed, wanted)
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(next)
	if err != nil {
		return err
	}
	delete(fields, "status")
	err = p.Cluster.Cached.Apply(ctx, client.ApplyConfigurationFromUnstructured(&unstructured.Unstructured{Object: fields}), client.ForceOwnership)
	if apierrors.IsConflict(err) {
		return nil
	}
	if probe := crdgen.Probe(installed, next); err == nil && probe != nil {
		p.probes[next.Name] = probe
	}
	return err
}

// create is not an apply, which could not refuse to land on someone else's new CRD.
func (p *kindsPass) create(ctx context.Context, wanted *definition) error {
	names := []string{wanted.Spec.Names.Singular, wanted.Spec.Names.Plural}
	for t, other := range p.installed {
		if t != crdgen.TypeOf(wanted) && (slices.Contains(names, other.Spec.Names.Singular) || slices.Contains(names, other.Spec.Names.Plural)) {
			return clash(other)
		}
	}
	return client.IgnoreAlreadyExists(p.Cluster.Cached.Create(ctx, wanted))
}

func clash(installed *definition) error {
	return conflictError{fmt.Errorf("its name is taken by the CRD %s, which is for %s of %s",
		installed.Name, crdgen.TypeOf(installed).Name, installed.Annotations[v1alpha1.AnnotationSource])}
}
