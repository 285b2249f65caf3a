package catalog

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/approval"
	"github.com/lota-operator/lota/internal/crdgen"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/tfschema"
)

// Terms are what a LotaProvider or a LotaModule says of its objects. They are zero if it does not exist.
type Terms struct {
	UID                types.UID
	Generation         int64
	Defaults           v1alpha1.Policy
	Authority          approval.Authority
	Suspended, Deleted bool
}

// TermsOfProvider returns those of a LotaProvider.
func TermsOfProvider(p *v1alpha1.LotaProvider) Terms {
	authority := approval.Authority{Server: object.ProviderKey(p.Namespace, p.Name), Enforce: p.Spec.Enforce}
	return Terms{p.UID, p.Generation, p.Spec.Defaults, authority, p.Spec.Suspend, p.DeletionTimestamp != nil}
}

// TermsOfModule returns those of a LotaModule.
func TermsOfModule(m *v1alpha1.LotaModule) Terms {
	authority := approval.Authority{Server: object.ModuleKey(m.Namespace, m.Name), Enforce: m.Spec.Enforce}
	return Terms{m.UID, m.Generation, m.Spec.Defaults, authority, m.Spec.Suspend, m.DeletionTimestamp != nil}
}

// Same reports whether both are of one generation of one object.
func (t Terms) Same(other Terms) bool {
	return t.UID == other.UID && t.Generation == other.Generation && t.Deleted == other.Deleted
}

// NotReady is the problem of a LotaProvider or a LotaModule that cannot be used yet. The binding has no name unless a module uses it.
func NotReady(b state.Binding, why string) *problem.Problem {
	if b.Name != "" {
		why = fmt.Sprintf("%s, for the module's provider %s, %s", b.Provider, b.Name, why)
	} else {
		why = fmt.Sprintf("%s %s", b.Provider, why)
	}
	return problem.New(v1alpha1.ReasonProviderNotReady, "%s", why).Advise("Its owner can see why with: kubectl describe %s", b.Provider.Kubectl())
}

// SuspendedBy is the problem of an object whose LotaProvider or LotaModule is suspended.
func SuspendedBy(key object.Key) *problem.Problem {
	return problem.New(v1alpha1.ReasonSuspended, "Nothing is planned, applied or deleted while %s is suspended", key).
		Advise("This goes on when its owner unsets its spec.suspend.")
}

// Admit returns a problem unless a LotaProvider or a LotaModule with this audience serves a namespace.
func (c *Catalog) Admit(key object.Key, audience object.Audience, namespace string) *problem.Problem {
	if audience.Has(namespace, c.Labels) {
		return c.Withholds(key, namespace)
	}
	refusal := problem.New(v1alpha1.ReasonProviderNotAllowed, "%s does not serve the namespace %s", key, namespace)
	if audience.Selector == nil {
		return refusal.Advise("Ask its owner to add the namespace to spec.allowedNamespaces.")
	}
	refusal.Cause += ", whose labels do not match its spec.namespaceSelector: " + metav1.FormatLabelSelector(audience.Selector)
	return refusal.Advise("Ask an administrator to label the namespace, or to add it to spec.allowedNamespaces.")
}

// namesake returns a LotaProvider of a name, in any namespace, that serves a namespace.
func (c *Catalog) namesake(name, namespace string) (object.Key, bool) {
	c.mu.RLock()
	keys := slices.Collect(maps.Keys(c.providers))
	c.mu.RUnlock()
	for _, key := range slices.SortedFunc(slices.Values(keys), object.CompareKeys) {
		if p := c.Get(key); key.Name == name && p != nil && object.AudienceOfProvider(p.LotaProvider).Has(namespace, c.Labels) {
			return key, true
		}
	}
	return object.Key{}, false
}

// AdmitResource returns the schema of an object's type if it may use its LotaProvider, which
// is nil if that does not exist. Source is that of the provider which the kind was generated from.
func (c *Catalog) AdmitResource(o *object.Object, p *Provider, t tfschema.TypeName, source string) (*tfschema.Resource, error) {
	key := o.Provider()
	own := state.Binding{Provider: key}
	if p == nil {
		missing := NotReady(own, "does not exist").Advise("Create it, or correct spec.provider.")
		if other, found := c.namesake(key.Name, o.Namespace); found {
			missing = missing.Advise("Did you mean %s, which serves this namespace? Write that in spec.provider, or create the LotaProvider.", other.Ref())
		}
		return nil, missing
	}
	switch refusal := c.Admit(key, object.AudienceOfProvider(p.LotaProvider), o.Namespace); {
	case refusal != nil:
		return nil, refusal
	case v1alpha1.GroupOf(p.Spec.Name) != o.Key().Group:
		return nil, problem.New(v1alpha1.ReasonProviderNotAllowed, "%s is the provider %s, which has no kinds in %s", key, p.Spec.Name, o.Key().Group).
			Advise("Name another in spec.provider.")
	case !crdgen.Selects(&p.Spec, t):
		return nil, problem.New(v1alpha1.ReasonProviderNotAllowed, "%s does not select %s, so the resource is left as it is", key, t.Name).
			Advise("Ask its owner to add the type to spec.resources or spec.dataSources.")
	case p.Package == nil && p.DeletionTimestamp != nil:
		return nil, NotReady(own, "is being deleted")
	case p.Package == nil:
		return nil, NotReady(own, "is not installed ("+p.Trouble+")")
	case p.Package.Source.Identity() != source:
		return nil, NotReady(own, "is not the provider that this kind was generated from")
	}
	schema, err := p.Package.Resource(t)
	if errors.Is(err, install.ErrNoSuchType) {
		return nil, problem.New(v1alpha1.ReasonProviderNotAllowed, "%v", err).Advise("Set the LotaProvider's spec.version to one that has the type.")
	}
	return schema, err
}

// AdmitModule returns a problem unless an object may use its LotaModule, which is nil if that does not exist.
func (c *Catalog) AdmitModule(o *object.Object, m *Module) error {
	key := o.Provider()
	if m == nil {
		return NotReady(state.Binding{Provider: key}, "does not exist").Advise("Create it, or name another in spec.moduleRef.")
	}
	switch refusal, group := c.Admit(key, object.AudienceOfModule(m.LotaModule), o.Namespace), v1alpha1.GroupOf(m.Spec.GroupName()); {
	case refusal != nil:
		return refusal
	case m.Spec.Kind != o.Kind || group != o.Key().Group:
		return problem.New(v1alpha1.ReasonProviderNotAllowed, "%s is for the kind %s.%s", key, m.Spec.Kind, group).Advise("Name another in spec.moduleRef.")
	case m.Engine == nil:
		return NotReady(state.Binding{Provider: key}, "is being deleted")
	default:
		return nil
	}
}
