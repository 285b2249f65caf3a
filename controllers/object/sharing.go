package object

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/cluster"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

// question asks who else has an instance's resource. Some providers take over what
// exists when they are asked to create it, and anything can be imported twice.
type question struct {
	subject
	instance *tfstate.Instance
	// imported says that the instance was taken over, and importID by what, if that is known.
	imported bool
	importID string
	// keepersOnly leaves out the objects that would not keep the resource: observers, and those that are being destroyed too.
	keepersOnly bool
}

// subject is the type of the instance in question, and the way to it.
type subject struct {
	provider object.Key
	// source is the identity of the provider's address.
	kind, source string
	schema       *tfschema.Resource
	place        ledger.Settings
}

// holder is another object, and how like its resource is to the one in question. SameID means that LOTA cannot tell.
type holder struct {
	key      object.Key
	likeness ledger.Likeness
}

func (r *run) claimTag(provider object.Key, name string) string {
	return state.ClaimTag(provider, r.key.Kind, name)
}

// claimHoldings must come before the record is written.
func (r *run) claimHoldings() {
	var tags []string
	for _, holding := range r.record.Holdings() {
		tags = append(tags, holding.ClaimTag())
	}
	r.claims.add(r.key, tags...)
}

// closestHolder answers a question about an object's own resource.
func (r *run) closestHolder(ctx context.Context, q question) (closest holder, err error) {
	q.subject = subject{provider: r.object.Provider(), kind: r.key.Kind, source: r.kind.Source, schema: r.resource, place: r.connection.Place}
	if closest, err = r.closestOf(ctx, q); err == nil && closest.likeness == ledger.SameID && q.importID != q.instance.ID() {
		closest.likeness, err = r.weighID(ctx, q.instance)
	}
	return closest, err
}

// closestOf answers a question, through every LotaProvider of its source. A record without an object holds nothing.
func (r *run) closestOf(ctx context.Context, q question) (closest holder, err error) {
	candidates, err := r.candidates(ctx, q.subject, state.NameOf(q.instance), q.importID)
	if err != nil {
		return closest, err
	}
	for _, key := range candidates {
		r.watch.Watch(key)
		likeness, err := r.likenessOf(ctx, key, q)
		if err != nil {
			return closest, err
		}
		if likeness > closest.likeness {
			closest = holder{key, likeness}
		}
	}
	return closest, nil
}

// candidates returns the other objects whose records claim a resource by one of these names.
func (r *run) candidates(ctx context.Context, of subject, names ...string) ([]object.Key, error) {
	providers, err := r.Cluster.Providers(ctx, metav1.NamespaceAll)
	if err != nil {
		return nil, err
	}
	found := sets.New[object.Key]()
	for i := range providers {
		provider := object.ProviderKey(providers[i].Namespace, providers[i].Name)
		if provider != of.provider && !strings.HasSuffix("/"+providers[i].Status.Source, "/"+of.source) {
			continue
		}
		for _, name := range names {
			tag := state.ClaimTag(provider, of.kind, name)
			if tag == "" {
				continue
			}
			found.Insert(r.claims.holders(tag)...)
			keys, err := r.Cluster.Tagged(ctx, tag)
			if err != nil {
				return nil, err
			}
			if len(keys) > 0 {
				r.watch.Watch(cluster.TagSource(tag))
			}
			found.Insert(keys...)
		}
	}
	return slices.SortedFunc(maps.Keys(found.Delete(r.key)), object.CompareKeys), nil
}

func (r *run) likenessOf(ctx context.Context, key object.Key, q question) (closest ledger.Likeness, err error) {
	other, err := r.Cluster.Get(ctx, key)
	if other == nil || q.keepersOnly && !r.keeps(ctx, other) {
		return ledger.Different, err
	}
	record, err := r.Records.Load(ctx, key)
	if state.IsUnreadable(err) { // its tag is all that is known
		return ledger.SameID, nil
	}
	if record == nil {
		return ledger.Different, err
	}
	facts := record.Facts()
	for _, h := range record.Holdings() {
		// An old copy is about to be destroyed, so it keeps nothing.
		if h.Kind != q.kind || q.keepersOnly && h.At.OldCopy != "" {
			continue
		}
		closest = max(closest, min(r.atMost(q.subject, record, h), ledger.Compare(ledger.Pair{
			Schema: q.schema, A: q.instance, B: h.Instance, Imported: q.imported || record.WasTakenOver(),
			SameImportID: h.At == ledger.Current && facts.ImportClaim != "" && facts.ImportClaim == r.claimTag(record.Provider, q.importID),
		})))
	}
	return closest, nil
}

// atMost returns how alike another record's instance can be known to be, given where its provider points.
func (r *run) atMost(of subject, record *state.Record, h state.Holding) ledger.Likeness {
	switch other := r.Catalog.Get(h.Provider); {
	case h.Provider == of.provider:
		return ledger.Same
	case other != nil && other.Connection != nil:
		return ledger.AtMost(of.place, other.Connection.Place)
	case record.IsAt(h.At, of.place): // another shard has its settings, so its credentials are not known
		return ledger.SameID
	default:
		return ledger.Different
	}
}

func (r *run) keeps(ctx context.Context, other *object.Object) bool {
	var defaults v1alpha1.Policy
	if server, _ := r.Cluster.Server(ctx, other.Provider(), false); server != nil { // a cache that fails knows of none
		defaults = server.Defaults
	}
	return !other.Observes() && (!other.Terminating() || other.Policy(defaults).OnDelete != v1alpha1.OnDeleteDestroy)
}

// weighID settles what an equal id with other arguments comes to, by asking the provider to import by it.
func (r *run) weighID(ctx context.Context, instance *tfstate.Instance) (ledger.Likeness, error) {
	if !ledger.IsRealID(instance.ID()) {
		return ledger.SameID, nil
	}
	at := runner.Locator{ID: instance.ID()}
	found, err := r.find(ctx, at)
	isLabel := found == nil && err == nil
	// An importer that calls the outside world fails when that does. So the refusal must come again, after a read that works.
	if _, refused := errors.AsType[runner.Unimportable](err); refused && r.isFound(ctx, instance) {
		_, again := r.find(ctx, at)
		isLabel = again != nil && again.Error() == err.Error()
	}
	return ledger.WeighID(isLabel), ctx.Err()
}
