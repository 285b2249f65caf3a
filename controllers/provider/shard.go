package provider

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/lifetime"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
)

const handoverPoll = 2 * time.Second

// belongsElsewhere spares each shard a read of every other's providers. If the cache lags, its next event brings the provider back.
func (c *Controller) belongsElsewhere(ctx context.Context, key object.Key) bool {
	p, _ := c.Cluster.Provider(ctx, key)
	return p != nil && !c.Shard.Has(p) && p.Status.ServedBy != c.Shard.Lease() && c.Catalog.Get(key) == nil
}

// claim reports whether this operator serves the provider. status.servedBy is a
// lock: a shard gives it up only once its work has ended, and takes it only from
// nobody or from a shard whose Lease has run out. So there are never two writers.
func (r *run) claim(ctx context.Context) (bool, error) {
	holder := r.status.ServedBy
	if holder == r.Shard.Lease() && r.Shard.Has(r.provider) {
		return true, nil
	}
	r.Catalog.Remove(r.key)
	switch {
	case holder == r.Shard.Lease():
		return false, r.handOver()
	case !r.Shard.Has(r.provider):
		return false, nil
	case holder != "" && !r.isDead(ctx, holder):
		r.again = handoverPoll
		return false, problem.New(v1alpha1.ReasonProgressing, "Waiting for the operator that holds the Lease %s to finish its work and hand this provider over", holder).
			Advise(`If that operator is gone for good: kubectl patch %s --subresource=status --type=merge -p '{"status":{"servedBy":null}}'`, r.key.Kubectl())
	}
	r.status.ServedBy = r.Shard.Lease()
	if err := r.writeStatus(ctx); err != nil {
		r.status.ServedBy = holder
		return false, err
	}
	return true, nil
}

func (r *run) handOver() error {
	if r.Lanes.Busy(r.key) {
		r.again = pollDelay
		return nil
	}
	r.status.ServedBy = ""
	return problem.New(v1alpha1.ReasonProgressing, "Waiting for an operator with --shard=%q to take this provider", r.provider.Labels[v1alpha1.LabelShard]).
		Advise("If none runs, start one, or change the label %s.", v1alpha1.LabelShard)
}

// isDead reports whether a Lease has been given up, or has been out for as long
// again as it lasts, which allows for clocks that differ. No Lease proves nothing.
func (r *run) isDead(ctx context.Context, name string) bool {
	lease := &coordinationv1.Lease{}
	if err := r.Cluster.Live.Get(ctx, client.ObjectKey{Namespace: r.Cluster.StateNamespace, Name: name}, lease); err != nil {
		return false
	}
	return ptr.Deref(lease.Spec.HolderIdentity, "") == "" || lease.Spec.RenewTime != nil && time.Since(lease.Spec.RenewTime.Time) > 2*lifetime.LeaseDuration
}
