package reconcile

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/state"
)

// move is the writes that ledger/move.go describes. The heir's run makes them.
type move struct {
	from object.Key
	// own is the heir's record as it is stored, and old the other one, or nil.
	own state.Record
	old *state.Record
	// left is the object that has the old name now, if one does.
	left types.UID
	// cutOff says that an earlier run has stored the copy, and takes that the heir has the resource in the end.
	cutOff, takes bool
}

// unlessNew returns the move if it only ends one that was cut off.
func (m *move) unlessNew() *move {
	if m == nil || !m.cutOff {
		return nil
	}
	return m
}

// loadOther reads the record of another object, and watches it. One that cannot be read counts as none.
func (r Request) loadOther(ctx context.Context, key object.Key) (*state.Record, error) {
	saw := r.Watch.Watch(r.Records.SecretKey(key))
	record, err := r.Records.Load(ctx, key)
	if record != nil {
		saw(record.ResourceVersion())
	}
	if state.IsUnreadable(err) {
		return nil, nil
	}
	return record, err
}

// followMoves returns the record as it is after the moves that it is part of, and the first of their writes.
func (a Assessor) followMoves(ctx context.Context, r Request, f findings) (_ findings, first *move, err error) {
	if f.record.Facts().Moving {
		if f, first, err = endCutOffMove(ctx, r, f); err != nil {
			return f, nil, err
		}
	}
	if to := f.record.Facts().MovedTo; to != "" {
		if needed, err := hasHeir(ctx, a.Cluster, r, f.record); err != nil {
			return f, first, err
		} else if needed || r.owns(f.record.Ledger) {
			return f, first, problem.New(v1alpha1.ReasonMoved, "The resource has moved to %s, and this object holds nothing", r.key().Sibling(to)).
				Advise("Remove it from your manifests, or delete it: kubectl delete %s ; to take the resource back, then apply it anew with movedFrom.", r.key().Kubectl())
		}
		f.record = f.record.With(ledger.Vacated{})
	}
	from := r.Object.MovedFrom()
	if !f.record.WantsMove(from.Ref()) {
		if from.Name != "" && f.record.Facts().MovedFrom != from.Ref() {
			f = f.noting("movedFrom is not used, since this object has a resource of its own.")
		}
		return f, first, nil
	}
	next, err := a.inheritance(ctx, r, from, f.record)
	if next == nil {
		return f, first, err
	}
	old := next.old
	if first != nil {
		next, first.takes = first, true
	}
	copied := r.copyOf(*old, f.record)
	if err := r.Accepts(copied); err != nil {
		return f, first, err
	}
	f.record = r.learn(copied.With(ledger.MoveEnded{Old: old.With(ledger.HandedOver{Heir: copied.Ledger, To: r.key().Ref()}).Ledger}))
	return f, next, nil
}

// copyOf returns the first write of a move.
func (r Request) copyOf(old, own state.Record) state.Record {
	old.NoteIfRestored(ledger.Restored{Now: r.Clock.Now()})
	return own.CopiedFrom(old, ledger.Copied{Old: old.Ledger, From: old.Object.Ref(), UID: r.Object.UID, Requests: r.requests()})
}

// endCutOffMove finds out whether a copy has become the record.
func endCutOffMove(ctx context.Context, r Request, f findings) (findings, *move, error) {
	m := &move{from: r.key().Sibling(f.record.Facts().MovedFrom), own: f.record, cutOff: true}
	var err error
	if m.old, err = r.Records.Load(ctx, m.from); err != nil {
		return f, nil, fmt.Errorf("reading the record of %s, which was being moved here: %w", m.from, err)
	}
	f.record = f.record.EmptiedBy(endOf(m.old))
	m.takes = f.record.Occupied()
	return f, m, nil
}

func endOf(old *state.Record) ledger.MoveEnded {
	if old == nil {
		return ledger.MoveEnded{}
	}
	return ledger.MoveEnded{Old: old.Ledger}
}

// inheritance returns the move that movedFrom asks for, if this object may take that record now. With neither that nor an error, the object goes on without.
func (a Assessor) inheritance(ctx context.Context, r Request, from object.Key, own state.Record) (*move, error) {
	if from == r.key() || !object.IsWellFormed(from) {
		return nil, problem.Invalid("spec.lifecycle.movedFrom must be the name, or namespace/name, of another object")
	}
	r.Watch.Watch(from)
	o, err := a.Cluster.GetLive(ctx, from)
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
	case old != nil && old.CanHandOver() && ledger.MayInherit(r.key().Ref(), from.Ref(), movedTo):
	case own.Lost(): // it has had the record, and the gate says what to do
		return nil, nil
	default: // one message for all, which tells nothing of another namespace
		return nil, problem.New(v1alpha1.ReasonWaitingForInput, "Waiting for %s to have a resource that this object may take", from).
			Advise("Check spec.lifecycle.movedFrom. An object in another namespace must have movedTo: %s. To create a new resource instead: %s",
				r.key().Ref(), r.key().PatchCommand("movedFrom", "null"))
	}
	if o == nil {
		return &move{from: from, own: own, old: old, takes: true}, nil
	}
	if elsewhere, err := a.Cluster.IsElsewhere(ctx, o); err != nil {
		return nil, err
	} else if elsewhere {
		return nil, problem.New(v1alpha1.ReasonConflict, "%s is served by another shard, which may be at work on it", from).
			Advise("Delete it with spec.lifecycle.onDelete: Retain, and this object takes its record.")
	}
	return &move{from: from, own: own, old: old, left: o.UID, takes: true}, nil
}

// hasHeir reports whether another object is to take this one's record, or has yet to note that it has.
func hasHeir(ctx context.Context, cluster Cluster, r Request, record state.Record) (bool, error) {
	if to := record.Facts().MovedTo; to != "" {
		heir, err := r.loadOther(ctx, r.key().Sibling(to))
		return heir != nil && heir.Facts().Moving && heir.IsHeirOf(record.Ledger), err
	}
	movedTo := r.Object.MovedTo().Ref()
	for _, key := range cluster.Heirs(r.key()) {
		if !ledger.MayInherit(key.Ref(), r.key().Ref(), movedTo) {
			continue
		}
		if heir, err := r.loadOther(ctx, key); heir == nil || !heir.HasTaken(r.key().Ref()) {
			return true, err
		}
	}
	return movedTo != "", nil
}

// makeMove makes the writes of a move, while the old object cannot run: that could be destroying the resource.
func (e Executor) makeMove(ctx context.Context, r Request, m move) (events []Event, err error) {
	release, err := e.Object.Pause(m.from)
	if err != nil {
		return nil, err
	}
	defer release()
	own, old := m.own, m.old
	if err := e.Records.Sync(ctx, m.from); err != nil { // a handover may have reached the store alone
		return nil, err
	}
	if now, err := e.Records.Load(ctx, m.from); err != nil || (now == nil) != (old == nil) || now != nil && now.ResourceVersion() != old.ResourceVersion() {
		return nil, errors.Join(err, problem.ErrStale)
	}
	switch {
	case !m.cutOff:
		if own, err = e.saveAndMark(ctx, r, r.copyOf(*old, own)); err != nil {
			return nil, err
		}
		old = new(old.EmptiedBy(ledger.HandedOver{Heir: own.Ledger, To: r.key().Ref(), Left: m.left}))
	case old != nil && !own.IsHeirOf(old.Ledger):
		old = new(old.With(ledger.MoveCalledOff{}))
	}
	if old != nil {
		if err := e.Records.Save(ctx, old); err != nil {
			return nil, fmt.Errorf("writing the record of %s: %w", m.from, err)
		}
	}
	if own, err = e.save(ctx, r, own.EmptiedBy(endOf(old))); err != nil || !own.IsHeirOf(endOf(old).Old) {
		return nil, err
	}
	events = []Event{{Reason: v1alpha1.ReasonMoved, Message: "The resource was taken over from " + m.from.String() + "."}}
	if o, err := e.Cluster.GetLive(ctx, m.from); o != nil || err != nil { // it needs its empty record, or it would create another resource
		return events, err
	}
	return events, e.Records.Delete(ctx, m.from, old.ResourceVersion(), false)
}
