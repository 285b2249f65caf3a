package bucket

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/lota-operator/lota/internal/store"
)

// folder implements store.Bucket. The driver of gocloud.dev will not do: it syncs nothing, and lets two writes of one name both win.
// The folder itself is never made, so that a volume which is not mounted does not pass for an empty store.
type folder string

// draftPrefix starts the name of a file that is still being written.
const draftPrefix = ".draft-"

func (f folder) in(do func(*os.Root) error) error {
	root, err := os.OpenRoot(string(f))
	if err != nil {
		return err
	}
	return errors.Join(do(root), root.Close())
}

// Create publishes a finished file by a hard link, which fails if the name is taken.
func (f folder) Create(_ context.Context, name string, data []byte) error {
	return f.in(func(root *os.Root) error {
		draft := path.Join(path.Dir(name), draftPrefix+rand.Text())
		if err := makeFolder(root, path.Dir(name)); err != nil {
			return err
		}
		defer func() { _ = root.Remove(draft) }() // listings pass over one that is left
		if err := errors.Join(root.WriteFile(draft, data, 0o660), flush(root, draft)); err != nil {
			return err
		}
		if err := root.Link(draft, name); errors.Is(err, fs.ErrExist) {
			return store.ErrTaken
		} else if err != nil {
			return err
		}
		return flush(root, path.Dir(name))
	})
}

// makeFolder is a MkdirAll that outlasts a power cut.
func makeFolder(root *os.Root, name string) error {
	if _, err := root.Stat(name); !errors.Is(err, fs.ErrNotExist) || name == "." {
		return err
	}
	if err := makeFolder(root, path.Dir(name)); err != nil {
		return err
	}
	if err := root.Mkdir(name, 0o770); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return flush(root, path.Dir(name))
}

func flush(root *os.Root, name string) error {
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func (f folder) Read(_ context.Context, name string) ([]byte, error) {
	return fs.ReadFile(os.DirFS(string(f)), name)
}

func (f folder) List(_ context.Context, under string) ([]store.File, error) {
	var files []store.File
	err := f.in(func(root *os.Root) error {
		return fs.WalkDir(root.FS(), path.Clean(under), func(name string, entry fs.DirEntry, err error) error {
			var info fs.FileInfo
			if err == nil && !entry.IsDir() && !strings.HasPrefix(entry.Name(), draftPrefix) {
				if info, err = entry.Info(); err == nil {
					files = append(files, store.File{Name: name, Modified: info.ModTime()})
				}
			}
			return ignoreAbsent(err)
		})
	})
	return files, err
}

func (f folder) Delete(_ context.Context, name string) error {
	return f.in(func(root *os.Root) error {
		err := root.Remove(name)
		_ = root.Remove(path.Dir(name)) // only if that has left it empty
		return ignoreAbsent(err)
	})
}

func ignoreAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
