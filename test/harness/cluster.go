package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// Cluster is etcd, kube-apiserver, and the controllers that sweep namespaces,
// collect garbage and aggregate roles. It has no nodes.
type Cluster struct {
	// Config and Kubeconfig are an administrator's.
	Config     *rest.Config
	Kubeconfig string

	dir         string
	plane       *envtest.Environment
	controllers *Process
}

// StartCluster starts an empty cluster.
func StartCluster() (_ *Cluster, err error) {
	var etcdPort, peerPort, apiPort Port
	for _, port := range []*Port{&etcdPort, &peerPort, &apiPort} {
		if *port, err = ReservePort(); err != nil {
			return nil, err
		}
	}
	dir, err := os.MkdirTemp("", "lota-cluster-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir, Kubeconfig: filepath.Join(dir, "kubeconfig"), plane: &envtest.Environment{
		UseExistingCluster: new(false), ControlPlaneStartTimeout: startTimeout, ControlPlaneStopTimeout: stopTimeout,
	}}
	c.plane.ControlPlane.KubectlPath = Tool("kubectl")
	c.plane.ControlPlane.Etcd = &envtest.Etcd{Path: filepath.Join(dir, "etcd"), URL: &url.URL{Scheme: "http", Host: etcdPort.Address()}}
	c.plane.ControlPlane.Etcd.Configure().Set("listen-peer-urls", "http://"+peerPort.Address())
	apiServer := c.plane.ControlPlane.GetAPIServer()
	apiServer.Path = filepath.Join(dir, "kube-apiserver")
	apiServer.Address, apiServer.Port = "127.0.0.1", apiPort.String()
	apiServer.Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none").
		Set("enable-priority-and-fairness", "false") // no test is about it, and it costs at each start and each request
	if err := c.start(); err != nil {
		c.Stop()
		return nil, fmt.Errorf("starting the cluster: %w", err)
	}
	return c, nil
}

func (c *Cluster) start() (err error) {
	// envtest sets no parent-death signal, so a test that panics would leave its servers running.
	for _, tool := range []string{"etcd", "kube-apiserver"} {
		script := fmt.Sprintf("#!/bin/sh\nexec setpriv --pdeathsig KILL '%s' \"$@\"\n", strings.ReplaceAll(Tool(tool), "'", `'\''`))
		// Written by a child, since a file that this process has open while it forks cannot be run.
		write := exec.CommandContext(context.Background(), "sh", "-c", `cat >"$0" && chmod +x "$0"`, filepath.Join(c.dir, tool))
		write.Stdin = strings.NewReader(script)
		if err := write.Run(); err != nil {
			return err
		}
	}
	if c.Config, err = c.plane.Start(); err != nil {
		return err
	}
	c.Config.QPS = -1
	if err := os.WriteFile(c.Kubeconfig, c.plane.KubeConfig, 0o600); err != nil {
		return err
	}
	cmd := exec.CommandContext(context.Background(), Tool("kube-controller-manager"),
		"--kubeconfig="+c.Kubeconfig, "--secure-port=0", "--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=500",
		"--controllers=namespace,garbagecollector,clusterrole-aggregation,serviceaccount,pvc-protection")
	cmd.Env = append(Environ(c.dir), "GOGC=400", "GOMAXPROCS=1")
	c.controllers, err = start(cmd, filepath.Join(c.dir, "controllers.log"))
	return err
}

// Stop ends the cluster and removes its data.
func (c *Cluster) Stop() {
	if c.controllers != nil {
		c.controllers.Stop(syscall.SIGKILL)
	}
	_ = errors.Join(c.plane.Stop(), os.RemoveAll(c.dir))
}

// Command returns a run of a program, such as Tool("helm"), against this cluster.
func (c *Cluster) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(Environ(c.dir), "KUBECONFIG="+c.Kubeconfig)
	return cmd
}

// Kubectl runs kubectl and returns what it printed. Its error holds kubectl's own.
func (c *Cluster) Kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	cmd := c.Command(ctx, Tool("kubectl"), args...)
	cmd.Env = append(cmd.Env, "GOGC=off", "GOMAXPROCS=1") // it is mostly starting up, and tests run it hundreds of times
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return string(output), err
}
