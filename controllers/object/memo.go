package object

import (
	"sync"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/lota-operator/lota/internal/object"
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
	// unansweredLooks counts the looks before a create, in a row, that got no reply.
	unansweredLooks int
	// written is the resourceVersion after our last write, which the cache may not have yet.
	written string
	// wasClean says that the last plan was empty.
	wasClean bool
	// published is when the object's Secret was last written.
	published time.Time
	// failedApply is the redacted cause of the last apply, if it failed. A hold that follows repeats it.
	failedApply string
}

func (m *memo) retry() reconcile.Result {
	if m.failures++; m.failures <= urgentRetries {
		m.urgent.Store(true)
	}
	return reconcile.Result{RequeueAfter: schedule.Retry(m.failures), Priority: new(priorityRoutine)}
}

type memos struct{ byKey sync.Map }

func (m *memos) of(key object.Key) *memo {
	found, ok := m.byKey.Load(key)
	if !ok {
		found, _ = m.byKey.LoadOrStore(key, &memo{})
	}
	return found.(*memo)
}
