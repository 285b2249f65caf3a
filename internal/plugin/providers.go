package plugin

import (
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/direct"
	"github.com/lota-operator/lota/internal/runner/pool"
)

// providers installs providers on this machine, and runs them.
type providers struct {
	options   install.Options
	installer *install.Installer
	// pool and dir are set once a provider has been run.
	pool *pool.Pool
	dir  string
}

func (p *providers) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&p.options.Binary, "terraform-binary", "", "Terraform or OpenTofu (default: terraform, then tofu on PATH, else a download)")
	flags.StringVar(&p.options.Mirror, "provider-mirror", "", "A directory or https URL to take providers from (default: their registries)")
	flags.StringVar(&p.options.DataDir, "data-dir", "", "Where providers are cached (default: kubectl-lota in the user's cache directory)")
}

func (p *providers) addModuleDir(cmd *cobra.Command) {
	cmd.Flags().StringVar(&p.options.ModuleDir, "module-dir", "", "The folder that holds the modules whose address is a local path")
}

func (p *providers) open() (_ *install.Installer, err error) {
	if p.options.DataDir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return nil, err
		}
		p.options.DataDir = filepath.Join(cache, "kubectl-lota")
	}
	if p.installer == nil {
		p.installer, err = install.New(p.options)
	}
	return p.installer, err
}

func (p *providers) get(ctx context.Context, spec *v1alpha1.LotaProviderSpec) (*install.Package, error) {
	source, version, err := install.Requested(spec.Name, spec.Source, spec.Version)
	if err != nil {
		return nil, err
	}
	installer, err := p.open()
	if err != nil {
		return nil, err
	}
	return installer.Provider(ctx, source, version)
}

// engine returns what runs providers. It must be followed by stop.
func (p *providers) engine() (_ *direct.Engine, err error) {
	if p.pool == nil {
		if p.dir, err = os.MkdirTemp("", "kubectl-lota-"); err != nil {
			return nil, err
		}
		p.pool = pool.New(pool.Options{Dir: p.dir})
	}
	return direct.New(p.pool), nil
}

func (p *providers) stop() {
	if p.pool != nil {
		p.pool.Close()
		_ = os.RemoveAll(p.dir) // it is in the system's temporary directory
	}
}

// unconfigured returns a provider that is given no settings, and so reaches nothing.
func unconfigured(pkg *install.Package) *runner.Provider {
	return &runner.Provider{Name: pkg.Source.Type, Package: pkg, Settings: pkg.Settings.Empty(), Unconfigured: true}
}
