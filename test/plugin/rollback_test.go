//go:build long

package plugin_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/lab"
)

const (
	withRandom = "providers: [{name: random, provider: random}], %s"
	// The second version has one more resource, whose id nothing can tell.
	firstKey  = `resource "random_id" "first" { byte_length = 4 }`
	secondKey = firstKey + "\n" + `resource "random_id" "second" { byte_length = 4 }`
)

func release(u *user, s *lab.Scenario, main string) {
	s.Module("app", withRandom, lab.Files(main)).AwaitReady()
	wantIn(u.t, u.lota("rollout", "status", "app", "--wait").out, "Complete")
}

func TestARecordFromBeforeARolloutMakesNothingASecondTimeUnasked(t *testing.T) {
	s := lab.Quick(t)
	s.Provider("random")
	s.Module("app", withRandom, lab.Files(firstKey)).AwaitReady()
	app := s.App("app").Put("lifecycle: {requireApproval: Never}")
	app.AwaitReady()
	backup := app.Record().Raw()
	release(userOf(t, s), s, secondKey)

	s.Operator.Stop(syscall.SIGTERM)
	app.Record().Delete()
	backup.SetResourceVersion("")
	s.Must(s.Client.Create(t.Context(), backup))
	s.Must(s.Operator.Start())
	app.Await(v1alpha1.ReasonAwaitingApproval, "random_id.second", "its record was restored")
}

// withFolderStore starts an operator with a state namespace of its own, and returns the flag that names that.
func withFolderStore(t *testing.T) (s *lab.Scenario, flag, folder string) {
	t.Parallel()
	s, folder = lab.Shared(t).Prepare(t), t.TempDir()
	flag = "--state-namespace=" + s.NewNamespace()
	s.Operator.Args = append(s.Operator.Args, flag, "--state-store=file://"+folder, "--state-key-file="+lab.NewKey(t))
	s.Must(s.Operator.Start())
	s.Provider("random")
	return s, flag, folder
}

func newestVersion(u *user, name, flag string) string {
	return regexp.MustCompile(`\n(\d+) `).FindStringSubmatch(u.lota("state", "versions", name, flag).out)[1]
}

// damageNewestVersion cuts that of the record called app short, in a store's folder.
func damageNewestVersion(s *lab.Scenario, folder, kind string) {
	versions, err := filepath.Glob(filepath.Join(folder, "records", s.Namespace, kind+".*", "app", "*.age"))
	s.Must(err)
	s.Must(os.Truncate(versions[len(versions)-1], 250))
}

func TestARollbackLeavesAnObjectOnItsRevision(t *testing.T) {
	s, own, _ := withFolderStore(t)
	u := userOf(t, s)
	s.Module("app", withRandom, lab.Files(firstKey)).AwaitReady()
	app := s.App("app").Put("")
	app.AwaitReady()
	name := "app." + app.Group + "/app"
	before := newestVersion(u, name, own)
	release(u, s, secondKey)
	u.lota("state", "rollback", name, "--to", before, own)
	wantEqual(t, "the revision", app.Await(v1alpha1.ReasonAwaitingApproval, "random_id.second", "its record was restored").Status.Revision, "2")
}

func TestARollbackOfADamagedRecordGetsPastNoApprovalOfItsWave(t *testing.T) {
	s, own, folder := withFolderStore(t)
	const waves = "rollout: {waves: [{selector: {matchLabels: {wave: first}}}, {approval: true}]}, "
	const note = "variable \"note\" { default = \"\" }\noutput \"note\" { value = var.note }\n"
	u := userOf(t, s)
	s.Module("app", waves+withRandom, lab.Files(note+firstKey)).AwaitReady()
	app := s.App("app").Put("")
	app.AwaitReady()
	name := "app." + app.Group + "/app"
	good := newestVersion(u, name, own)
	app.Put("note: edited").AwaitReady()
	app.Put("lifecycle: {suspend: true}").Await(v1alpha1.ReasonSuspended)
	s.Module("app", waves+withRandom, lab.Files(note+secondKey)).AwaitReady()
	wantIn(t, u.lota("rollout", "status", "app", "--wait").out, "Complete")

	s.Operator.Stop(syscall.SIGTERM)
	damageNewestVersion(s, folder, "App")
	s.Kubectl("patch", "secret", "--namespace="+strings.TrimPrefix(own, "--state-namespace="), app.Record().Name, "--type=json", `--patch=[{"op": "remove", "path": "/data"}]`)
	s.Must(s.Operator.Start())
	u.lota("state", "rollback", name, "--to", good, own)
	wantEqual(t, "the revision", app.Put("").AwaitReady().Status.Revision, "1")
}

func TestADamagedRecordOfALotaModuleCanBeRolledBackAsItsStatusSays(t *testing.T) {
	s, own, folder := withFolderStore(t)
	u, module := userOf(t, s), s.Module("app", withRandom, lab.Files(firstKey))
	s.App("app").Put("").AwaitReady()
	release(u, s, secondKey)
	s.Operator.Stop(syscall.SIGTERM)
	damageNewestVersion(s, folder, "Rollout")
	s.Kubectl("delete", "secrets", "--namespace="+strings.TrimPrefix(own, "--state-namespace="), "--selector=lota-operator.io/state")
	s.Must(s.Operator.Start())

	advice := regexp.MustCompile(`kubectl lota state versions (-n \S+ \S+ app)`).FindStringSubmatch(module.Await(v1alpha1.ReasonStateLost, "state versions").Ready().Message)
	record := append(strings.Fields(advice[1]), own)
	wantIn(t, u.lota(append([]string{"state", "versions"}, record...)...).out, "damaged")
	u.lota(append([]string{"state", "rollback", "--to=1"}, record...)...)
	module.AwaitReady()
}

func TestARunThatEndsWhileTheStoreIsAwayGetsThereLater(t *testing.T) {
	t.Parallel()
	// In the shared cluster, the operator of another test could take the run into its own store.
	folder := t.TempDir()
	s := lab.New(t).Start(t, "--state-store=file://"+folder, "--state-key-file="+lab.NewKey(t))
	s.Module("app", "allowProvisioners: true, %s", lab.Files("resource \"terraform_data\" \"this\" {\n provisioner \"local-exec\" { command = \"sleep 4\" }\n}"))
	app := s.App("app").Put("")
	awaitRun := func(outcome v1alpha1.Outcome) {
		s.Eventually(func() error {
			if s.Kubectl("get", "lotaruns", "--output=name", "--selector="+v1alpha1.LabelOutcome+"="+string(outcome)) == "" {
				return fmt.Errorf("no run is %s", outcome)
			}
			return nil
		})
	}
	awaitRun(v1alpha1.OutcomeRunning)
	s.Must(os.Rename(folder, folder+"-away"))
	app.Await(v1alpha1.ReasonStoreUnavailable)
	awaitRun(v1alpha1.OutcomeSucceeded)
	s.Must(os.Rename(folder+"-away", folder))
	s.Eventually(func() error {
		if kept, _ := filepath.Glob(filepath.Join(folder, "runs", "*", "*", "app", "*.age")); len(kept) != 1 {
			return fmt.Errorf("the store has the runs %v", kept)
		}
		return nil
	})
}
