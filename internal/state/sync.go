package state

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/store"
)

// NeedsSync reports whether a record, which is nil if there is none or it cannot be read, may differ from the store's. It makes no request.
func (s *Records) NeedsSync(key object.Key, r *Record) bool {
	if s.store == nil {
		return false
	}
	head := s.store.Head(key)
	switch {
	case r == nil:
		return !s.store.IsCaughtUp() || head.Number > 0 && !head.Gone
	case r.InStore.Ahead > 0 || r.IsRestored():
		return true
	case s.store.Trouble() != nil: // checks go on
		return r.InStore.Version < head.Number
	default: // the end of an apply can come from a former owner, or have been cut off between its two writes
		return r.InStore.Version == 0 || s.versionOf(r) != head.Number || r.Facts().Intent != nil || r.Facts().Unfinished
	}
}

// IsBehind reports whether the store is known to have a later version of a record. It makes no request.
func (s *Records) IsBehind(r *Record) bool {
	return s.store != nil && s.versionOf(r) > 0 && s.versionOf(r) < s.store.Head(r.Object).Number
}

// Sync makes a record and the store agree, whichever is behind. It fails with store.ErrNotOwner if that is the store, and this cluster may not write to it.
func (s *Records) Sync(ctx context.Context, key object.Key) error {
	if s.store == nil {
		return nil
	}
	return s.sync(ctx, key, nil)
}

// sync is Sync, with a history that may be nil, or out of date.
func (s *Records) sync(ctx context.Context, key object.Key, history store.History) error {
	secret, local, err := s.loadOrDamaged(ctx, key)
	if err != nil {
		return err
	}
	known := s.store.Head(key) // before the listing, which must then have it
	if history == nil || secret != nil || history.Newest() != known.Number {
		if history, err = s.store.History(ctx, key); err != nil {
			if local != nil && (local.InStore.Version == 0 || local.InStore.Ahead > 0) {
				s.store.NoteBehind(key)
			}
			return err
		}
	}
	newest, own := history.Newest(), uint64(0)
	if local != nil {
		own = s.versionOf(local)
	}
	switch isSame := local != nil && own == newest && own > 0 && local.InStore.Ahead == 0; {
	case !known.Gone && known.Number > max(newest, own):
		return store.Unusable(key, known.Number, "is missing")
	case local == nil && newest == 0, isSame && !local.IsRestored():
		s.store.NoteInStep(key)
		return nil
	case local != nil && own >= newest && !isSame:
		return s.push(ctx, local, max(own, known.Number))
	}
	chain, err := s.store.Chain(ctx, key, history, newest)
	if err != nil {
		return err
	}
	last := chain[len(chain)-1]
	// A write whose answer was lost has left this cluster's own version, and the Secret has that and perhaps more.
	if local != nil && (own == 0 && last.Gone || last.Cluster == s.store.Cluster && newest == own+1 && !last.Gone && local.InStore.Ahead >= last.Edits) {
		return s.push(ctx, local, newest)
	}
	if local != nil && own == 0 && local.MayHoldResources() && !local.IsRestored() {
		if err := checkSame(local, chain); err != nil {
			return err
		}
	} else if err := s.setAsideIfUnknown(ctx, local); err != nil {
		return err
	}
	return s.pull(ctx, chain, secret, local)
}

// checkSame returns a problem unless a record that has never been in this store says what the store's does. Nothing tells which is the newer.
func checkSame(local *Record, chain []store.Version) error {
	stored, err := fromChain(chain)
	if err != nil || sameOutcome(stored.Ledger, local.Ledger) {
		return err
	}
	return problem.New(v1alpha1.ReasonStateLost, "The record in the cluster has never been in this store, which has another of the same name, so nothing is changed").
		Advise("If that is another installation's store, or a former one, give the operator the right one. To use the store's record, and set the cluster's aside: kubectl lota state rollback %s --to %d",
			local.Object.Kubectl(), chain[len(chain)-1].Number)
}

// setAsideIfUnknown keeps a record that is about to be replaced, if it may have resources that the store has never heard of.
func (s *Records) setAsideIfUnknown(ctx context.Context, local *Record) error {
	if local == nil || !local.MayHoldResources() || s.versionOf(local) > 0 && local.InStore.Ahead == 0 {
		return nil
	}
	return s.setAside(ctx, local)
}

// loadOrDamaged returns a record with its Secret. A damaged one has only the Secret.
func (s *Records) loadOrDamaged(ctx context.Context, key object.Key) (*corev1.Secret, *Record, error) {
	secret, err := s.secrets.Get(ctx, SecretName(key), metav1.GetOptions{})
	if err != nil {
		return nil, nil, IgnoreNotFound(err)
	}
	r, err := s.open(ctx, key, secret)
	if errors.Is(err, ErrDamaged) {
		return secret, nil, nil
	}
	return secret, r, err
}

// push writes a record to the store as it is, as the version that follows another one.
func (s *Records) push(ctx context.Context, r *Record, after uint64) (err error) {
	// A result that no new owner has written past is news to that, as it would have been without the outage.
	isLateResult := after > 0 && after == s.versionOf(r) && r.InStore.Ahead > 0 && !r.IsRestored()
	if s.store.IsOwner() {
		err = s.store.Confirm(ctx)
	} else if !isLateResult {
		if s.store.Owner().Cluster == s.store.Cluster { // it writes once it has read all that the store has
			s.store.NoteBehind(r.Object)
		}
		return store.ErrNotOwner
	}
	if r.IsRestored() { // another cluster could not tell that it comes from a backup
		r.SecretUID = ""
		r.Note(ledger.Restored{Unseen: true, Now: s.store.Now()})
	}
	if err == nil {
		err = s.put(ctx, r, store.Version{}, after)
	}
	if err == nil {
		return s.save(ctx, r, fetched)
	} else if !errors.Is(err, ErrChanged) {
		s.store.NoteBehind(r.Object)
	}
	return err
}

// pull puts the last version of a chain in the place of a Secret and its record. Either may be nil.
func (s *Records) pull(ctx context.Context, chain []store.Version, secret *corev1.Secret, local *Record) error {
	last := chain[len(chain)-1]
	defer s.store.NoteInStep(last.Object)
	if last.Gone && secret == nil {
		return nil
	} else if last.Gone {
		return s.deleteSecrets(ctx, last.Object, secret.ResourceVersion, true)
	}
	r, err := fromChain(chain)
	if err != nil {
		return err
	}
	r.InStore = InStore{Store: s.store.Owner().Store, Version: last.Number}
	r.Note(ledger.Fetched{FromElsewhere: last.Cluster != s.store.Cluster, Now: s.store.Now()})
	return s.replace(ctx, r, secret, local)
}

// replace writes a record from the store over a Secret and its record. Either may be nil.
func (s *Records) replace(ctx context.Context, r *Record, secret *corev1.Secret, local *Record) error {
	if r.SecretUID, r.Chunks, r.Layers = "", nil, nil; local != nil {
		r.Serial, r.Chunks = max(r.Serial, local.Serial), local.Chunks // which the save then removes
	}
	if secret != nil {
		r.stored = &snapshot{meta: secret.ObjectMeta}
		r.stored.meta.ManagedFields = nil
	}
	return s.save(ctx, r, fetched)
}

// fromChain returns the record that a chain of versions ends in.
func fromChain(chain []store.Version) (*Record, error) {
	last := chain[len(chain)-1]
	envelope, err := parseEnvelope(last.Object, last.Envelope)
	if errors.Is(err, ErrTooNew) {
		return nil, problem.New(v1alpha1.ReasonStateTooNew, "In the store, %v", err).Advise("Run the newer release of the operator here too.")
	}
	var r *Record
	if err == nil {
		r, err = unpack(chain[0].State, envelope)
	}
	if err != nil {
		return nil, store.Unusable(last.Object, chain[0].Number, "is damaged")
	}
	if len(chain) == 1 {
		return r, nil
	}
	instances := r.Instances()
	for _, v := range chain[1:] {
		if applyChanges(instances, v.Changes) != nil {
			return nil, store.Unusable(v.Object, v.Number, "is damaged")
		}
	}
	r.Ledger = ledger.Open(r.Facts(), instances, r.State())
	return r, nil
}

// Sweep is the outcome of SyncAll.
type Sweep struct {
	// Files counts the versions in the store.
	Files int
	// Unusable has the records that cannot be had from the store, with the cause.
	Unusable map[object.Key]error
}

// SyncAll is Sync for every record in the store, and for each of some Secrets. For the owner it prunes too.
// It works on so many at once, and tells progress how many of those that differ are done.
func (s *Records) SyncAll(ctx context.Context, secrets []metav1.Object, sweepers int, progress func(done, all int)) (Sweep, error) {
	histories, err := s.store.Histories(ctx)
	if err != nil {
		return Sweep{}, err
	}
	sweep, differing := Sweep{Unusable: map[object.Key]error{}}, s.differing(histories, secrets)
	var mu sync.Mutex
	done := 0
	note := func(key object.Key, err error) error {
		mu.Lock()
		defer mu.Unlock()
		if s.concernsOneRecord(err) {
			sweep.Unusable[key] = err
		} else if err != nil && !errors.Is(err, ErrChanged) && !errors.Is(err, store.ErrNotOwner) { // whoever has changed it has synced it
			return fmt.Errorf("the record of %s: %w", key, err)
		}
		done++
		progress(done, len(differing))
		return nil
	}
	group, working := errgroup.WithContext(ctx)
	group.SetLimit(sweepers)
	for _, key := range differing {
		group.Go(func() error { return note(key, s.sync(working, key, histories[key])) })
	}
	if err := group.Wait(); err != nil {
		return sweep, err
	}
	for key, history := range histories {
		if sweep.Files += len(history); s.store.IsOwner() && s.store.Trouble() == nil {
			_ = s.store.Prune(ctx, key, history) // what is left only takes space, and a request that fails shows as trouble
		}
	}
	return sweep, nil
}

// concernsOneRecord reports whether the other records can be synced in spite of an error.
func (s *Records) concernsOneRecord(err error) bool {
	if p := problem.In(err); p != nil {
		return p.Kind() == problem.Terminal || s.store.Trouble() == nil
	}
	return IsUnreadable(err) || apierrors.IsForbidden(err) || apierrors.IsInvalid(err)
}

// differing returns the records whose metadata does not show them to be as in the store.
func (s *Records) differing(histories map[object.Key]store.History, secrets []metav1.Object) (keys []object.Key) {
	id, inCluster := s.store.Owner().Store, map[object.Key]bool{}
	for _, secret := range secrets {
		if key, isRecord := ObjectOf(secret); isRecord {
			if inCluster[key] = true; secret.GetAnnotations()[annotationVersion] != (InStore{Store: id, Version: histories[key].Newest()}).String() {
				keys = append(keys, key)
			} else {
				s.store.NoteInStep(key) // another shard may have written it
			}
		}
	}
	for key := range histories {
		if !inCluster[key] && !s.store.Head(key).Gone {
			keys = append(keys, key)
		}
	}
	return keys
}
