package plugin_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

// repository is what Git would sync to any cluster: a login with a generated password, and an object of a module that takes a value from another object.
type repository struct{ password, login, prefix, module, app lab.Handle }

func syncRepository(s *lab.Scenario) repository {
	s.T.Helper()
	s.Provider("random", "resources: {include: [random_password, random_pet]}")
	s.PostgresProvider(`resources: {include: [postgresql_role]}, expectIDs: {postgresql_role: "{{ .arguments.name }}"}`)
	r := repository{
		password: s.Put("RandomPassword", "password", "provider: random, length: 24, special: false, writeSecret: {name: password}, lifecycle: {requireApproval: Never}"),
		login: s.Put("PostgresqlRole", "login", `provider: postgresql, name: $NS, login: true,
			valuesFrom: [{targetPath: password, resourceRef: {kind: RandomPassword, name: password, path: result}}]`),
		prefix: s.Put("RandomPet", "prefix", `provider: random, separator: ""`), app: s.App("app"),
	}
	r.module = s.Module("app", `providers: [{name: random, provider: random}], fixed: [{name: prefix, valueFrom: {resourceRef: {kind: RandomPet, name: prefix, path: id}}}], %s`, lab.Files(`
		variable "prefix" { type = string }
		resource "random_pet" "this" { prefix = var.prefix }
		output "name" { value = random_pet.this.id }`))
	return r
}

// awaitReady returns all that must be the same in every cluster.
func (r repository) awaitReady(s *lab.Scenario) string {
	s.T.Helper()
	for _, h := range []lab.Handle{r.password, r.login, r.prefix, r.module, r.app.Put("")} {
		h.AwaitReady()
	}
	s.Plant(s.Handle("Secret", "password").Data("result"))
	return fmt.Sprint(s.Handle("Secret", "password").Data("result"), r.app.Field("status.attributes.name"), s.SQL("postgres", "select oid || rolpassword from pg_authid where rolname = '$NS'"))
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

// runAdvice runs the last command in the message of an object's Ready condition.
func (u *user) runAdvice(h lab.Handle) {
	u.t.Helper()
	message := h.Get().Ready().Message
	output, err := u.program("/bin/sh", "-c", message[strings.LastIndex(message, "kubectl "):]).CombinedOutput()
	if err != nil {
		u.t.Fatalf("the advice in %q fails: %s", message, output)
	}
}

func TestASecondClusterTakesOverAFolder(t *testing.T) {
	t.Parallel()
	folder, key := t.TempDir(), lab.NewKey(t)
	s := moveToAnotherCluster(t, "file://"+folder, key, nil)
	getStateWithoutLOTA(userOf(t, s), s, folder, key)
}

// moveToAnotherCluster returns the second one.
func moveToAnotherCluster(t *testing.T, url, key string, env []string) *lab.Scenario {
	flags := []string{"--await-init", "--state-store=" + url, "--state-key-file=" + key}
	first := lab.New(t).Prepare(t, flags...)
	second := first.Twin(flags...)
	first.Operator.Env, second.Operator.Env = append(first.Operator.Env, env...), append(second.Operator.Env, env...)
	first.Must(first.Operator.Start())
	old := syncRepository(first)
	userOf(t, first).lota("state", "init")
	before := old.awaitReady(first)
	roles := killInTheMiddleOfApplies(first)

	second.Must(second.Operator.Start())
	u, now := userOf(t, second), syncRepository(second)
	now.login.Await(v1alpha1.ReasonStandby, "It needs no change")
	putRoles(second)[0].Await(v1alpha1.ReasonStandby, "Its plan is to update")
	wantIn(t, u.lota("state", "status").out, "Role: Standby", "kubectl lota state takeover")
	wantIn(t, u.refused("nothing was taken over", "state", "takeover").err, "1 to update")
	wantEqual(t, "the standby's applies", second.Operations(`operation="apply"`), 0)
	wantIn(t, u.lota("state", "takeover", "--yes").out, "Role: Active", "(this cluster)")
	wantEqual(t, "the password, the module's output and the login", now.awaitReady(second), before)
	for _, role := range putRoles(second) {
		role.AwaitReady()
	}
	const made = "select rolname || rolcanlogin from pg_roles where rolname like 'moved%%' order by 1"
	wantEqual(t, "the roles", second.SQL("postgres", made), "moved0true,moved1true,moved2true,moved3true")

	first.Must(first.Operator.Start())
	for _, h := range append(roles, old.app, old.login, old.password, old.module, old.prefix) {
		h.Delete().AwaitGone()
	}
	wantEqual(t, "the former owner's applies", first.Operations(`operation="apply"`), 0)
	now.login.Recheck()
	wantEqual(t, "all that after the first cluster is torn down", now.awaitReady(second)+second.SQL("postgres", made), before+"moved0true,moved1true,moved2true,moved3true")
	wantEqual(t, "the lag, the errors and the ownership", fmt.Sprint(second.Metric("lota_store_lag"), second.Metric("lota_store_errors"), second.Metric("lota_store_owned")), "0 0 1")
	return second
}

func putRoles(s *lab.Scenario) (roles []lab.Handle) {
	for i := range 4 {
		roles = append(roles, s.Put("PostgresqlRole", fmt.Sprint("moved", i), "provider: postgresql, name: moved%d, login: true", i))
	}
	return roles
}

// killInTheMiddleOfApplies has PostgreSQL hold up an update and three creates.
func killInTheMiddleOfApplies(s *lab.Scenario) []lab.Handle {
	s.Put("PostgresqlRole", "moved0", "provider: postgresql, name: moved0").AwaitReady()
	go func() {
		_, _ = s.Postgres.Query(s.Context(), "postgres", "do $$ begin lock table pg_authid in share mode; perform pg_sleep(600); end $$") // it is ended below
	}()
	s.AwaitSQL("select count(*) from pg_stat_activity where wait_event = 'PgSleep'", "1")
	roles := putRoles(s)
	s.Eventually(func() error {
		for _, role := range roles {
			if record := role.Stored(); record == nil || !record.Facts().Unfinished {
				return errors.New("not every apply has begun")
			}
		}
		return nil
	})
	s.AwaitSQL("select count(*) > 0 from pg_stat_activity where wait_event_type = 'Lock'", "t")
	s.Operator.Stop(syscall.SIGKILL)
	s.SQL("postgres", "select pg_terminate_backend(pid) from pg_stat_activity where wait_event = 'PgSleep'")
	return roles
}

// getStateWithoutLOTA runs the manual's commands, and has Terraform plan against what they give.
func getStateWithoutLOTA(u *user, s *lab.Scenario, folder, key string) {
	manual, err := os.ReadFile(harness.Root("docs", "backup.md"))
	u.must(err)
	commands := regexp.MustCompile("(?s)### Without LOTA.*?```sh\n(.*?)```").FindSubmatch(manual)[1]
	u.must(errors.Join(os.Symlink(folder, u.path("store")), os.Symlink(key, u.path("key.txt"))))
	if output, err := u.program("/bin/sh", "-ec", strings.ReplaceAll(string(commands), "my-team", s.Namespace)).CombinedOutput(); err != nil {
		u.t.Fatalf("the manual's commands: %v: %s", err, output)
	}
	u.write("main.tf", `
		resource "random_password" "this" {
		  length  = 24
		  special = false
		}`)
	u.cli("terraform", "", "init")
	wantIn(u.t, u.cli("terraform", "", "plan"), "No changes.")
	wantIn(u.t, u.read("terraform.tfstate"), s.Handle("Secret", "password").Data("result"))
}

func TestARebuiltClusterWaitsForItsBackupInWhateverOrderThingsCome(t *testing.T) {
	t.Parallel()
	key := lab.NewKey(t)
	first := lab.New(t).Start(t, "--default-engine=Direct")
	old, u := syncRepository(first), userOf(t, first)
	before, backup := old.awaitReady(first), u.path("lota.age")
	wantIn(t, u.lota("state", "backup", backup, "--state-key-file", key).out, "4 records")
	u.refused("is ever overwritten", "state", "backup", backup, "--state-key-file", key)
	mark := "kubectl create -n lota-system configmap lota-installation --from-literal=initialized=" + first.Kubectl("get", "namespace", "lota-system", "-o=jsonpath={.metadata.uid}")
	first.Operator.Stop(syscall.SIGKILL)

	second := first.Twin("--default-engine=Direct", "--await-init")
	second.Must(second.Operator.Start())
	now, u := syncRepository(second), userOf(t, second)
	now.prefix.Await(v1alpha1.ReasonNewInstallation, "Its plan is to create")

	// Another tool's restore has brought the old cluster's mark and one record. Then the store turns out to be the wrong one.
	second.Operator.Stop(syscall.SIGTERM)
	second.Kubectl("delete", "-n", "lota-system", "configmap", "lota-installation")
	second.Kubectl(strings.Fields(mark)[1:]...)
	record := old.password.Record().Raw()
	record.SetUID("")
	record.SetResourceVersion("")
	second.Must(second.Client.Create(t.Context(), record))
	empty := t.TempDir()
	for _, flags := range [][]string{{"--state-store=file://" + empty, "--state-key-file=" + key}, {"--state-store=", "--state-key-file="}} {
		second.Operator.Args = append(second.Operator.Args, flags...)
		second.Restart(syscall.SIGTERM)
		wantEqual(t, "the reason", now.prefix.Recheck().Ready().Reason, v1alpha1.ReasonNewInstallation)
	}
	files, _ := filepath.Glob(filepath.Join(empty, "*", "*"))
	wantEqual(t, "the files in the wrong store", len(files), 0)

	u.refused("key file lacks", "state", "restore", backup, "--state-key-file", lab.NewKey(t))
	whole, err := os.ReadFile(backup)
	u.must(err)
	u.refused("nothing was restored", "state", "restore", u.write("short.age", string(whole[:len(whole)-1])), "--state-key-file", key)
	wantIn(t, u.lota("state", "status").out, "Role: NewInstallation")
	wantIn(t, u.lota("state", "restore", backup, "--state-key-file", key).out, "3 records are restored")
	wantEqual(t, "the password, the module's output and the login", now.awaitReady(second), before)
	wantEqual(t, "the applies", second.Operations(`operation="apply"`), 0)
	now.password.Await(v1alpha1.ReasonReady, "restored from a copy")
}

func TestARecordThatIsOverwrittenInPlacePublishesNoDeadPasswordAndReplaysNoApproval(t *testing.T) {
	s := lab.Quick(t)
	u, out := userOf(t, s), s.Handle("Secret", "out")
	s.Provider("random")
	password := s.Put("RandomPassword", "password", "provider: random, length: 24, writeSecret: {name: out}")
	password.AwaitReady()
	password.Patch("spec: {length: 25}")
	password.Await(v1alpha1.ReasonAwaitingApproval)
	backup, dead := password.Record().Raw(), out.Data("result")
	u.lota("approve", "randompassword/password", "--yes")
	current := out.Data("result")

	backup.SetResourceVersion("")
	s.Must(s.Client.Update(t.Context(), backup))
	password.Recheck()
	wantEqual(t, "the password in use", out.Data("result") == current, true)
	password.Await(v1alpha1.ReasonStateMayBeOld, "has other values")
	u.runAdvice(password)
	password.Await(v1alpha1.ReasonAwaitingApproval, "is for another plan")
	password.Patch("spec: {length: 24}")
	password.AwaitReady()
	wantEqual(t, "the password that was accepted", out.Data("result") == dead, true)
}

func TestAStoreThatCannotBeUsedSaysWhyAndItsKeyCanBeRotated(t *testing.T) {
	t.Parallel()
	s := lab.Shared(t).Prepare(t)
	u, own, folder, oldKey, newKey := userOf(t, s), "--state-namespace="+s.NewNamespace(), filepath.Join(t.TempDir(), "store"), lab.NewKey(t), lab.NewKey(t)
	s.Operator.Args = append(s.Operator.Args, "--default-engine=Direct", own, "--state-store=file://"+folder, "--state-key-file="+oldKey)
	s.Must(s.Operator.Start())
	s.Provider("random")
	pet := s.Put("RandomPet", "pet", "provider: random, lifecycle: {requireApproval: Never, onDelete: Retain}")
	pet.Await(v1alpha1.ReasonStoreUnavailable, "no such file or directory")
	wantEqual(t, "errors are counted", s.Metric("lota_store_errors_total") > 0, true)
	u.must(os.Mkdir(folder, 0o700))
	first := pet.AwaitReady().Status.ID

	s.Operator.Args = append(s.Operator.Args, "--state-key-file="+newKey)
	s.Restart(syscall.SIGTERM)
	wantEqual(t, "the check under the wrong key", pet.Recheck().IsReady(), true)
	pet.Patch("spec: {length: 3}")
	pet.Await(v1alpha1.ReasonStoreUnavailable, "key file lacks")
	wantIn(t, u.lota("state", "status", own).out, "Role: Unknown", "Trouble:", "key file lacks")

	both, err := u.program("/bin/cat", newKey, oldKey).Output()
	u.must(err)
	s.Operator.Args = append(s.Operator.Args, "--state-key-file="+u.write("both.txt", "\ufeff"+strings.ReplaceAll(string(both), "\n", "\r\n")))
	s.Restart(syscall.SIGTERM)
	wantEqual(t, "the pet is new", pet.AwaitReady().Status.ID != first, true)
	versions := itemsIn[state.Version](t, u.lota("state", "versions", "randompet/pet", own, "-o", "json").out)
	wantEqual(t, "the versions", fmt.Sprint(len(versions), versions[2].Number, versions[2].Holds), "4 21 resource")
	newest, _ := filepath.Glob(filepath.Join(folder, "records", "*", "*", "pet", "*4.age"))
	u.must(u.program(harness.Tool("age"), "--decrypt", "--identity", newKey, newest[0]).Run())

	s.Kubectl("patch", "randompet/pet", "--type=merge", "-p", `{"spec":{"lifecycle":{"requireApproval":"OnReplace"}}}`)
	pet.AwaitReady()
	u.refused("no version 9", "state", "rollback", "randompet/pet", "--to", "9", own)
	u.lota("state", "rollback", "randompet", "pet", "--to", "2", own)
	wantEqual(t, "the id after the rollback", pet.Await(v1alpha1.ReasonAwaitingApproval).Status.ID, first)

	pet.Delete().AwaitGone()
	u.lota("records", "forget", state.SecretName(pet.Key), own)
	wantIn(t, u.lota("state", "versions", "RandomPet/pet", own).out, "the record was removed")
}
