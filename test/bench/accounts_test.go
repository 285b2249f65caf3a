package bench

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/test/lab"
)

// BenchmarkAccounts measures one aws LotaProvider that serves many accounts, on the default engine, against moto.
func BenchmarkAccounts(b *testing.B) {
	const accounts, each, interval = 100, 10, 10 * time.Minute
	s := lab.New(b).Start(b)
	_, sts := s.AWSAccounts("[aws_iam_group]")
	numberOf := func(i int) string { return fmt.Sprint(100_000_000_000 + i) }
	var teams []string
	for i := range accounts {
		teams = append(teams, s.NewTeam(numberOf(i)))
	}
	time.Sleep(crdWarmUp)

	var peak float64
	stop := sample(time.Second, func() { peak = max(peak, footprint(s)) })
	perSecond := rateToReady(s, accounts*each, func(i int) *unstructured.Unstructured {
		name := fmt.Sprint("group", i/accounts)
		u := manifest(s, "AwsIamGroup", name, document.Object{"provider": s.Namespace + "/aws", "name": name, "lifecycle": document.Object{"interval": interval.String()}})
		u.SetNamespace(teams[i%accounts])
		return u
	})

	// In any stretch of one interval, each object has one check.
	plans, logins, cpu := s.Operations(`operation="plan"`), sts.Logins(), treeCPU(s)
	time.Sleep(interval + interval/10)
	stop()
	checks, ready := s.Operations(`operation="plan"`)-plans, int(s.Metric("lota_objects", `reason="Ready"`))
	note(b, "seconds-to-Ready", accounts*each/perSecond)
	report(b, "checks/object", float64(checks)/(accounts*each), checks >= accounts*each && ready == accounts*each, "at least 1, and all Ready")
	note(b, "checks/process-start", float64(checks)/float64(sts.Logins()-logins))
	note(b, "check-cpu-ms", milliseconds(treeCPU(s)-cpu)/float64(checks))
	report(b, "tree-peak-MiB", peak, peak < 4096, "under 4096")
}

// BenchmarkAFlood measures a create in one namespace while another has far more slow objects than there are turns.
func BenchmarkAFlood(b *testing.B) {
	const creates, flood = 15, 500
	s := lab.New(b).Start(b)
	s.Provider("time", "allowedNamespaces: ['*']")
	time.Sleep(crdWarmUp)
	create := func(prefix string) time.Duration {
		var times []time.Duration
		for i := range creates {
			start := time.Now()
			s.Put("TimeSleep", fmt.Sprint(prefix, i), "provider: time, create_duration: 0s").AwaitReady()
			times = append(times, time.Since(start))
		}
		return median(times)
	}
	atRest, other := create("rest"), s.NewNamespace()
	rate(s, flood, clients, func(i int) error {
		u := manifest(s, "TimeSleep", fmt.Sprint("slow", i), document.Object{"provider": s.Namespace + "/time", "create_duration": "5s"})
		u.SetNamespace(other)
		return s.Client.Create(s.Context(), u)
	})
	flooded := create("flooded")
	if ready := int(s.Metric("lota_objects", `reason="Ready"`)); ready > flood/2 {
		b.Fatalf("the flood was nearly over: %d objects are Ready", ready)
	}
	note(b, "create-at-rest-ms", milliseconds(atRest))
	report(b, "flooded/at-rest", float64(flooded)/float64(atRest), flooded <= 3*atRest, "at most 3")
}
