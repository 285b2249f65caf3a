// Package controllers wires the operator together. Each controller has a package below it: one for
// LotaProviders, one for LotaModules, one for the API groups that they create, one for the objects of every generated kind,
// one for LotaPreviews, one for LotaRuns, and one for the installation as a whole.
package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/evidence"
	"github.com/lota-operator/lota/controllers/group"
	"github.com/lota-operator/lota/controllers/installation"
	"github.com/lota-operator/lota/controllers/internal/cluster"
	"github.com/lota-operator/lota/controllers/internal/crds"
	"github.com/lota-operator/lota/controllers/internal/lifetime"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/controllers/internal/server"
	"github.com/lota-operator/lota/controllers/module"
	objectcontroller "github.com/lota-operator/lota/controllers/object"
	"github.com/lota-operator/lota/controllers/preview"
	"github.com/lota-operator/lota/controllers/provider"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/kinds"
	"github.com/lota-operator/lota/internal/metrics"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/publish"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/schedule"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/tokens"
)

// Options configure the operator. The flags of lota-operator describe them, and give the defaults.
type Options struct {
	Installer     *install.Installer
	Engines       map[v1alpha1.Engine]runner.Engine
	DefaultEngine v1alpha1.Engine
	ModuleEngine  runner.ModuleEngine
	// Line is that of the engines' pool.
	Line runner.Line
	// TokenDir gets the tokens of ServiceAccounts, which are renewed after TokenRenewal.
	TokenDir     string
	TokenRenewal time.Duration
	// Processes and Sandbox are only reported, as metrics.
	Processes func() int
	Sandbox   bool
	// LacksSandbox says that one was wanted and cannot be had.
	LacksSandbox bool

	StateNamespace string
	State          installation.Settings
	InstallCRDs    bool
	GenerateRoles  bool
	LeaderElect    bool
	Shard          string

	OperationTimeout time.Duration
	ShutdownTimeout  time.Duration

	MetricsAddress string
	ProbeAddress   string
}

// operator is the controllers, and what passes news between them.
type operator struct {
	Options

	life    *lifetime.Lifetime
	cluster *cluster.Cluster
	catalog *catalog.Catalog
	watches *schedule.Watches
	metrics *metrics.Metrics

	installation *installation.Controller
	groups       *group.Controller
	providers    *provider.Controller
	modules      *module.Controller
	objects      *objectcontroller.Controller
	previews     *preview.Controller
	evidence     *evidence.Controller
}

// Run serves until ctx ends or leadership is lost, and then until the work under way is saved.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	// The API server's own fairness limits us; a client-side limit would only queue writes behind reads.
	config = rest.CopyConfig(config)
	config.QPS = -1

	op := &operator{Options: options, life: lifetime.New(options.ShutdownTimeout)}
	mgr, err := op.newManager(config)
	if err != nil {
		return err
	}
	if err := op.connect(ctx, mgr); err != nil {
		return err
	}
	err = errors.Join(
		op.addControllers(ctx, mgr),
		ctrlmetrics.Registry.Register(op.metrics),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("ping", healthz.Ping),
	)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, op.life.Stop)
	defer op.life.Wait()
	return mgr.Start(ctx)
}

func (op *operator) newManager(config *rest.Config) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	types := runtime.NewSchemeBuilder(corev1.AddToScheme, coordinationv1.AddToScheme, rbacv1.AddToScheme, apiextensionsv1.AddToScheme, v1alpha1.AddToScheme)
	if err := types.AddToScheme(scheme); err != nil {
		return nil, err
	}
	// A large CRD takes many times longer to read as JSON, and every one is read at each start.
	if err := apiutil.AddToProtobufScheme(apiextensionsv1.AddToScheme); err != nil {
		return nil, err
	}
	options := manager.Options{
		Scheme: scheme, Cache: cluster.CacheOptions(),
		Client:                  client.Options{FieldOwner: v1alpha1.FieldManager},
		Metrics:                 metricsserver.Options{BindAddress: op.MetricsAddress},
		HealthProbeBindAddress:  op.ProbeAddress,
		GracefulShutdownTimeout: &op.ShutdownTimeout,
	}
	if op.LeaderElect {
		if err := op.life.Elect(config, op.StateNamespace, lifetime.Shard(op.Shard).Lease(), &options); err != nil {
			return nil, err
		}
	}
	mgr, err := manager.New(config, options)
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	return mgr, nil
}

func (op *operator) connect(ctx context.Context, mgr manager.Manager) error {
	protobuf := rest.CopyConfig(mgr.GetConfig())
	protobuf.ContentType = runtime.ContentTypeProtobuf
	core, err := corev1client.NewForConfigAndClient(protobuf, mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	generic, err := dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	op.cluster = &cluster.Cluster{Cached: mgr.GetClient(), Live: mgr.GetAPIReader(), StateNamespace: op.StateNamespace}
	op.watches, op.metrics = schedule.NewWatches(op.wake), metrics.New(op.census)
	op.catalog = catalog.New(op.watches)
	op.catalog.LacksSandbox, op.cluster.Shard, op.cluster.Serves = op.LacksSandbox, lifetime.Shard(op.Shard), op.catalog.Serves
	files := &tokens.Files{Accounts: core, Dir: op.TokenDir, Renewal: op.TokenRenewal}
	op.catalog.Labels, op.catalog.Tokens = op.cluster.Labels, files
	if err := cmp.Or(mgr.Add(files), op.bootstrap(ctx)); err != nil {
		return err
	}
	if op.installation, err = installation.New(ctx, op.State, op.cluster, core); err != nil {
		return err
	}
	op.makeControllers(core)
	op.cluster.Kinds = kinds.NewSet(generic, op.objects.Handler(op.sweepSoon, op.countSoon))
	return nil
}

func (op *operator) makeControllers(core corev1client.CoreV1Interface) {
	records, events, shard := op.installation.Records, report.Announcer{Events: core}, lifetime.Shard(op.Shard)
	lanes := schedule.NewLanes(func(key object.Key) { op.objects.Resume(key) })
	newResolver := func(run schedule.Run, redactor *redact.Redactor) *inputs.Resolver {
		return &inputs.Resolver{
			Core: kinds.Core{Client: core}, Objects: op.cluster, Kinds: op.cluster.Kinds.Names, Records: records, Installer: op.Installer, Redactor: redactor, Watch: run.Watch,
			Labels: op.cluster.Labels,
		}
	}
	op.groups = &group.Controller{Cluster: op.cluster, Queue: priorityqueue.New[string]("group"), Shard: shard, GenerateRoles: op.GenerateRoles}
	parts := server.Parts{
		Installer: op.Installer, Cluster: op.cluster, Catalog: op.catalog, CRDs: &crds.Writer{Cluster: op.cluster}, Records: records,
		NewResolver: newResolver, Events: events, Metrics: op.metrics, Watches: op.watches, Lanes: lanes, Life: op.life, Shard: shard,
	}
	op.modules = &module.Controller{Engine: op.ModuleEngine}
	op.modules.Parts, op.modules.Queue = parts, priorityqueue.New[object.Key]("lotamodule")
	op.providers = &provider.Controller{Settings: provider.Settings{Engines: op.Engines, DefaultEngine: op.DefaultEngine, OperationTimeout: op.OperationTimeout}}
	op.providers.Parts, op.providers.Queue = parts, priorityqueue.New[object.Key]("lotaprovider")
	op.evidence = &evidence.Controller{Cluster: op.cluster, Store: op.installation.Store, Queue: priorityqueue.New[object.Key]("lotarun"), Started: op.installation.Started}
	op.objects = &objectcontroller.Controller{
		Runs: op.evidence, Line: op.Line,
		Installer: op.Installer, DefaultEngine: op.DefaultEngine, OperationTimeout: op.OperationTimeout,
		Cluster: op.cluster, Catalog: op.catalog, Records: records, NewResolver: newResolver, Events: events, Metrics: op.metrics, Idle: op.installation.Idle,
		Secrets: publish.Writer{Secrets: func(namespace string) state.Secrets { return core.Secrets(namespace) }, StateNamespace: op.StateNamespace},
		Queue:   priorityqueue.New[object.Key]("object"), Watches: op.watches, Lanes: lanes, Life: op.life, Shard: shard,
	}
	op.installation.Objects, op.installation.RoleChanged = op.objects, op.wakeModules
	op.modules.Objects, op.modules.Idle = op.objects, op.installation.Idle
	op.previews = &preview.Controller{
		Cluster: op.cluster, Objects: op.objects, Providers: op.providers, Modules: op.modules, Catalog: op.catalog, Core: kinds.Core{Client: core},
		Queue: priorityqueue.New[client.ObjectKey]("lotapreview"), Life: op.life, Shard: shard,
	}
}
