package install

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-version"
	"golang.org/x/mod/sumdb/dirhash"

	"github.com/lota-operator/lota/internal/hclconfig"
	"github.com/lota-operator/lota/internal/launch"
	"github.com/lota-operator/lota/internal/tfschema"
)

// What init leaves in a package's directory.
const (
	LockFile     = ".terraform.lock.hcl"
	providersDir = ".terraform/providers"
)

// LocalName is the provider's name inside a workspace's configuration.
const LocalName = "lota"

// Package is one installed version of a provider. It is safe for concurrent use.
type Package struct {
	// Source has its Host filled in.
	Source  Source
	Version *version.Version
	CLI     CLI
	// Dir is an initialised Terraform directory.
	Dir string
	// Content holds the provider's files, and Binary is its executable, both with links resolved.
	Content, Binary string
	// Settings is the schema of the provider's own configuration.
	Settings *tfschema.Block
	// Types are all its resources, then all its data sources, by name.
	Types []tfschema.TypeName

	holds    atomic.Int64
	lastUsed atomic.Pointer[time.Time]

	mu        sync.Mutex
	resources map[tfschema.TypeName]*tfschema.Resource
}

// Requirement pins this package in a configuration.
func (p *Package) Requirement() hclconfig.Requirement {
	return hclconfig.Requirement{LocalName: LocalName, Source: p.Source.String(), Version: p.Version.String()}
}

// CLISpec describes a run of the CLI in dir that may start this provider.
func (p *Package) CLISpec(dir string, sandbox bool) launch.Spec {
	return launch.Spec{
		Program: p.CLI.Path, Dir: dir, Sandbox: sandbox,
		Readable: []string{p.Dir, p.Content, p.Binary},
		// The provider's socket goes in TMPDIR. Relative, because its path must fit in 108 bytes.
		Env: map[string]string{"TF_CLI_CONFIG_FILE": os.DevNull, "TMPDIR": "."},
	}
}

// open loads the package from its directory, and fails if that is missing or damaged.
func (p *Package) open() error {
	if err := p.findBinary(); err != nil {
		return err
	}
	if err := p.verify(); err != nil {
		return err
	}
	if err := p.verifySchema(); err != nil {
		return err
	}
	return p.loadIndex()
}

func (p *Package) onDisk() bool {
	for _, file := range []string{filepath.Join(p.Dir, LockFile), filepath.Join(p.Dir, schemaDir, indexFile), p.Binary} {
		if _, err := os.Stat(file); err != nil {
			return false
		}
	}
	return true
}

func (p *Package) findBinary() (err error) {
	platform := runtime.GOOS + "_" + runtime.GOARCH
	if p.Content, err = filepath.EvalSymlinks(filepath.Join(p.Dir, providersDir, p.Source.String(), p.Version.String(), platform)); err != nil {
		return err
	}
	entries, err := os.ReadDir(p.Content)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		// As in Terraform, only a version or an extension may follow the name. Any other file is a helper of the provider's.
		rest, named := strings.CutPrefix(entry.Name(), "terraform-provider-"+p.Source.Type)
		if named && !entry.IsDir() && (rest == "" || rest[0] == '_' || rest[0] == '.') {
			p.Binary, err = filepath.EvalSymlinks(filepath.Join(p.Content, entry.Name()))
			return err
		}
	}
	return fmt.Errorf("the package holds no terraform-provider-%s", p.Source.Type)
}

// verify compares the files with the checksum that init recorded. The CLI does
// that on every run, but LOTA starts the binary itself.
func (p *Package) verify() error {
	lock, err := os.ReadFile(filepath.Join(p.Dir, LockFile))
	if err != nil {
		return err
	}
	sum, err := dirhash.HashDir(p.Content, "", dirhash.Hash1)
	if err != nil {
		return err
	}
	if !bytes.Contains(lock, []byte(sum)) {
		return fmt.Errorf("the files in %s do not match their checksum", p.Content)
	}
	return nil
}
