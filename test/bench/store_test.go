package bench

import (
	"context"
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/store/bucket"
	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

func withStore(s *lab.Scenario, server *harness.S3, key string) *lab.Scenario {
	s.Operator.Args, s.Operator.Env = append(s.Operator.Args, "--state-store="+server.URL, "--state-key-file="+key), append(s.Operator.Env, server.Env...)
	return s
}

// BenchmarkAStore measures creates on the default engine with an S3 store and with none, in turns, and then checks.
func BenchmarkAStore(b *testing.B) {
	const objects = 64
	server, key := lab.NewS3(b), lab.NewKey(b)
	without := lab.New(b).Start(b)
	with := withStore(without.Twin(), server, key)
	with.Must(with.Operator.Start())
	without.PostgresProvider()
	provider := with.PostgresProvider()
	time.Sleep(crdWarmUp)
	var ratios []float64
	for run := range runs {
		ratios = append(ratios, rateToReady(without, objects, role(without, fmt.Sprint("without", run, "x")))/rateToReady(with, objects, role(with, fmt.Sprint("with", run, "x"))))
	}
	report(b, "create-with-store/without", median(ratios), median(ratios) <= 1.3, "at most 1.3")

	for _, variable := range [][2]string{{"AWS_ACCESS_KEY_ID", harness.MotoAccessKey}, {"AWS_SECRET_ACCESS_KEY", harness.MotoSecretKey}, {"AWS_EC2_METADATA_DISABLED", "true"}} {
		b.Setenv(variable[0], variable[1])
	}
	files, err := bucket.Open(server.URL)
	with.Must(err)
	count := func() int {
		all, err := files.List(context.Background(), "")
		with.Must(err)
		return len(all)
	}
	before := count()
	checkCost(b, with, provider, runs*objects, 1000)
	report(b, "store-writes-in-1000-checks", float64(count()-before), count() == before && before > 0, "0")
}

// BenchmarkATakeover measures the Direct engine, whose creates are the quickest. The standby has had the objects since before the takeover.
func BenchmarkATakeover(b *testing.B) {
	const objects = 10_000
	server, key := lab.NewS3(b), lab.NewKey(b)
	start := func(s *lab.Scenario) *lab.Scenario {
		s.Must(withStore(s, server, key).Operator.Start())
		s.Provider("random", "resources: {include: [random_pet]}")
		time.Sleep(crdWarmUp)
		return s
	}
	first := start(lab.New(b).Prepare(b, "--default-engine=Direct"))
	creating := objects / rateToReady(first, objects, pet(first, "pet"))
	first.Operator.Stop(syscall.SIGKILL)

	began := time.Now()
	second := start(first.Twin("--default-engine=Direct"))
	count := func(reason string) func() int {
		return func() int { return int(second.Metric("lota_objects", `reason="`+reason+`"`)) }
	}
	rate(second, objects, clients, func(i int) error { return second.Client.Create(b.Context(), pet(second, "pet")(i)) })
	awaitCount(second, count(v1alpha1.ReasonStandby), objects, func(int) {})
	note(b, "create-s", creating)
	note(b, "new-cluster-until-all-standby-s", time.Since(began).Seconds())

	plugin, err := harness.Build("cmd/kubectl-lota")
	second.Must(err)
	began = time.Now()
	second.Must(second.Cluster.Command(b.Context(), plugin, "state", "takeover", "--yes").Run())
	awaitCount(second, count(v1alpha1.ReasonReady), objects, func(int) {})
	taking := time.Since(began).Seconds()
	note(b, "takeover-until-all-ready-s", taking)
	report(b, "takeover/create", taking/creating, taking <= creating/2 && second.Operations(`operation="apply"`) == 0, "at most 0.5")
}
