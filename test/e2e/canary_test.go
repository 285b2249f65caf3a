package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/lab"
)

// forgiving notes a test's errors, and does not fail it.
type forgiving struct {
	testing.TB
	errors *string
}

func (f forgiving) Errorf(format string, args ...any) { *f.errors += fmt.Sprintf(format+"\n", args...) }

func TestACanaryThatShowsFailsItsTest(t *testing.T) {
	t.Parallel()
	var errors string
	// Cleanups run last to first, so this one follows the scenario's search for canaries.
	t.Cleanup(func() {
		for _, place := range []string{"a status", "an Event", "the log", "the metrics"} {
			if !strings.Contains(errors, " is in "+place) {
				t.Errorf("a canary in %s went unnoticed:\n%s", place, errors)
			}
		}
	})
	s := lab.Shared(t).Start(forgiving{t, &errors}, "--default-engine=Direct")
	// A provider's name is no secret, so it does show everywhere.
	name := "canary-" + s.Namespace
	s.Plant(name)
	s.Put("LotaProvider", name, "name: random, version: 3.9.0").AwaitReady()
	pet := s.Put("RandomPet", "pet", "provider: %s, dependsOn: [{kind: RandomPet, name: %[1]s}]", name)
	pet.Await(v1alpha1.ReasonWaitingForInput)
	pet.AwaitEvent(v1alpha1.ReasonWaitingForInput)
}
