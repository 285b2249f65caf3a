//go:build aws

package plugin_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/lota-operator/lota/test/lab"
)

func TestASecondClusterTakesOverABucketThroughTheAWSSDK(t *testing.T) {
	t.Parallel()
	server := lab.NewS3(t)
	moveToAnotherCluster(t, server.URL, lab.NewKey(t), server.Env)

	careless := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			_, _ = w.Write([]byte("<ListBucketResult></ListBucketResult>"))
		}
	}))
	defer careless.Close()
	s := lab.Shared(t).Prepare(t, "--state-store=s3://lota?region=us-east-1&use_path_style=true&endpoint="+careless.URL, "--state-key-file="+lab.NewKey(t))
	s.Operator.Env = append(s.Operator.Env, server.Env...)
	_ = s.Operator.Start() // it may end before it serves
	s.AwaitExit()
	wantIn(t, s.Operator.Log(), "4 of 4 writes of one new file succeeded")
}
