package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/tfstate"
)

// A workspace does not outlast its operation. What a resource such as local_file writes there would
// seem to vanish, and be made again at each check. So those files are kept with the state.

const mostWrittenBytes = 4 << 20

// ownFile matches what LOTA and the CLI keep in a workspace.
var ownFile = regexp.MustCompile(`^(` + regexp.QuoteMeta(rootFile) + `|` + planFile + `|` + eventsFile + `|\.terraform\.d|(errored|\.?terraform)[^/]*\.(tfstate|lock)[^/]*)$`)

func (m *moduleRun) restoreFiles() error {
	root, err := os.OpenRoot(m.spec.Dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for name, file := range m.Files {
		if _, err := root.Lstat(name); err == nil { // a new version of the module has brought a file of that name
			continue
		}
		if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o700), root.WriteFile(name, file.Content, file.Mode.Perm())); err != nil {
			return err
		}
	}
	return nil
}

// writtenFiles returns the files that are in the workspace, and not in the module.
func (m *moduleRun) writtenFiles() map[string]tfstate.WrittenFile {
	root, err := os.OpenRoot(m.spec.Dir)
	if err != nil {
		return m.Files
	}
	defer func() { _ = root.Close() }()
	if !m.ownsFiles() {
		return nil
	}
	files, size := map[string]tfstate.WrittenFile{}, int64(0)
	// A file that cannot be read is not kept, and the next check makes it again.
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && ownFile.MatchString(name) {
			return fs.SkipDir
		}
		if err != nil || !entry.Type().IsRegular() || ownFile.MatchString(name) {
			return err
		}
		info, err := entry.Info()
		if _, absent := os.Lstat(filepath.Join(m.Tree.Root, name)); err != nil || absent == nil {
			return err
		}
		if size+info.Size() > mostWrittenBytes {
			m.Warnings.Add(runner.Diagnostics{{Summary: fmt.Sprintf("The module has written more than %d MiB of files", mostWrittenBytes>>20), Detail: name + " is not kept"}})
			return nil
		}
		content, err := root.ReadFile(name)
		if err == nil {
			files[name], size = tfstate.WrittenFile{Mode: info.Mode().Perm(), Content: content}, size+info.Size()
		}
		return err
	})
	return files
}
