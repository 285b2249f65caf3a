package object

import (
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	ctrl "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/reconcile"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/schedule"
)

// urgentRetries is how many retries go before drift checks.
const urgentRetries = 3

// memo is what is remembered of an object between its runs. Losing it costs at
// most a retry. Only urgent and running are touched from outside the goroutine of a run.
type memo struct {
	urgent atomic.Bool
	// running is held for each run, and by an heir while it takes the record.
	running sync.Mutex
	// failures counts the runs in a row that failed, and plainFailures those that did so without a problem to report.
	failures, plainFailures int
	// written is the resourceVersion after our last write, which the cache may not have yet.
	written string
	// waitingSince is set while an edit waits for its turn.
	waitingSince       time.Time
	hasSaidThatItWaits bool
	// pipeline and engine are what the last run has left for the next.
	pipeline reconcile.Memory
	engine   runner.Memo
}

func (m *memo) retry() ctrl.Result {
	if m.failures++; m.failures <= urgentRetries {
		m.urgent.Store(true)
	}
	return ctrl.Result{RequeueAfter: schedule.Retry(m.failures), Priority: new(priorityRoutine)}
}

func (m *memo) noteWritten(version string) {
	if order, _ := resourceversion.CompareResourceVersion(version, m.written); order >= 0 {
		m.written = version
	}
}

type memos struct{ byKey sync.Map }

func (m *memos) of(key object.Key) *memo {
	found, ok := m.byKey.Load(key)
	if !ok {
		found, _ = m.byKey.LoadOrStore(key, &memo{})
	}
	return found.(*memo)
}
