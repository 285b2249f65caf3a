package deploy

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

const operatorNamespace = harness.StateNamespace

// runPod stands in for the kubelet. It has the installed Deployment's pod admitted,
// and runs the operator with that pod's arguments and identity, and the image's CLI.
func runPod(s *lab.Scenario) {
	s.T.Helper()
	pod := installedPod(s, "lota-operator")
	admit(s, pod)

	root, container := s.T.TempDir(), pod.Containers[0]
	var onThisMachine []string
	for _, mount := range container.VolumeMounts {
		s.Must(os.MkdirAll(root+mount.MountPath, 0o777))
		onThisMachine = append(onThisMachine, "="+mount.MountPath, "="+root+mount.MountPath)
	}
	addresses := map[string]string{}
	for _, port := range container.Ports {
		reserved, err := harness.ReservePort()
		s.Must(err)
		addresses[port.Name] = reserved.Address()
		onThisMachine = append(onThisMachine, fmt.Sprintf("=:%d", port.ContainerPort), "="+addresses[port.Name])
	}
	s.Operator.Args = []string{"--await-init", "--kubeconfig=" + kubeconfigOf(s, pod.ServiceAccountName), "--provider-mirror=" + harness.Mirror()}
	for _, arg := range container.Args {
		s.Operator.Args = append(s.Operator.Args, strings.NewReplacer(onThisMachine...).Replace(arg))
	}
	if !harness.HasSandbox() {
		s.Operator.Args = append(s.Operator.Args, "--sandbox=false")
	}
	s.Must(os.Symlink(harness.Tool("tofu"), filepath.Join(root, "tofu")))
	s.Operator.Env = []string{"PATH=" + root, "HOME=/nonexistent", "TMPDIR=" + root + "/tmp"}
	s.Must(s.Operator.Start())

	for _, probe := range []*corev1.Probe{container.ReadinessProbe, container.LivenessProbe} {
		s.Eventually(func() error { return probeOK(s, "http://"+addresses[probe.HTTPGet.Port.StrVal]+probe.HTTPGet.Path) })
	}
}

func installedPod(s *lab.Scenario, name string) corev1.PodSpec {
	s.T.Helper()
	var deployment appsv1.Deployment
	s.Must(s.Client.Get(s.Context(), client.ObjectKey{Namespace: operatorNamespace, Name: name}, &deployment))
	return deployment.Spec.Template.Spec
}

// checkFlags has the operator parse its arguments, and do nothing with them.
func checkFlags(t *testing.T, args []string) {
	t.Helper()
	program, err := harness.Build("cmd/lota-operator")
	if err != nil {
		t.Fatal(err)
	}
	output(t, inCheckout(t, program, append(args, "--version")...))
}

// admit ends the test unless the operator's namespace takes the pod, and refuses one that is barely laxer.
func admit(s *lab.Scenario, spec corev1.PodSpec) {
	s.T.Helper()
	create := func(spec corev1.PodSpec) error {
		return s.Client.Create(s.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: operatorNamespace, Name: "operator"}, Spec: spec}, client.DryRunAll)
	}
	lax := *spec.DeepCopy()
	lax.Containers[0].SecurityContext.Capabilities = nil
	s.Eventually(func() error {
		if err := create(lax); err == nil || !strings.Contains(err.Error(), "restricted") {
			return fmt.Errorf("the namespace does not enforce restricted: %w", err)
		}
		return nil
	})
	s.Must(create(spec))
}

func kubeconfigOf(s *lab.Scenario, serviceAccount string) string {
	s.T.Helper()
	path := filepath.Join(s.T.TempDir(), "kubeconfig")
	s.Must(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"lab": {Server: s.Cluster.Config.Host, CertificateAuthorityData: s.Cluster.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"pod": {Token: tokenOf(s, operatorNamespace, serviceAccount)}},
		Contexts:       map[string]*clientcmdapi.Context{"pod": {Cluster: "lab", AuthInfo: "pod"}},
		CurrentContext: "pod",
	}, path))
	return path
}

func tokenOf(s *lab.Scenario, namespace, serviceAccount string) string {
	s.T.Helper()
	return strings.TrimSpace(s.Kubectl("create", "token", serviceAccount, "--namespace="+namespace))
}

func probeOK(s *lab.Scenario, url string) error {
	request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, url, nil)
	s.Must(err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		s.T.Errorf("%s answers %s", url, response.Status)
	}
	return response.Body.Close()
}
