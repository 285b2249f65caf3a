package object

import (
	"context"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/status"
)

const adviceWait = "There is nothing to do but wait."

// progress writes Progressing from a timer, while the run itself is busy. The
// timer works on a copy of the object, and the run takes its result after it has ended.
type progress struct {
	cancel func()
	// shown and version are what the timer has written.
	shown   *v1alpha1.ObjectStatus
	version string
}

// stopProgress ends the timer, and takes in what it wrote.
func (r *run) stopProgress() {
	p := &r.progress
	if p.cancel != nil {
		p.cancel()
	}
	if p.shown != nil {
		r.object.Status = *p.shown
		r.noteWritten(p.version)
	}
	*p = progress{}
}

func (r *run) noteWritten(version string) {
	if order, _ := resourceversion.CompareResourceVersion(version, r.memo.written); order >= 0 {
		r.memo.written = version
	}
}

// showProgress says what the run is doing, once that has taken a while. A retry
// keeps its failure on show, so that a broken object writes nothing new.
func (r *run) showProgress(doing string) {
	if r.memo.failures == 0 || r.edited {
		r.showSoon(problem.New(v1alpha1.ReasonProgressing, "%s", doing).Advise(adviceWait))
	}
}

// showSoon publishes p unless the run ends, or has something else to say, within a short while.
func (r *run) showSoon(p *problem.Problem) {
	if r.stopProgress(); r.slipped {
		return
	}
	o := *r.object
	r.progress.cancel = report.IfSlow(func() {
		ctx, cancel := context.WithTimeout(r.Life.Saving, report.Timeout)
		defer cancel()
		next := o.Status
		next.ObservedGeneration, next.Plan = o.Generation, nil
		next.Conditions = status.NotReady(next.Conditions, o.Generation, p, status.Message(p, &r.redactor))
		if !r.Life.Leading() || status.Same(o.Status, next) {
			return
		}
		if version, err := r.kind.SetStatus(ctx, &o, next, r.server == nil); err == nil { // if not, the final status follows
			r.progress.shown, r.progress.version = &next, version
		}
	})
}
