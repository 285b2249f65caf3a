// Package preview is the controller of LotaPreviews. It works out which objects some manifests would touch,
// has each planned after its sources, and reports. The only thing that it writes is the LotaPreview.
package preview

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/cluster"
	"github.com/lota-operator/lota/controllers/internal/lifetime"
	objectcontroller "github.com/lota-operator/lota/controllers/object"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/status"
)

const (
	// Workers is how many previews run at once.
	Workers = 4
	// longestRun bounds a preview, and it removes itself at the age of longestLife.
	longestRun, longestLife = 10 * time.Minute, 15 * time.Minute
	progressInterval        = time.Second
)

// Controller is keyed by LotaPreview. Its fields must be set.
type Controller struct {
	Cluster   *cluster.Cluster
	Objects   *objectcontroller.Controller
	Providers Providers
	Modules   Modules
	Catalog   *catalog.Catalog
	Core      inputs.Core
	Queue     priorityqueue.PriorityQueue[client.ObjectKey]
	Life      *lifetime.Lifetime
	Shard     lifetime.Shard
}

// Reconcile runs a preview that is not done, if it is this shard's, and removes one that is old.
func (c *Controller) Reconcile(ctx context.Context, key client.ObjectKey) (reconcile.Result, error) {
	if !c.Life.Leading() {
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	p := &v1alpha1.LotaPreview{}
	if err := c.Cluster.Live.Get(ctx, key, p); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	end := p.CreationTimestamp.Add(longestLife)
	if time.Now().After(end) {
		return reconcile.Result{}, client.IgnoreNotFound(c.Cluster.Cached.Delete(ctx, p, client.Preconditions{UID: &p.UID}))
	}
	var err error
	if !p.Status.Done && (p.Status.ServedBy == "" || p.Status.ServedBy == c.Shard.Lease()) {
		err = c.run(ctx, p)
	}
	if apierrors.IsConflict(err) || errors.Is(err, errNotSynced) { // another shard was quicker, or this one has just started
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	if err = client.IgnoreNotFound(err); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: max(time.Until(end), time.Second)}, nil
}

func (c *Controller) run(ctx context.Context, p *v1alpha1.LotaPreview) error {
	planning, cancel := context.WithTimeoutCause(ctx, longestRun, errors.New("the preview has run past its "+longestRun.String()))
	defer cancel()
	s, err := c.newSet(ctx, p)
	if err == nil {
		defer s.catalog.Discard()
		if len(p.Spec.Servers) == 0 {
			s.addFollowers() // which may be all that tells the shard
		}
		if !c.isOurs(ctx, p, s) {
			return nil
		}
		err = c.complete(planning, p, s)
	}
	if refusal, refused := errors.AsType[refusal](err); refused {
		p.Status = v1alpha1.LotaPreviewStatus{Done: true, Refusal: string(refusal)}
		return c.Cluster.Cached.Status().Update(ctx, p)
	} else if err != nil {
		return err
	}
	p.Status = v1alpha1.LotaPreviewStatus{ServedBy: c.Shard.Lease(), Total: int32(len(s.members))}
	if err := c.Cluster.Cached.Status().Update(ctx, p); err != nil {
		return err
	}

	done := make(chan struct{})
	go func() {
		defer close(done)
		s.plan(planning)
	}()
	defer func() {
		cancel()
		<-done
	}()
	for !p.Status.Done {
		select {
		case <-done:
			p.Status.Done, p.Status.Results = true, bounded(slices.Concat(s.results(), c.serversThatFollow(ctx, s), c.usersElsewhere(ctx, s)))
		case <-time.After(progressInterval):
		}
		p.Status.Planned = s.planned.Load()
		// This is also how it learns that the preview has been deleted. After a shutdown it fails, and the next leader starts anew.
		if err := c.Cluster.Cached.Status().Update(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

// isOurs goes by the first LotaProvider or LotaModule that exists, of the preview's own or of those that they or its objects use. With none, any shard can say so.
func (c *Controller) isOurs(ctx context.Context, p *v1alpha1.LotaPreview, s *set) bool {
	var own, used []object.Key
	for _, previewed := range p.Spec.Servers {
		own, used = append(own, keyOf(previewed)), append(used, providersOf(previewed)...)
	}
	for _, key := range slices.Concat(own, used) {
		if server, _ := c.Cluster.Server(ctx, key, false); server != nil { // a cache that fails knows of none
			return c.Shard.Has(server)
		}
	}
	for _, m := range s.members {
		if m.object == nil {
			continue
		}
		if server, _ := c.Cluster.Server(ctx, c.Objects.ServerOf(ctx, new(*m.object)), false); server != nil {
			return c.Shard.Has(server)
		}
	}
	return true
}

// bounded leaves out the details of the later results, if all would not fit in a status.
func bounded(results []v1alpha1.PreviewResult) []v1alpha1.PreviewResult {
	const bareResult = 250
	room := v1alpha1.MostPreviewBytes - bareResult*len(results)
	for i := range results {
		r := &results[i]
		if room -= len(r.Message); room < 0 {
			r.Message = ""
		}
		if size := len(document.Marshal(r.Plan)); size <= room || r.Plan == nil {
			room -= size
			continue
		}
		r.Plan = status.Counted(r.Plan)
	}
	return results
}
