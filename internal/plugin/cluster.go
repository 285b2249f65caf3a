package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/object"
)

const fieldManager = "kubectl-lota"

var providerKind, moduleKind = kindOf(object.ProviderKey("", "")), kindOf(object.ModuleKey("", ""))

// isGenerated is false for the kinds that administrators write, from which all others are generated.
func isGenerated(kind schema.GroupKind) bool { return kind.Group != v1alpha1.GroupVersion.Group }

func kindOf(key object.Key) schema.GroupKind {
	return schema.GroupKind{Group: key.Group, Kind: key.Kind}
}

func withHigherRate(config *rest.Config) *rest.Config {
	config.QPS, config.Burst = requestsPerSecond, requestsPerSecond
	return config
}

// cluster is the API server of the kubeconfig.
type cluster struct {
	*app
	namespace string
	objects   dynamic.Interface
	core      corev1client.CoreV1Interface
	discovery discovery.CachedDiscoveryInterface
	// kinds are LOTA's, LotaProvider and LotaModule included.
	kinds       map[schema.GroupKind]schema.GroupVersionResource
	hasPreviews bool
	// user is who the caller is, once that has been asked.
	user *authenticationv1.UserInfo
	// clusterWide are the kinds, of any group, that have no namespace.
	clusterWide []schema.GroupKind
}

func (a *app) currentNamespace() (string, error) {
	namespace, _, err := a.kube.ToRawKubeConfigLoader().Namespace()
	if clientcmd.IsEmptyConfig(err) { // commands that need no cluster need no kubeconfig
		return metav1.NamespaceDefault, nil
	}
	return namespace, err
}

func (a *app) connect() (*cluster, error) {
	c := &cluster{app: a, kinds: map[schema.GroupKind]schema.GroupVersionResource{}}
	config, err := a.kube.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	var errs [4]error
	c.namespace, errs[0] = a.currentNamespace()
	c.objects, errs[1] = dynamic.NewForConfig(config)
	c.core, errs[2] = corev1client.NewForConfig(config)
	c.discovery, errs[3] = a.kube.ToDiscoveryClient()
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	// kubectl's cache may predate a kind, whose objects would be passed over in silence.
	c.discovery.Invalidate()
	_, lists, err := c.discovery.ServerGroupsAndResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) { // a broken aggregated API is never LOTA's
		return nil, err
	}
	for _, list := range lists {
		version, _ := schema.ParseGroupVersion(list.GroupVersion)
		for _, r := range list.APIResources {
			if !r.Namespaced {
				c.clusterWide = append(c.clusterWide, version.WithKind(r.Kind).GroupKind())
			} else if version.WithResource(r.Name) == previews {
				c.hasPreviews = true
			} else if slices.Contains([]schema.GroupVersionResource{runs, approvals}, version.WithResource(r.Name)) {
				continue
			} else if strings.HasSuffix(version.Group, "."+v1alpha1.Domain) && !strings.Contains(r.Name, "/") {
				c.kinds[version.WithKind(r.Kind).GroupKind()] = version.WithResource(r.Name)
			}
		}
	}
	return c, nil
}

var errNotInstalled = errors.New("LOTA is not installed in this cluster: run kubectl lota install")

// live is an object as it was read: of a generated kind, a LotaProvider or a LotaModule.
type live struct {
	*object.Object
	raw *unstructured.Unstructured
}

func decode(u *unstructured.Unstructured) (*live, error) {
	o, err := object.From(u)
	return &live{Object: o, raw: u}, err
}

// isCurrent reports whether the status is about the present spec.
func (l *live) isCurrent() bool { return l.Status.ObservedGeneration == l.Generation }

// as converts an object to its Go type.
func as[T v1alpha1.LotaProvider | v1alpha1.LotaModule | v1alpha1.LotaPreview | v1alpha1.LotaRun | corev1.ConfigMap | corev1.Secret](u *unstructured.Unstructured) (*T, error) {
	var typed T
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &typed); err != nil {
		return nil, fmt.Errorf("%s %s: %w", u.GetKind(), u.GetName(), err)
	}
	return &typed, nil
}

// create makes an object of one of LOTA's own kinds.
func (c *cluster) create(ctx context.Context, kind schema.GroupVersionResource, o metav1.Object) (*unstructured.Unstructured, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o)
	if err != nil {
		return nil, err
	}
	return c.objects.Resource(kind).Namespace(o.GetNamespace()).Create(ctx, &unstructured.Unstructured{Object: content}, metav1.CreateOptions{FieldManager: fieldManager})
}

// mustGet returns a LotaProvider or a LotaModule, which must exist.
func mustGet[T v1alpha1.LotaProvider | v1alpha1.LotaModule](ctx context.Context, c *cluster, key object.Key) (*T, error) {
	l, err := c.get(ctx, key)
	if l == nil {
		return nil, cmp.Or(err, fmt.Errorf("%s does not exist", key))
	}
	return as[T](l.raw)
}

// get returns nil if the object, or its kind, does not exist.
func (c *cluster) get(ctx context.Context, key object.Key) (*live, error) {
	kind, ok := c.kinds[kindOf(key)]
	if !ok {
		return nil, nil
	}
	u, err := c.objects.Resource(kind).Namespace(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return decode(u)
}

// patch sets one field, of this very object and not of a later one of its name. Nil removes the field.
func (c *cluster) patch(ctx context.Context, l *live, value document.Value, field ...string) (*live, error) {
	patch := document.Object{"metadata": document.Object{"uid": string(l.UID)}}
	if err := unstructured.SetNestedField(patch, value, field...); err != nil {
		return nil, err
	}
	u, err := c.objects.Resource(c.kinds[kindOf(l.Key())]).Namespace(l.Namespace).
		Patch(ctx, l.Name, types.MergePatchType, document.Marshal(patch), metav1.PatchOptions{FieldManager: fieldManager})
	if err != nil {
		return nil, fmt.Errorf("changing %s: %w", l.Key(), err)
	}
	return decode(u)
}

func (c *cluster) annotate(ctx context.Context, l *live, name, value string) (*live, error) {
	return c.patch(ctx, l, value, "metadata", "annotations", name)
}
