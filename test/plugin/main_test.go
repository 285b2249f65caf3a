// Package plugin_test drives the built kubectl-lota, against a real cluster and operator.
package plugin_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

func TestMain(m *testing.M) { lab.Main(m) }

// user is somebody at a shell, in an empty home directory.
type user struct {
	t     *testing.T
	home  string
	env   []string
	flags []string
	// stdin is what the next command reads.
	stdin string
}

// offline returns a user who has no kubeconfig.
func offline(t *testing.T) *user {
	home := t.TempDir()
	return &user{t: t, home: home, env: harness.Environ(home)}
}

// userOf returns a user who works in a scenario's namespace.
func userOf(t *testing.T, s *lab.Scenario) *user {
	u := offline(t)
	u.env, u.flags = append(u.env, "KUBECONFIG="+s.Cluster.Kubeconfig), []string{"-n", s.Namespace}
	return u
}

func (u *user) must(err error) {
	u.t.Helper()
	if err != nil {
		u.t.Fatal(err)
	}
}

func (u *user) path(elem ...string) string { return filepath.Join(u.home, filepath.Join(elem...)) }

func (u *user) read(elem ...string) string {
	u.t.Helper()
	content, err := os.ReadFile(u.path(elem...))
	u.must(err)
	return string(content)
}

func (u *user) write(name, content string) string {
	u.t.Helper()
	u.must(os.MkdirAll(filepath.Dir(u.path(name)), 0o700))
	u.must(os.WriteFile(u.path(name), []byte(content), 0o600))
	return u.path(name)
}

func (u *user) wantPrivate(elem ...string) {
	u.t.Helper()
	if info, err := os.Stat(u.path(elem...)); err != nil || info.Mode().Perm() != 0o600 {
		u.t.Errorf("%s is not for its owner alone: %v, %v", elem, info, err)
	}
}

func (u *user) program(path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.t.Context(), path, args...)
	cmd.Dir, cmd.Env = u.home, u.env
	return cmd
}

func (u *user) plugin() string {
	u.t.Helper()
	program, err := harness.Build("cmd/kubectl-lota")
	u.must(err)
	return program
}

func (u *user) command(args ...string) *exec.Cmd {
	u.t.Helper()
	if slices.Contains([]string{"crds", "example", "import", "export", "validate", "adopt"}, args[0]) {
		args = append(args, "--provider-mirror", harness.Mirror())
		if u.flags != nil || args[0] == "validate" { // the tests with no cluster show that an empty cache works
			args = append(args, "--data-dir", harness.Cache())
		}
	}
	return u.program(u.plugin(), slices.Concat(args, u.flags)...)
}

// printed is what a command wrote.
type printed struct{ out, err string }

func (u *user) try(args ...string) (printed, error) {
	u.t.Helper()
	var out, errOut bytes.Buffer
	cmd := u.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, u.stdin = strings.NewReader(u.stdin), &out, &errOut, ""
	err := cmd.Run()
	return printed{out.String(), errOut.String()}, err
}

// lota runs a command that must succeed.
func (u *user) lota(args ...string) printed {
	u.t.Helper()
	p, err := u.try(args...)
	if err != nil {
		u.t.Fatalf("kubectl lota %s: %v\n%s%s", args, err, p.out, p.err)
	}
	return p
}

// refused runs a command that must fail, naming the cause.
func (u *user) refused(cause string, args ...string) printed {
	u.t.Helper()
	p, err := u.try(args...)
	if err == nil || !strings.Contains(p.err, cause) {
		u.t.Fatalf("kubectl lota %s: %v, want a failure with %q\n%s%s", args, err, cause, p.out, p.err)
	}
	return p
}

// exits runs a command that must end with this code.
func (u *user) exits(code int, args ...string) printed {
	u.t.Helper()
	p, err := u.try(args...)
	if exit, failed := errors.AsType[*exec.ExitError](err); failed && exit.ExitCode() != code || !failed && (code != 0 || err != nil) {
		u.t.Fatalf("kubectl lota %s: %v, want the code %d\n%s%s", args, err, code, p.out, p.err)
	}
	return p
}

// manifest returns a document for an object of a generated kind, whose metadata and spec are YAML without its braces.
func manifest(h lab.Handle, metadata, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: %s/v1alpha1, kind: %s, metadata: {name: %s, %s}, spec: {%s}}\n", h.Group, h.Kind, h.Name, metadata, spec)
}

// cli runs terraform or tofu in a directory of the home.
func (u *user) cli(tool, dir string, args ...string) string {
	u.t.Helper()
	if args[0] == "init" {
		args = append(args, "-plugin-dir="+harness.Mirror())
	}
	cmd := u.program(harness.Tool(tool), slices.Insert(args, 1, "-no-color")...)
	cmd.Dir = u.path(dir)
	output, err := cmd.CombinedOutput()
	if err != nil {
		u.t.Fatalf("%s %s: %v\n%s", tool, args, err, output)
	}
	return string(output)
}

func wantIn(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), phrase) {
			t.Errorf("%q is not in:\n%s", phrase, text)
		}
	}
}

func itemsIn[T any](t *testing.T, text string) []T {
	t.Helper()
	var list struct{ Items []T }
	if err := json.Unmarshal([]byte(text), &list); err != nil || list.Items == nil {
		t.Fatalf("%v: no items in %s", err, text)
	}
	return list.Items
}
