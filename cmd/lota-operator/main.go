// Command lota-operator makes any Terraform provider a native Kubernetes API.
package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/cmd/lota-operator/options"
	"github.com/lota-operator/lota/controllers"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/launch"
	"github.com/lota-operator/lota/internal/launch/supervisor"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/direct"
	"github.com/lota-operator/lota/internal/runner/pool"
	"github.com/lota-operator/lota/internal/runner/workspace"
)

// version is set by the release build.
var version = "dev"

func main() {
	launch.ActAsInit()
	if err := run(); err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "lota-operator:", err)
		os.Exit(1)
	}
}

func run() error {
	f, err := options.Parse(os.Args[1:])
	if err != nil {
		return err
	}
	if f.Version {
		fmt.Println("lota-operator", version)
		return nil
	}
	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil))
	log.SetLogger(logger)
	klog.SetLogger(logger)

	if err := f.OpenStore(); err != nil {
		return err
	}
	operator := f.Operator
	if operator.Sandbox {
		if err := supervisor.CheckSandbox(); err != nil {
			logger.Error(err, "THE SANDBOX IS OFF: providers can read every file that the operator can, "+
				"so each serves only its own namespace. To serve others even so, start with --sandbox=false")
			operator.Sandbox, operator.LacksSandbox = false, true
		}
	}
	config, err := f.ClientConfig(version)
	if err != nil {
		return err
	}
	f.Install.Sandbox = operator.Sandbox
	if operator.Installer, err = install.New(f.Install); err != nil {
		return err
	}
	ctx := signals.SetupSignalHandler()
	if err := operator.Installer.CheckCLI(ctx); err != nil {
		return err
	}
	scratch, err := launch.NewScratch(f.WorkspaceDir)
	if err != nil {
		return err
	}
	defer scratch.Remove()

	providers := pool.New(pool.Options{Dir: scratch.Dir, Sandbox: operator.Sandbox, Log: logger, MostMemory: f.ProviderMemory.Value()})
	defer providers.Close()
	operator.Processes, operator.Line, operator.TokenDir = providers.Processes, providers, filepath.Join(scratch.Dir, "tokens")
	workspaces := workspace.New(workspace.Options{Pool: providers, Dir: scratch.Dir, Sandbox: operator.Sandbox})
	operator.Engines = map[v1alpha1.Engine]runner.Engine{v1alpha1.EngineWorkspace: workspaces, v1alpha1.EngineDirect: direct.New(providers)}
	operator.ModuleEngine = workspaces
	logger.Info("Starting", "version", version, "stateNamespace", operator.StateNamespace, "shard", operator.Shard, "sandbox", operator.Sandbox)
	return controllers.Run(ctx, config, operator)
}
