package evidence

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/cluster"
	"github.com/lota-operator/lota/internal/object"
)

const (
	// keptRuns is how many an object keeps of those that were approved, and how many of the others.
	keptRuns = 5
	// keptFor is the life of a LotaApproval, and of the runs of an object that is gone.
	keptFor = 30 * 24 * time.Hour
	// lookInterval is the time between two looks at whether an object is gone.
	lookInterval = 24 * time.Hour

	indexObject = "object"
)

// AddIndex adds the one that the controller looks runs up by.
func AddIndex(ctx context.Context, indexer client.FieldIndexer) error {
	return indexer.IndexField(ctx, cluster.MetadataOfOwn("LotaRun"), indexObject, func(run client.Object) []string { return []string{run.GetLabels()[v1alpha1.LabelRunOf]} })
}

// RunChanged is told of each LotaRun that comes, changes or goes.
func (c *Controller) RunChanged(_ context.Context, before, after client.Object) {
	var key object.Key
	if before == nil && json.Unmarshal([]byte(after.GetAnnotations()[annotationObject]), &key) == nil {
		key.Namespace = after.GetNamespace()
		c.Queue.Add(key)
	}
}

// Reconcile removes the runs of an object that are not kept, ends those that an earlier process has left running, and stores those that an outage has left out.
func (c *Controller) Reconcile(ctx context.Context, key object.Key) (reconcile.Result, error) {
	if c.Started().IsZero() {
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	list := &metav1.PartialObjectMetadataList{TypeMeta: cluster.MetadataOfOwn("LotaRunList").TypeMeta}
	if err := c.Cluster.Cached.List(ctx, list, client.InNamespace(key.Namespace), client.MatchingFields{indexObject: key.Fingerprint()}); err != nil || len(list.Items) == 0 {
		return reconcile.Result{}, err
	}
	runs := list.Items
	slices.SortFunc(runs, func(a, b metav1.PartialObjectMetadata) int {
		return strings.Compare(b.Annotations[annotationStarted], a.Annotations[annotationStarted])
	})
	kept, room := keptRuns, map[string]int{}
	if time.Since(runs[0].CreationTimestamp.Time) > keptFor {
		if o, err := c.Cluster.Get(ctx, key); o == nil && err == nil {
			kept = 0
		}
	}
	var errs []error
	for i := range runs {
		run := &runs[i]
		if room[run.Labels[v1alpha1.LabelApproved]]++; run.Labels[labelUnstored] != "" && c.Store != nil {
			errs = append(errs, client.IgnoreNotFound(c.storeLate(ctx, client.ObjectKeyFromObject(run))))
		} else if room[run.Labels[v1alpha1.LabelApproved]] > kept {
			errs = append(errs, client.IgnoreNotFound(c.Cluster.Cached.Delete(ctx, &v1alpha1.LotaRun{ObjectMeta: run.ObjectMeta})))
		} else if started, _ := time.Parse(time.RFC3339, run.Annotations[annotationStarted]); run.Labels[v1alpha1.LabelOutcome] == string(v1alpha1.OutcomeRunning) && started.Before(c.Started()) {
			errs = append(errs, client.IgnoreNotFound(c.cutOff(ctx, client.ObjectKeyFromObject(run))))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: lookInterval}, nil
}

func (c *Controller) storeLate(ctx context.Context, name client.ObjectKey) error {
	run := &v1alpha1.LotaRun{}
	err := c.Cluster.Live.Get(ctx, name, run)
	if err == nil {
		c.Keep(ctx, run)
	}
	return err
}

// cutOff ends a run, unless another shard may still be at it.
func (c *Controller) cutOff(ctx context.Context, name client.ObjectKey) error {
	run := &v1alpha1.LotaRun{}
	if err := c.Cluster.Live.Get(ctx, name, run); err != nil || run.Spec.Ended != nil {
		return err
	}
	for _, key := range []object.Key{object.ProviderNamed("", run.Spec.Provider), object.ModuleNamed("", run.Spec.Provider)} {
		if server, _ := c.Cluster.Server(ctx, key, false); server != nil && !c.Cluster.Shard.Has(server) { // a cache that fails knows of none
			return nil
		}
	}
	run.Spec.Outcome, run.Spec.Ended = v1alpha1.OutcomeCutOff, new(metav1.NewMicroTime(c.Started()))
	run.Spec.Log += "[The operator ended before this apply did.]\n"
	c.Keep(ctx, run)
	return nil
}

// PruneApprovals removes old ones, until ctx ends.
func (c *Controller) PruneApprovals(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		all, err := c.Cluster.Approvals(ctx, metav1.NamespaceAll)
		for i := range all {
			if time.Since(all[i].CreationTimestamp.Time) > keptFor {
				err = errors.Join(err, client.IgnoreNotFound(c.Cluster.Cached.Delete(ctx, all[i].DeepCopy())))
			}
		}
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Could not remove old LotaApprovals")
		}
	}, lookInterval)
	return nil
}
