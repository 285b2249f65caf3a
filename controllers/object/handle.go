package object

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"

	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/kinds"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/reconcile"
	"github.com/lota-operator/lota/internal/redact"
)

// handle implements reconcile.Handle, for one run. It keeps its object up to date with its own writes.
type handle struct {
	*Controller
	kind   *kinds.Kind
	object *object.Object
	memo   *memo
	// standIn is as in a reconcile.Request, and edited says that the status was about another generation when the run began.
	standIn, edited bool
	// unserved says that the object has no LotaProvider or LotaModule, so another operator may take it at any time.
	unserved bool
	idle     *problem.Problem
	redactor *redact.Redactor
	progress progress
}

// confirmDeletion reads a deleted object from the API server. What is destroyed must not rest on a cached onDelete.
func (h *handle) confirmDeletion(ctx context.Context) error {
	live, err := h.current(ctx, true)
	switch {
	case err != nil:
		return err
	case !object.HasFinalizer(live):
		return problem.ErrGone
	case live.Generation != h.object.Generation:
		return problem.ErrStale
	}
	*h.object = *live
	return nil
}

func (h *handle) current(ctx context.Context, live bool) (now *object.Object, err error) {
	if key := h.object.Key(); live {
		now, err = h.kind.Live(ctx, key)
	} else {
		now, err = fetch(ctx, h.kind, key, h.memo)
	}
	switch {
	case err != nil:
		return nil, err
	case h.standIn && now != nil: // a new object of this name takes the record over
		return nil, problem.ErrStale
	case h.standIn:
		return h.object, nil
	case now == nil || now.UID != h.object.UID:
		return nil, problem.ErrGone
	}
	now.Chosen = h.object.Chosen
	return now, nil
}

func (h *handle) Reread(ctx context.Context, live bool) (*object.Object, catalog.Terms, error) {
	now, err := h.current(ctx, live)
	terms, termsErr := h.Cluster.Terms(ctx, h.object.Provider(), live)
	return now, terms, errors.Join(err, termsErr)
}

func (h *handle) Mark(ctx context.Context, finalizer bool, lineage string) error {
	o := h.object
	for range 5 {
		if h.standIn || o.HasMarks(finalizer, lineage) {
			return nil
		}
		marked, err := h.kind.SetMarks(ctx, o, object.WithFinalizer(o.Finalizers, finalizer), lineage)
		if errors.Is(err, problem.ErrStale) { // a label, or our own progress report, is no reason to plan again
			marked, err = h.current(ctx, true)
		}
		if err != nil {
			return fmt.Errorf("writing the finalizer: %w", err)
		}
		if marked.Generation != o.Generation {
			break
		}
		o.TakeMarks(marked)
		h.memo.noteWritten(marked.ResourceVersion)
	}
	return problem.ErrStale
}

// restoreMarksNow puts back what kubectl replace strips, from outside a run: the next one can be a long apply away.
func (c *Controller) restoreMarksNow(key object.Key) {
	ctx, cancel := context.WithTimeout(c.Life.Saving, report.Timeout)
	defer cancel()
	kind := c.Cluster.Kinds.Lookup(key.Group, key.Kind)
	record, _ := c.Records.Load(ctx, key) // whatever fails here, that run still does
	if kind == nil || record == nil {
		return
	}
	_ = retry.OnError(retry.DefaultRetry, func(err error) bool { return errors.Is(err, problem.ErrStale) }, func() error {
		o, err := kind.Live(ctx, key)
		if o == nil || o.UID != record.Facts().Owner || o.Terminating() || !c.Catalog.Serves(o.Provider()) || !c.Life.Leading() {
			return err
		}
		_, err = kind.SetMarks(ctx, o, object.WithFinalizer(o.Finalizers, true), record.Facts().Lineage)
		return err
	})
}

func (h *handle) Slipped() *ledger.Slipped { return h.slipOf(h.object.Key()) }

func (h *handle) Announce(ctx context.Context, event reconcile.Event) {
	eventType := corev1.EventTypeNormal
	if event.Warning {
		eventType = corev1.EventTypeWarning
	}
	h.Events.Announce(ctx, h.about(), eventType, event.Reason, event.Message)
}

func (h *handle) about() report.Subject {
	return report.Subject{Key: h.object.Key(), UID: h.object.UID}
}
