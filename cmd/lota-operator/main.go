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
	f, err := parseFlags(os.Args[1:])
	if err != nil {
		return err
	}
	if f.version {
		fmt.Println("lota-operator", version)
		return nil
	}
	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, nil))
	log.SetLogger(logger)
	klog.SetLogger(logger)

	if err := f.openStore(); err != nil {
		return err
	}
	options := f.operator
	if options.Sandbox {
		if err := supervisor.CheckSandbox(); err != nil {
			logger.Error(err, "THE SANDBOX IS OFF: providers can read every file that the operator can, "+
				"so each serves only its own namespace. To serve others even so, start with --sandbox=false")
			options.Sandbox, options.LacksSandbox = false, true
		}
	}
	config, err := f.clientConfig()
	if err != nil {
		return err
	}
	f.install.Sandbox = options.Sandbox
	if options.Installer, err = install.New(f.install); err != nil {
		return err
	}
	ctx := signals.SetupSignalHandler()
	if err := options.Installer.CheckCLI(ctx); err != nil {
		return err
	}
	scratch, err := launch.NewScratch(f.workspaceDir)
	if err != nil {
		return err
	}
	defer scratch.Remove()

	providers := pool.New(pool.Options{Dir: scratch.Dir, Sandbox: options.Sandbox, Log: logger, MostMemory: f.providerMemory.Value()})
	defer providers.Close()
	options.Processes, options.Obstacle, options.TokenDir = providers.Processes, providers.Obstacle, filepath.Join(scratch.Dir, "tokens")
	workspaces := workspace.New(workspace.Options{Pool: providers, Dir: scratch.Dir, Sandbox: options.Sandbox})
	options.Engines = map[v1alpha1.Engine]runner.Engine{v1alpha1.EngineWorkspace: workspaces, v1alpha1.EngineDirect: direct.New(providers)}
	options.ModuleEngine = workspaces
	logger.Info("Starting", "version", version, "stateNamespace", options.StateNamespace, "shard", options.Shard, "sandbox", options.Sandbox)
	return controllers.Run(ctx, config, options)
}
