package bench

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/test/lab"
)

const (
	// crdWarmUp is how long creates stall after a CRD is established.
	crdWarmUp = 6 * time.Second
	// clients is how many objects are submitted at once.
	clients = 8
	// runs is how often a figure is taken whose target is within the noise. Its median counts.
	runs = 3
)

// report records a figure, and fails the benchmark if it is outside its target.
func report(b *testing.B, unit string, value float64, met bool, target string) {
	b.Helper()
	if b.ReportMetric(value, unit); !met {
		b.Errorf("%s is %.3g, and the target is %s", unit, value, target)
	}
	fmt.Printf("    %-44s %10.2f  %s\n", unit, value, target)
}

func note(b *testing.B, unit string, value float64) { report(b, unit, value, true, "") }

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// rate calls do for 0 to n-1, so many at once, and returns the calls for each second.
func rate(s *lab.Scenario, n, atOnce int, do func(i int) error) float64 {
	s.T.Helper()
	var group errgroup.Group
	group.SetLimit(atOnce)
	start := time.Now()
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	s.Must(group.Wait())
	return float64(n) / time.Since(start).Seconds()
}

func manifest(s *lab.Scenario, kind, name string, spec document.Object) *unstructured.Unstructured {
	u := &unstructured.Unstructured{Object: document.Object{"spec": spec}}
	u.SetAPIVersion(s.Handle(kind, name).Group + "/" + v1alpha1.Version)
	u.SetKind(kind)
	u.SetNamespace(s.Namespace)
	u.SetName(name)
	return u
}

// rateToReady creates n objects, and returns how many became Ready for each second.
func rateToReady(s *lab.Scenario, n int, build func(i int) *unstructured.Unstructured) float64 {
	s.T.Helper()
	ready := func() int { return int(s.Metric("lota_objects", `reason="Ready"`)) }
	want, start := ready()+n, time.Now()
	rate(s, n, clients, func(i int) error { return s.Client.Create(s.Context(), build(i)) })
	awaitCount(s, ready, want, func(int) {})
	return float64(n) / time.Since(start).Seconds()
}

// awaitCount waits for a count to reach want, for as long as it keeps rising.
func awaitCount(s *lab.Scenario, count func() int, want int, each func(now int)) {
	s.T.Helper()
	for last, since := 0, time.Now(); ; {
		now := count()
		if each(now); now >= want {
			return
		}
		if now > last {
			last, since = now, time.Now()
		} else if time.Since(since) > lab.Patience {
			s.T.Fatalf("stuck at %d of %d", now, want)
		}
		// Each look costs the operator a census, so look rarely while the end is far.
		time.Sleep(min(50*time.Millisecond+time.Duration(want-now)*2*time.Millisecond, time.Second))
	}
}
