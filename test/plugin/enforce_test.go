//go:build long

package plugin_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

func TestATenantWithEditGetsPastNothingThatIsEnforced(t *testing.T) {
	t.Parallel()
	s := lab.New(t).Start(t)
	team := s.NewNamespace()
	s.Kubectl("apply", "-f", harness.Root("config", "rbac", "rbac.yaml"), "--namespace=lota-system")
	s.Kubectl("create", "rolebinding", "edit", "-n", team, "--clusterrole=edit", "--user=tenant")
	s.Kubectl("create", "rolebinding", "view", "-n", team, "--clusterrole=view", "--group=sre")
	s.Kubectl("create", "rolebinding", "sre", "--clusterrole=lota-approver", "--group=sre")
	s.Provider("random", "allowedNamespaces: ['*'], resources: {include: [random_pet]}, enforce: {requireApproval: Always, approvers: [{kind: Group, name: sre}]}")
	tenant, alice := userOf(t, s), userOf(t, s)
	tenant.flags, alice.flags = []string{"-n", team, "--as=tenant"}, []string{"-n", team, "--as=alice", "--as-group=sre"}
	asTenant := func(stdin string, args ...string) string {
		output, err := s.Cluster.Kubectl(s.Context(), stdin, append(args, "--as=tenant")...)
		return fmt.Sprint(output, err)
	}

	pet := s.Handle("RandomPet", "pet").In(team).Put("provider: $NS/random, length: 2, lifecycle: {requireApproval: Never, autoApprove: [length]}")
	waiting := pet.Await(v1alpha1.ReasonAwaitingApproval)
	if conditions := waiting.Status.Conditions; meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionStalled) || !meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionReconciling) {
		t.Errorf("to kstatus, a wait for a person is not in progress: %v", conditions)
	}
	approval := func(namespace, user, groups string) string {
		o := pet.Get()
		return fmt.Sprintf(`{apiVersion: lotaprovider.lota-operator.io/v1alpha1, kind: LotaApproval, metadata: {generateName: a-, namespace: %s},
			spec: {object: {group: %s, kind: RandomPet, namespace: %s, name: pet, uid: %s}, planID: %s, user: %s, groups: [%s]}}`, namespace, pet.Group, team, o.UID, o.Status.Plan.ID, user, groups)
	}
	s.Eventually(func() error { // until the roles are aggregated
		_, err := alice.try("plan", "randompet/pet")
		return err
	})
	tenant.refused("only an approver", "approve", "randompet/pet", "--yes")
	wantIn(t, asTenant("", "annotate", "-n", team, "randompet/pet", v1alpha1.AnnotationApprove+"="+waiting.Status.Plan.ID), "annotated")
	pet.Await(v1alpha1.ReasonAwaitingApproval, "annotation does not count")
	wantIn(t, asTenant(approval(team, "tenant", ""), "create", "-f", "-"), "forbidden")
	wantIn(t, asTenant("", "patch", "-n", team, "randompet/pet", "--subresource=status", "--type=merge", "-p", `{"status":{"plan":null}}`), "forbidden")

	s.Kubectl("create", "rolebinding", "mistake", "--clusterrole=lota-approver", "--user=tenant")
	s.Eventually(func() error {
		if said := asTenant(approval(s.Namespace, "alice", "sre"), "create", "-f", "-"); !strings.Contains(said, "name of whoever creates it") {
			return fmt.Errorf("a forged name gives %s", said)
		}
		return nil
	})
	wantIn(t, asTenant(approval(s.Namespace, "tenant", "sre"), "create", "-f", "-"), "no group that they are not in")
	tenant.refused("tenant is no approver", "approve", "randompet/pet", "--yes")
	wantEqual(t, "the pet", pet.Field("status.id"), "")

	alice.lota("approve", "randompet/pet", "--yes")
	wantIn(t, tenant.lota("history", "randompet/pet").out, waiting.Status.Plan.ID+" alice")
	wantIn(t, tenant.lota("show", waiting.Status.Plan.ID).out, "Approved by: alice", "length = 2")
	wantIn(t, asTenant("", "label", "-n", team, "lotaruns", "--all", "a=b"), "forbidden")
	wantIn(t, asTenant("", "delete", "-n", team, "lotaruns", "--all"), "forbidden")

	pet.Patch("spec: {length: 3}")
	pet.Await(v1alpha1.ReasonAwaitingApproval)
	alice.lota("approve", "randompet/pet", "--yes")
	pet.Patch("spec: {length: 2}")
	pet.Await(v1alpha1.ReasonAwaitingApproval)
	alice.lota("approve", "randompet/pet", "--yes")
	pet.Patch("spec: {length: 3}") // as it was approved before
	next := pet.Await(v1alpha1.ReasonAwaitingApproval)
	_, err := s.Cluster.Kubectl(s.Context(), "", "patch", "-n", s.Namespace, strings.Fields(s.Kubectl("get", "lotaapprovals", "-o=name"))[0], "--type=merge",
		"-p", `{"spec":{"planID":"`+next.Status.Plan.ID+`"}}`)
	wantIn(t, fmt.Sprint(err), "immutable")

	s.Kubectl("patch", "validatingadmissionpolicybinding", v1alpha1.CallerPolicy, "--type=merge", "-p", `{"spec":{"validationActions":["Audit"]}}`)
	time.Sleep(3 * time.Second) // so that the approval is younger than that
	wantIn(t, asTenant(approval(s.Namespace, "alice", "sre"), "create", "-f", "-"), "created")
	pet.Await(v1alpha1.ReasonAwaitingApproval, "lets a false approval pass")
	s.Kubectl("delete", "validatingadmissionpolicy", v1alpha1.CallerPolicy)
	alice.refused("is missing", "approve", "randompet/pet", "--yes")
	s.Kubectl("apply", "--server-side", "--force-conflicts", "-f", harness.Root("config", "rbac", "callers.yaml"))
	wantIn(t, pet.Recheck().Ready().Message, "older than the admission policy")
	wantEqual(t, "the pet", pet.Get().Status.ID, next.Status.ID)
}

func TestTheGuideToAReleaseWorks(t *testing.T) {
	t.Parallel()
	c := openCookbook(t, lab.New(t).Start(t), "releases.md")
	c.next("kind: LotaModule")
	wantIn(t, c.next("kubectl lota plan"), "Each of 4 Nickname objects", "Plan: 4 to add, 0 to change, 0 to destroy.")
	wantIn(t, c.next("rollout status"), "From revision 1 to 2: AwaitingApproval", "2 of 2", "0 of 2")
	wantIn(t, c.next("rollout approve"), "4 of 4 objects are on revision 2")
	wantIn(t, c.next("kubectl lota show"), "Approved by: admin (unverified)", "Revision: 2", "random_id.suffix: Creation complete")
	wantIn(t, c.next("rollout undo"), "4 of 4 objects are on revision 1")
	wantEqual(t, "the blocks that are left", len(c.blocks), 0)
}

func TestARolloutGoesOnAfterATakeoverWithTheFilesFromTheStore(t *testing.T) {
	t.Parallel()
	flags := []string{"--state-store=file://" + t.TempDir(), "--state-key-file=" + lab.NewKey(t)}
	first := lab.New(t).Start(t, flags...)
	second := first.Twin(append(flags, "--data-dir="+t.TempDir())...)
	serve := func(s *lab.Scenario, version string) {
		s.Module("app", "rollout: {waves: [{selector: {matchLabels: {env: dev}}}, {approval: true}]}, %s",
			lab.Files(`variable "note" { default = "" }
				resource "terraform_data" "this" { input = "`+version+`${var.note}" }
				output "version" { value = terraform_data.this.output }`)).AwaitReady()
	}
	put := func(s *lab.Scenario, name, spec string) lab.Handle {
		s.Apply(manifest(s.App(name), "labels: {env: "+name+"}", spec))
		s.App(name).AwaitReady()
		return s.App(name)
	}
	serve(first, "one")
	put(first, "dev", "")
	put(first, "prod", "")
	serve(first, "two")
	wantIn(t, userOf(t, first).lota("rollout", "status", "app", "--wait").out, "AwaitingApproval", "1 of 2 objects")
	first.Operator.Stop(syscall.SIGKILL)

	second.Must(second.Operator.Start())
	u := userOf(t, second)
	serve(second, "two")
	u.lota("state", "takeover", "--yes")
	second.Handle("LotaModule", "app").Await(v1alpha1.ReasonReady, "waits, for up to an hour", "/prod")
	put(second, "dev", "")
	prod := put(second, "prod", "note: '!'")
	wantEqual(t, "the version of an edit in prod", prod.Field("status.attributes.version"), "one!")
	second.Handle("LotaModule", "app").Await(v1alpha1.ReasonReady, "rollout approve")
	wantIn(t, u.lota("rollout", "approve", "app", "--yes", "--wait").out, `"one!" -> "two!"`, "2 of 2 objects are on revision 2")
}
