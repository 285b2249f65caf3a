//go:build long

package e2e

import (
	"errors"
	"slices"
	"syscall"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

// releases are the commits whose records and objects must keep working: one for each format of the record.
var releases = []struct {
	commit     string
	hasModules bool
}{{"769c0b5", false}, {"763964e", true}}

func TestAnUpgradeUnderLiveObjectsChangesNothingAndKeepsEveryHold(t *testing.T) {
	for _, release := range releases {
		old := lab.BuildRelease(t, release.commit)
		for _, engine := range []string{"Workspace", "Direct"} {
			t.Run(release.commit+"/"+engine, func(t *testing.T) {
				t.Parallel()
				upgrade(t, lab.New(t).Prepare(t, "--default-engine="+engine), old, release.hasModules)
			})
		}
	}
}

func upgrade(t *testing.T, s *lab.Scenario, old string, hasModules bool) {
	current := s.Operator.Program
	s.Operator.Program = old
	proxy := s.ThroughProxy()
	s.PostgresProvider()
	s.Provider("random")
	s.SQL("postgres", "create role adopted")
	s.SQL("postgres", "create role unmatched")
	ready := s.Put("PostgresqlRole", "ready", "provider: postgresql, name: ready, writeSecret: {name: out}")
	adopted := s.Put("PostgresqlRole", "adopted", "provider: postgresql, name: adopted, lifecycle: {importID: adopted}")
	unmatched := s.Put("PostgresqlRole", "unmatched", "provider: postgresql, name: unmatched, login: true, lifecycle: {importID: unmatched}")
	chunked := s.Put("RandomBytes", "chunked", "provider: random, length: 1000000")
	waiting, cutOff := s.Put("RandomPet", "waiting", "provider: random"), s.Handle("PostgresqlRole", "cut-off")
	for _, h := range []lab.Handle{ready, adopted, chunked, waiting} {
		h.AwaitReady()
	}
	waiting.Patch("spec: {length: 3}")
	oldID := waiting.Await(v1alpha1.ReasonAwaitingApproval).Status.Plan.ID
	unmatched.Await(v1alpha1.ReasonAwaitingApproval)
	crashAt(s, proxy, updatesASecret, func() { cutOff.Put("provider: postgresql, name: cut_off") })
	cutOff.Await(v1alpha1.ReasonCreateOutcomeUnknown)
	all, toApprove := []lab.Handle{ready, adopted, unmatched, chunked, waiting, cutOff}, []lab.Handle{waiting, unmatched}
	if hasModules {
		settled, shrunk, killed := objectsOfAModule(s)
		all, toApprove = append(all, settled, shrunk, killed), append(toApprove, shrunk)
	}

	// What a user sees of each object, and each resource as it is.
	look := func() string {
		seen := document.List{s.SQL("postgres", "select rolname || xmin from pg_authid order by 1"), s.Handle("Secret", "out").Field("metadata.resourceVersion")}
		for _, h := range all {
			o, stored := h.Recheck(), h.Stored()
			seen = append(seen, h.Name, o.Ready().Reason, o.Status.ID, o.Status.Resources, stored.Facts().Adopted, stored.Digest(stored.State()), len(stored.Chunks))
			if plan := o.Status.Plan; plan != nil {
				seen = append(seen, plan.Action, plan.Changes, planOf(h))
			}
		}
		return string(document.Marshal(seen))
	}
	before := look()
	if len(chunked.Stored().Chunks) == 0 {
		t.Fatal("the large state has no chunks")
	}
	s.Operator.Program, s.Operator.Args = current, append(s.Operator.Args, "--await-init") // an upgrade in place does not wait
	s.Restart(syscall.SIGTERM)
	equal(t, "what is seen after the upgrade", look(), before)
	equal(t, "the applies", s.Operations(`operation="apply"`), 0)

	// An id from before did not cover the causes of its wait.
	waiting.Annotate(v1alpha1.AnnotationApprove, oldID)
	waiting.Await(v1alpha1.ReasonAwaitingApproval, "is for another plan")
	for _, h := range toApprove {
		approve(h)
		h.AwaitReady()
	}
	follow(s, cutOff, "importID", "THE-ID", "cut_off")
	cutOff.AwaitReady()
	ready.Patch("spec: {login: true}")
	ready.AwaitReady()
	adopted.Patch("spec: {login: true}")
	adopted.Await(v1alpha1.ReasonAwaitingApproval, "first change")
	if hasModules {
		s.App("killed").Await(v1alpha1.ReasonCreateOutcomeUnknown, "time_sleep.this")
		s.App("settled").Delete().AwaitGone()
		equal(t, "the roles of the deleted object", s.SQL("postgres", "select count(*) from pg_roles where rolname like 'settled%%'"), "0")
	}
}

// objectsOfAModule returns one that is Ready, one whose plan waits, and one whose create was cut off.
func objectsOfAModule(s *lab.Scenario) (settled, shrunk, killed lab.Handle) {
	s.Provider("time")
	s.Module("app", "providers: [{name: postgresql, provider: postgresql}, {name: time, provider: time}], %s", lab.Files(needsPostgres+`
		variable "name" { type = string }
		variable "roles" { default = 2 }
		variable "sleep" { default = "0s" }
		resource "postgresql_role" "this" {
		  count = var.roles
		  name  = "${var.name}${count.index}"
		}
		resource "time_sleep" "this" {
		  depends_on      = [postgresql_role.this]
		  create_duration = var.sleep
		}`))
	settled, shrunk = s.App("settled").Put("name: settled"), s.App("shrunk").Put("name: shrunk")
	settled.AwaitReady()
	shrunk.AwaitReady()
	shrunk.Put("name: shrunk, roles: 1").Await(v1alpha1.ReasonAwaitingApproval)
	killed = s.App("killed").Put("name: killed, sleep: 10m")
	s.Eventually(func() error {
		if r := killed.Stored(); r == nil || !slices.Contains(r.Facts().InDoubt(), "time_sleep.this") {
			return errors.New("the slow create has not begun")
		}
		return nil
	})
	s.Restart(syscall.SIGKILL)
	killed.Await(v1alpha1.ReasonCreateOutcomeUnknown)
	return settled, shrunk, killed
}

func TestAnUpgradeThatComesWithANewVersionOfAModuleRollsThatOut(t *testing.T) {
	t.Parallel()
	s := lab.New(t).Prepare(t)
	current := s.Operator.Program
	s.Operator.Program = lab.BuildRelease(t, releases[1].commit)
	s.Must(s.Operator.Start())
	files := func(version string) string { return lab.Files(`output "version" { value = "` + version + `" }`) }
	module := s.Module("app", "%s", files("one"))
	module.AwaitReady()
	awake, asleep := s.App("awake").Put(""), s.App("asleep").Put("")
	awake.AwaitReady()
	asleep.AwaitReady()
	asleep.Patch("spec: {lifecycle: {suspend: true}}")
	s.Operator.Stop(syscall.SIGTERM)
	s.Kubectl("apply", "--server-side", "--force-conflicts", "-k", harness.Root("config", "crd"))
	s.Module("app", "rollout: {waves: [{approval: true}]}, %s", files("two"))

	s.Operator.Program = current
	s.Must(s.Operator.Start())
	module.Await(v1alpha1.ReasonReady, "The plans of 1 wait")
	equal(t, "the revision before the approval", awake.Recheck().Status.Revision+awake.Field("status.attributes.version"), "1one")
	module.Annotate(v1alpha1.AnnotationApprove, module.Field("status.rollout.approvalID"))
	s.Eventually(func() error {
		if phase := module.Field("status.rollout.phase"); phase != string(v1alpha1.RolloutComplete) || awake.Field("status.attributes.version") != "two" {
			return errors.New("the rollout is " + phase)
		}
		return nil
	})
	asleep.Patch("spec: {lifecycle: {suspend: false}}")
	module.Await(v1alpha1.ReasonReady, "The plans of 1 wait")
	equal(t, "the revision of the one that was passed over", asleep.AwaitReady().Status.Revision+asleep.Field("status.attributes.version"), "1one")
}
