package bench

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

func group(s *lab.Scenario, prefix string) func(int) *unstructured.Unstructured {
	return func(i int) *unstructured.Unstructured {
		name := fmt.Sprint(prefix, i)
		return manifest(s, "AwsIamGroup", name, document.Object{"provider": "aws", "name": name})
	}
}

// BenchmarkAwsOnWorkspace measures the default engine on aws_iam_group, against moto.
func BenchmarkAwsOnWorkspace(b *testing.B) {
	const creates, allChecks, atOnce = 48, 1000, 8
	s := lab.New(b).Start(b)
	provider, moto := s.AWSProvider("[aws_iam_group]")
	installing := memoryOf("VmHWM", operatorPID(s))
	plan := plainPlan(s, moto)
	s.Restart(syscall.SIGTERM) // so that the operator's peak is not that of reading the schema, once
	rateToReady(s, 1, group(s, "first"))

	before := treeCPU(s)
	perSecond := rateToReady(s, creates, group(s, "timed"))
	create := (treeCPU(s) - before) / creates

	// Apart from the timed creates, since looking this often takes CPU from them.
	var peak, proportional float64
	var mostCLIs int
	stop := sample(20*time.Millisecond, func() {
		peak, proportional, mostCLIs = max(peak, treePeak(s)), max(proportional, footprint(s)), max(mostCLIs, runningCLIs(s))
	})
	rateToReady(s, creates, group(s, "watched"))
	if stop(); mostCLIs != atOnce {
		b.Fatalf("at most %d CLIs ran at once", mostCLIs)
	}
	check := checkCost(b, s, provider, 2*creates+1, allChecks)

	note(b, "plain-plan-cpu-ms", milliseconds(plan))
	note(b, "creates/s", perSecond)
	note(b, "create-cpu-ms", milliseconds(create))
	report(b, "plain-plan/create", float64(plan)/float64(create), plan >= 10*create, "at least 10")
	report(b, "plain-plan/check", float64(plan)/float64(check), plan >= 250*check, "at least 250")
	report(b, "tree-peak-MiB", peak, peak < 1536, "under 1536")
	note(b, "tree-proportional-peak-MiB", proportional)
	note(b, "operator-peak-while-installing-MiB", installing)
}

// runningCLIs counts workspaces, not processes: a CLI forks as it starts, and for a moment the fork has its name.
func runningCLIs(s *lab.Scenario) int {
	workspaces := map[string]bool{}
	for _, pid := range tree(operatorPID(s)) {
		name, _ := os.ReadFile("/proc/" + pid + "/comm")
		if dir, err := os.Readlink("/proc/" + pid + "/cwd"); err == nil && strings.TrimSpace(string(name)) == "terraform" {
			workspaces[dir] = true
		}
	}
	return len(workspaces)
}

// plainAWS returns the provider's part of a root module, and its environment.
func plainAWS(moto *harness.Moto) (config string, env []string) {
	config = fmt.Sprintf("terraform {\n required_providers {\n aws = { source = \"hashicorp/aws\", version = %q }\n }\n}\nprovider \"aws\" {\n", harness.ProviderVersions["aws"])
	for name, value := range moto.Settings() {
		config += fmt.Sprintf("%s = %q\n", name, value)
	}
	for name, value := range moto.Env() {
		env = append(env, name+"="+value)
	}
	return config + "}\n", env
}

// plainPlan returns the CPU time of one terraform plan of one group, in a root that is initialised.
func plainPlan(s *lab.Scenario, moto *harness.Moto) time.Duration {
	config, env := plainAWS(moto)
	root, err := newPlainRoot(s, config+"resource \"aws_iam_group\" \"this\" {\n name = \"plain\"\n}\n", env...)
	s.Must(err)
	_, err = root.run([]string{"init"})
	s.Must(err)
	return root.planCPU()
}
