// Package crds creates and widens the CRDs of providers and modules.
package crds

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
	"github.com/lota-operator/lota/internal/kinds"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/schedule"
	"github.com/lota-operator/lota/internal/tfschema"
)

// crdsPerPass paces an installation: each CRD costs the API server a rebuild of its discovery.
const crdsPerPass = 25

type definition = apiextensionsv1.CustomResourceDefinition

// Writer lets one provider or module at a time change a group's CRDs.
type Writer struct {
	Cluster *cluster.Cluster
	// groups holds a *group for each API group.
	groups sync.Map
}

type group struct {
	sync.Mutex
	// probes holds, by CRD, arguments that the API server has yet to take after a widening.
	probes map[string]document.Object
}

// Conflict is the error of a CRD that stands in the way of a kind.
type Conflict struct{ error }

// Reader returns the schema of a type.
type Reader func(tfschema.TypeName) (*tfschema.Resource, error)

// Pass brings the CRDs of one provider or module a step closer to what it wants.
type Pass struct {
	// Unlisted counts the types for which Ensure found the CRD in place, and its objects not yet listed.
	Unlisted int

	cluster   *cluster.Cluster
	group     *group
	origin    crdgen.Provider
	installed map[tfschema.TypeName]*definition
	writes    int
}

// Begin waits for the turn of origin's group. The pass must be ended.
func (w *Writer) Begin(ctx context.Context, watch schedule.Run, origin crdgen.Provider) (*Pass, error) {
	name := v1alpha1.GroupOf(origin.Name)
	g, _ := w.groups.LoadOrStore(name, &group{probes: map[string]document.Object{}})
	p := &Pass{cluster: w.Cluster, group: g.(*group), origin: origin, installed: map[tfschema.TypeName]*definition{}}
	p.group.Lock()
	watch.Watch(cluster.GroupSource(name))
	if err := p.survey(ctx, name); err != nil {
		p.End()
		return nil, err
	}
	return p, nil
}

// End gives the turn up.
func (p *Pass) End() { p.group.Unlock() }

func (p *Pass) survey(ctx context.Context, group string) error {
	crds, err := p.cluster.CRDsOf(ctx, group)
	for i := range crds {
		crd := &crds[i]
		if source := crd.Annotations[v1alpha1.AnnotationSource]; source != p.origin.Source {
			return problem.New(v1alpha1.ReasonConflict, "The API group %s belongs to %s, and this is %s", group, describe(source), describe(p.origin.Source)).
				Advise("Make this anew with another spec.name, or spec.group for a module. Or remove the other, and its objects.")
		}
		p.installed[crdgen.TypeOf(crd)] = crd
	}
	return err
}

func describe(source string) string {
	if source == crdgen.ModuleSource {
		return "a module"
	}
	return "the provider " + source
}

// Ensure reports whether a type's CRD is in place, in force, and watched.
func (p *Pass) Ensure(ctx context.Context, t tfschema.TypeName, names crdgen.Names, read Reader) (bool, error) {
	crd := p.installed[t]
	switch {
	case crd != nil && crd.DeletionTimestamp != nil:
		return false, nil
	case crd == nil || !crdgen.Holds(crd, p.origin):
		if p.writes == crdsPerPass {
			return false, nil
		}
		err := p.write(ctx, t, names, read)
		if err == nil {
			p.writes++
		}
		return false, err
	case apihelpers.IsCRDConditionFalse(crd, apiextensionsv1.NamesAccepted):
		return false, Conflict{errors.New(apihelpers.FindCRDCondition(crd, apiextensionsv1.NamesAccepted).Message)}
	}
	kind := p.cluster.Kinds.Of(crd)
	if !kind.Follows(crd) {
		if err := kind.Failure(); err != nil {
			return false, err
		}
		if kinds.Established(crd) && !kind.Synced() {
			p.Unlisted++
		}
		return false, nil
	}
	if probe := p.group.probes[crd.Name]; probe != nil {
		if accepted, err := kind.Accepts(ctx, p.cluster.StateNamespace, probe); !accepted {
			return false, err
		}
		delete(p.group.probes, crd.Name)
	}
	return true, nil
}

// write creates a type's CRD, or widens the installed one.
func (p *Pass) write(ctx context.Context, t tfschema.TypeName, names crdgen.Names, read Reader) error {
	resource, err := read(t)
	if err != nil {
		return err
	}
	wanted := crdgen.Generate(p.origin, names, resource)
	installed := &definition{}
	err = p.cluster.Live.Get(ctx, client.ObjectKey{Name: cmp.Or(p.installed[t], wanted).Name}, installed)
	switch {
	case apierrors.IsNotFound(err):
		return p.create(ctx, wanted)
	case err != nil:
		return err
	case installed.Labels[v1alpha1.LabelProviderName] == "":
		return Conflict{fmt.Errorf("the CRD %s exists, and LOTA did not make it", installed.Name)}
	case crdgen.TypeOf(installed) != t || installed.Annotations[v1alpha1.AnnotationSource] != p.origin.Source:
		return clash(installed)
	case crdgen.Holds(installed, p.origin): // the cache is behind
		return nil
	}
	next := crdgen.Merge(installed, wanted)
	if crdgen.CanShare(installed) && !crdgen.CanShare(next) {
		if unused, err := p.isShareUnused(installed); !unused {
			return err
		}
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(next)
	if err != nil {
		return err
	}
	delete(fields, "status")
	err = p.cluster.Cached.Apply(ctx, client.ApplyConfigurationFromUnstructured(&unstructured.Unstructured{Object: fields}), client.ForceOwnership)
	if apierrors.IsConflict(err) {
		return nil
	}
	if probe := crdgen.Probe(installed, next); err == nil && probe != nil {
		p.group.probes[next.Name] = probe
	}
	return err
}

// isShareUnused reports whether an argument may take the field share for good. That would end every share, and with it the wait of a source's deletion.
func (p *Pass) isShareUnused(crd *definition) (bool, error) {
	kind := p.cluster.Kinds.Of(crd)
	if !kind.Synced() {
		return false, kind.Failure()
	}
	var sharing []string
	kind.Each(func(u *unstructured.Unstructured) {
		if shares, _, _ := unstructured.NestedSlice(u.Object, "spec", object.ShareField); len(shares) > 0 {
			sharing = append(sharing, u.GetNamespace()+"/"+u.GetName())
		}
	})
	if slices.Sort(sharing); sharing == nil {
		return true, nil
	}
	return false, fmt.Errorf("its argument share would take the place of LOTA's spec.share, which is used by %s. "+
		"Give a module's variable another name in spec.variables.rename, or withdraw every share of this kind first", problem.NameSome(sharing))
}

// create is not an apply, which could not refuse to land on someone else's new CRD.
func (p *Pass) create(ctx context.Context, wanted *definition) error {
	names := []string{wanted.Spec.Names.Singular, wanted.Spec.Names.Plural}
	for t, other := range p.installed {
		if t != crdgen.TypeOf(wanted) && (slices.Contains(names, other.Spec.Names.Singular) || slices.Contains(names, other.Spec.Names.Plural)) {
			return clash(other)
		}
	}
	return client.IgnoreAlreadyExists(p.cluster.Cached.Create(ctx, wanted))
}

func clash(installed *definition) error {
	return Conflict{fmt.Errorf("its name is taken by the CRD %s, which is for %s of %s",
		installed.Name, crdgen.TypeOf(installed).Name, installed.Annotations[v1alpha1.AnnotationSource])}
}
