package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	tfaddr "github.com/hashicorp/terraform-registry-address"
	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/launch"
	"github.com/lota-operator/lota/internal/tfmodule"
	"github.com/lota-operator/lota/internal/tfstate"
)

// ModuleSource is where a module's files are: Files, or else Address.
type ModuleSource struct {
	Files            map[string][]byte
	Address, Version string
	// Credentials are the keys of the Secret that only the fetch sees.
	Credentials map[string][]byte
}

var (
	localAddress = regexp.MustCompile(`^\.{0,2}/`)
	fileAddress  = regexp.MustCompile(`(?i)^(\w+::)?(file:|\.{0,2}/)`)
)

// FetchModule fetches a module with all that it calls, and puts it into the cache.
func (i *Installer) FetchModule(ctx context.Context, source ModuleSource) (*Tree, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	scratch, err := launch.NewScratch(filepath.Join(i.options.DataDir, stagingDir))
	if err != nil {
		return nil, err
	}
	defer scratch.Remove()
	dir := filepath.Join(scratch.Dir, "tree")
	source.Address = strings.TrimSpace(source.Address)
	if err := errors.Join(os.Mkdir(dir, 0o700), i.writeRoot(dir, &source)); err != nil {
		return nil, err
	}
	if err := i.getAll(ctx, dir, filepath.Join(scratch.Dir, "home"), source); err != nil {
		return nil, err
	}
	if err := arrange(dir); err != nil {
		return nil, err
	}
	return i.cacheModule(ctx, dir)
}

// cacheModule moves a tree into the cache.
func (i *Installer) cacheModule(ctx context.Context, dir string) (*Tree, error) {
	digest, err := digestOf(dir)
	if err != nil {
		return nil, err
	}
	if tree, err := i.CachedModule(ctx, digest); tree != nil || err != nil {
		return tree, err
	}
	if err := os.MkdirAll(filepath.Dir(i.treeDir(digest)), 0o700); err != nil {
		return nil, err
	}
	if err := os.Rename(dir, i.treeDir(digest)); err != nil && !errors.Is(err, os.ErrExist) { // another process may have been quicker
		return nil, err
	}
	return i.CachedModule(ctx, digest)
}

// writeRoot writes a root module that calls the source, and the files of a source that needs no fetching.
func (i *Installer) writeRoot(dir string, source *ModuleSource) (err error) {
	address := source.Address
	_, notInRegistry := tfaddr.ParseModuleSource(address)
	switch {
	case source.Version != "" && notInRegistry != nil:
		return unfit("version is only for a registry's address; for git, end the address in ?ref=TAG")
	case address == "":
		address, err = "./"+ModuleFolder, writeFiles(filepath.Join(dir, ModuleFolder), source.Files)
	case localAddress.MatchString(address):
		address, err = i.copyLocal(filepath.Join(dir, ModuleFolder), address)
	case fileAddress.MatchString(address):
		return unfit("give a local folder as a plain path, under the operator's --module-dir")
	}
	config := hclwrite.NewEmptyFile()
	call := config.Body().AppendNewBlock("module", []string{tfstate.ResourceName}).Body()
	if call.SetAttributeValue("source", cty.StringVal(address)); notInRegistry == nil {
		version, err := ParseVersion(source.Version)
		if err != nil {
			return unfit("version: %w", err)
		}
		call.SetAttributeValue("version", cty.StringVal(version.String()))
	}
	return errors.Join(err, os.WriteFile(filepath.Join(dir, "main.tf"), config.Bytes(), 0o600))
}

func writeFiles(dir string, files map[string][]byte) error {
	for name, content := range files {
		if !filepath.IsLocal(name) {
			return unfit("the path %q leaves the module", name)
		}
		file := filepath.Join(dir, name)
		if errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, content, 0o600)) != nil {
			return unfit("the path %q cannot be written as a file", name)
		}
	}
	return nil
}

// copyLocal copies a folder under --module-dir, and returns its new address. As in Terraform, a // sets apart a module inside it.
func (i *Installer) copyLocal(to, address string) (string, error) {
	if i.options.ModuleDir == "" {
		return "", unfit("a local path needs the operator's --module-dir")
	}
	root, err := os.OpenRoot(i.options.ModuleDir)
	if err != nil {
		return "", fmt.Errorf("--module-dir: %w", err)
	}
	defer func() { _ = root.Close() }()
	folder, inside, _ := strings.Cut(address, "//")
	if relative, err := filepath.Rel(i.options.ModuleDir, folder); err == nil {
		folder = relative
	}
	from, err := root.OpenRoot(folder)
	if err != nil {
		return "", unfit("%s is no folder under the operator's --module-dir", address)
	}
	defer func() { _ = from.Close() }()
	if _, err := digestOf(filepath.Join(i.options.ModuleDir, folder)); err != nil { // for its bounds
		return "", err
	}
	return "./" + path.Join(ModuleFolder, inside), os.CopyFS(to, from.FS())
}

// arrange makes a fetched tree the same whatever its source: the manifest names no address of the module, and nothing of git is left.
func arrange(dir string) error {
	manifestFile := filepath.Join(dir, tfmodule.ManifestFile)
	data, err := os.ReadFile(manifestFile)
	var manifest tfmodule.Manifest
	if err := errors.Join(err, json.Unmarshal(data, &manifest), os.Remove(filepath.Join(dir, "main.tf"))); err != nil {
		return fmt.Errorf("the CLI has not fetched the module: %w", err)
	}
	for n := range manifest.Modules {
		call := &manifest.Modules[n]
		if call.Dir = inModuleFolder(call.Dir); call.Key == tfstate.ResourceName {
			call.Source, call.Version = "./"+call.Dir, ""
		}
		if call.Key != "" && (!filepath.IsLocal(call.Dir) || call.Dir == ".") {
			return unfit("the module calls %s, which is outside it; put a // before the module's own folder in its address", call.Source)
		}
	}
	slices.SortFunc(manifest.Modules, func(a, b tfmodule.Call) int { return strings.Compare(a.Key, b.Key) })
	data, _ = json.Marshal(manifest) // none of its fields can fail
	return errors.Join(os.WriteFile(manifestFile, data, 0o600), filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != ".git" {
			return err
		}
		if err := os.RemoveAll(name); err != nil || !entry.IsDir() {
			return err
		}
		return fs.SkipDir
	}))
}
