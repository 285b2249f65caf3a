package preview

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lota-operator/lota/api/v1alpha1"
	objectcontroller "github.com/lota-operator/lota/controllers/object"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/reconcile"
)

// refusal is the error of a preview that cannot be run at all.
type refusal string

func (r refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

var errNotSynced = errors.New("the objects of a kind have yet to be listed")

// mostMembers bounds the manifests together with what follows them and what is pruned.
const mostMembers = 2 * v1alpha1.MostPreviewObjects

// member is an object that a preview is about.
type member struct {
	key object.Key
	// object is nil for a manifest that cannot be read. Its prospect is then there from the start.
	object *object.Object
	// follows is an object that is not among the manifests, and pruned one that would be deleted for that.
	follows, pruned bool
	// served says that it follows its LotaProvider or LotaModule.
	served bool
	// prospect may be read once done is closed. It has no Kind if the object needed no plan.
	prospect reconcile.Prospect
	// rewrites says that its writeSecret may get other values.
	rewrites bool
	done     chan struct{}
}

// set is the members of one preview, and the objects of its namespaces as they are now.
type set struct {
	members []*member
	byKey   map[object.Key]*member
	live    map[object.Key]*object.Object
	sources

	// referrers has, for each object, the members that would refer to it.
	referrers map[object.Key][]*member

	// catalog has the LotaProviders and LotaModules as they would be, and ofServers the results of those that it lacks.
	catalog   *catalog.Catalog
	ofServers []v1alpha1.PreviewResult

	// preview assesses one member, and previewAsItIs an object with nothing changed.
	preview, previewAsItIs func(context.Context, *object.Object) reconcile.Prospect
	planned                atomic.Int32
}

func (c *Controller) newSet(ctx context.Context, p *v1alpha1.LotaPreview) (*set, error) {
	if size := len(document.Marshal(p.Spec)); size > v1alpha1.MostPreviewBytes {
		return nil, refuse("it has %d KiB, and a preview may have %d", size>>10, v1alpha1.MostPreviewBytes>>10)
	}
	// Any kind may have objects that follow the manifests, so a preview without one could miss a change.
	switch synced, err := c.Cluster.AllKindsSynced(ctx); {
	case err != nil:
		return nil, refuse("%v", err)
	case !synced:
		return nil, errNotSynced
	}
	s := &set{byKey: map[object.Key]*member{}, live: map[object.Key]*object.Object{}, sources: c.sourcesOf(ctx, p), catalog: c.Catalog.Overlay()}
	s.preview = func(ctx context.Context, o *object.Object) reconcile.Prospect {
		return c.Objects.Preview(ctx, new(*o), objectcontroller.World{Cluster: view{c.Cluster, s}, Holders: holders{view{c.Cluster, s}, o}, Foresight: s, Catalog: s.catalog})
	}
	s.previewAsItIs = func(ctx context.Context, o *object.Object) reconcile.Prospect {
		return c.Objects.Preview(ctx, new(*o), objectcontroller.World{Cluster: c.Cluster, Holders: c.Cluster, Catalog: c.Catalog})
	}
	c.Cluster.Kinds.Each(func(u *unstructured.Unstructured) {
		if u.GetNamespace() == p.Namespace || len(p.Spec.Servers) > 0 && p.Spec.Everywhere && !slices.Contains(p.Spec.Except, u.GetNamespace()) {
			if o, err := object.From(u); err == nil {
				s.live[o.Key()] = o
			}
		}
	})
	for i, raw := range p.Spec.Objects {
		u := &unstructured.Unstructured{}
		if err := u.UnmarshalJSON(raw.Raw); err != nil {
			return nil, refuse("spec.objects[%d] is no manifest", i)
		}
		if err := s.addManifest(p.Namespace, u); err != nil {
			return nil, refuse("spec.objects[%d]: %v", i, err)
		}
	}
	if err := s.addPruned(p.Namespace, p.Spec.Prune); err != nil {
		return nil, refuse("spec.prune: %v", err)
	}
	return s, nil
}

// complete adds all that follows from the manifests. It may take long, since it fetches modules and installs providers.
func (c *Controller) complete(ctx context.Context, p *v1alpha1.LotaPreview, s *set) error {
	if err := c.addServers(ctx, p, s); err != nil {
		return err
	}
	if s.addFollowers(); len(s.members) > mostMembers {
		return refuse("it touches %d objects, and a preview may touch %d", len(s.members), mostMembers)
	}
	return nil
}

func (s *set) add(m *member) {
	m.done = make(chan struct{})
	s.members, s.byKey[m.key] = append(s.members, m), m
}

func (s *set) addManifest(namespace string, u *unstructured.Unstructured) error {
	if u.GetNamespace() == "" {
		u.SetNamespace(namespace)
	}
	m := &member{key: object.KeyOf(u)}
	switch {
	case m.key.Namespace != namespace:
		return fmt.Errorf("%s is in another namespace than the preview", m.key)
	case m.key.Group == v1alpha1.GroupVersion.Group || !strings.HasSuffix(m.key.Group, "."+v1alpha1.Domain):
		return fmt.Errorf("a preview holds only objects of generated kinds, and this is a %s", m.key.Kind)
	case !object.IsWellFormed(m.key):
		return fmt.Errorf("a %s has no name, or one that no object can have", m.key.Kind)
	case s.byKey[m.key] != nil:
		return fmt.Errorf("%s is there twice", m.key)
	}
	s.add(m)
	delete(u.Object, "status")
	if o, err := object.FromManifest(u); err != nil {
		m.fail(v1alpha1.ReasonInvalidSpec, err.Error())
	} else {
		m.object = s.applied(o)
	}
	return nil
}

func (m *member) fail(reason, message string) {
	m.object, m.prospect.PreviewResult = nil, v1alpha1.PreviewResult{
		Group: m.key.Group, Kind: m.key.Kind, Namespace: m.key.Namespace, Name: m.key.Name, Action: v1alpha1.PreviewFail, Reason: reason, Message: fmt.Sprintf("%.1000s", message),
	}
}

// applied returns a manifest as the API server would have it, once applied over the object that is there.
func (s *set) applied(o *object.Object) *object.Object {
	o.UID, o.DeletionTimestamp = "preview", nil
	if live := s.live[o.Key()]; live != nil {
		annotations := map[string]string{}
		maps.Copy(annotations, live.Annotations)
		maps.Copy(annotations, o.Annotations)
		o.UID, o.Annotations, o.Status = live.UID, annotations, live.Status
	}
	// What is hidden now stays hidden, whatever the manifest says.
	for _, key := range []object.Key{o.Key(), o.MovedFrom()} {
		if live := s.live[key]; live != nil {
			o.Spec.SensitivePaths = slices.Concat(o.Spec.SensitivePaths, live.Spec.SensitivePaths)
		}
	}
	return o
}

// others returns, in order, the objects that are no members, and are not being deleted.
func (s *set) others() (others []*object.Object) {
	for key, o := range s.live {
		if s.byKey[key] == nil && !o.Terminating() {
			others = append(others, o)
		}
	}
	slices.SortFunc(others, func(a, b *object.Object) int { return object.CompareKeys(a.Key(), b.Key()) })
	return others
}

func (s *set) addPruned(namespace, text string) error {
	selector, err := labels.Parse(text)
	if err != nil || selector.Empty() {
		return err
	}
	for _, o := range s.others() {
		if o.Namespace == namespace && selector.Matches(labels.Set(o.Labels)) {
			deleted := *o
			deleted.DeletionTimestamp = new(metav1.Now())
			s.add(&member{key: o.Key(), object: &deleted, pruned: true})
		}
	}
	return nil
}

// addFollowers adds the objects that take from a member, or from a Secret or a ConfigMap that would change.
func (s *set) addFollowers() {
	takers := map[object.Key][]*object.Object{}
	for _, o := range s.others() {
		for _, key := range slices.Concat(o.References(), o.KeySources()) {
			takers[key] = append(takers[key], o)
		}
	}
	queue := s.changedSources()
	for _, m := range s.members {
		if queue = append(queue, m.key); m.object != nil {
			queue = append(queue, m.object.Output())
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, o := range takers[queue[0]] {
			if s.byKey[o.Key()] == nil {
				s.add(&member{key: o.Key(), object: o, follows: true})
				queue = append(queue, o.Key(), o.Output())
			}
		}
	}
}
