package deploy

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

const operatorUser = "system:serviceaccount:" + operatorNamespace + ":lota-operator"

// installation is a way to put the operator into a cluster, and to take it out.
type installation struct {
	install, uninstall           func(*testing.T, *lab.Scenario)
	mayEscalate, mayAskForTokens bool
	// modules checks an example of a module. Each installation has one, since they are slow.
	modules func(*testing.T, *lab.Scenario)
}

func helm(t *testing.T, s *lab.Scenario, args ...string) {
	t.Helper()
	output(t, s.Cluster.Command(s.Context(), harness.Tool("helm"), append(args, "--namespace="+operatorNamespace)...))
}

func withHelm(values string, mayEscalate bool) installation {
	return installation{
		mayEscalate: mayEscalate,
		install: func(t *testing.T, s *lab.Scenario) {
			helm(t, s, "install", "lota", harness.Root("charts", "lota"), "--create-namespace", "--set", values)
			s.Kubectl("label", "namespace", operatorNamespace, "pod-security.kubernetes.io/enforce=restricted")
		},
		uninstall: func(t *testing.T, s *lab.Scenario) { helm(t, s, "uninstall", "lota") },
	}
}

func TestTheExamplesRunFromTheKustomizeBases(t *testing.T) {
	kustomize := func(s *lab.Scenario, verb, base string) {
		_, err := s.Cluster.Kubectl(s.Context(), "", verb, "--kustomize", harness.Root("config", base))
		s.Must(err)
	}
	installation{
		mayEscalate: true, modules: checkAppDatabaseModule,
		install: func(_ *testing.T, s *lab.Scenario) {
			kustomize(s, "apply", "permanent")
			kustomize(s, "apply", "default")
		},
		uninstall: func(_ *testing.T, s *lab.Scenario) { kustomize(s, "delete", "default") },
	}.test(t)
}

func TestTheExamplesRunFromTheChartWithGeneratedRoles(t *testing.T) {
	withTokens := withHelm("defaultEngine=Direct,rbac.tokens[0].namespace=default,rbac.tokens[0].names={lota}", true)
	withTokens.mayAskForTokens = true
	withTokens.test(t)
}

func TestTheExamplesRunFromTheChartWithListedRoles(t *testing.T) {
	listed := withHelm("defaultEngine=Direct,rbac.providers={postgresql,random,tls,kubernetes,modules}", false)
	listed.modules = checkBookModule
	listed.test(t)
}

func (i installation) test(t *testing.T) {
	t.Parallel()
	s := lab.New(t).Prepare(t)
	s.Namespace = "default"
	i.install(t, s)
	runPod(s)
	s.Initialize()

	applyExamples(t, s)
	checkAppDatabase(t, s)
	checkCertificate(t, s)
	checkBookstore(t, s)
	i.checkRights(t, s)
	if statuses := s.Kubectl("get", "lota", "--output=jsonpath={.items[*].status}"); s.Leaks(statuses) != nil {
		t.Errorf("a status holds %q", s.Leaks(statuses))
	}

	i.checkReinstalling(t, s)
	if deleteExamples(t, s); i.modules != nil {
		i.modules(t, s)
	}
	s.Handle("LotaProvider", "tls").Delete().AwaitGone()
	s.Eventually(func() error {
		crds := s.Kubectl("get", "crds", "--selector=lota-operator.io/provider-name=tls", "--output=name")
		roles := s.Kubectl("get", "clusterroles", "--selector=lota-operator.io/provider-name=tls", "--output=name")
		if crds != "" || (roles == "") != i.mayEscalate {
			return fmt.Errorf("the deleted provider has the CRDs %q and the roles %q", crds, roles)
		}
		return nil
	})
}

func (i installation) checkRights(t *testing.T, s *lab.Scenario) {
	for _, role := range []string{"view", "edit", "admin", "lota-previewer"} {
		s.Kubectl("create", "rolebinding", role, "--clusterrole="+role, "--user="+role)
	}
	for _, c := range []struct {
		user, action string
		want         bool
	}{
		{"view", "list postgresqlroles", true},
		{"view", "patch postgresqlroles", false},
		{"edit", "list postgresqlroles", true},
		{"edit", "create postgresqlroles", true},
		{"edit", "create lotaproviders", false},
		{"admin", "patch lotaproviders", false},
		{"edit", "create lotamodules", false},
		{"edit", "create lotapreviews", true},
		{"admin", "create lotaapprovals", false},
		{"admin", "update lotaruns", false},
		{"view", "list lotaruns", true},
		{operatorUser, "create lotaapprovals", true},
		{operatorUser, "update lotaruns", true},
		{operatorUser, "get validatingadmissionpolicybindings/lota-callers", true},
		{operatorUser, "patch validatingadmissionpolicies/lota-callers", false},
		{"lota-previewer", "create lotapreviews", true},
		{"lota-previewer", "update lotapreviews", false},
		{"lota-previewer", "get secrets", false},
		{"lota-previewer", "get namespaces/" + s.Namespace, true},
		{"admin", "patch lotamodules", false},
		{operatorUser, "create pods", false},
		{operatorUser, "create serviceaccounts/lota --subresource=token", i.mayAskForTokens},
		{operatorUser, "create serviceaccounts/default --subresource=token", false},
		{operatorUser, "create serviceaccounts/lota --subresource=token -n kube-system", false},
		{operatorUser, "create clusterrolebindings", false},
		{operatorUser, "update leases", false}, // outside its own namespace
		{operatorUser, "escalate clusterroles", i.mayEscalate},
		{operatorUser, "create clusterroles", i.mayEscalate},
	} {
		answer, _ := s.Cluster.Kubectl(s.Context(), "", strings.Fields("auth can-i --as="+c.user+" "+c.action)...) // "no" is a failure
		if want := map[bool]string{true: "yes", false: "no"}[c.want]; !strings.HasPrefix(answer, want) {
			t.Errorf("may %s %s? %q, want %s", c.user, c.action, answer, want)
		}
	}
	role := strings.Fields(s.Kubectl("get", "postgresqlroles", "-o=name"))[0]
	if _, err := s.Cluster.Kubectl(s.Context(), "", "patch", "-n", s.Namespace, role, "--as=edit", "--subresource=status", "--type=merge", "-p", `{"status":{"id":"x"}}`); err == nil ||
		!strings.Contains(err.Error(), "forbidden") {
		t.Errorf("an editor's write of a status gives %v", err)
	}
}

// checkReinstalling uninstalls under the running operator, and expects a new one, on an empty disk, to carry on.
func (i installation) checkReinstalling(t *testing.T, s *lab.Scenario) {
	const identities = `--output=jsonpath={range .items[*]}{.kind} {.metadata.name} {.metadata.uid} {.metadata.deletionTimestamp}{"\n"}{end}`
	inventory := func() []string {
		return strings.Split(s.Kubectl("get", "lota,crds,namespaces", identities)+
			s.Kubectl("get", "secrets", "--namespace="+operatorNamespace, "--selector=lota-operator.io/state", identities)+
			s.Kubectl("get", "deployments,services", "--namespace=bookstore", identities)+
			s.SQL("postgres", "select oid from pg_database where datname = 'orders'")+
			s.Handle("Secret", "orders-database").Data("url")+s.Handle("Secret", "shop-tls").Data("tls.crt"), "\n")
	}
	before := inventory()

	i.uninstall(t, s)
	if left := s.Kubectl("get", "deployments,clusterrolebindings", "--namespace="+operatorNamespace, "--output=name"); strings.Contains(left, "lota-operator") {
		t.Errorf("uninstalling left %s", left)
	}
	s.Operator.Stop(syscall.SIGTERM)
	if diff := cmp.Diff(before, inventory()); diff != "" {
		t.Fatalf("uninstalling changed (-before +after):\n%s", diff)
	}

	i.install(t, s)
	runPod(s)
	for object := range strings.Lines(s.Kubectl("get", "lota", `--output=jsonpath={range .items[*]}{.kind}/{.metadata.name}{"\n"}{end}`)) {
		kind, name, _ := strings.Cut(strings.TrimSpace(object), "/")
		s.Handle(kind, name).Recheck()
		s.Handle(kind, name).AwaitReady()
	}
	metrics, err := s.Operator.Metrics(s.Context())
	if s.Must(err); !strings.Contains(metrics, `operation="plan"`) || strings.Contains(metrics, `operation="apply"`) {
		t.Error("the new operator should plan, and find nothing to apply")
	}
	if diff := cmp.Diff(before, inventory()); diff != "" {
		t.Errorf("installing again changed (-before +after):\n%s", diff)
	}
}

func TestAnUpgradeCanTakeEscalateAway(t *testing.T) {
	t.Parallel()
	s := lab.New(t).Prepare(t)
	withHelm("defaultEngine=Direct", true).install(t, s)
	runPod(s)
	s.Initialize()
	s.Provider("random")

	s.Operator.Stop(syscall.SIGTERM)
	helm(t, s, "upgrade", "lota", harness.Root("charts", "lota"), "--reuse-values", "--set=rbac.providers={random}", "--take-ownership", "--force-conflicts")
	runPod(s)
	s.Put("RandomPet", "listed", "provider: random").AwaitReady()
	s.Put("LotaProvider", "unlisted", "name: tls, version: %s", harness.ProviderVersions["tls"]).Await(v1alpha1.ReasonKindsFailed, "forbidden")
}

func TestEveryShardsPodIsAdmittedAndItsFlagsAreKnown(t *testing.T) {
	t.Parallel()
	s := lab.New(t).Prepare(t)
	helm(t, s, "install", "lota", harness.Root("charts", "lota"), "--create-namespace", "--values", harness.Root("test", "deploy", "testdata", "values.yaml"))
	s.Kubectl("label", "namespace", operatorNamespace, "pod-security.kubernetes.io/enforce=restricted")
	for _, name := range []string{"lota-operator", "lota-operator-eu", "lota-operator-2"} {
		pod := installedPod(s, name)
		admit(s, pod)
		checkFlags(t, pod.Containers[0].Args)
	}
}
