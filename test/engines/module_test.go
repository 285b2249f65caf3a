package engines

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/pool"
	"github.com/lota-operator/lota/test/harness"
)

// moduleRequest asks for the first apply of a module that uses one provider. Its other files are pairs of a path and a text.
func (r *rig) moduleRequest(name string, provider *runner.Provider, code string, others ...string) runner.ModuleRequest {
	r.t.Helper()
	source := provider.Package.Source
	code += fmt.Sprintf("\nterraform {\n required_providers {\n %s = { source = %q }\n }\n}\n", source.Type, source)
	installer, err := install.New(install.Options{DataDir: r.t.TempDir(), Binary: harness.Tool(r.cli)})
	check(r.t, err)
	files := map[string][]byte{"main.tf": []byte(code)}
	for pair := range slices.Chunk(others, 2) {
		files[pair[0]] = []byte(pair[1])
	}
	tree, err := installer.FetchModule(r.t.Context(), install.ModuleSource{Files: files})
	check(r.t, err)
	return runner.ModuleRequest{
		Name: name, Tree: tree, CLI: tree.CLI, Secrets: &redact.Redactor{},
		Providers: []runner.ModuleProvider{{Provider: provider, Name: source.Type, Source: source.String(), Types: tree.Providers[0].Types}},
	}
}

func (r *rig) modules() runner.ModuleEngine { return r.engine.(runner.ModuleEngine) }

func (r *rig) planModule(name string, provider *runner.Provider, code string, warnings *runner.Warnings) *runner.ModulePlan {
	r.t.Helper()
	request := r.moduleRequest(name, provider, code)
	request.Warnings = warnings
	plan, err := r.modules().PlanModule(r.t.Context(), request)
	check(r.t, err)
	r.t.Cleanup(plan.Discard)
	return plan
}

func (r *rig) applyModule(request runner.ModuleRequest) runner.ModuleResult {
	r.t.Helper()
	plan, err := r.modules().PlanModule(r.t.Context(), request)
	check(r.t, err)
	defer plan.Discard()
	result, err := plan.Apply(r.t.Context(), saving(func(runner.Progress) error { return nil }))
	check(r.t, err)
	return result
}

func TestAModuleThatOnlyReadsItsFilesKeepsTheWarmProvider(t *testing.T) {
	t.Parallel()
	r := onTerraform.rig(t, pool.Options{})
	for _, name := range []string{"a", "b"} {
		r.applyModule(r.moduleRequest(name, r.provider(testProvider), `resource "lotatest_thing" "this" {
			name = "`+name+`"
			text = file("${path.module}/main.tf")
		}`))
	}
	if started := strings.Fields(r.read("configured")); len(started) != 1 {
		t.Errorf("the processes %v were started", started)
	}
}

func TestAnEphemeralResourceIsRenewedAndClosedByTheProcessThatOpenedIt(t *testing.T) {
	onEach(t, map[string]setup{terraform: onTerraform, tofu: onTofu}, pool.Options{MaxCalls: 2}, func(t *testing.T, r *rig) {
		request := r.moduleRequest("app", r.provider(testProvider), `
			ephemeral "lotatest_lease" "this" { count = 2 }
			resource "lotatest_thing" "this" {
			  name     = "a"
			  password = join("", ephemeral.lotatest_lease.this[*].token)
			  provisioner "local-exec" { command = "sleep 0.5" }
			}`)
		r.applyModule(request)
		openedBy, calls := map[string]string{}, map[string]int{}
		for _, line := range strings.Fields(r.read("leases")) {
			call := strings.Split(line, ",")
			if calls[call[0]]++; call[0] == "open" {
				openedBy[call[2]] = call[1]
			}
			if openedBy[call[2]] != call[1] || !request.Secrets.Echoes(call[2]) {
				t.Errorf("%s: it was opened by %q, or its token is not known as a secret", line, openedBy[call[2]])
			}
		}
		if calls["open"] != 4 || calls["close"] != 4 || calls["renew"] == 0 || len(strings.Fields(r.read("configured"))) < 2 {
			t.Errorf("the calls were %v, to the processes %q", calls, r.read("configured"))
		}
	})
}

// A call that names a path in the module's directory goes to a process of the module's own.
func TestModulesWithProcessesOfTheirOwnLoseNoUpdate(t *testing.T) {
	t.Parallel()
	const modules, entries = 2, 10
	r := onTerraform.rig(t, pool.Options{})
	var plans []*runner.ModulePlan
	for i := range modules {
		plans = append(plans, r.planModule(fmt.Sprint(i), r.provider(testProvider), fmt.Sprintf(`
			resource "lotatest_entry" "all" {
			  count = %d
			  name  = "${path.module}/%d-${count.index}"
			}`, entries, i), nil))
	}
	var applies sync.WaitGroup
	for _, plan := range plans {
		applies.Go(func() {
			if _, err := plan.Apply(t.Context(), saving(func(runner.Progress) error { return nil })); err != nil {
				t.Error(err)
			}
		})
	}
	applies.Wait()
	if list := strings.Fields(r.read("list")); len(list) != modules*entries || r.pool.Processes() != modules+1 {
		t.Errorf("%d processes left the list %v", r.pool.Processes(), list)
	}
}

func TestAModulesKilledCLILeavesTheIDsOfWhatItCouldNotPlace(t *testing.T) {
	onBothCLIs(t, func(t *testing.T, p pooled) {
		warnings := &runner.Warnings{}
		plan := p.planModule("app", p.provider("time"), `
			resource "time_sleep" "both" {
			  count           = 2
			  create_duration = "3s"
			}`, warnings)
		announced, killed, ended := make(chan struct{}), make(chan struct{}), make(chan runner.ModuleResult)
		awaitKill := sync.OnceFunc(func() { close(announced); <-killed })
		go func() {
			result, _ := plan.Apply(t.Context(), saving(func(progress runner.Progress) error {
				if len(progress.InFlight) == 2 {
					awaitKill()
				}
				return nil
			}))
			ended <- result
		}()
		select {
		case <-announced:
		case result := <-ended:
			t.Fatalf("the two creates were never under way together: %+v", result)
		}
		cli, _ := p.runningCLI("time")
		check(t, syscall.Kill(cli, syscall.SIGKILL))
		close(killed)

		result, told := <-ended, warnings.Take().Error()
		if len(result.InFlight) != 2 || !regexp.MustCompile(`lifecycle.imports.*time_sleep with the id "20\d\d-`).MatchString(told) {
			t.Errorf("%v are in doubt, and the warnings are %q", result.InFlight, told)
		}
	})
}

// saving returns a watcher that lets every destroy through.
func saving(save func(runner.Progress) error) runner.ApplyWatcher {
	return runner.ApplyWatcher{Save: save, MayUpdate: func() error { return nil }, MayDestroy: func() error { return nil }}
}
