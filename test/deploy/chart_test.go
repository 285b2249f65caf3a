package deploy

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/lota-operator/lota/test/harness"
)

func template(t *testing.T, flags ...string) string {
	t.Helper()
	return output(t, inCheckout(t, harness.Tool("helm"), append([]string{"template", "lota", "charts/lota", "--namespace=lota-system"}, flags...)...))
}

// flagOf returns the value of one of the operator's arguments.
func flagOf(pod corev1.PodSpec, name string) string {
	for _, arg := range pod.Containers[0].Args {
		if value, ok := strings.CutPrefix(arg, name+"="); ok {
			return value
		}
	}
	return ""
}

// volumeAt returns the volume that holds the folder which a flag names.
func volumeAt(t *testing.T, pod corev1.PodSpec, flag string) (corev1.Volume, corev1.VolumeMount) {
	t.Helper()
	for _, mount := range pod.Containers[0].VolumeMounts {
		if below, err := filepath.Rel(mount.MountPath, flagOf(pod, flag)); err == nil && filepath.IsLocal(below) {
			return pod.Volumes[slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })], mount
		}
	}
	t.Fatalf("%s=%s is on no volume", flag, flagOf(pod, flag))
	return corev1.Volume{}, corev1.VolumeMount{}
}

func TestThePodKeepsSecretsOffDisksAndHasTimeToStop(t *testing.T) {
	for _, flags := range [][]string{nil, {"--values=test/deploy/testdata/values.yaml"}} {
		pod := ofKind[appsv1.Deployment](t, "Deployment", template(t, flags...))[0].Spec.Template.Spec
		if workspaces, _ := volumeAt(t, pod, "--workspace-dir"); workspaces.EmptyDir.Medium != corev1.StorageMediumMemory {
			t.Errorf("%v: workspaces are on %+v", flags, workspaces)
		}
		if _, cache := volumeAt(t, pod, "--data-dir"); cache.ReadOnly || !*pod.Containers[0].SecurityContext.ReadOnlyRootFilesystem {
			t.Errorf("%v: the root must be read-only, and the cache not", flags)
		}
		shutdown, err := time.ParseDuration(flagOf(pod, "--shutdown-timeout"))
		if grace := time.Duration(*pod.TerminationGracePeriodSeconds) * time.Second; err != nil || grace <= shutdown {
			t.Errorf("%v: the grace period is %v, and the shutdown timeout %v (%v)", flags, grace, shutdown, err)
		}
	}
}

func TestTheStoreAndItsKeyReachThePod(t *testing.T) {
	const store = "s3://bucket/prod?region=eu-west-1&use_path_style=true"
	pod := ofKind[appsv1.Deployment](t, "Deployment", template(t, "--set-literal=state.store="+store, "--set=state.keySecret=key"))[0].Spec.Template.Spec
	if key, _ := volumeAt(t, pod, "--state-key-file"); flagOf(pod, "--state-store") != store || key.Secret.SecretName != "key" || filepath.Base(flagOf(pod, "--state-key-file")) != "key.txt" {
		t.Errorf("the arguments are %q, and the key is on %+v", pod.Containers[0].Args, key)
	}
}

func TestValuesReachEveryShard(t *testing.T) {
	rendered := template(t, "--values=test/deploy/testdata/values.yaml")
	deployments := ofKind[appsv1.Deployment](t, "Deployment", rendered)
	var shards []string
	for _, d := range deployments {
		pod := d.Spec.Template.Spec
		cache, _ := volumeAt(t, pod, "--data-dir")
		mirror, _ := volumeAt(t, pod, "--provider-mirror")
		shards = append(shards, flagOf(pod, "--shard"))
		got := []string{
			pod.Containers[0].Image, cache.PersistentVolumeClaim.ClaimName, mirror.PersistentVolumeClaim.ClaimName,
			flagOf(pod, "--allowed-providers"), flagOf(pod, "--shutdown-timeout"), flagOf(pod, "--operation-timeout"),
			d.Spec.Template.Labels["azure.workload.identity/use"], pod.Containers[0].Env[0].Name, pod.Tolerations[0].Key,
		}
		want := []string{"example.com/lota:7", "cache", "providers", "*/random,cyrilgdn/*", "900s", "2h", "true", "HTTPS_PROXY", "dedicated"}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", d.Name, diff)
		}
		for _, other := range deployments {
			selects := labels.SelectorFromSet(d.Spec.Selector.MatchLabels).Matches(labels.Set(other.Spec.Template.Labels))
			if selects != (d.Name == other.Name) {
				t.Errorf("that %s selects the pods of %s is %v", d.Name, other.Name, selects)
			}
		}
	}
	if !slices.Equal(shards, []string{"", "eu", "2"}) {
		t.Errorf("the shards are %q", shards)
	}
	if account := ofKind[corev1.ServiceAccount](t, "ServiceAccount", rendered)[0]; account.Annotations["eks.amazonaws.com/role-arn"] == "" {
		t.Errorf("the ServiceAccount's annotations are %v", account.Annotations)
	}
}

func TestAMirrorsURLStaysOneArgument(t *testing.T) {
	const url = "https://mirror.example.com/a: b #c"
	pod := ofKind[appsv1.Deployment](t, "Deployment", template(t, "--set-literal=mirror.url="+url))[0].Spec.Template.Spec
	if got := flagOf(pod, "--provider-mirror"); got != url {
		t.Errorf("--provider-mirror is %q", got)
	}
}

func TestNoRoleHasAWildcardGroup(t *testing.T) {
	for _, rendered := range []string{template(t), template(t, "--set=rbac.providers={random}")} {
		roles := ofKind[rbacv1.ClusterRole](t, "ClusterRole", rendered)
		if len(roles) == 0 {
			t.Fatal("the chart has no ClusterRole")
		}
		for _, role := range roles {
			for _, rule := range role.Rules {
				if slices.Contains(rule.APIGroups, rbacv1.APIGroupAll) {
					t.Errorf("%s has the rule %v", role.Name, rule)
				}
			}
		}
	}
}

func TestWrongValuesAreRefusedByName(t *testing.T) {
	for values, cause := range map[string]string{
		"shard={eu}":                    "shard",
		"shards={EU}":                   "/shards/0",
		"shards={eu,eu}":                "/shards",
		"defaultEngine=fast":            "/defaultEngine",
		"shutdownTimeoutSeconds=5m":     "/shutdownTimeoutSeconds",
		"rbac.providers={*}":            "/rbac/providers/0",
		"rbac.providers={lotaprovider}": "only administrators",
		"mirror.url=http://example.com": "/mirror/url",
		"mirror.url=https://example.com,mirror.volume.emptyDir.medium=Memory": "not both",
	} {
		printed, err := inCheckout(t, harness.Tool("helm"), "template", "charts/lota", "--set", values).CombinedOutput()
		if err == nil || !strings.Contains(string(printed), cause) {
			t.Errorf("%s gave %v, and should name %q:\n%.300s", values, err, cause, printed)
		}
	}
}
