//go:build image

package image

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/harness"
)

const operatorNamespace = harness.StateNamespace

// installChart installs the chart with the manual's values for a private CA, and returns its pod.
func installChart(w *world) corev1.PodSpec {
	values := filepath.Join(w.folder(map[string]string{"values.yaml": fromManual(w.t, "Private CAs", "yaml")}), "values.yaml")
	_, err := output(w.Cluster.Command(w.Context(), harness.Tool("helm"), "install", "lota", harness.Root("charts", "lota"),
		"--namespace="+operatorNamespace, "--create-namespace", "--values="+values, "--set=mirror.url="+w.mirror()))
	w.Must(err)
	var deployment appsv1.Deployment
	w.Must(w.Client.Get(w.Context(), client.ObjectKey{Namespace: operatorNamespace, Name: "lota-operator"}, &deployment))
	return deployment.Spec.Template.Spec
}

// kubelet returns the container of a pod, and the address on loopback that each of its ports has, by name.
func kubelet(w *world, pod corev1.PodSpec) (s spec, addresses map[string]string) {
	c, security := pod.Containers[0], pod.Containers[0].SecurityContext
	s, addresses = newSpec(slices.Clone(c.Args)...), map[string]string{}
	s.user = fmt.Sprintf("%d:%d", *pod.SecurityContext.RunAsUser, *pod.SecurityContext.RunAsGroup)
	s.readOnlyRoot, s.noNewPrivileges = *security.ReadOnlyRootFilesystem, !*security.AllowPrivilegeEscalation
	s.noCapabilities = slices.Contains(security.Capabilities.Drop, "ALL")
	for _, port := range c.Ports {
		addresses[port.Name] = w.freePort().Address()
		for i, arg := range s.args {
			s.args[i] = strings.Replace(arg, fmt.Sprintf("=:%d", port.ContainerPort), "="+addresses[port.Name], 1)
		}
	}

	server, err := url.Parse(w.Cluster.Config.Host)
	w.Must(err)
	s.env = []string{"KUBERNETES_SERVICE_HOST=" + server.Hostname(), "KUBERNETES_SERVICE_PORT=" + server.Port()}
	for _, variable := range c.Env {
		s.env = append(s.env, variable.Name+"="+variable.Value)
	}

	s.binds["/var/run/secrets/kubernetes.io/serviceaccount"] = project(w, map[string]string{
		"token":  strings.TrimSpace(w.Kubectl("create", "token", pod.ServiceAccountName, "--namespace="+operatorNamespace)),
		"ca.crt": string(w.Cluster.Config.CAData), "namespace": operatorNamespace,
	})
	for _, mount := range c.VolumeMounts {
		switch volume := pod.Volumes[slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]; {
		case volume.EmptyDir != nil:
			s.tmpfs[mount.MountPath] = "exec,mode=0777"
		case volume.ConfigMap != nil:
			var files corev1.ConfigMap
			w.Must(w.Client.Get(w.Context(), client.ObjectKey{Namespace: operatorNamespace, Name: volume.ConfigMap.Name}, &files))
			s.binds[mount.MountPath] = project(w, files.Data)
		default:
			w.t.Fatalf("the test cannot mount the volume %s", volume.Name)
		}
	}
	return s, addresses
}

// project lays files out as the kubelet does, each behind two links.
func project(w *world, files map[string]string) string {
	dir := w.folder(nil)
	w.Must(os.Rename(w.folder(files), filepath.Join(dir, "..now")))
	w.Must(os.Symlink("..now", filepath.Join(dir, "..data")))
	for name := range files {
		w.Must(os.Symlink("..data/"+name, filepath.Join(dir, name)))
	}
	return dir
}

func probe(w *world, address string) error {
	request, err := http.NewRequestWithContext(w.Context(), http.MethodGet, address, nil)
	w.Must(err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	if _ = response.Body.Close(); response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", address, response.Status)
	}
	return nil
}

func TestTheChartsPodMakesDatabasesWithNoRightsButItsOwn(t *testing.T) {
	w := newWorld(t)
	pod := installChart(w)
	w.Kubectl("create", "configmap", "private-ca", "--namespace="+operatorNamespace, "--from-literal=ca.crt="+w.authority)
	s, addresses := kubelet(w, pod)
	c := start(t, s)
	for _, p := range []*corev1.Probe{pod.Containers[0].ReadinessProbe, pod.Containers[0].LivenessProbe} {
		c.await(w.Scenario, func() error { return probe(w, "http://"+addresses[p.HTTPGet.Port.StrVal]+p.HTTPGet.Path) })
	}
	status := c.status()
	if status["Name"] != "lota-operator" || !strings.HasSuffix(status["NSpid"], " 1") || strings.Trim(status["CapEff"]+status["CapBnd"], "0") != "" || status["NoNewPrivs"] != "1" {
		t.Errorf("the operator should be PID 1, with no capabilities and no way to gain any: %v", status)
	}
	w.Provider("time")
	w.Put("TimeStatic", "first", "provider: time").Await(v1alpha1.ReasonNewInstallation)
	w.Initialize()
	w.makeDatabases()
	c.stop(w.Scenario, time.Duration(*pod.TerminationGracePeriodSeconds)*time.Second)
}
