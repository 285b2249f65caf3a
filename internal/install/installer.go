// Package install finds or downloads the CLI, installs providers and modules through it, and
// keeps each provider's schema on disk. All that it stores is a cache.
package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"golang.org/x/sync/semaphore"

	"github.com/lota-operator/lota/internal/hclconfig"
	"github.com/lota-operator/lota/internal/launch"
)

// Options configure an Installer.
type Options struct {
	// DataDir holds the cache. Required.
	DataDir string
	// Binary is the CLI. Default: terraform, then tofu on PATH, else a download.
	Binary string
	// Mirror is a directory in Terraform's mirror layout, or an https URL. Default: each provider's registry.
	Mirror string
	// Allowed are globs over [host/]namespace/type. Default: every source.
	Allowed []string
	// ModuleDir holds the modules that may be named by a local path. Default: there are none.
	ModuleDir string
	// Sandbox confines a provider while its schema is read, and the CLI while it fetches a module.
	Sandbox bool
	// ReleasesURL and ReleasesKey replace HashiCorp's release server and its signing key.
	ReleasesURL, ReleasesKey string
}

// The folders of the cache.
const (
	packagesDir = "providers"
	stagingDir  = "staging"
)

// ErrNotAllowed is wrapped by the error for a source outside Options.Allowed.
var ErrNotAllowed = errors.New("the operator's --allowed-providers does not list it")

// Installer installs each version of a provider once. It is safe for concurrent use.
type Installer struct {
	options Options

	cliMu sync.Mutex
	cli   CLI

	mu    sync.Mutex
	slots map[string]*slot
	// used holds the versions that have been asked for, by the identity of their source.
	used map[string][]*version.Version
	// trees holds each *Tree that has been checked, by its digest.
	trees sync.Map
}

// New prepares the cache.
func New(options Options) (*Installer, error) {
	var err error
	if options.DataDir, err = filepath.Abs(options.DataDir); err != nil {
		return nil, err
	}
	if options.ModuleDir != "" {
		if options.ModuleDir, err = filepath.Abs(options.ModuleDir); err != nil {
			return nil, err
		}
	}
	if options.Mirror, err = checkMirror(options.Mirror); err != nil {
		return nil, err
	}
	for _, glob := range options.Allowed {
		if _, err := path.Match(glob, ""); err != nil {
			return nil, fmt.Errorf("--allowed-providers: %q: %w", glob, err)
		}
	}
	i := &Installer{options: options, slots: map[string]*slot{}, used: map[string][]*version.Version{}}
	return i, os.MkdirAll(options.DataDir, 0o700)
}

// Locate returns the source with the host that it is installed from.
func (i *Installer) Locate(ctx context.Context, source Source, v *version.Version) (Source, error) {
	cli, err := i.CLI(ctx)
	if err == nil && source.Host == "" {
		source.Host = i.hostFor(ctx, cli, source, v)
	}
	return source, err
}

// Provider returns a provider, installing it unless the cache holds a sound copy.
func (i *Installer) Provider(ctx context.Context, source Source, v *version.Version) (*Package, error) {
	cli, err := i.CLI(ctx)
	if err != nil {
		return nil, err
	}
	if source, err = i.Locate(ctx, source, v); err != nil {
		return nil, err
	}
	if !i.allows(source) {
		return nil, fmt.Errorf("provider %s: %w", source, ErrNotAllowed)
	}
	dir := i.dirOf(source, v)
	// Callers take turns, so the first installs and the others find its work. Each
	// does so on its own context: one that gives up fails nobody else.
	s := i.slotFor(dir)
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return nil, fmt.Errorf("waiting for provider %s %s to be installed: %w", source, v, err)
	}
	defer s.turn.Release(1)
	if s.installed == nil || !s.installed.onDisk() {
		s.forget()
		p := &Package{Source: source, Version: v, CLI: cli, Dir: dir}
		if s.open(p) != nil {
			if err = i.install(ctx, p); err == nil {
				err = s.open(p)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("installing provider %s %s: %w", source, v, err)
		}
		i.noteUsed(p)
	}
	s.installed.lastUsed.Store(new(time.Now()))
	return s.installed, nil
}

func (i *Installer) dirOf(source Source, v *version.Version) string {
	return filepath.Join(i.options.DataDir, packagesDir, source.String(), v.String())
}

// slot is one version of one provider. Its turn guards the rest.
type slot struct {
	turn      *semaphore.Weighted
	installed *Package
	// lock is held while installed is set, so that no other process removes the package.
	lock *os.File
	// dropped says that this process has used the package, and has found that it no longer needs to.
	dropped bool
}

func (s *slot) open(p *Package) (err error) {
	if s.lock, err = launch.LockDir(p.Dir, syscall.LOCK_SH); err != nil {
		return err
	}
	if err := p.open(); err != nil {
		s.forget()
		return err
	}
	s.installed = p
	return nil
}

func (s *slot) forget() {
	// Closing alone would leave the lock with any child that is being started just now.
	_, _ = syscall.Flock(int(s.lock.Fd()), syscall.LOCK_UN), s.lock.Close() // it may be nil
	s.installed, s.lock = nil, nil
}

func (i *Installer) slotFor(dir string) *slot {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.slots[dir] == nil {
		i.slots[dir] = &slot{turn: semaphore.NewWeighted(1)}
	}
	return i.slots[dir]
}

func (i *Installer) allows(source Source) bool {
	return len(i.options.Allowed) == 0 || slices.ContainsFunc(i.options.Allowed, func(glob string) bool {
		glob = strings.ToLower(strings.TrimSpace(glob))
		full, _ := path.Match(glob, source.String())
		short, _ := path.Match(glob, source.Identity())
		return full || short || glob == "*"
	})
}

func (i *Installer) install(ctx context.Context, p *Package) error {
	// A large provider's schema takes hundreds of MiB while it is being split up.
	defer debug.FreeOSMemory()
	return i.buildDir(p.Dir, func(staging string) error {
		staged := &Package{Source: p.Source, Version: p.Version, CLI: p.CLI, Dir: staging}
		if err := i.download(ctx, staged); err != nil {
			return err
		}
		return i.saveSchema(ctx, staged)
	})
}

// download runs init, which checks the package's checksum and signature.
func (i *Installer) download(ctx context.Context, p *Package) error {
	config := hclwrite.NewEmptyFile()
	hclconfig.Require(config.Body(), p.Requirement())
	cliConfig := filepath.Join(p.Dir, "cli.tfrc")
	err := errors.Join(
		os.WriteFile(filepath.Join(p.Dir, "main.tf"), config.Bytes(), 0o600),
		os.WriteFile(cliConfig, i.cliConfig(), 0o600),
	)
	if err != nil {
		return err
	}
	env := map[string]string{"TF_CLI_CONFIG_FILE": cliConfig, "TMPDIR": p.Dir}
	maps.Copy(env, registryTokens()) // init runs no provider
	tf, err := supervised(launch.Spec{Program: p.CLI.Path, Dir: p.Dir, Env: env})
	if err != nil {
		return err
	}
	// init ignores an interrupt while it downloads. It has nothing to save, and starts no provider.
	if err := tf.SetWaitDelay(time.Second); err != nil {
		return err
	}
	if err := tf.Init(ctx); err != nil {
		return i.explain(ctx, p, PlainError(err.Error()))
	}
	return p.findBinary()
}

// buildDir replaces dir by what build puts into a staging directory, so that dir
// is whole or absent. Other processes may share the cache.
func (i *Installer) buildDir(dir string, build func(staging string) error) error {
	scratch, err := launch.NewScratch(filepath.Join(i.options.DataDir, stagingDir))
	if err != nil {
		return err
	}
	defer scratch.Remove()
	staging := filepath.Join(scratch.Dir, "new")
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(staging, 0o700)); err != nil {
		return err
	}
	if err := build(staging); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return err
	}
	// If another process was quicker, its copy is as good, and may be in use.
	if err := os.Rename(staging, dir); !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil
}
