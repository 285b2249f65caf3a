package controllers

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/metrics"
	"github.com/lota-operator/lota/internal/object"
)

// onlyShown has the reasons of objects whose plans wait for no approval.
var onlyShown = []string{v1alpha1.ReasonDrifted, v1alpha1.ReasonStandby, v1alpha1.ReasonNewInstallation}

// census counts what this shard serves, from its caches.
func (op *operator) census() metrics.Census {
	c := metrics.Census{
		Objects: map[metrics.ObjectLabels]int{}, Waiting: map[metrics.PlanLabels]int{},
		Processes: op.Processes(), Sandbox: op.Sandbox, RecordsWithoutObject: op.countRecords(),
	}
	if outside := op.installation.Store; outside != nil {
		health := outside.Health()
		c.Store = &metrics.Store{Lag: health.Lag, Failures: health.Failures, Owned: outside.IsOwner()}
	}
	c.Providers, c.Modules = op.catalog.Reasons()
	op.cluster.Kinds.Each(func(u *unstructured.Unstructured) {
		key, served := object.ProviderOf(u), c.Providers
		if key.IsModule() {
			served = c.Modules
		}
		provider := key.Ref()
		if served[provider] == "" {
			return
		}
		reason := cmp.Or(object.ReadyOf(u).Reason, v1alpha1.ReasonProgressing)
		c.Objects[metrics.ObjectLabels{Provider: provider, Kind: u.GetKind(), Reason: reason}]++
		if action, waits, _ := unstructured.NestedString(u.Object, "status", "plan", "action"); waits && !slices.Contains(onlyShown, reason) {
			c.Waiting[metrics.PlanLabels{Provider: provider, Action: action}]++
		}
	})
	return c
}

// scrapePatience keeps a scrape from waiting for a cache that is still being filled.
const scrapePatience = time.Second

func (op *operator) countRecords() int {
	ctx, cancel := context.WithTimeout(op.life.Saving, scrapePatience)
	defer cancel()
	return op.cluster.CountRecordsWithoutObject(ctx)
}
