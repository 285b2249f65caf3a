//go:build long

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

// withStandby runs a test on both engines, with a second operator that waits for the Lease.
func withStandby(t *testing.T, test func(*testing.T, *lab.Scenario)) {
	lab.OnBothEngines(t, func(t *testing.T, s *lab.Scenario) {
		s.Provider("time")
		s.Must(s.NewOperator("--leader-elect", "--default-engine="+string(s.Engine)).Start())
		test(t, s)
	}, "--leader-elect")
}

func TestAStandbyTakesOverFromAKilledLeaderWithoutCreatingAgain(t *testing.T) {
	withStandby(t, func(t *testing.T, s *lab.Scenario) {
		settled := s.Put("TimeStatic", "settled", "provider: time")
		id := settled.AwaitReady().Status.ID
		cut := s.Put("TimeSleep", "cut", "provider: time, create_duration: 10m")
		awaitApply(cut)
		s.Operator.Stop(syscall.SIGKILL)

		cut.Await(v1alpha1.ReasonCreateOutcomeUnknown)
		equal(t, "the settled resource", settled.Recheck().Status.ID, id)
		s.Put("TimeStatic", "new", "provider: time").AwaitReady()
	})
}

func TestALeaderFrozenPastItsLeaseOverwritesNothing(t *testing.T) {
	withStandby(t, func(t *testing.T, s *lab.Scenario) {
		answered := s.Put("TimeSleep", "answered", "provider: time, create_duration: 15s")
		overtaken := s.Put("TimeSleep", "overtaken", "provider: time, create_duration: 15s")
		awaitApply(answered)
		awaitApply(overtaken)
		s.Operator.Signal(syscall.SIGSTOP)

		answered.Await(v1alpha1.ReasonCreateOutcomeUnknown)
		overtaken.Patch("spec: {create_duration: 0s}")
		overtaken.Await(v1alpha1.ReasonCreateOutcomeUnknown)
		approve(overtaken)
		version, stored := overtaken.AwaitReady().ResourceVersion, overtaken.Record().Raw().GetResourceVersion()

		s.Operator.Signal(syscall.SIGCONT)
		// The old leader's result is the answer to an intent that is still open, so it is kept.
		answered.AwaitReady()
		s.AwaitExit()
		equal(t, "the record that the new leader wrote", overtaken.Record().Raw().GetResourceVersion(), stored)
		equal(t, "the object that the new leader wrote", overtaken.Get().ResourceVersion, version)
		contains(t, s.Operator.Log(), "NOT saved")
	})
}

func TestMovingAProviderBetweenShardsUnderLoadDoublesNothing(t *testing.T) {
	s := lab.Quick(t, "--leader-elect")
	shards := []string{s.Shard + "b", s.Shard}
	s.Must(s.NewOperator("--shard="+shards[0], "--leader-elect", "--default-engine=Direct").Start())
	provider := s.KubernetesProvider()
	provider.Patch("spec: {concurrency: 1}") // so that work is still queued at each move

	var all []lab.Handle
	for move := range 4 {
		for i := range 15 {
			all = append(all, s.Put("KubernetesConfigMapV1", fmt.Sprintf("m%d-%d", move, i), "provider: kubernetes, metadata: {generate_name: made-, namespace: $NS}"))
		}
		all[len(all)-15].AwaitReady()
		moveTo(provider, shards[move%2])
		awaitServedBy(s, provider, shards[move%2])
	}
	for _, h := range all {
		h.AwaitReady()
	}
	equal(t, "the number of ConfigMaps", len(configMapsMade(s, "made-")), len(all))
	if here := s.Operations(`operation="apply"`); here == 0 || here == len(all) {
		t.Errorf("one shard made %d of the %d, so the load did not move", here, len(all))
	}
}

func TestAShardHandsAProviderOverOnlyOnceItsWorkHasEnded(t *testing.T) {
	s := lab.Quick(t, "--leader-elect")
	other := s.NewOperator("--shard="+s.Shard+"b", "--leader-elect", "--default-engine=Direct")
	s.Must(other.Start())
	provider := s.KubernetesProvider()
	claim := s.Put("KubernetesPersistentVolumeClaimV1", "claim", unboundClaim, "10m")
	awaitApply(claim)

	moveTo(provider, s.Shard+"b")
	provider.Await(v1alpha1.ReasonProgressing, "hand this over")
	provider.Recheck()
	equal(t, "the shard while the create runs", provider.Field("status.servedBy"), "lota-operator-"+s.Shard)
	bindClaim(s)
	claim.AwaitReady()
	awaitServedBy(s, provider, s.Shard+"b")

	// A shard that has stopped hands nothing over, but its Lease says that it is gone.
	other.Stop(syscall.SIGTERM)
	moveTo(provider, s.Shard)
	awaitServedBy(s, provider, s.Shard)
	equal(t, "the reason", claim.Recheck().Ready().Reason, v1alpha1.ReasonReady)
	equal(t, "the Events", fmt.Sprint(claim.Events()), "[Created]")
}

func TestAShardWhoseWatchLagsLeavesAnotherShardsObjectsAlone(t *testing.T) {
	t.Parallel()
	// A cluster of its own, since this counts the lagging shard's runs.
	s := lab.New(t).Prepare(t, "--shard=lagging")
	proxy := s.ThroughProxy()
	s.Must(s.NewOperator("--default-engine=Direct").Start())
	s.Provider("random", "resources: {include: [random_pet]}")
	awaitRun := func(act func()) {
		runs := func() float64 { return s.Metric("controller_runtime_reconcile_total", `controller="object"`) }
		before := runs()
		act()
		s.Eventually(func() error {
			if runs() == before {
				return errors.New("the lagging shard has not looked at the object")
			}
			return nil
		})
	}
	awaitRun(func() { s.Put("RandomPet", "first", "provider: random").AwaitReady() })

	proxy.Cut()
	// First only the watch of LotaProviders fails, and then every read of one.
	for i, refused := range []func(path, part string) bool{strings.HasSuffix, strings.Contains} {
		proxy.Refuse(func(r *http.Request) bool { return refused(r.URL.Path, "/lotaproviders") })
		name := fmt.Sprint("new", i)
		s.Put("LotaProvider", name, "name: random, version: 3.9.0, resources: {include: [random_pet]}, defaults: {onDelete: Block}").AwaitReady()
		pet := s.Handle("RandomPet", name)
		awaitRun(func() { pet.Put("provider: %s", name).AwaitReady() })
		awaitRun(func() { pet.Delete().Await(v1alpha1.ReasonDeletionBlocked) })
	}
	s.Operator.Stop(syscall.SIGTERM)
	for _, write := range proxy.Writes() {
		if strings.Contains(write, "/namespaces/") && !strings.HasSuffix(write, "/namespaces/"+harness.StateNamespace) { // any shard may label that
			t.Errorf("the lagging shard wrote: %s", write)
		}
	}
}

func moveTo(provider lab.Handle, shard string) {
	provider.Patch("metadata: {labels: {%s: %s}}", v1alpha1.LabelShard, shard)
}

func awaitServedBy(s *lab.Scenario, provider lab.Handle, shard string) {
	s.T.Helper()
	s.Eventually(func() error {
		if holder := provider.Field("status.servedBy"); holder != "lota-operator-"+shard {
			return fmt.Errorf("it is served by %q", holder)
		}
		return nil
	})
}
