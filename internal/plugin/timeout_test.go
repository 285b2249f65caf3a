package plugin

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/lota-operator/lota/api/v1alpha1"
)

func TestAWaitThatEndsInTheRateLimiterNamesTheTimeout(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	// The only token is taken, and the next is a day away.
	limiter := flowcontrol.NewTokenBucketRateLimiter(1.0/86400, 1)
	limiter.Accept()
	c := &cluster{
		objects: dynamic.NewForConfigOrDie(&rest.Config{Host: server.URL, RateLimiter: limiter}),
		kinds:   map[schema.GroupKind]schema.GroupVersionResource{providerKind: v1alpha1.GroupVersion.WithResource("lotaproviders")},
	}
	provider := &unstructured.Unstructured{}
	provider.SetGroupVersionKind(providerKind.WithVersion(v1alpha1.GroupVersion.Version))
	provider.SetNamespace(metav1.NamespaceDefault)
	provider.SetName("postgresql")
	l, err := decode(provider)
	if err != nil {
		t.Fatal(err)
	}

	ch := change{timeout: 50 * time.Millisecond}
	err = ch.await(t.Context(), c, []*live{l}, []goal{settled})
	if want := "--timeout of 50ms has passed. The request stands"; err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("the wait ended with %v, want %q", err, want)
	}
}
