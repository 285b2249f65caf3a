// Package sim runs the real pipeline in memory, for the tests of its decisions. A World stands in
// for the API server, the clock, and a provider with its resources. Nothing in it sleeps or starts a process.
package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/reconcile"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/schedule"
	"github.com/lota-operator/lota/internal/state"
)

// The namespaces: Home has a test's LotaProviders and, unless it says otherwise, its objects.
const (
	Home           = "home"
	StateNamespace = "lota-system"
)

// World is all that is outside the pipeline. It is not safe for concurrent use, but its clones are independent.
type World struct {
	T testing.TB
	// Resources are those on all servers. Like objects and Secrets, each is replaced, and never changed in place.
	Resources []Resource
	// Calls lists the changes that providers have made, such as "create sim_role app".
	Calls []string
	// Events lists each Event as "name Reason: message".
	Events []string
	// Runs are the LotaRuns, the newest last, and Signed the LotaApprovals.
	Runs   []v1alpha1.LotaRun
	Signed []v1alpha1.LotaApproval
	// Writes counts the writes to the API server, and Drifts the checks that have found drift.
	Writes, Drifts int

	// Meets is asked wherever something can go wrong, and says whether it does. It may be nil.
	Meets func(fault Fault) bool
	// BeforeChange, if set, is told of each change just before a provider makes it.
	BeforeChange func(Change)
	// Line, if set, is where objects wait for the provider.
	Line runner.Line
	// IDsAreLabels says that the provider finds nothing by its id, as for a grant.
	IDsAreLabels bool
	// labels has those of each namespace, beside its name.
	labels map[string]map[string]string
	// Annotations are those of every namespace.
	Annotations map[string]string
	// CRD is what every kind's CRD says.
	CRD reconcile.CRD

	// Files are the store's, and nil if there is none. StoreAway fails every request to it.
	Files     map[string]File
	StoreAway bool
	// Overtake is what happens at the fault Takeover.
	Overtake func()

	site
	other   site
	reading reading
	// dying is set while a kill must not panic, and says whether one has come.
	dying   *bool
	catalog *catalog.Catalog
	// providers are the keys of the LotaProviders.
	providers []object.Key
	now       time.Time
	serial    int
	// late is a write of a record that its sender has given up on, and that may still land.
	late *corev1.Secret

	watches *schedule.Watches
	due     map[object.Key]time.Time
	secret  []string
}

// New returns a world with one LotaProvider, sim, that has the defaults, and one LotaModule that uses it.
func New(t testing.TB) *World {
	w := &World{
		T: t, site: newSite("first"), other: newSite("second"),
		now: time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC), due: map[object.Key]time.Time{},
	}
	w.watches = schedule.NewWatches(func(key object.Key, _ bool) { w.wake(key) })
	w.catalog, w.Initialized = catalog.New(w.watches), true
	w.catalog.Labels = cluster{w}.Labels
	w.Provider("sim", "")
	w.Module("app", "")
	return w
}

// Clone returns a world with the same past. It has no queue, so only Run makes it go on, and its catalog must not be changed.
func (w *World) Clone() *World {
	next := *w
	next.Resources, next.Calls, next.Events, next.Meets, next.BeforeChange = slices.Clone(w.Resources), nil, nil, nil, nil
	next.Runs = nil
	next.site, next.other, next.Files, next.dying = w.cloneFor(&next), w.other.cloneFor(&next), maps.Clone(w.Files), nil
	next.watches, next.due = schedule.NewWatches(func(object.Key, bool) {}), map[object.Key]time.Time{}
	return &next
}

// Now implements subject.Clock.
func (w *World) Now() time.Time { return w.now }

// NewID implements subject.Clock.
func (w *World) NewID() string { return "id" + w.next() }

func (w *World) next() string {
	w.serial++
	return strconv.Itoa(w.serial)
}

// Pass lets time pass. What was on its way to a provider has arrived by then.
func (w *World) Pass(d time.Duration) {
	w.now = w.now.Add(d)
	for i := range w.Resources {
		w.Resources[i].Unlisted = false
	}
}

// Must ends the test on an error.
func (w *World) Must(err error) {
	w.T.Helper()
	if err != nil {
		w.T.Fatal(err)
	}
}

// Fault is something that can go wrong.
type Fault string

// The faults. All but the first six are of a call to a provider.
const (
	Kill          Fault = "a kill"
	FailedWrite   Fault = "a write of a record that fails"
	LateWrite     Fault = "a write of another record that times out, and may land later"
	Outage        Fault = "an outage of the store"
	LostAnswer    Fault = "a write to the store that lands as an outage begins"
	Takeover      Fault = "a takeover by the other cluster"
	FailedLook    Fault = "a look that fails"
	Refusal       Fault = "a change that is refused"
	CutOffEarly   Fault = "a change that is cut off before it acts"
	CutOffLate    Fault = "a change that is cut off after it acts"
	CutOffPending Fault = "a create that is cut off, and acts later"
	HalfMade      Fault = "a create that fails half-way"
	RolledBack    Fault = "an update that is rolled back, and reported as made"
)

func (w *World) meets(fault Fault) bool { return w.Meets != nil && w.Meets(fault) }

// Once has a fault happen at its nth chance from now.
func (w *World) Once(fault Fault, nth int) {
	w.Meets = func(f Fault) bool {
		if f != fault {
			return false
		}
		nth--
		return nth == 0
	}
}

// killed is what a run panics with to stop where it is.
type killed struct{}

var errKilled = errors.New("the operator has been killed")

// mayDie comes before each write and each change.
func (w *World) mayDie() error {
	w.mayBeOvertaken()
	switch {
	case w.dying == nil && w.meets(Kill):
		panic(killed{})
	case w.dying != nil && (*w.dying || w.meets(Kill)):
		*w.dying = true
		return errKilled
	default:
		return nil
	}
}

func (w *World) mayBeOvertaken() {
	if w.dying == nil && w.meets(Takeover) {
		w.Overtake()
	}
}

// cluster implements reconcile.Cluster, ownership.Directory and the sources of inputs. It has no cache, so it never lags.
type cluster struct{ *World }

func (c cluster) Get(_ context.Context, key object.Key) (*object.Object, error) {
	return c.objects[key], nil
}

func (c cluster) GetLive(ctx context.Context, key object.Key) (*object.Object, error) {
	return c.Get(ctx, key)
}

func (c cluster) Tagged(_ context.Context, tag string) (keys []object.Key, _ error) {
	for _, secret := range c.secrets {
		if _, has := secret.Labels[tag]; has {
			key, _ := state.ObjectOf(secret)
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func (c cluster) where(fits func(*object.Object) bool) (keys []object.Key) {
	for key, o := range c.objects {
		if fits(o) {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, object.CompareKeys)
	return keys
}

func (c cluster) Referrers(_ context.Context, source object.Key) ([]object.Key, error) {
	return c.where(func(o *object.Object) bool {
		return o.Status.Attributes != nil && object.Lineage(o) != "" && slices.Contains(o.References(), source)
	}), nil
}

func (c cluster) Needs(_ context.Context, key object.Key) ([]object.Key, error) {
	if o := c.objects[key]; o != nil {
		return o.References(), nil
	}
	return nil, nil
}

func (c cluster) Heirs(key object.Key) []object.Key {
	return c.where(func(o *object.Object) bool { return !o.Terminating() && o.Key() != key && o.MovedFrom() == key })
}

func (c cluster) CRDOf(context.Context, object.Key) (reconcile.CRD, error) { return c.CRD, nil }
func (cluster) IsElsewhere(context.Context, *object.Object) (bool, error)  { return false, nil }
func (cluster) MayHaveChunks(context.Context, object.Key) bool             { return false }

func (c cluster) ProvidersOf(context.Context, string) ([]object.Key, error) { return c.providers, nil }

func (c cluster) Terms(_ context.Context, key object.Key, _ bool) (catalog.Terms, error) {
	if p := c.catalog.Get(key); p != nil {
		return catalog.TermsOfProvider(p.LotaProvider), nil
	}
	if m := c.catalog.Module(key); m != nil {
		return catalog.TermsOfModule(m.LotaModule), nil
	}
	return catalog.Terms{}, nil
}

func (c cluster) Secret(ctx context.Context, key object.Key) (*corev1.Secret, error) {
	return secrets{c.World, key.Namespace, object.Key{}}.Get(ctx, key.Name, none)
}

func (cluster) ConfigMap(_ context.Context, key object.Key) (*corev1.ConfigMap, error) {
	return nil, fmt.Errorf("this world has no %s", key)
}

// Label gives a namespace these labels, as pairs of a name and a value, and no others but name.
func (w *World) Label(namespace string, pairs ...string) {
	if w.labels == nil {
		w.labels = map[string]map[string]string{}
	}
	w.labels[namespace] = map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		w.labels[namespace][pair[0]] = pair[1]
	}
	w.watches.Notify(object.NamespaceKey(namespace), false)
}

func (c cluster) Labels(namespace string) map[string]string {
	all := map[string]string{"name": namespace}
	maps.Copy(all, c.labels[namespace])
	return all
}
