package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/store"
	"github.com/lota-operator/lota/internal/store/bucket"
	"github.com/lota-operator/lota/internal/tokens"
)

const podNamespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

type flags struct {
	operator       controllers.Options
	install        install.Options
	kubeconfig     string
	workspaceDir   string
	store, keyFile string
	providerMemory resource.QuantityValue
	version        bool
}

func parseFlags(args []string) (*flags, error) {
	podNamespace, err := os.ReadFile(podNamespaceFile)
	inCluster := err == nil
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}

	f := &flags{providerMemory: resource.QuantityValue{Quantity: resource.MustParse("2Gi")}}
	o := &f.operator
	set := pflag.NewFlagSet("lota-operator", pflag.ContinueOnError)
	set.StringVar(&f.kubeconfig, "kubeconfig", "", "the kubeconfig (default: $KUBECONFIG, ~/.kube/config, or the pod's ServiceAccount)")
	set.StringVar(&f.install.Binary, "terraform-binary", "", "the CLI (default: terraform, then tofu on PATH, else Terraform "+install.TerraformVersion+" is downloaded)")
	set.StringVar(&f.install.Mirror, "provider-mirror", "", "a directory in Terraform's mirror layout, or an https URL, to use in place of registries")
	set.StringSliceVar(&f.install.Allowed, "allowed-providers", nil, "globs over the sources that may be installed, such as hashicorp/* (default: all)")
	set.StringVar(&f.install.DataDir, "data-dir", filepath.Join(cache, "lota"), "the cache of providers and their schemas")
	set.StringVar(&f.install.ModuleDir, "module-dir", "", "the folder under which a LotaModule may name a local path (default: it may not)")
	set.StringVar(&f.workspaceDir, "workspace-dir", "", "where operations keep files that hold secrets; best in memory (default: workspaces in --data-dir)")
	set.StringVar(&o.StateNamespace, "state-namespace", cmp.Or(string(podNamespace), "lota-system"), "the namespace of state records and Leases")
	set.StringVar(&f.store, "state-store", "", "a bucket that keeps every version of every record: s3://, gs://, azblob:// or file:// (default: none)")
	set.StringVar(&f.keyFile, "state-key-file", "", "the age keys of --state-store; the first encrypts, and all decrypt")
	set.BoolVar(&o.State.AwaitInit, "await-init", inCluster, "with no store or an empty one, change nothing until kubectl lota state init (default: on in a pod with no kubeconfig)")
	engine := set.String("default-engine", string(v1alpha1.EngineWorkspace), "the engine of LotaProviders that name none: Workspace or Direct")
	set.BoolVar(&o.Sandbox, "sandbox", true, "confine the CLI and providers with Landlock; without Landlock, only --sandbox=false serves other namespaces")
	set.BoolVar(&o.InstallCRDs, "install-crds", true, "apply LOTA's own CRDs at start, and its admission policy if the operator may")
	set.BoolVar(&o.GenerateRoles, "generate-roles", true, "write ClusterRoles for each provider's kinds")
	set.BoolVar(&o.LeaderElect, "leader-elect", inCluster, "work only while holding a Lease (default: on inside a cluster, and with --shard)")
	set.StringVar(&o.Shard, "shard", "", "serve only the LotaProviders and LotaModules whose label "+v1alpha1.LabelShard+" has this value")
	set.Var(&f.providerMemory, "provider-memory", "the memory of all providers' processes together, past which those that were used longest ago are stopped; 0 is no limit")
	set.DurationVar(&o.TokenRenewal, "token-renewal", 10*time.Minute, "the age at which a token of a ServiceAccount is renewed, up to 30m; each lasts an hour")
	set.DurationVar(&o.OperationTimeout, "operation-timeout", 4*time.Hour, "the longest plan or apply, unless a resource's own timeouts are longer")
	set.DurationVar(&o.ShutdownTimeout, "shutdown-timeout", 5*time.Minute, "how long running operations have after SIGTERM")
	set.StringVar(&o.MetricsAddress, "metrics-bind-address", "0", "where to serve /metrics; 0 is nowhere")
	set.StringVar(&o.ProbeAddress, "health-probe-bind-address", "0", "where to serve /healthz and /readyz; 0 is nowhere")
	set.BoolVar(&f.version, "version", false, "print the version and exit")
	if err := set.Parse(args); err != nil {
		return nil, err
	}

	f.workspaceDir = cmp.Or(f.workspaceDir, filepath.Join(f.install.DataDir, "workspaces"))
	o.LeaderElect = o.LeaderElect || o.Shard != "" && !set.Changed("leader-elect")
	if !set.Changed("await-init") && cmp.Or(f.kubeconfig, os.Getenv(clientcmd.RecommendedConfigPathEnvVar)) != "" {
		o.State.AwaitInit = false
	}
	for _, known := range []v1alpha1.Engine{v1alpha1.EngineWorkspace, v1alpha1.EngineDirect} {
		if strings.EqualFold(*engine, string(known)) {
			o.DefaultEngine = known
		}
	}
	switch {
	case set.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q; a boolean flag takes its value as --flag=false", set.Arg(0))
	case o.DefaultEngine == "":
		return nil, fmt.Errorf("--default-engine is Workspace or Direct, not %q", *engine)
	case o.Shard != "" && validation.IsDNS1123Label(o.Shard) != nil:
		return nil, fmt.Errorf("--shard must be lower-case letters, digits and dashes, not %q", o.Shard)
	case (f.store == "") != (f.keyFile == ""):
		return nil, errors.New("--state-store and --state-key-file go together; age-keygen makes a key, of which you must keep a copy outside the cluster")
	case f.providerMemory.Sign() < 0 || f.providerMemory.Sign() > 0 && f.providerMemory.Value() < 1<<20:
		return nil, fmt.Errorf("--provider-memory needs a unit, as in 2Gi, and not %s", &f.providerMemory.Quantity)
	case o.TokenRenewal < time.Second || o.TokenRenewal > tokens.LongestRenewal:
		return nil, errors.New("--token-renewal must be from 1s to 30m")
	case o.OperationTimeout <= 0 || o.ShutdownTimeout <= 0:
		return nil, errors.New("--operation-timeout and --shutdown-timeout must be above zero")
	}
	return f, nil
}

// openStore checks the store's flags, and makes no request.
func (f *flags) openStore() (err error) {
	if f.store == "" {
		return nil
	}
	settings := &f.operator.State
	if settings.Bucket, err = bucket.Open(f.store); err != nil {
		return fmt.Errorf("--state-store: %w", err)
	}
	if settings.Keys, err = store.ReadKeys(f.keyFile); err != nil {
		return fmt.Errorf("--state-key-file: %w", err)
	}
	settings.StoreName, _, _ = strings.Cut(strings.TrimSpace(f.store), "?")
	return nil
}

func (f *flags) clientConfig() (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("finding the cluster (set --kubeconfig or KUBECONFIG): %w", err)
	}
	config.UserAgent = "lota-operator/" + version
	return config, nil
}
