package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hc-install/product"
	"github.com/hashicorp/hc-install/releases"
	"github.com/hashicorp/terraform-exec/tfexec"

	"github.com/lota-operator/lota/internal/launch"
)

// TerraformVersion is downloaded when no CLI is found.
const TerraformVersion = "1.15.5"

const downloadTimeout = 10 * time.Minute

// CLI is Terraform or OpenTofu.
type CLI struct {
	Path string
	// Registry is the host of providers whose source names none.
	Registry string
	// KeepsIdentities is false for either CLI before 1.12, which drops them from a state.
	KeepsIdentities bool
}

// CLI returns the CLI, finding or downloading it on first use.
func (i *Installer) CLI(ctx context.Context) (CLI, error) {
	i.cliMu.Lock()
	defer i.cliMu.Unlock()
	if i.cli.Path != "" {
		return i.cli, nil
	}
	var err error
	i.cli, err = i.findCLI(ctx)
	return i.cli, err
}

func (i *Installer) findCLI(ctx context.Context) (CLI, error) {
	if i.options.Binary != "" {
		path, err := exec.LookPath(i.options.Binary)
		if err != nil {
			return CLI{}, fmt.Errorf("--terraform-binary: %w", err)
		}
		return i.identify(ctx, path)
	}
	for _, name := range []string{"terraform", "tofu"} {
		if path, err := exec.LookPath(name); err == nil {
			return i.identify(ctx, path)
		}
	}
	dir := filepath.Join(i.options.DataDir, "terraform", TerraformVersion)
	downloaded := filepath.Join(dir, product.Terraform.BinaryName())
	if cli, err := i.identify(ctx, downloaded); err == nil {
		return cli, nil
	}
	if err := i.buildDir(dir, func(staging string) error { return i.downloadTerraform(ctx, staging) }); err != nil {
		return CLI{}, fmt.Errorf("neither terraform nor tofu is on PATH, and downloading Terraform %s failed "+
			"(install one, or set --terraform-binary): %w", TerraformVersion, err)
	}
	return i.identify(ctx, downloaded)
}

func (i *Installer) downloadTerraform(ctx context.Context, dir string) error {
	release := releases.ExactVersion{
		Product: product.Terraform, Version: version.Must(version.NewVersion(TerraformVersion)),
		InstallDir: dir, Timeout: downloadTimeout,
		ApiBaseURL: i.options.ReleasesURL, ArmoredPublicKey: i.options.ReleasesKey,
	}
	_, err := release.Install(ctx)
	// hc-install 0.10 unpacks no bad archive, but loses that error, and then misses the program.
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Op == "chmod" && errors.Is(failed, fs.ErrNotExist) {
		return errors.New("the archive was cut off, or does not match its checksum")
	}
	return err
}

var beforeIdentities = regexp.MustCompile(`(OpenTofu|Terraform) v1\.([0-9]|1[01])\.`)

// identify runs a CLI. Only its plain-text answer says which of the two it is.
func (i *Installer) identify(ctx context.Context, path string) (CLI, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return CLI{}, err
	}
	cmd, err := launch.Spec{Program: path, Dir: i.options.DataDir}.Command(ctx, "version")
	if err != nil {
		return CLI{}, err
	}
	banner, err := cmd.CombinedOutput()
	if err != nil {
		return CLI{}, fmt.Errorf("running %s version: %w: %s", path, err, bytes.TrimSpace(banner))
	}
	cli := CLI{Path: path, Registry: terraformRegistry, KeepsIdentities: !beforeIdentities.Match(banner)}
	if bytes.Contains(banner, []byte("OpenTofu")) {
		cli.Registry = openTofuRegistry
	}
	return cli, nil
}

// supervised returns a terraform-exec handle that runs the CLI as spec says, through its supervisor.
func supervised(spec launch.Spec) (*tfexec.Terraform, error) {
	supervisor, env, err := spec.Supervisor()
	if err != nil {
		return nil, err
	}
	tf, err := tfexec.NewTerraform("/", supervisor)
	if err != nil {
		return nil, err
	}
	// The supervisor must be the one to kill, since it alone reaches the providers.
	return tf, errors.Join(tf.SetEnv(env), tf.SetWaitDelay(2*launch.InterruptGrace))
}

var snippet = regexp.MustCompile(`(?m)^\s+(with \S+,|on \S+ line [0-9]+.*|[0-9]+:( .*)?)$`)

// PlainError returns the errors in a CLI's text output on one line, without
// configuration snippets. It is for the commands that cannot print JSON.
func PlainError(output string) string {
	if _, errs, found := strings.Cut(output, "Error: "); found {
		output = errs
	}
	summary, detail, _ := strings.Cut(strings.TrimSpace(snippet.ReplaceAllString(output, "")), "\n\n")
	return strings.TrimSuffix(strings.Join(strings.Fields(summary+": "+detail), " "), ":")
}
