package inputs

import (
	"slices"
	"strings"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
)

// shortestMaxAge keeps a slip such as 10ms for 10m from starting a process for every call.
const shortestMaxAge = time.Second

// Process checks a LotaProvider's spec.process.
func Process(spec v1alpha1.Process) (runner.Process, error) {
	process := runner.Process{Private: spec.Shared != nil && !*spec.Shared}
	if spec.MaxAge != "" {
		var err error
		if process.MaxAge, err = time.ParseDuration(spec.MaxAge); err != nil || process.MaxAge < shortestMaxAge {
			return process, problem.Invalid("spec.process.maxAge: %q is not a time of at least %s, such as 10m", spec.MaxAge, shortestMaxAge)
		}
	}
	switch level := strings.ToLower(strings.TrimSpace(string(spec.LogLevel))); {
	case slices.Contains(runner.LogLevels, level):
		process.LogLevel = level
	case level != "" && level != string(v1alpha1.LogOff):
		return process, problem.Invalid("spec.process.logLevel: %q is none of off, %s", spec.LogLevel, strings.Join(runner.LogLevels, ", "))
	}
	return process, nil
}
