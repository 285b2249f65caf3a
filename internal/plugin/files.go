package plugin

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// writePrivate writes files, by path, that only their owner can read. It writes
// none if one exists with other content: that could be the only copy of a state.
func writePrivate(files map[string][]byte) error {
	var fresh []string
	for _, path := range slices.Sorted(maps.Keys(files)) {
		switch existing, err := os.ReadFile(path); {
		case errors.Is(err, fs.ErrNotExist):
			fresh = append(fresh, path)
		case err != nil:
			return err
		case !bytes.Equal(existing, files[path]):
			return fmt.Errorf("%s exists already, and is never overwritten: move it away, or write elsewhere", path)
		}
	}
	for _, path := range fresh {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = file.Write(files[path])
		if err = errors.Join(err, file.Close()); err != nil {
			return errors.Join(err, os.Remove(path))
		}
	}
	return nil
}

// decoded takes a byte order mark off some text, and turns UTF-16 into UTF-8.
func decoded(in io.Reader) io.Reader {
	return transform.NewReader(in, unicode.BOMOverride(transform.Nop))
}
