// Package ownership finds out who else holds a resource. Some providers take over what
// exists when they are asked to create it, and anything can be imported twice.
package ownership

import (
	"context"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/subject"
	"github.com/lota-operator/lota/internal/tfstate"
)

// Directory is the cluster, as its caches have it.
type Directory interface {
	// Get returns an object, or nil.
	Get(ctx context.Context, key object.Key) (*object.Object, error)
	// Tagged returns the objects whose records have a tag.
	Tagged(ctx context.Context, tag string) ([]object.Key, error)
	// ProvidersOf returns the LotaProviders of a source, which is given as its identity.
	ProvidersOf(ctx context.Context, source string) ([]object.Key, error)
}

// Owners answers questions. It writes nothing.
type Owners struct {
	Directory Directory
	// Pending is that of Claims.
	Pending func(tag string) []object.Key
}

// Question asks who, other than the object of the type's run, holds an instance's resource.
type Question struct {
	Type     *subject.Type
	Instance *tfstate.Instance
	// MadeOn is the server that has it, if that is on record, with its LotaProvider's approval.
	MadeOn ledger.Reached
	// TakenOver says that the instance was not created by its object, and ImportID by what id it was imported, if that is known.
	TakenOver bool
	ImportID  string
	// KeepersOnly leaves out those that would not keep the resource: observers and old copies. A deleted
	// object still counts, since its deletion may wait or end in a move: the last holder decides under its own policy.
	KeepersOnly bool
}

// Holder is an object, and how like its resource is to the one in question. SameID means that LOTA cannot tell.
type Holder struct {
	Key      object.Key
	Likeness ledger.Likeness
	// Gone says that only the object's record is left.
	Gone bool
	// mayBeElsewhere says that all is alike but the servers that the two were made on. No look at the id can settle that.
	mayBeElsewhere bool
}

// Closest returns the holder whose resource is most like the one in question, through every LotaProvider of its source.
func (o Owners) Closest(ctx context.Context, q Question) (closest Holder, err error) {
	candidates, err := o.candidates(ctx, q)
	if err != nil {
		return closest, err
	}
	for _, key := range candidates {
		holder, err := o.examine(ctx, key, q)
		if err != nil {
			return closest, err
		}
		if holder.Likeness > closest.Likeness || holder.Likeness == closest.Likeness && holder.mayBeElsewhere {
			closest = holder
		}
	}
	if closest.Likeness == ledger.SameID && !closest.mayBeElsewhere && q.ImportID != q.Instance.ID() {
		closest.Likeness = weighID(ctx, q)
	}
	return closest, ctx.Err()
}

// Compare returns how like the instance in question is to another one of the same object.
func Compare(ctx context.Context, q Question, other *tfstate.Instance) ledger.Likeness {
	likeness := ledger.Compare(ledger.Pair{Schema: q.Type.Schema, A: q.Instance, B: other, Imported: q.TakenOver})
	if likeness == ledger.SameID {
		return weighID(ctx, q)
	}
	return likeness
}

// candidates returns the other objects whose records claim a resource by the instance's name, or by its import id.
func (o Owners) candidates(ctx context.Context, q Question) ([]object.Key, error) {
	env, found := q.Type.Env, sets.New[object.Key]()
	providers, err := o.Directory.ProvidersOf(ctx, q.Type.Provider.Package.Source.Identity())
	if err != nil {
		return nil, err
	}
	for provider := range sets.New(providers...).Insert(q.Type.Provider.Binding.Provider) {
		for _, name := range []string{state.NameOf(q.Instance), q.ImportID} {
			tag := state.ClaimTag(provider, q.Type.Schema.Kind(), name)
			if tag == "" {
				continue
			}
			found.Insert(o.Pending(tag)...) // before the cache is asked, or a claim could be in neither
			keys, err := o.Directory.Tagged(ctx, tag)
			if err != nil {
				return nil, err
			}
			if found.Insert(keys...); slices.ContainsFunc(keys, func(key object.Key) bool { return key != env.Object.Key() }) {
				env.Watch.Watch(state.TagSource(tag))
			}
		}
	}
	return slices.SortedFunc(maps.Keys(found.Delete(env.Object.Key())), object.CompareKeys), nil
}

// examine compares the instance in question with those in one candidate's record.
func (o Owners) examine(ctx context.Context, key object.Key, q Question) (Holder, error) {
	env := q.Type.Env
	env.Watch.Watch(key)
	other, err := o.Directory.Get(ctx, key)
	holder := Holder{Key: key, Gone: other == nil}
	if err != nil || !holder.Gone && q.KeepersOnly && other.Observes() {
		return holder, err
	}
	record, err := env.Records.Load(ctx, key)
	// Its own namespace may take over what a record without an object has. Only a retained one is kept from those who have not.
	isFree := holder.Gone && key.Namespace == env.Object.Namespace && (q.TakenOver || record == nil || !record.Facts().Retained)
	switch {
	case state.IsUnreadable(err) && !isFree: // its tag is all that is known
		holder.Likeness = ledger.SameID
		return holder, nil
	case state.IsUnreadable(err):
		return holder, nil
	case record == nil || isFree:
		return holder, err
	}
	facts := record.Facts()
	for _, h := range record.Holdings() {
		if h.Kind != q.Type.Schema.Kind() || q.KeepersOnly && h.At.OldCopy != "" {
			continue
		}
		claim := facts.ImportClaims[h.At.Resource]
		likeness := min(atMost(ctx, q.Type, record, h), ledger.Compare(ledger.Pair{
			Schema: q.Type.Schema, A: q.Instance, B: h.Instance, Imported: q.TakenOver || facts.WasTakenOver(h.At),
			SameImportID: h.At.OldCopy == "" && claim != "" && claim == state.ClaimTag(h.Provider, h.Kind, q.ImportID),
		}))
		if likeness == ledger.Same && q.MadeOn.MayDifferFrom(record.MadeOn(h.At, h.Name)) { // wherever the providers point now
			likeness, holder.mayBeElsewhere = ledger.SameID, true
		}
		holder.Likeness = max(holder.Likeness, likeness)
	}
	return holder, nil
}

// atMost returns how alike another record's instance can be known to be, given where its provider points.
func atMost(ctx context.Context, t *subject.Type, record *state.Record, h state.Holding) ledger.Likeness {
	isOne := h.Provider == t.Provider.Binding.Provider
	switch other := t.Env.ConnectionOf(ctx, h.Provider, record.Object.Namespace); {
	case isOne && (t.Provider.Account == "" || record.Object.Namespace == t.Env.Object.Namespace):
		return ledger.Same
	case other != nil && record.MadeOn(h.At, h.Name).IsAt(t.Provider.Place): // its settings may have changed since
		return max(ledger.AtMost(t.Provider.Place, other.Place), ledger.SameID)
	case other != nil:
		return ledger.AtMost(t.Provider.Place, other.Place)
	case isOne, record.MayBeAt(h.At, t.Provider.Place): // its settings cannot be had, or another shard has them
		return ledger.SameID
	default:
		return ledger.Different
	}
}

// weighID settles what an equal id with other arguments comes to. If the provider cannot
// import by that id, it is only a label, and the two are different resources.
func weighID(ctx context.Context, q Question) ledger.Likeness {
	if !ledger.IsRealID(q.Instance.ID()) {
		return ledger.SameID
	}
	at := runner.Locator{ID: q.Instance.ID()}
	found, err := q.Type.Find(ctx, at)
	isLabel := found == nil && err == nil
	// An importer that calls the outside world fails when that does. So the refusal must come again, after a read that works.
	if _, refused := errors.AsType[runner.Unimportable](err); refused && q.Type.IsThere(ctx, q.Instance) {
		_, again := q.Type.Find(ctx, at)
		_, isLabel = errors.AsType[runner.Unimportable](again)
	}
	if isLabel {
		return ledger.Different
	}
	return ledger.SameID
}
