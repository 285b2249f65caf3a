package engines

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/pool"
)

var (
	seed   = flag.Uint64("seed", 1, "the seed of the differential test")
	rounds = flag.Int("rounds", 1, "how many rounds of edits, drift, import and delete the differential test runs")
)

// twin is one of two resources that have the same history, each through its own engine.
type twin struct {
	*subject
	rig  *rig
	name string
}

// trial takes the twins through a scenario.
type trial struct {
	scenario
	t                 *testing.T
	random            *rand.Rand
	direct, terraform *twin
	chosen            map[string]string
}

func TestTheEnginesAgreeOnRandomHistories(t *testing.T) { compareEngines(t, scenarios) }

func compareEngines(t *testing.T, all []scenario) {
	t.Parallel()
	against := []string{"Terraform"}
	if *allSetups {
		against = append(against, "OpenTofu", "TerraformUnshared")
	}
	for _, name := range against {
		for i, s := range all {
			t.Run(name+"/"+s.typeName, func(t *testing.T) {
				t.Parallel()
				newTwin := func(on setup, side string) *twin {
					r := on.rig(t, pool.Options{})
					return &twin{subject: r.resource(s.typeName), rig: r, name: fmt.Sprintf("twin%d%s%s", i, strings.ToLower(name), side)}
				}
				(&trial{
					scenario: s, t: t, random: rand.New(rand.NewPCG(*seed, uint64(i))), chosen: map[string]string{},
					direct: newTwin(onDirect, "a"), terraform: newTwin(setups[name], "b"),
				}).run()
			})
		}
	}
}

func (x *trial) run() {
	for _, name := range slices.Sorted(maps.Keys(x.choices)) {
		x.chosen[name] = pick(x.random, x.choices[name])
	}
	x.reach(runner.Converge)
	events := append(slices.Repeat([]func(){x.edit}, x.edits), x.delete)
	if x.drifts != nil {
		events = append(events, x.drift)
	}
	if x.importID != nil {
		events = append(events, x.adopt)
	}
	for range *rounds {
		for _, i := range x.random.Perm(len(events)) {
			events[i]()
			x.reach(runner.Converge)
		}
	}
	x.delete()
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (x *trial) both(do func(*twin)) {
	do(x.direct)
	do(x.terraform)
}

func (x *trial) edit() {
	names := slices.Sorted(maps.Keys(x.choices))
	for before := argumentsOf(x.chosen); argumentsOf(x.chosen) == before; {
		for range 1 + x.random.IntN(1+len(names)/2) {
			name := pick(x.random, names)
			x.chosen[name] = pick(x.random, x.choices[name])
		}
	}
	ignored := slices.DeleteFunc(slices.Clone(x.ignorable), func(string) bool { return x.random.IntN(4) > 0 })
	x.t.Logf("edit, ignoring %q", ignored)
	x.both(func(w *twin) { w.ignore(ignored...) })
}

func (x *trial) drift() {
	i := x.random.IntN(len(x.drifts))
	x.t.Log("drift", i)
	x.both(x.drifts[i])
}

func (x *trial) adopt() {
	x.t.Log("import")
	x.both(func(w *twin) { check(x.t, w.adopt(x.importID(w))) })
	x.compareStates()
}

func (x *trial) delete() { x.reach(runner.Destroy) }

// reach plans and applies on both sides, and then asks Terraform about what Direct has left.
func (x *trial) reach(goal runner.Goal) {
	x.t.Log(argumentsOf(x.chosen))
	ours, ourPlan := x.plan(x.direct, goal)
	theirs, theirPlan := x.plan(x.terraform, goal)
	x.t.Log(theirs)
	x.agree("the plan", ours, theirs)
	if ourPlan == nil {
		x.t.Fatal("the scenario's own arguments are refused")
	}
	check(x.t, x.direct.apply(x.t.Context(), ourPlan))
	check(x.t, x.terraform.apply(x.t.Context(), theirPlan))
	x.compareStates()
	if goal == runner.Destroy || ourPlan.Action == runner.NoOp {
		return
	}
	judged := *x.direct.subject
	judged.engine, judged.Provider = x.terraform.engine, x.installedByTheCLI(judged.Provider)
	ours, _ = x.plan(&twin{subject: &judged, rig: x.direct.rig, name: x.direct.name}, goal)
	theirs, _ = x.plan(x.terraform, goal)
	x.agree("Terraform's next plan", ours, theirs)
}

func (x *trial) installedByTheCLI(p *runner.Provider) *runner.Provider {
	same := *p
	same.Package = x.terraform.Provider.Package
	return &same
}

// plan returns the plan's summary, with its values where those can be compared, or else its error.
func (x *trial) plan(w *twin, goal runner.Goal) (string, *runner.Plan) {
	plan, err := w.tryPlan(goal, w.expand(argumentsOf(x.chosen)))
	if err != nil {
		return w.abstract(err.Error()), nil
	}
	summary := w.summary(plan)
	if x.repeatable && plan.Action != runner.NoOp && plan.Action != runner.Delete {
		summary += "\n" + w.abstract(string(document.Marshal(w.Resource.Encode(plan.After))))
	}
	return summary, plan
}

func (x *trial) compareStates() {
	if x.repeatable || x.direct.State == nil || x.terraform.State == nil {
		ours := x.direct.State
		if ours != nil && x.terraform.rig.cli == tofu { // which keeps no identities
			ours = ours.WithoutIdentity()
		}
		x.agree("the state", x.direct.abstract(describe(ours)), x.terraform.abstract(describe(x.terraform.State)))
	}
}

func (x *trial) agree(what, ours, theirs string) {
	x.t.Helper()
	if ours != theirs {
		x.t.Fatalf("with -seed %d, %s differs\nDirect:    %s\nTerraform: %s", *seed, what, ours, theirs)
	}
}

func TestStatePassesBetweenEnginesAndCLIsUnchanged(t *testing.T) {
	t.Parallel()
	for typeName, arguments := range map[string]string{
		"postgresql_role": `{"name": "passed_on", "password": "secret", "roles": ["pg_monitor"]}`,
		"random_integer":  `{"min": 9007199254740993, "max": 9007199254740995}`,
		"lotatest_thing":  `{"name": "a", "token": "secret", "password": "p", "anything": [1, {"a": null}], "set_block": [{"key": "a"}]}`,
	} {
		t.Run(typeName, func(t *testing.T) {
			t.Parallel()
			all := []*rig{onDirect.rig(t, pool.Options{}), onTerraform.rig(t, pool.Options{}), onTofu.rig(t, pool.Options{})}
			for _, r := range all {
				r.world = all[0].world
			}
			for _, maker := range all {
				made := maker.resource(typeName)
				made.converge(arguments, "Create")
				made.converge(arguments, "NoOp") // a first read can turn null into empty
				for _, taker := range slices.DeleteFunc(slices.Clone(all), func(r *rig) bool { return r == maker }) {
					taken := taker.resource(typeName)
					taken.State = made.State
					taken.converge(arguments, "NoOp")
					got, want := *taken.State, *made.State
					if maker.cli == tofu || taker.cli == tofu { // which keeps no identities
						got.Identity, want.Identity = nil, nil
					}
					if !got.Equal(&want) {
						t.Errorf("%T on %s has %s\nfrom %T on %s: %s", taker.engine, taker.cli, describe(&got), maker.engine, maker.cli, describe(&want))
					}
				}
				made.destroy()
			}
		})
	}
}
