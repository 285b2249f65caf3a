package lifetime

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
)

const (
	// PollDelay is the wait for something brief that sends no event.
	PollDelay    = 200 * time.Millisecond
	handoverPoll = 2 * time.Second
)

// Claim is a shard's claim on a LotaProvider or a LotaModule. Their status.servedBy is a lock: a shard gives it up only
// once its work has ended, and takes it only from nobody or from a shard whose Lease has run out. So there are never two writers.
type Claim struct {
	Key    object.Key
	Object metav1.Object
	// ServedBy is that field of the next status, and WriteStatus writes that by compare-and-swap.
	ServedBy    *string
	WriteStatus func(context.Context) error
	// Withdraw lets no new work begin, and Busy reports whether any is under way.
	Withdraw func(object.Key)
	Busy     func(object.Key) bool
	// Leases reads the Leases in Namespace.
	Leases    client.Reader
	Namespace string
}

// Take reports whether this shard serves the object. If not, again is the wait before it should be asked again, or zero.
func (s Shard) Take(ctx context.Context, c Claim) (ours bool, again time.Duration, err error) {
	holder := *c.ServedBy
	if holder == s.Lease() && s.Has(c.Object) {
		return true, 0, nil
	}
	c.Withdraw(c.Key)
	switch {
	case holder == s.Lease() && c.Busy(c.Key):
		return false, PollDelay, nil
	case holder == s.Lease():
		*c.ServedBy = ""
		return false, 0, problem.New(v1alpha1.ReasonProgressing, "Waiting for an operator with --shard=%q to take this over", c.Object.GetLabels()[v1alpha1.LabelShard]).
			Advise("If none runs, start one, or change the label %s.", v1alpha1.LabelShard)
	case !s.Has(c.Object):
		return false, 0, nil
	case holder != "" && !c.isDead(ctx, holder):
		return false, handoverPoll, problem.New(v1alpha1.ReasonProgressing, "Waiting for the operator that holds the Lease %s to finish its work and hand this over", holder).
			Advise(`If that operator is gone for good: kubectl patch %s --subresource=status --type=merge -p '{"status":{"servedBy":null}}'`, c.Key.Kubectl())
	}
	*c.ServedBy = s.Lease()
	if err := c.WriteStatus(ctx); err != nil {
		*c.ServedBy = holder
		return false, 0, err
	}
	return true, 0, nil
}

// isDead reports whether a Lease has been given up, or has been out for as long
// again as it lasts, which allows for clocks that differ. No Lease proves nothing.
func (c Claim) isDead(ctx context.Context, name string) bool {
	lease := &coordinationv1.Lease{}
	if err := c.Leases.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: name}, lease); err != nil {
		return false
	}
	return ptr.Deref(lease.Spec.HolderIdentity, "") == "" || lease.Spec.RenewTime != nil && time.Since(lease.Spec.RenewTime.Time) > 2*LeaseDuration
}
