// Package controllers is the operator: one controller for LotaProviders, one for
// the API groups that they create, and one for the objects of every generated kind.
package controllers

import (
	"context"
	"errors"
	"fmt"
	"sync"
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
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/kinds"
	"github.com/lota-operator/lota/internal/metrics"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/schedule"
	"github.com/lota-operator/lota/internal/state"
)

// Options configure the operator. The flags of lota-operator describe them, and give the defaults.
type Options struct {
	Installer     *install.Installer
	Engines       map[v1alpha1.Engine]runner.Engine
	DefaultEngine v1alpha1.Engine
	// Processes and Sandbox are only reported, as metrics.
	Processes func() int
	Sandbox   bool

	StateNamespace string
	InstallCRDs    bool
	GenerateRoles  bool
	LeaderElect    bool
	Shard          string

	OperationTimeout time.Duration
	ShutdownTimeout  time.Duration

	MetricsAddress string
	ProbeAddress   string
}

// operator is what the controllers share.
type operator struct {
	Options

	// cached reads LotaProviders, CRDs without their schemas, and metadata; live reads the API server.
	cached client.Client
	live   client.Reader
	core   corev1client.CoreV1Interface
	kinds  *kinds.Set

	records *state.Store
	catalog *catalog
	metrics *metrics.Metrics
	life    *lifetime

	watches   *schedule.Watches
	lanes     *schedule.Lanes
	queues    queues
	memos     memos
	importing sync.Mutex
}

// Run serves until ctx ends or leadership is lost, and then until the work under way is saved.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	// The API server's own fairness limits us; a client-side limit would only queue writes behind reads.
	config = rest.CopyConfig(config)
	config.QPS = -1

	op := &operator{Options: options, life: newLifetime(options.ShutdownTimeout), queues: newQueues()}
	mgr, err := op.newManager(config)
	if err != nil {
		return err
	}
	if err := op.connect(mgr); err != nil {
		return err
	}
	if err := op.bootstrap(ctx); err != nil {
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
	context.AfterFunc(ctx, op.life.stop)
	defer op.life.wait()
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
		Scheme: scheme, Cache: cacheOptions(),
		Client:                  client.Options{FieldOwner: v1alpha1.FieldManager},
		Metrics:                 metricsserver.Options{BindAddress: op.MetricsAddress},
		HealthProbeBindAddress:  op.ProbeAddress,
		GracefulShutdownTimeout: &op.ShutdownTimeout,
	}
	if op.LeaderElect {
		if err := op.life.elect(config, op.StateNamespace, op.leaseName(), &options); err != nil {
			return nil, err
		}
	}
	mgr, err := manager.New(config, options)
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	return mgr, nil
}

func (op *operator) connect(mgr manager.Manager) error {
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
	op.cached, op.live, op.core = mgr.GetClient(), mgr.GetAPIReader(), core
	op.kinds = kinds.NewSet(generic, &objectEvents{operator: op})
	op.records = state.NewStore(core, op.StateNamespace)
	op.metrics = metrics.New(op.census)
	op.watches = schedule.NewWatches(op.wake)
	op.lanes = schedule.NewLanes(op.queues.resume)
	op.catalog = newCatalog(op.watches)
	return nil
}

func (op *operator) resolver(run schedule.Run, redactor *redact.Redactor) *inputs.Resolver {
	return &inputs.Resolver{
		Core: op.core, Objects: op, Kinds: op.kinds.Names, Records: op.records, Installer: op.Installer, Redactor: redactor, Watch: run.Watch,
	}
}
