package object

import (
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/status"
)

// heard is what the provider has warned of in one run.
type heard struct {
	// pending takes each warning first. applying has those that came during an apply, and planning the earlier ones.
	pending            runner.Warnings
	planning, applying runner.Diagnostics
	// asked says that the provider was asked anything, and applied that it was asked for a change.
	asked, applied bool
}

// duringApply sorts the warnings that come until its result is called.
func (h *heard) duringApply() (end func()) {
	h.planning, h.applied = append(h.planning, h.pending.Take()...), true
	return func() { h.applying = append(h.applying, h.pending.Take()...) }
}

// warnings returns status.warnings. They are redacted last, when the run knows all its secrets.
func (r *run) warnings() []string {
	h, old := &r.heard, r.object.Status.Warnings
	if r.edited {
		old = nil
	}
	planning := status.Warnings(append(h.planning, h.pending.Take()...), &r.redactor)
	switch {
	case h.applied:
		return status.AfterApply(planning, status.Warnings(h.applying, &r.redactor))
	case h.asked:
		return status.AfterCheck(old, planning)
	default:
		return old
	}
}
