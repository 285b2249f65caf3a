package object

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/kinds"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/state"
)

// The heir's run makes a move, in the writes that ledger/move.go describes.

// loadOther reads the record of another object, and watches it. One that cannot be read counts as none.
func (r *run) loadOther(ctx context.Context, key object.Key) (*state.Record, error) {
	saw := r.watch.Watch(r.Records.SecretKey(key))
	record, err := r.Records.Load(ctx, key)
	if record != nil {
		saw(record.ResourceVersion())
	}
	if state.IsUnreadable(err) {
		return nil, nil
	}
	return record, err
}

// followMoves brings a loaded record up to date with the moves that it is part of.
func (r *run) followMoves(ctx context.Context) error {
	if err := r.endCutOffMove(ctx); err != nil {
		return err
	}
	if r.record.Facts().MovedTo != "" {
		switch needed, err := r.hasHeir(ctx); {
		case err != nil:
			return err
		case needed || r.ownsRecord():
			return problem.New(v1alpha1.ReasonMoved, "The resource has moved to %s, and this object holds nothing", r.key.Sibling(r.record.Facts().MovedTo)).
				Advise("Remove it from your manifests, or delete it: kubectl delete %s ; to take the resource back, then apply it anew with movedFrom.", r.key.Kubectl())
		}
		r.record.Note(ledger.Vacated{})
	}
	from := r.object.MovedFrom()
	if r.record.WantsMove(from.Ref()) {
		return r.inherit(ctx, from)
	}
	if from.Name != "" && r.record.Facts().MovedFrom != from.Ref() {
		r.notes = append(r.notes, "movedFrom is not used, since this object has a resource of its own.")
	}
	return nil
}

// holdOther keeps another object's run from starting, if none is under way. That run could be destroying the resource.
func (r *run) holdOther(key object.Key) (release func(), err error) {
	running := &r.memos.of(key).running
	if !running.TryLock() {
		return nil, kinds.ErrStale
	}
	return func() {
		if running.Unlock(); !r.previews {
			r.Wake(key, true)
		}
	}, nil
}

func (r *run) inherit(ctx context.Context, from object.Key) error {
	if from == r.key || !object.IsWellFormed(from) {
		return problem.Invalid("spec.lifecycle.movedFrom must be the name, or namespace/name, of another object")
	}
	// Looked at first without the lock, whose release wakes the old object.
	if old, err := r.inheritance(ctx, from); old == nil {
		return err
	}
	if err := r.checkSpecBeforeMove(ctx); err != nil {
		return err
	}
	release, err := r.holdOther(from)
	if err != nil {
		return err
	}
	defer release()
	old, err := r.inheritance(ctx, from)
	if old == nil {
		return err
	}
	old.NoteIfRestored(ledger.Restored{Now: now()})
	r.record.CopyFrom(old, ledger.Copied{Old: old.Ledger, From: from.Ref(), UID: r.object.UID, Requests: r.requests()})
	r.claimHoldings()
	if err := r.saveAndMark(ctx); err != nil {
		return err
	}
	old.NoteEmptied(ledger.HandedOver{Heir: r.record.Ledger, To: r.key.Ref()})
	if err := r.Records.Save(ctx, old); err != nil {
		return fmt.Errorf("emptying the record of %s: %w", from, err)
	}
	return cmp.Or(r.endMove(ctx, from, old), r.readRecord())
}

// checkSpecBeforeMove leaves the resource with the old object while the new one could not be planned.
func (r *run) checkSpecBeforeMove(ctx context.Context) error {
	defer func(notes []string) { r.notes = notes }(r.notes) // the inputs are read again, with the record
	if err := r.resolve(ctx); err != nil {
		return err
	}
	return r.checkSpec(ctx)
}

// inheritance returns the record that movedFrom names if this object may take it now. With neither that nor an error, the object goes on without.
func (r *run) inheritance(ctx context.Context, from object.Key) (*state.Record, error) {
	r.watch.Watch(from)
	o, err := r.kind.Live(ctx, from)
	old, loadErr := r.loadOther(ctx, from)
	if err := errors.Join(err, loadErr); err != nil {
		return nil, err
	}
	var movedTo string
	if o != nil {
		movedTo = o.MovedTo().Ref()
	} else if old != nil {
		movedTo = old.Facts().AllowedHeir
	}
	switch {
	case old != nil && old.CanHandOver() && ledger.MayInherit(r.key.Ref(), from.Ref(), movedTo):
	case r.record.Lost(): // it has had the record, and the gate says what to do
		return nil, nil
	default: // one message for all, which tells nothing of another namespace
		return nil, problem.New(v1alpha1.ReasonWaitingForInput, "Waiting for %s to have a resource that this object may take", from).
			Advise("Check spec.lifecycle.movedFrom. An object in another namespace must have movedTo: %s. To create a new resource instead: %s",
				r.key.Ref(), r.patchCommand("movedFrom", "null"))
	}
	if o != nil && !r.Catalog.Serves(o.Provider()) {
		if server, err := r.Cluster.Server(ctx, o.Provider(), true); err != nil || server != nil && r.Shard.Has(server) {
			return nil, errors.Join(err, report.ErrNotNow)
		} else if server != nil {
			return nil, problem.New(v1alpha1.ReasonConflict, "%s is served by another shard, which may be at work on it", from).
				Advise("Delete it with spec.lifecycle.onDelete: Retain, and this object takes its record.")
		}
	}
	return old, nil
}

// endCutOffMove finds out whether a copy has become the record.
func (r *run) endCutOffMove(ctx context.Context) error {
	if !r.record.Facts().Moving {
		return nil
	}
	from := r.key.Sibling(r.record.Facts().MovedFrom)
	release, err := r.holdOther(from)
	if err != nil {
		return err
	}
	defer release()
	old, err := r.Records.Load(ctx, from)
	if err != nil {
		return fmt.Errorf("reading the record of %s, which was being moved here: %w", from, err)
	}
	if old != nil && !r.record.IsHeirOf(old.Ledger) {
		old.Note(ledger.MoveCalledOff{})
		if err := r.Records.Save(ctx, old); err != nil {
			return err
		}
	}
	return r.endMove(ctx, from, old)
}

func (r *run) endMove(ctx context.Context, from object.Key, old *state.Record) error {
	var ended ledger.MoveEnded
	if old != nil {
		ended.Old = old.Ledger
	}
	r.record.NoteEmptied(ended)
	if err := r.save(ctx); err != nil || !r.record.IsHeirOf(ended.Old) {
		return err
	}
	r.done = append(r.done, deed{reason: v1alpha1.ReasonMoved, message: "The resource was taken over from " + from.String() + "."})
	if o, err := r.kind.Live(ctx, from); o != nil || err != nil { // it needs its empty record, or it would create another resource
		return err
	}
	return r.Records.Delete(ctx, from, old.ResourceVersion(), false)
}

// hasHeir reports whether another object is to take this one's record, or has yet to note that it has.
func (r *run) hasHeir(ctx context.Context) (bool, error) {
	if r.record == nil {
		return false, nil
	}
	if to := r.record.Facts().MovedTo; to != "" {
		heir, err := r.loadOther(ctx, r.key.Sibling(to))
		return heir != nil && heir.Facts().Moving && heir.IsHeirOf(r.record.Ledger), err
	}
	movedTo := r.object.MovedTo().Ref()
	for _, key := range r.kind.Heirs(r.key) {
		if !ledger.MayInherit(key.Ref(), r.key.Ref(), movedTo) {
			continue
		}
		if heir, err := r.loadOther(ctx, key); heir == nil || !heir.HasTaken(r.key.Ref()) {
			return true, err
		}
	}
	return movedTo != "", nil
}
