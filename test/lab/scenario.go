package lab

import (
	"cmp"
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/test/harness"
)

// Patience is how long a test waits for anything. It is no measure of speed.
var Patience = 3 * time.Minute

func init() { flag.DurationVar(&Patience, "patience", Patience, "how long a test waits for anything") }

// Scenario is one test's namespace and operator. When the test ends it fails if
// a canary has shown in a status, an Event, the log or the metrics.
type Scenario struct {
	*Lab
	T testing.TB
	// Namespace is unique, and is also a valid PostgreSQL name.
	Namespace string
	// Shard is the label that Apply gives to LotaProviders that have none.
	Shard    string
	Operator *harness.Operator
	// Engine is set by OnBothEngines.
	Engine v1alpha1.Engine

	operators []*harness.Operator
	witness   witness
}

// Prepare returns a scenario whose operator, with these flags, has not been started.
func (l *Lab) Prepare(t testing.TB, args ...string) *Scenario {
	t.Helper()
	s := &Scenario{Lab: l, T: t}
	s.Namespace = s.NewNamespace()
	if l.shared {
		s.Shard = s.Namespace
	}
	s.witness.canaries = []string{harness.PostgresPassword}
	t.Cleanup(s.finish)
	s.Operator = s.NewOperator(args...)
	return s
}

// Start returns a scenario whose operator runs with these flags.
func (l *Lab) Start(t testing.TB, args ...string) *Scenario {
	t.Helper()
	s := l.Prepare(t, args...)
	s.Must(s.Operator.Start())
	return s
}

// OnBothEngines runs a test in the shared lab, in parallel, once for each engine.
func OnBothEngines(t *testing.T, test func(*testing.T, *Scenario), args ...string) {
	t.Parallel()
	for _, engine := range []v1alpha1.Engine{v1alpha1.EngineWorkspace, v1alpha1.EngineDirect} {
		t.Run(string(engine), func(t *testing.T) {
			t.Parallel()
			s := Shared(t).Start(t, append([]string{"--default-engine=" + string(engine)}, args...)...)
			s.Engine = engine
			test(t, s)
		})
	}
}

// Quick returns a scenario in the shared lab on the Direct engine, for a parallel
// test in which the engine plays no part.
func Quick(t *testing.T, args ...string) *Scenario {
	t.Helper()
	t.Parallel()
	return Shared(t).Start(t, append([]string{"--default-engine=Direct"}, args...)...)
}

// NewOperator returns another operator of this scenario, not started.
func (s *Scenario) NewOperator(args ...string) *harness.Operator {
	s.T.Helper()
	o, err := harness.NewOperator(s.Cluster.Kubeconfig, append([]string{"--shard=" + s.Shard, "--data-dir=" + s.cache, "--terraform-binary=" + harness.Tool(*cli)}, args...)...)
	if s.Must(err); s.shared { // it lives for seconds, and its memory is not measured
		o.Env = append(o.Env, "GOGC=400")
		// The lab has the CRDs, and needs no roles. Another program, such as the race detector's, still writes them.
		o.Args = append(o.Args, "--install-crds=false", "--generate-roles="+strconv.FormatBool(*program != ""))
	}
	o.Program = cmp.Or(*program, o.Program)
	s.operators = append(s.operators, o)
	return o
}

// NewNamespace creates another namespace.
func (s *Scenario) NewNamespace() string {
	s.T.Helper()
	name := "t" + strings.ToLower(rand.Text()[:9])
	s.Must(s.Client.Create(s.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	return name
}

// Restart stops the operator with a signal, and starts it again.
func (s *Scenario) Restart(signal os.Signal) {
	s.T.Helper()
	s.Operator.Stop(signal)
	s.Must(s.Operator.Start())
}

// AwaitExit waits until the operator has ended.
func (s *Scenario) AwaitExit() {
	s.T.Helper()
	s.AwaitClosed(s.Operator.Exited(), "the operator still runs")
}

// AwaitClosed waits until a channel is closed, and fails with the complaint if it never is.
func (s *Scenario) AwaitClosed(done <-chan struct{}, complaint string) {
	s.T.Helper()
	select {
	case <-done:
	case <-time.After(Patience):
		s.T.Fatalf("%s after %s", complaint, Patience)
	}
}

// RestartOnEmptyDisk is Restart with nothing cached.
func (s *Scenario) RestartOnEmptyDisk() {
	s.T.Helper()
	s.Operator.Args = append(s.Operator.Args, "--data-dir="+s.T.TempDir())
	s.Restart(syscall.SIGTERM)
}

// ThroughProxy restarts the operator, or starts it, behind a new proxy.
func (s *Scenario) ThroughProxy() *harness.Proxy {
	s.T.Helper()
	proxy, err := s.Cluster.StartProxy()
	s.Must(err)
	s.T.Cleanup(proxy.Stop)
	if s.Operator.Process != nil {
		s.Operator.Stop(syscall.SIGTERM)
	}
	s.Operator.Args = append(s.Operator.Args, "--kubeconfig="+proxy.Kubeconfig)
	s.Must(s.Operator.Start())
	return proxy
}

// Context is for calls that the test makes. It also serves while the test cleans up.
func (s *Scenario) Context() context.Context { return context.WithoutCancel(s.T.Context()) }

// Must ends the test on an error.
func (s *Scenario) Must(err error) {
	s.T.Helper()
	if err != nil {
		s.T.Fatal(err)
	}
}

// Eventually polls check until it returns nil.
func (s *Scenario) Eventually(check func() error) {
	s.T.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			s.T.Fatalf("after %s: %v", Patience, err)
		}
		time.Sleep(pause)
	}
}

// Records returns the store that the scenario's operators use.
func (s *Scenario) Records() *state.Records {
	return state.NewRecords(corev1client.NewForConfigOrDie(s.Cluster.Config).Secrets(harness.StateNamespace), harness.StateNamespace)
}

// Kubectl runs kubectl in the scenario's namespace, and ends the test if it fails.
func (s *Scenario) Kubectl(args ...string) string {
	s.T.Helper()
	output, err := s.Cluster.Kubectl(s.Context(), "", append([]string{"--namespace=" + s.Namespace}, args...)...)
	s.Must(err)
	return output
}

// SQL returns the first column of a query's rows, joined by commas.
func (s *Scenario) SQL(database, format string, args ...any) string {
	s.T.Helper()
	rows, err := s.Postgres.Query(s.Context(), database, s.Expand(fmt.Sprintf(format, args...)))
	s.Must(err)
	return strings.Join(rows, ",")
}

// AwaitSQL waits for a query in the database postgres to give want.
func (s *Scenario) AwaitSQL(query, want string) {
	s.T.Helper()
	s.Eventually(func() error {
		if got := s.SQL("postgres", "%s", query); got != want {
			return fmt.Errorf("%s gives %q, want %q", query, got, want)
		}
		return nil
	})
}

// Expand replaces $NS, in a manifest or a query, by the namespace.
func (s *Scenario) Expand(text string) string { return strings.ReplaceAll(text, "$NS", s.Namespace) }

func (s *Scenario) finish() {
	s.checkCanaries()
	for _, o := range s.operators {
		if o.Process != nil {
			if _, race, found := strings.Cut(o.Log(), "WARNING: DATA RACE"); found {
				s.T.Errorf("the operator has a data race:%.6000s", race)
			}
		}
		if o.Process != nil && s.T.Failed() {
			log := o.Log()
			s.T.Logf("the operator's log ends:\n%s", log[max(len(log)-6000, 0):])
		}
		o.Remove()
	}
	if s.shared {
		s.removeObjects()
	}
}

// removeObjects spares each later scenario of a shared lab from listing what this one made. Its LotaProviders
// stay, since their CRDs would go with them. What cannot be removed only costs time.
func (s *Scenario) removeObjects() {
	ctx := s.Context()
	_ = s.Client.DeleteAllOf(ctx, &corev1.Event{}, client.InNamespace(s.Namespace))
	for scope := range s.witness.watched {
		list := &unstructured.UnstructuredList{}
		if list.SetGroupVersionKind(scope.kind); scope.kind.Kind == "LotaProvider" || s.Client.List(ctx, list, client.InNamespace(scope.namespace)) != nil {
			continue
		}
		for i := range list.Items {
			u := &list.Items[i]
			_ = s.Client.Patch(ctx, u, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))
			_ = s.Client.Delete(ctx, u)
			_ = s.Client.Delete(ctx, Handle{object.KeyOf(u), s}.Record().blank())
		}
	}
}
