package launch

import (
	"fmt"
	"os"
	"path/filepath"
)

// longestSocketPath fits the address of a Unix socket on every system.
const longestSocketPath = 103

// AtSocket calls use with an address for the socket in a child's directory, however
// long that directory's path is. The address is valid only during the call.
func AtSocket[T any](dir, name string, use func(address string) (T, error)) (none T, err error) {
	if path := filepath.Join(dir, name); len(path) <= longestSocketPath {
		return use(path)
	}
	open, err := os.Open(dir)
	if err != nil {
		return none, err
	}
	defer func() { _ = open.Close() }()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", open.Fd(), name))
}
