package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/store"
)

// Version is one of a record's in the store, as people see it. It has nothing of the state, which may be secret.
type Version struct {
	Number  uint64    `json:"number"`
	Time    time.Time `json:"time"`
	Cluster string    `json:"cluster,omitempty"`
	Holds   string    `json:"holds"`
	// LastChange is the newest entry of the object's history then.
	LastChange string `json:"lastChange,omitempty"`
}

// mostListed bounds Versions, whose result has to fit in a ConfigMap.
const mostListed = 1000

// Versions returns those of a record, the newest first.
func (s *Records) Versions(ctx context.Context, key object.Key) (versions []Version, err error) {
	history, err := s.store.History(ctx, key)
	for _, entry := range slices.Backward(history[max(len(history)-mostListed, 0):]) {
		v, err := s.store.Get(ctx, key, entry.Number)
		shown := Version{Number: entry.Number, Time: entry.Modified, Cluster: v.Cluster}
		if err == nil {
			shown.Time, err = v.Time, describe(v, &shown)
		}
		if p := problem.In(err); p != nil && p.Kind() == problem.Terminal {
			shown.Holds = p.Cause
		} else if err != nil {
			return nil, err
		}
		versions = append(versions, shown)
	}
	return versions, err
}

func describe(v store.Version, shown *Version) error {
	if v.Gone || v.Changes != nil {
		shown.Holds = map[bool]string{true: "nothing: the record was removed", false: "the middle of an apply"}[v.Gone]
		return nil
	}
	r, err := fromChain([]store.Version{v})
	if err != nil {
		return err
	}
	if shown.Holds = fmt.Sprint(len(r.Instances()), " resources"); len(r.Instances()) == 1 {
		shown.Holds = "1 resource"
	}
	switch facts := r.Facts(); {
	case facts.Intent != nil:
		shown.Holds += ", and a create that has begun"
	case facts.Unfinished:
		shown.Holds += ", and an apply that has begun"
	case facts.Retained:
		shown.Holds += ", retained"
	}
	if len(r.History) > 0 {
		shown.LastChange = r.History[0].Action + " at " + r.History[0].Time.UTC().Format(time.RFC3339)
	}
	return nil
}

// Rollback makes a copy of an earlier version the newest one, and returns its number. That counts as a restore.
// The object must not be running.
func (s *Records) Rollback(ctx context.Context, key object.Key, to uint64) (uint64, error) {
	if err := s.store.Confirm(ctx); err != nil {
		return 0, err
	}
	// What only the cluster has becomes a version first. If the newest cannot be read, this is the way out.
	if err := s.Sync(ctx, key); err != nil && (problem.In(err) == nil || problem.In(err).Reason != v1alpha1.ReasonStateLost) {
		return 0, err
	}
	secret, local, err := s.loadOrDamaged(ctx, key)
	history, unlisted := s.store.History(ctx, key)
	if err = errors.Join(err, unlisted); err != nil {
		return 0, err
	} else if !history.Has(to) {
		return 0, fmt.Errorf("the store has no version %d of the record of %s", to, key)
	}
	chain, err := s.store.Chain(ctx, key, history, to)
	if err != nil {
		return 0, err
	} else if chain[len(chain)-1].Gone {
		return 0, fmt.Errorf("version %d only says that the record was removed", to)
	}
	r, err := fromChain(chain)
	if err != nil {
		return 0, err
	}
	if err := s.setAsideIfUnknown(ctx, local); err != nil {
		return 0, err
	}
	now := s.store.Now()
	*r = r.With(ledger.Fetched{FromElsewhere: chain[len(chain)-1].Cluster != s.store.Cluster, Now: now}, ledger.Restored{Unseen: true, Now: now})
	// A rollback is of the state, and not of the module's revision. If the present one is not known, that of the version stands.
	if r.InStore = (InStore{}); local != nil {
		r.Module.Pin = local.Module.Pin
	} else if secret != nil {
		r.Module.Pin = cmp.Or(PinOf(secret), r.Module.Pin)
	}
	if err := s.put(ctx, r, store.Version{}, max(history.Newest(), s.store.Head(key).Number)); err != nil {
		return 0, err
	}
	return r.InStore.Version, s.replace(ctx, r, secret, local)
}
