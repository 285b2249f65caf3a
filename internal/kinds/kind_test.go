package kinds

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
)

// server fails with err until it is mended, and then has no objects.
type server struct {
	dynamic.NamespaceableResourceInterface
	err    error
	mended time.Time
}

func (s server) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	if time.Now().Before(s.mended) {
		return nil, s.err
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
	for _, c := range []struct {
		name         string
		err          error
		lasts, after time.Duration
		want         string
	}{
		{"a role may be on its way", forbidden, time.Hour, 20 * time.Second, "<nil>"},
		{"no role", forbidden, time.Hour, 40 * time.Second, "needs a role"},
		{"a late role", forbidden, time.Minute, 5 * time.Minute, "<nil>"},
		{"a short outage", broken, time.Hour, time.Minute, "<nil>"},
		{"a long outage", broken, time.Hour, 3 * time.Minute, "has not listed its objects in 2 minutes"},
		{"an outage that ended", broken, 3 * time.Minute, 5 * time.Minute, "<nil>"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				kind := &Kind{client: server{err: c.err, mended: time.Now().Add(c.lasts)}}
				if err := errors.Join(kind.Failure(), kind.watch(t.Context(), nil)); err != nil {
					t.Fatal(err)
				}
				time.Sleep(c.after)
				if got := fmt.Sprint(kind.Failure()); !strings.Contains(got, c.want) {
					t.Errorf("the failure is %q, want %q", got, c.want)
				}
			})
		})
	}
}
