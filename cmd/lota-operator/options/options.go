// Package options is the command line of lota-operator.
package options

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

// Options are what the flags say.
type Options struct {
	Operator       controllers.Options
	Install        install.Options
	WorkspaceDir   string
	ProviderMemory resource.QuantityValue
	Version        bool

	kubeconfig, engine, store, keyFile string
}

// Flags returns those that fill the options. The defaults that depend on the machine are left to Parse.
func (f *Options) Flags() *pflag.FlagSet {
	o, set := &f.Operator, pflag.NewFlagSet("lota-operator", pflag.ContinueOnError)
	f.ProviderMemory.Quantity = resource.MustParse("2Gi")
	set.StringVar(&f.kubeconfig, "kubeconfig", "", "the kubeconfig (default: $KUBECONFIG, ~/.kube/config, or the pod's ServiceAccount)")
	set.StringVar(&f.Install.Binary, "terraform-binary", "", "the CLI: Terraform 1.8 or OpenTofu 1.9, or later (default: terraform, then tofu on PATH, else Terraform "+install.TerraformVersion+" is downloaded and its signature checked)")
	set.StringVar(&f.Install.Mirror, "provider-mirror", "", "a directory in Terraform's mirror layout, or an https URL, to use in place of registries")
	set.StringSliceVar(&f.Install.Allowed, "allowed-providers", nil, "globs over the sources that may be installed, as [host/]namespace/type, such as hashicorp/* (default: all)")
	set.StringVar(&f.Install.DataDir, "data-dir", "", "the cache of providers, their schemas and modules; what is in it needs no network (default: lota in the user's cache)")
	set.StringVar(&f.Install.ModuleDir, "module-dir", "", "the folder under which a LotaModule may name a local path (default: none)")
	set.StringVar(&f.WorkspaceDir, "workspace-dir", "", "where operations keep files that hold secrets; best in memory (default: workspaces in --data-dir)")
	set.StringVar(&o.StateNamespace, "state-namespace", "", "the namespace of state records and Leases, which is created if it is missing (default: the pod's, else lota-system)")
	set.StringVar(&f.store, "state-store", "", "a bucket that keeps every version of every record: s3://, gs://, azblob:// or file:// (default: none)")
	set.StringVar(&f.keyFile, "state-key-file", "", "the age keys of --state-store; the first encrypts, and all decrypt")
	set.BoolVar(&o.State.AwaitInit, "await-init", false, "with no store or an empty one, change nothing until kubectl lota state init (default: on in a pod with no kubeconfig)")
	set.StringVar(&f.engine, "default-engine", string(v1alpha1.EngineWorkspace), "the engine of LotaProviders that name none: Workspace or Direct")
	set.BoolVar(&o.Sandbox, "sandbox", true, "confine the CLI and providers with Landlock; without Landlock, only --sandbox=false serves other namespaces")
	set.BoolVar(&o.InstallCRDs, "install-crds", true, "apply LOTA's own CRDs at start, and its admission policy if the operator may")
	set.BoolVar(&o.GenerateRoles, "generate-roles", true, "write ClusterRoles for each provider's kinds")
	set.BoolVar(&o.LeaderElect, "leader-elect", true, "work only while holding a Lease, so that a second operator waits")
	set.StringVar(&o.Shard, "shard", "", "serve only the LotaProviders and LotaModules whose label "+v1alpha1.LabelShard+" has this value")
	set.Var(&f.ProviderMemory, "provider-memory", "the memory of all providers' processes together, past which those that were used longest ago are stopped; 0 is no limit")
	set.DurationVar(&o.TokenRenewal, "token-renewal", 10*time.Minute, "the age at which a token of a ServiceAccount is renewed, up to 30m; each lasts an hour")
	set.DurationVar(&o.OperationTimeout, "operation-timeout", 4*time.Hour, "the longest plan or apply, unless a resource's own timeouts are longer")
	set.DurationVar(&o.ShutdownTimeout, "shutdown-timeout", 5*time.Minute, "how long running operations have after SIGTERM")
	set.StringVar(&o.MetricsAddress, "metrics-bind-address", "0", "where to serve /metrics; 0 is nowhere")
	set.StringVar(&o.ProbeAddress, "health-probe-bind-address", "0", "where to serve /healthz and /readyz; 0 is nowhere")
	set.BoolVar(&f.Version, "version", false, "print the version and exit")
	return set
}

// Parse reads a command line, less the program's name.
func Parse(args []string) (*Options, error) {
	f := &Options{}
	o, set := &f.Operator, f.Flags()
	if err := set.Parse(args); err != nil {
		return nil, err
	}
	podNamespace, err := os.ReadFile(podNamespaceFile)
	inCluster := err == nil
	cache, _ := os.UserCacheDir() // there may be none
	f.Install.DataDir = cmp.Or(f.Install.DataDir, filepath.Join(cmp.Or(cache, os.TempDir()), "lota"))
	f.WorkspaceDir = cmp.Or(f.WorkspaceDir, filepath.Join(f.Install.DataDir, "workspaces"))
	o.StateNamespace = cmp.Or(o.StateNamespace, string(podNamespace), "lota-system")
	if !set.Changed("await-init") {
		o.State.AwaitInit = inCluster && cmp.Or(f.kubeconfig, os.Getenv(clientcmd.RecommendedConfigPathEnvVar)) == ""
	}
	for _, known := range []v1alpha1.Engine{v1alpha1.EngineWorkspace, v1alpha1.EngineDirect} {
		if strings.EqualFold(f.engine, string(known)) {
			o.DefaultEngine = known
		}
	}
	switch {
	case set.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q; a boolean flag takes its value as --flag=false", set.Arg(0))
	case o.DefaultEngine == "":
		return nil, fmt.Errorf("--default-engine is Workspace or Direct, not %q", f.engine)
	case o.Shard != "" && validation.IsDNS1123Label(o.Shard) != nil:
		return nil, fmt.Errorf("--shard must be lower-case letters, digits and dashes, not %q", o.Shard)
	case (f.store == "") != (f.keyFile == ""):
		return nil, errors.New("--state-store and --state-key-file go together; age-keygen makes a key, of which you must keep a copy outside the cluster")
	case f.ProviderMemory.Sign() < 0 || f.ProviderMemory.Sign() > 0 && f.ProviderMemory.Value() < 1<<20:
		return nil, fmt.Errorf("--provider-memory needs a unit, as in 2Gi, and not %s", &f.ProviderMemory.Quantity)
	case o.TokenRenewal < time.Second || o.TokenRenewal > tokens.LongestRenewal:
		return nil, errors.New("--token-renewal must be from 1s to 30m")
	case o.OperationTimeout <= 0 || o.ShutdownTimeout <= 0:
		return nil, errors.New("--operation-timeout and --shutdown-timeout must be above zero")
	}
	return f, nil
}

// OpenStore checks the store's flags, and makes no request.
func (f *Options) OpenStore() (err error) {
	if f.store == "" {
		return nil
	}
	settings := &f.Operator.State
	if settings.Bucket, err = bucket.Open(f.store); err != nil {
		return fmt.Errorf("--state-store: %w", err)
	}
	if settings.Keys, err = store.ReadKeys(f.keyFile); err != nil {
		return fmt.Errorf("--state-key-file: %w", err)
	}
	settings.StoreName, _, _ = strings.Cut(strings.TrimSpace(f.store), "?")
	return nil
}

// ClientConfig finds the cluster.
func (f *Options) ClientConfig(version string) (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("finding the cluster (set --kubeconfig or KUBECONFIG): %w", err)
	}
	config.UserAgent = "lota-operator/" + version
	return config, nil
}
