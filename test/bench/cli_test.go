package bench

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

// plainRoot is a configuration for the plain CLI, which takes its providers from the local mirror.
type plainRoot struct {
	s   *lab.Scenario
	dir string
	env []string
}

func newPlainRoot(s *lab.Scenario, config string, env ...string) (plainRoot, error) {
	dir := s.T.TempDir()
	settings := filepath.Join(dir, "cli.tfrc")
	return plainRoot{s, dir, append(env, "TF_CLI_CONFIG_FILE="+settings)}, errors.Join(
		os.WriteFile(settings, fmt.Appendf(nil, "provider_installation {\n  filesystem_mirror { path = %q }\n}\n", harness.Mirror()), 0o600),
		os.WriteFile(filepath.Join(dir, "main.tf"), []byte(config), 0o600),
	)
}

// run runs Terraform once for each list of arguments, and returns the CPU time of all that, its providers' included.
func (r plainRoot) run(commands ...[]string) (cpu time.Duration, err error) {
	for _, args := range commands {
		cmd := r.s.Cluster.Command(r.s.Context(), harness.Tool("terraform"), args...)
		cmd.Dir, cmd.Env = r.dir, append(cmd.Env, r.env...)
		if output, err := cmd.CombinedOutput(); err != nil {
			return 0, fmt.Errorf("%s: %w\n%s", args[0], err, output)
		}
		cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	return cpu, nil
}

// planCPU returns the median CPU time of a plan.
func (r plainRoot) planCPU() time.Duration {
	var times []time.Duration
	for range runs {
		cpu, err := r.run([]string{"plan"})
		r.s.Must(err)
		times = append(times, cpu)
	}
	return median(times)
}
