package kinds

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
)

// outage makes a server fail with err, until it has run for so long.
type outage struct {
	err   error
	until time.Duration
}

// server has no objects, and says so once its outages are over.
type server struct {
	dynamic.NamespaceableResourceInterface
	started time.Time
	outages []outage
}

func (s server) Resource(schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	return s
}

func (s server) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	for _, o := range s.outages {
		if time.Since(s.started) < o.until {
			return nil, o.err
		}
	}
	return &unstructured.UnstructuredList{}, nil
}

func (s server) Watch(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
	if options.SendInitialEvents != nil {
		return nil, errors.New("this server only lists")
	}
	return watch.NewFake(), nil
}

func TestAKindThatIsNotListedFailsAfterAWhile(t *testing.T) {
	utilruntime.ErrorHandlers = nil // one of them sleeps by a clock that started outside the test
	forbidden, broken := apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no")), apierrors.NewInternalError(errors.New("etcd"))
	crds := []apiextensionsv1.CustomResourceDefinition{{ObjectMeta: metav1.ObjectMeta{Name: "pets"}}}
	apihelpers.SetCRDCondition(&crds[0], apiextensionsv1.CustomResourceDefinitionCondition{Type: apiextensionsv1.Established, Status: apiextensionsv1.ConditionTrue})
	const unlisted = "the API server has not listed its objects in 2 minutes"
	for _, c := range []struct {
		name               string
		outages            []outage
		after              time.Duration
		failure, allSynced string
	}{
		{"a role may be on its way", []outage{{forbidden, time.Hour}}, 20 * time.Second, "<nil>", "false <nil>"},
		{"no role", []outage{{forbidden, time.Hour}}, 40 * time.Second, "needs a role", "true <nil>"},
		{"still no role", []outage{{forbidden, time.Hour}}, 5 * time.Minute, "needs a role", "true <nil>"},
		{"a late role", []outage{{forbidden, time.Minute}}, 5 * time.Minute, "<nil>", "true <nil>"},
		{"a short outage", []outage{{broken, time.Hour}}, time.Minute, "<nil>", "false <nil>"},
		{"a long outage", []outage{{broken, time.Hour}}, 3 * time.Minute, unlisted, "false the CRD pets is out of reach: " + unlisted},
		{"a late role, then an outage", []outage{{forbidden, time.Second}, {broken, time.Hour}}, 3 * time.Minute, unlisted, "false the CRD pets"},
		{"an outage that ended", []outage{{broken, 3 * time.Minute}}, 5 * time.Minute, "<nil>", "true <nil>"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				set := NewSet(server{started: time.Now(), outages: c.outages}, nil)
				if err := set.Of(&crds[0]).Failure(); err != nil {
					t.Fatalf("it fails before it is watched: %v", err)
				}
				if _, err := set.Sync(t.Context(), "", crds); err != nil {
					t.Fatal(err)
				}
				time.Sleep(c.after)
				if got := fmt.Sprint(set.Of(&crds[0]).Failure()); !strings.Contains(got, c.failure) {
					t.Errorf("the failure is %q, want %q", got, c.failure)
				}
				if got := fmt.Sprint(set.AllSynced(crds)); !strings.HasPrefix(got, c.allSynced) {
					t.Errorf("AllSynced gives %q, want %q", got, c.allSynced)
				}
			})
		})
	}
}
