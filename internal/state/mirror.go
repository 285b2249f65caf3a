package state

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/store"
)

// With a store, a change to a record is written there first, and then to its Secret, which names the version. If the store
// does not take it, the change is not made. Only a result, which exists nowhere else, then goes to the Secret alone.

// InStore says how a record's Secret relates to a store.
type InStore struct {
	// Store is the id of that, and Version the last one that the record has been written to or read from.
	Store   string `json:"store"`
	Version uint64 `json:"version"`
	// Ahead counts the changes since.
	Ahead int `json:"ahead,omitempty"`
}

// annotationVersion is on a record that is just as a version in the store, so that its metadata is enough to tell.
const annotationVersion = v1alpha1.Domain + "/version"

func (in InStore) annotate(meta *metav1.ObjectMeta) {
	if delete(meta.Annotations, annotationVersion); in.Version > 0 && in.Ahead == 0 {
		metav1.SetMetaDataAnnotation(meta, annotationVersion, in.String())
	}
}

func (in InStore) String() string { return fmt.Sprint(in.Store, "/", in.Version) }

// WithStore returns records that are kept in a store too, unless that is nil.
func (s *Records) WithStore(outside *store.Store) *Records {
	return &Records{secrets: s.secrets, namespace: s.namespace, store: outside}
}

// Confirm returns an error unless a change may begin: the store has all of its record, and says just now that this cluster owns it.
func (s *Records) Confirm(ctx context.Context, r *Record) error {
	if s.store == nil {
		return nil
	}
	if err := s.store.Confirm(ctx); err != nil || r.InStore.Ahead == 0 {
		return err
	}
	return ErrChanged
}

// versionOf returns the number of a record's version in this store, or 0.
func (s *Records) versionOf(r *Record) uint64 {
	if r.InStore.Store != s.store.Owner().Store {
		return 0
	}
	return r.InStore.Version
}

// lasting returns the envelope without all that matters only in this cluster.
func lasting(e storedEnvelope) []byte {
	e.SecretUID, e.Serial, e.Chunks, e.Layers, e.InStore, e.Facts = "", 0, nil, nil, InStore{}, e.Lasting()
	data, _ := json.Marshal(e) // none of its fields can fail
	return data
}

func (s *snapshot) lastsAs(r *Record) bool { return bytes.Equal(lasting(s.own), lasting(r.envelope())) }

// mirror writes to the store a record that is about to be saved, if that has changed in a way that outlasts
// the cluster, and notes in the record how that went. Whole is its packed state, if that is at hand.
func (s *Records) mirror(ctx context.Context, r *Record, how manner, newState bool, whole []byte) error {
	if how == fetched || s.store == nil && r.InStore.Version == 0 {
		return nil
	}
	if sent := r.sent; sent != nil && sent.hasStateOf(r) && sent.lastsAs(r) || sent == nil && !newState && r.stored.lastsAs(r) {
		return nil
	}
	inStep := r.stored != nil && r.sent == nil && r.InStore.Ahead == 0
	if r.InStore.Ahead++; s.store == nil {
		return nil
	}
	v := store.Version{State: whole}
	if how == progress && inStep && r.isLarge() && r.onlyInstancesChanged() {
		var err error
		if v.Changes, _, err = r.changesSince(r.stored.ledger.Instances()); err != nil {
			return err
		}
		v.State = nil
	}
	if how == plain {
		if err := s.store.Confirm(ctx); err != nil {
			return err
		}
	}
	err := s.put(ctx, r, v, s.versionOf(r))
	if errors.Is(err, ErrChanged) && how != plain {
		err = s.putLate(ctx, r)
	}
	switch {
	case err == nil || how == plain:
		return err
	case errors.Is(err, ErrChanged):
		_ = s.setAside(ctx, r) // the Secret has it too, until a later try succeeds
	}
	s.store.NoteBehind(r.Object)
	return nil
}

// put completes v, and writes it as the version that follows another one.
func (s *Records) put(ctx context.Context, r *Record, v store.Version, after uint64) (err error) {
	if head := s.store.Head(r.Object); after == 0 && head.Gone {
		after = head.Number
	}
	if v.State == nil && v.Changes == nil {
		if v.State, err = r.pack(); err != nil {
			return err
		}
	}
	v.Object, v.Number, v.Edits, v.Envelope = r.Object, after+1, max(r.InStore.Ahead, 1), r.EnvelopeJSON()
	if err := s.putVersion(ctx, v); err != nil {
		return err
	}
	r.InStore = InStore{Store: s.store.Owner().Store, Version: v.Number}
	r.sent = &snapshot{own: r.envelope(), ledger: r.Ledger, extras: r.Extras}
	return nil
}

// putLate is put for the result of a create, after a new owner has written. That must still be waiting for this very result.
func (s *Records) putLate(ctx context.Context, r *Record) error {
	before := cmp.Or(r.sent, r.stored)
	if before == nil || before.ledger.Facts().Intent == nil {
		return ErrChanged
	}
	history, err := s.store.History(ctx, r.Object)
	if err != nil {
		return err
	}
	chain, err := s.store.Chain(ctx, r.Object, history, history.Newest())
	if err != nil || chain[len(chain)-1].Gone {
		return ErrChanged
	}
	if newest, err := fromChain(chain); err != nil || !sameOutcome(newest.Ledger, before.ledger) {
		return ErrChanged
	}
	return s.put(ctx, r, store.Version{}, history.Newest())
}

func (s *Records) putVersion(ctx context.Context, v store.Version) error {
	err := s.store.Put(ctx, v)
	if errors.Is(err, store.ErrTaken) {
		return ErrChanged
	} else if err == nil {
		s.store.NoteInStep(v.Object)
	}
	return err
}

func (s *Records) setAside(ctx context.Context, r *Record) error {
	whole, err := r.pack()
	if err != nil {
		return err
	}
	return s.store.SetAside(ctx, store.Version{Object: r.Object, Envelope: r.EnvelopeJSON(), State: whole})
}

// putGone writes the last version of a record that is about to be deleted. Version is as for Delete.
func (s *Records) putGone(ctx context.Context, key object.Key, version string) error {
	if s.store == nil {
		return nil
	}
	if err := s.store.Confirm(ctx); err != nil {
		return err
	}
	head := s.store.Head(key)
	if version != "" {
		r, err := s.Load(ctx, key)
		if err != nil || r == nil {
			return err
		}
		if own := s.versionOf(r); r.ResourceVersion() != version || own < head.Number && !head.Gone {
			return ErrChanged
		} else if own > head.Number {
			head = store.Head{Number: own}
		}
	}
	if head.Number == 0 || head.Gone {
		return nil
	}
	return s.putVersion(ctx, store.Version{Object: key, Number: head.Number + 1, Gone: true})
}

// HasStore reports whether the records are kept in one.
func (s *Records) HasStore() bool { return s.store != nil }

// OwnedSince returns when the store got its present owner. It is zero with no store.
func (s *Records) OwnedSince() time.Time {
	if s.store == nil {
		return time.Time{}
	}
	return s.store.Owner().Since
}
