package controllers

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/metrics"
	"github.com/lota-operator/lota/internal/object"
)

// census counts what this shard serves, from its caches.
func (op *operator) census() metrics.Census {
	c := metrics.Census{
		Objects: map[metrics.ObjectLabels]int{}, Waiting: map[metrics.PlanLabels]int{},
		Processes: op.Processes(), Sandbox: op.Sandbox, RecordsWithoutObject: op.countRecords(),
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
		if action, waits, _ := unstructured.NestedString(u.Object, "status", "plan", "action"); waits && reason != v1alpha1.ReasonDrifted {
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
