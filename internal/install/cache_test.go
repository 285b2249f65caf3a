package install_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/hashicorp/go-version"

	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/test/harness"
)

// mirrorOf returns a folder that has the null provider under one host, in these versions and with these other files.
func mirrorOf(t *testing.T, host string, versions []string, others ...string) string {
	mirror := t.TempDir()
	for _, v := range versions {
		dir := filepath.Join(mirror, host, "hashicorp", "null", v, platform)
		must(0, errors.Join(os.MkdirAll(dir, 0o700), os.Symlink(nullProgram(), filepath.Join(dir, "terraform-provider-null_v"+v))))
		for _, name := range others {
			must(0, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"), 0o700))
		}
	}
	return mirror
}

var null = install.Source{Namespace: "hashicorp", Type: "null"}

func TestAMirrorThatTheOtherCLIFilledServes(t *testing.T) {
	t.Parallel()
	for cli, hosts := range map[string][2]string{
		"tofu": {"registry.opentofu.org", "registry.terraform.io"}, "terraform": {"registry.terraform.io", "registry.opentofu.org"},
	} {
		own, other := hosts[0], hosts[1]
		installer := must(install.New(install.Options{DataDir: t.TempDir(), Binary: harness.Tool(cli), Mirror: mirrorOf(t, other, []string{"3.3.0"})}))
		p, err := installer.Provider(t.Context(), null, published)
		checkUsable(t, p, err)
		_, err = installer.Provider(t.Context(), null, must(install.ParseVersion("9.9.9")))
		checkError(t, err, "one of: 3.3.0")
		_, err = installer.Provider(t.Context(), must(install.ParseSource(own+"/hashicorp/null")), published)
		checkError(t, err, "only under "+other+", so make the LotaProvider anew")
	}
}

func TestAHelperInAPackageIsNotTakenForTheProvider(t *testing.T) {
	t.Parallel()
	mirror := mirrorOf(t, "registry.terraform.io", []string{"3.3.0"}, "terraform-provider-null-helper")
	p, err := must(install.New(install.Options{DataDir: t.TempDir(), Binary: harness.Tool("terraform"), Mirror: mirror})).Provider(t.Context(), null, published)
	checkUsable(t, p, err)
}

func TestAPrivateRegistryOrMirrorGetsItsTokenForTheListOfVersions(t *testing.T) {
	for _, mirrored := range []bool{false, true} {
		r := newRoute(t, "terraform", mirrored)
		r.token = "private"
		t.Setenv("TF_TOKEN_"+r.Listener.Addr().String(), r.token)
		r.publishProvider([]byte("unused"), sound)
		_, err := must(install.New(r.options)).Provider(t.Context(), r.source, must(install.ParseVersion("9.9.9")))
		checkError(t, err, "one of: 3.3.0, 2.10.0, 2.9.0")
	}
}

func TestOnlyVersionsThatNothingUsesArePruned(t *testing.T) {
	t.Parallel()
	options := install.Options{
		DataDir: t.TempDir(), Binary: harness.Tool("terraform"),
		Mirror: mirrorOf(t, "registry.terraform.io", []string{"1.0.0", "2.0.0", "3.0.0", "4.0.0"}),
	}
	mine, theirs := must(install.New(options)), must(install.New(options))
	use := func(i *install.Installer, v string) *install.Package {
		return must(i.Provider(t.Context(), null, must(install.ParseVersion(v))))
	}
	expect := func(i *install.Installer, wanted string, unusedFor time.Duration, want string) {
		t.Helper()
		removed, err := i.Prune(func(_ install.Source, v *version.Version) bool { return v.String() == wanted }, unusedFor)
		var versions []string
		for _, name := range removed {
			versions = append(versions, name[len(name)-5:])
		}
		if got := fmt.Sprint(versions); got != want || err != nil {
			t.Errorf("removed %s, with %v; want %s", got, err, want)
		}
	}
	unused, release := use(mine, "1.0.0"), use(mine, "2.0.0").Hold()
	use(mine, "3.0.0")
	use(theirs, "3.0.0")
	use(mine, "4.0.0")

	expect(mine, "4.0.0", time.Hour, "[]")
	expect(mine, "4.0.0", 0, "[1.0.0]")
	if _, err := os.Stat(unused.Dir); err == nil {
		t.Error("its folder is still there")
	}
	release()
	expect(mine, "4.0.0", 0, "[2.0.0]")
	expect(theirs, "", 0, "[3.0.0]")
	checkUsable(t, use(mine, "1.0.0"), nil)

	// What an earlier run left stays, until a newer version is in use.
	left := filepath.Join(filepath.Dir(unused.Dir), "0.9.0")
	must(0, os.Mkdir(left, 0o700))
	expect(must(install.New(options)), "", 0, "[]")
	expect(theirs, "", 0, "[0.9.0]")
	runtime.KeepAlive(mine) // its locks stand for another process, and would go with it
}
