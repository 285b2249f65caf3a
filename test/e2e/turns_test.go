//go:build long

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/lab"
)

func TestANamespaceOfSlowObjectsLeavesTurnsForOthersAndItsWaitingOnesSaySo(t *testing.T) {
	s := lab.Quick(t)
	s.Provider("time", "allowedNamespaces: ['*'], concurrency: 8")
	flood := s.NewNamespace()
	for i := range 9 {
		s.Handle("TimeSleep", fmt.Sprint("slow", i)).In(flood).Put("provider: $NS/time, create_duration: 10m")
	}
	s.AwaitOperations(`operation="plan"`, 6)
	s.Put("TimeSleep", "quick", "provider: time, create_duration: 0s").AwaitReady()
	s.Handle("TimeSleep", "slow8").In(flood).Await(v1alpha1.ReasonProgressing, "Waiting for a turn", "6 of one namespace")
}

// hanging starts a create that does not end until it is released, and returns its process.
func (p testProvider) hanging(name string) (h lab.Handle, pid string) {
	h = p.put("LotatestFault", name, "name: %s, on_create: hang", name)
	p.s.Eventually(func() error {
		if pid = strings.Join(p.lines(name), ""); pid == "" {
			return fmt.Errorf("%s has not begun", name)
		}
		return nil
	})
	return h, pid
}

func TestALongCreateFreezesNoOtherChangeAndNoneOverlapsIt(t *testing.T) {
	lab.OnBothEngines(t, func(t *testing.T, s *lab.Scenario) {
		p := withTestProvider(s, oneVersion, "", "concurrency: 2, process: {maxAge: 1s}")
		slow, pid := p.hanging("slow")
		time.Sleep(time.Second) // its process is now too old for new calls
		p.put("LotatestFault", "quick", "name: quick").AwaitReady()
		if len(p.lines("configured")) < 2 || !slices.Equal(p.lines("quick"), []string{pid}) {
			t.Fatalf("of the processes %v, %v made a change while %s was in one", p.lines("configured"), p.lines("quick"), pid)
		}

		p.Patch("spec: {schema: [{name: root, value: %q}, {name: token, value: another-token}]}", p.world)
		p.AwaitReady()
		// They are more than the turns that are left, so one that held its turn would keep the others silent.
		var waiting []lab.Handle
		for i := range 3 {
			waiting = append(waiting, p.put("LotatestFault", fmt.Sprint("waiting", i), "name: waiting%d", i))
		}
		for _, h := range waiting {
			h.Await(v1alpha1.ReasonProgressing, "earlier settings")
			equal(t, "the process that has made "+h.Name, strings.Join(p.lines(h.Name), ""), "")
		}
		p.touch("slow.release")
		for _, h := range append(waiting, slow) {
			h.AwaitReady()
		}
	})
}

func TestAModuleThatNeedsItsOwnProcessWaitsOutsideItsTurnForALongCreate(t *testing.T) {
	s := lab.Quick(t)
	p := withTestProvider(s, oneVersion, "", "")
	s.Module("app", "concurrency: 1, providers: [{name: lotatest, provider: test}], %s", lab.Files(`
		terraform {
		  required_providers {
		    lotatest = { source = "lota/lotatest" }
		  }
		}
		variable "name" {}
		variable "with_files" { default = false }
		resource "lotatest_fault" "this" {
		  name = var.name
		  zone = var.with_files ? "${path.module}/main.tf" : null
		}`))
	slow, _ := p.hanging("slow")
	time.Sleep(2 * time.Second) // the create is long by then
	own := s.App("own").Put("name: own, with_files: true")
	own.Await(v1alpha1.ReasonProgressing, "another of its processes", "files")
	s.App("warm").Put("name: warm").AwaitReady()
	equal(t, "the process that has made own", strings.Join(p.lines("own"), ""), "")
	p.touch("slow.release")
	own.AwaitReady()
	slow.AwaitReady()
}

func TestAnAccountThatWaitsForMemorySaysSoAndReadsOnlyItsOwnToken(t *testing.T) {
	s := lab.Quick(t, "--provider-memory=1Mi")
	p := withTestProvider(s, oneVersion, "", labelledTeams+`, dataSources: {include: [lotatest_probe]},
		env: [{name: IDENTITY, valueFrom: {serviceAccountToken: {name: "lota-{{ .namespace.labels.account }}", audience: test}}}]`)
	red, blue := s.NewTeam("red"), s.NewTeam("blue")
	put := func(team, kind, name, format string, args ...any) lab.Handle {
		return s.Handle(kind, name).InGroup(s.Namespace).In(team).Put("provider: $NS/test, "+format, args...)
	}
	awaitApply(put(red, "LotatestFault", "slow", "name: slow, on_create: hang"))
	quick := put(blue, "LotatestFault", "quick", "name: quick")
	quick.Await(v1alpha1.ReasonProgressing, "--provider-memory")
	p.touch("slow.release")
	quick.AwaitReady()

	// Only a provider that tells its environment gives the path away.
	probe := put(red, "DataLotatestProbe", "path", `variable: IDENTITY, writeSecret: {name: path}`)
	probe.AwaitReady()
	equal(t, "the path in the status", probe.Field("status.attributes.value"), "")
	path := s.Handle("Secret", "path").In(red).Data("value")
	put(blue, "DataLotatestProbe", "theft", "file: %q", path).Await(v1alpha1.ReasonPlanFailed, "permission denied")
}

func TestASlowObjectOfAProviderWithNoSettingsHoldsUpNoOtherNamespacesProvider(t *testing.T) {
	s := lab.Quick(t)
	other := s.NewNamespace()
	home := s.Provider("time")
	s.Handle("LotaProvider", "time").In(other).Put("name: time, version: %s", home.Field("spec.version")).AwaitReady()
	awaitApply(s.Put("TimeSleep", "slow", "provider: time, create_duration: 10m"))
	s.Handle("TimeSleep", "quick").In(other).Put("provider: time, create_duration: 0s").AwaitReady()
}
