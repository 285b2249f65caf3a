package bench

import (
	"fmt"
	"strconv"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/test/lab"
)

func pet(s *lab.Scenario, prefix string) func(int) *unstructured.Unstructured {
	return func(i int) *unstructured.Unstructured {
		return manifest(s, "RandomPet", fmt.Sprint(prefix, i), document.Object{"provider": "random"})
	}
}

func startRandom(b *testing.B, engine string) (*lab.Scenario, lab.Handle) {
	s := lab.New(b).Start(b, "--default-engine="+engine)
	provider := s.Provider("random", "resources: {include: [random_pet]}")
	time.Sleep(crdWarmUp)
	return s, provider
}

func checks(s *lab.Scenario) func() int {
	return func() int { return s.Operations(`operation="plan"`) }
}

// checkCost has the provider's objects checked every second, and returns the CPU of the operator and all its children for each check.
func checkCost(b *testing.B, s *lab.Scenario, provider lab.Handle, objects, allChecks int) time.Duration {
	first := checks(s)()
	provider.Patch("spec: {defaults: {interval: 1s}}")
	provider.AwaitReady()
	awaitCount(s, checks(s), first+2*objects, func(int) {})

	writes, first, before := s.Writes(), checks(s)(), treeCPU(s)
	awaitCount(s, checks(s), first+allChecks, func(int) {})
	spent, made := treeCPU(s)-before, checks(s)()-first
	note(b, "check-cpu-ms", milliseconds(spent)/float64(made))
	report(b, "writes/check", (s.Writes()-writes)/float64(made), s.Writes() == writes, "0")
	return spent / time.Duration(made)
}

// BenchmarkADriftCheck measures both engines on the same 1,000 objects.
func BenchmarkADriftCheck(b *testing.B) {
	const objects, allChecks = 1000, 5000
	s, provider := startRandom(b, "Direct")
	rateToReady(s, objects, pet(s, "pet"))
	restart := func(engine string) float64 {
		s.Operator.Args = append(s.Operator.Args, "--default-engine="+engine)
		s.Operator.Stop(syscall.SIGTERM)
		start := time.Now()
		s.Must(s.Operator.Start())
		awaitCount(s, checks(s), objects, func(int) {})
		return time.Since(start).Seconds()
	}
	var onWorkspace, onDirect []float64
	for range runs {
		onWorkspace, onDirect = append(onWorkspace, restart("Workspace")), append(onDirect, restart("Direct"))
	}
	workspace, direct := median(onWorkspace), median(onDirect)
	note(b, "workspace-rechecks-after-restart-s", workspace)
	note(b, "direct-rechecks-after-restart-s", direct)
	report(b, "workspace-rechecks/direct-rechecks", workspace/direct, workspace <= 2*direct, "at most 2")

	for _, engine := range []string{"Workspace", "Direct"} {
		b.Run(engine, func(b *testing.B) {
			provider.Patch("spec: {engine: %s}", engine)
			checkCost(b, s, provider, objects, allChecks)
		})
	}
}

// latency returns the median time, in ms, that a new object takes to be Ready.
func latency(s *lab.Scenario, prefix string) float64 {
	var times []float64
	for i := range 21 {
		start, u := time.Now(), pet(s, prefix)(i)
		s.Must(s.Client.Create(s.Context(), u))
		for !s.Handle("RandomPet", u.GetName()).Get().IsReady() {
			if time.Sleep(2 * time.Millisecond); time.Since(start) > lab.Patience {
				s.T.Fatal("a new object does not become Ready")
			}
		}
		times = append(times, time.Since(start).Seconds()*1000)
		time.Sleep(100 * time.Millisecond)
	}
	return median(times)
}

// BenchmarkTenThousandObjects measures the Direct engine at scale.
func BenchmarkTenThousandObjects(b *testing.B) {
	const few, many, allChecks = 1000, 10_000, 20_000
	var atFew float64
	b.Run("1000", func(b *testing.B) {
		s, _ := startRandom(b, "Direct")
		atFew = rateToReady(s, few, pet(s, "pet"))
		note(b, "objects/s", atFew)
	})
	b.Run("10000", func(b *testing.B) {
		s, provider := startRandom(b, "Direct")
		idle := latency(s, "idle")
		atMany := rateToReady(s, many, pet(s, "pet"))
		note(b, "objects/s", atMany)
		report(b, "time-each/time-each-at-1000", atFew/atMany, atFew > 0 && atFew/atMany <= 1.3, "at most 1.3")
		creating := memoryOf("VmHWM", operatorPID(s))

		s.Restart(syscall.SIGTERM)
		awaitCount(s, checks(s), 100, func(int) {})
		busy := latency(s, "busy")
		if checks(s)() >= many {
			b.Fatal("the rechecks ended before the new objects did")
		}
		note(b, "new-object-idle-ms", idle)
		report(b, "new-object-during-rechecks/idle", busy/idle, busy <= 10*idle, "at most 10")

		provider.Patch("spec: {defaults: {interval: 1s}}")
		var peaks [2]float64 // in each half of the checks
		first, start := checks(s)(), time.Now()
		awaitCount(s, checks(s), first+allChecks, func(now int) {
			half := min((now-first)*2/allChecks, 1)
			peaks[half] = max(peaks[half], treePeak(s))
		})
		note(b, "checks/s", allChecks/time.Since(start).Seconds())
		peak := max(creating, memoryOf("VmHWM", operatorPID(s)))
		report(b, "operator-peak-MiB", peak, peak < 400, "under 400")
		note(b, "tree-peak-first-half-MiB", peaks[0])
		report(b, "tree-peak-second-half-MiB", peaks[1], peaks[1] <= 1.1*peaks[0], "within a tenth of the first half")
	})
}

// BenchmarkImportingAndDeleting looks for work that grows with the number of records, as the search for a resource's other holders could.
func BenchmarkImportingAndDeleting(b *testing.B) {
	var imports, deletes []float64
	for _, n := range []int{1000, 10_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			s := lab.New(b).Start(b, "--default-engine=Direct")
			s.Provider("random", "resources: {include: [random_integer]}")
			time.Sleep(crdWarmUp)
			integer := func(i int) *unstructured.Unstructured {
				lifecycle := document.Object{"importID": fmt.Sprintf("%d,0,%d", i, n)}
				return manifest(s, "RandomInteger", fmt.Sprint("n", i), document.Object{"provider": "random", "min": int64(0), "max": int64(n), "lifecycle": lifecycle})
			}
			imports = append(imports, rateToReady(s, n, integer))
			start := time.Now()
			rate(s, n, clients, func(i int) error { return s.Client.Delete(s.Context(), integer(i)) })
			awaitCount(s, func() int { return n - int(s.Metric("lota_objects")) }, n, func(int) {})
			deletes = append(deletes, float64(n)/time.Since(start).Seconds())
			for what, rates := range map[string][]float64{"import": imports, "delete": deletes} {
				note(b, what+"s/s", rates[len(rates)-1])
				if len(rates) == 2 {
					report(b, what+"-time-each/time-each-at-1000", rates[0]/rates[1], rates[0]/rates[1] <= 1.3, "at most 1.3")
				}
			}
		})
	}
}

// BenchmarkServingS3 measures an operator that has installed aws from a cold cache. aws is never configured.
func BenchmarkServingS3(b *testing.B) {
	s := lab.New(b).Start(b)
	s.Provider("aws", `resources: {include: ["aws_s3_*"]}`)
	time.Sleep(15 * time.Second)
	resident := memoryOf("VmRSS", operatorPID(s))
	report(b, "operator-MiB", resident, resident < 150, "under 150")
}
