package install

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/lota-operator/lota/internal/tfmodule"
	"github.com/lota-operator/lota/internal/tfstate"
)

const (
	modulesDir = "modules"
	// ModuleFolder holds a module's own files in its tree, whatever its source, so that path.module never changes.
	ModuleFolder = "module"

	// The bounds on a tree, nested modules included.
	mostTreeBytes = 64 << 20
	mostTreeFiles = 20_000
)

// Tree is a module's files on disk, with those of the modules that it calls. It is immutable.
type Tree struct {
	*tfmodule.Module
	// Root holds ModuleFolder and the CLI's manifest.
	Root   string
	Digest string
	CLI    CLI
}

func (i *Installer) treeDir(digest string) string {
	return filepath.Join(i.options.DataDir, modulesDir, strings.TrimPrefix(digest, "sha256:"))
}

// CachedModule returns the tree with this digest, or nil if the cache has no sound copy. It needs no network.
func (i *Installer) CachedModule(ctx context.Context, digest string) (*Tree, error) {
	dir, now := i.treeDir(digest), time.Now()
	if digest == "" || os.Chtimes(dir, now, now) != nil { // the time tells PruneModules that it is in use
		return nil, nil //nolint:nilerr // it is not there
	}
	if tree, ok := i.trees.Load(digest); ok {
		return tree.(*Tree), nil
	}
	if found, err := digestOf(dir); err != nil || found != digest {
		return nil, os.RemoveAll(dir)
	}
	tree, err := i.readTree(ctx, dir, digest)
	if err == nil {
		i.trees.Store(digest, tree)
	}
	return tree, err
}

func (i *Installer) readTree(ctx context.Context, dir, digest string) (*Tree, error) {
	cli, err := i.CLI(ctx)
	if err != nil {
		return nil, err
	}
	module, err := tfmodule.Read(os.DirFS(dir), tfstate.ResourceName, cli.Registry == openTofuRegistry)
	if err != nil {
		return nil, UnfitModule{err}
	}
	return &Tree{Module: module, Root: dir, Digest: digest, CLI: cli}, nil
}

// UnfitModule is the error of a source or of files that trying again will not mend.
type UnfitModule struct{ error }

func unfit(format string, args ...any) error { return UnfitModule{fmt.Errorf(format, args...)} }

// digestOf returns the digest of a tree's paths, contents and links, and checks its bounds.
func digestOf(dir string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Close() }()
	sum, files, size := sha256.New(), 0, int64(0)
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if files, size = files+1, size+info.Size(); files > mostTreeFiles || size > mostTreeBytes {
			return unfit("the module has more than %d files or %d MiB", mostTreeFiles, mostTreeBytes>>20)
		}
		content, err := contentOf(root, name, info)
		_, _ = fmt.Fprintf(sum, "%q %v %x\n", name, info.Mode()&(fs.ModeSymlink|0o100), sha256.Sum256(content))
		return err
	})
	return fmt.Sprintf("sha256:%x", sum.Sum(nil)), err
}

func contentOf(root *os.Root, name string, info fs.FileInfo) ([]byte, error) {
	if info.Mode().IsRegular() {
		return root.ReadFile(name)
	}
	target, err := root.Readlink(name)
	// What a link leads to outside the tree is no part of its digest, and may be a file of the operator's.
	if _, escapes := root.Stat(name); err != nil || escapes != nil && !errors.Is(escapes, fs.ErrNotExist) {
		return nil, unfit("%s is neither a file nor a link within the module", name)
	}
	return []byte(target), nil
}

// PruneModules removes the trees that nothing has asked for in a day, unless they are needed.
func (i *Installer) PruneModules(needed func(digest string) bool) (err error) {
	entries, _ := os.ReadDir(filepath.Join(i.options.DataDir, modulesDir)) // there may be none
	for _, entry := range entries {
		digest := "sha256:" + entry.Name()
		if info, gone := entry.Info(); gone == nil && time.Since(info.ModTime()) > 24*time.Hour && !needed(digest) {
			i.trees.Delete(digest)
			err = errors.Join(err, os.RemoveAll(i.treeDir(digest)))
		}
	}
	return err
}
