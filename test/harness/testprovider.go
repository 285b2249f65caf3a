package harness

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// The provider in test/testprovider.
const (
	TestProvider       = "lotatest"
	TestProviderSource = "lota/lotatest"
)

// MirrorTestProvider builds the test provider, and makes dir a mirror that has it in these versions, for both CLIs.
func MirrorTestProvider(dir string, versions ...string) error {
	program, err := Build("test/testprovider")
	for _, host := range []string{"registry.terraform.io", "registry.opentofu.org"} {
		for _, version := range versions {
			folder := filepath.Join(dir, host, TestProviderSource, version, runtime.GOOS+"_"+runtime.GOARCH)
			err = errors.Join(err, os.MkdirAll(folder, 0o700), os.Symlink(program, filepath.Join(folder, "terraform-provider-"+TestProvider)))
		}
	}
	return err
}
