package object

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/kinds"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/schedule"
	"github.com/lota-operator/lota/internal/status"
)

// limitOf returns the turns of a LotaProvider or a LotaModule.
func (c *Controller) limitOf(server object.Key) schedule.Limit {
	if p := c.Catalog.Get(server); p != nil {
		return schedule.Limit{Turns: p.Concurrency, Shared: object.AudienceOfProvider(p.LotaProvider).IsWide()}
	}
	if m := c.Catalog.Module(server); m != nil {
		return schedule.Limit{Turns: cmp.Or(int(m.Spec.Concurrency), catalog.DefaultConcurrency[v1alpha1.EngineWorkspace]), Shared: object.AudienceOfModule(m.LotaModule).IsWide()}
	}
	return schedule.Limit{Turns: catalog.DefaultConcurrency[c.DefaultEngine]}
}

// An edit says that it waits for a turn once it has for quietWait. No more than one does so in each tellingPause,
// or in a burst of thousands those writes would make the wait longer.
const quietWait, tellingPause = 5 * time.Second, 200 * time.Millisecond

// park is the run of an object that has no turn. Whoever ends theirs wakes it.
func (c *Controller) park(ctx context.Context, kind *kinds.Kind, o *object.Object, memo *memo) ctrl.Result {
	if o.Status.ObservedGeneration == o.Generation || !c.Catalog.Serves(o.Provider()) {
		return ctrl.Result{}
	}
	if memo.waitingSince.IsZero() {
		memo.waitingSince = time.Now()
	}
	waited := time.Since(memo.waitingSince)
	if told := c.lastTold.Load(); waited < quietWait || time.Since(time.Unix(0, told)) < tellingPause || !c.lastTold.CompareAndSwap(told, time.Now().UnixNano()) {
		return ctrl.Result{RequeueAfter: wait.Jitter(max(quietWait, waited/2), 0.5)}
	}
	limit := c.limitOf(o.Provider())
	p := problem.New(v1alpha1.ReasonProgressing, "Waiting for a turn: %s works on %d objects at once, and on %d of one namespace", o.Provider(), limit.Turns, limit.OfANamespace()).
		Advise("If that takes too long, its owner can raise its spec.concurrency.")
	next := o.Status
	next.ObservedGeneration, next.Plan = o.Generation, nil
	next.Conditions = status.NotReady(next.Conditions, o.Generation, p, status.Message(p, &redact.Redactor{}))
	if version, err := kind.SetStatus(ctx, o, next, false); err == nil { // if not, its run writes one
		memo.noteWritten(version)
		memo.urgent.Store(true)
		memo.hasSaidThatItWaits = true
	}
	return ctrl.Result{}
}

// nextCheck returns the wait before an object's. Where each namespace has a process of its own, its checks come together, so that one start serves them all.
func (h *handle) nextCheck(interval time.Duration) time.Duration {
	providers := []object.Key{h.object.Provider()}
	if m := h.Catalog.Module(providers[0]); m != nil {
		providers = object.ModuleProviders(m.LotaModule)
	}
	for _, key := range providers {
		if account := h.Catalog.Get(key).ConnectionOf(h.object.Namespace); account != nil && account.Account != "" {
			return schedule.CheckWith(account.Account, interval, time.Now())
		}
	}
	return schedule.Check(interval)
}
