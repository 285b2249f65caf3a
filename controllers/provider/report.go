package provider

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/controllers/internal/server"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/status"
)

func (r *run) Status() server.Status {
	s := &r.status
	return server.Status{ObservedGeneration: &s.ObservedGeneration, Conditions: &s.Conditions, ServedBy: &s.ServedBy, LastHandledReconcile: &s.LastHandledReconcile}
}

func (r *run) Summarize() string {
	return fmt.Sprintf("%s %s is installed, with %d kinds.", r.status.Source, r.provider.Spec.Version, r.status.Kinds) +
		r.Catalog.SharingNote(object.AudienceOfProvider(r.provider)) + r.doubtNote()
}

// doubtNote ends the message of a LotaProvider whose objects wait for its word that the server is still the same.
func (r *run) doubtNote() string {
	served := r.Catalog.Get(r.Key)
	if served == nil || served.Connection == nil {
		return ""
	}
	doubt := served.Connection.Doubt.Load()
	if doubt == nil || slices.Contains(catalog.ApprovedServers(r.provider), doubt.ID) {
		served.Connection.Doubt.CompareAndSwap(doubt, nil)
		return ""
	}
	return fmt.Sprintf(" Its %s changed since some resources were made, so their next change waits. If the server is still the same: %s",
		map[bool]string{true: "fingerprint has", false: "settings have"}[doubt.Proven], r.Key.AnnotateCommand(v1alpha1.AnnotationApprove, doubt.ID))
}

// warnings returns status.warnings. Some come only when an object first needs the
// provider, so until then the old ones stay: a restart must change no status.
func (r *run) warnings(a *catalog.Connection) []string {
	if a == nil { // each namespace has its own settings, and its objects show their warnings
		return nil
	} else if configured := a.Heard.Load(); configured != nil {
		return status.Warnings(*configured, &r.Redactor)
	}
	return status.Bounded(r.status.Warnings, status.Warnings(a.Validated, &r.Redactor))
}

func (r *run) WriteStatus(ctx context.Context) error {
	if equality.Semantic.DeepEqual(r.provider.Status, r.status) {
		return nil
	}
	next := r.provider.DeepCopy()
	next.Status = *r.status.DeepCopy()
	if err := r.Cluster.Cached.Status().Update(ctx, next); err != nil {
		return err
	}
	r.Events.Warnings(ctx, report.Subject{Key: r.Key, UID: next.UID}, r.provider.Status.Warnings, next.Status.Warnings)
	r.provider = next
	return nil
}
