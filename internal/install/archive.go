package install

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/lota-operator/lota/internal/launch"
)

// mostArchiveBytes bounds an archive, which has to fit in a record.
const mostArchiveBytes = 4 << 20

// Archive returns the tree as one file for RestoreModule, or nil if that would be too large.
func (t *Tree) Archive() ([]byte, error) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	files := tar.NewWriter(zipped)
	if err := errors.Join(files.AddFS(os.DirFS(t.Root)), files.Close(), zipped.Close()); err != nil || packed.Len() > mostArchiveBytes {
		return nil, err
	}
	return packed.Bytes(), nil
}

// RestoreModule puts the tree in an archive into the cache.
func (i *Installer) RestoreModule(ctx context.Context, archive []byte) (*Tree, error) {
	scratch, err := launch.NewScratch(filepath.Join(i.options.DataDir, stagingDir))
	if err != nil {
		return nil, err
	}
	defer scratch.Remove()
	root, err := os.OpenRoot(scratch.Dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	zipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	for files := tar.NewReader(zipped); err == nil; {
		err = extractNext(files, root, "tree")
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return i.cacheModule(ctx, filepath.Join(scratch.Dir, "tree"))
}

func extractNext(files *tar.Reader, root *os.Root, under string) error {
	header, err := files.Next()
	if err != nil {
		return err
	}
	name := path.Join(under, header.Name)
	if header.Typeflag == tar.TypeDir {
		return root.MkdirAll(name, 0o700)
	}
	content, err := io.ReadAll(io.LimitReader(files, mostTreeBytes))
	if err = errors.Join(err, root.MkdirAll(path.Dir(name), 0o700)); err != nil {
		return err
	} else if header.Typeflag == tar.TypeSymlink {
		return root.Symlink(header.Linkname, name)
	}
	return root.WriteFile(name, content, 0o600|fs.FileMode(header.Mode&0o100))
}
