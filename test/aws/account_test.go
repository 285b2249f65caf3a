//go:build aws

package aws

import (
	"regexp"
	"strings"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/lab"
)

func TestKeysOfAnotherAWSAccountAreNoticed(t *testing.T) {
	s := lab.Quick(t)
	provider, moto := s.AWSProvider("[aws_ssm_parameter]")
	const spec = "provider: aws, name: /$NS, type: String, insecure_value: same, lifecycle: {requireApproval: Never}"
	parameter := s.Put("AwsSsmParameter", "parameter", spec)
	parameter.AwaitReady()

	keys, err := moto.Call(t.Context(), "sts", "AssumeRole", "RoleArn=arn:aws:iam::222222222222:role/other", "RoleSessionName=other")
	s.Must(err)
	key := regexp.MustCompile(`<AccessKeyId>(\w+)`).FindStringSubmatch(keys)[1]
	settings := strings.Replace(s.Kubectl("get", "lotaprovider/aws", "-o=jsonpath={.spec.schema}"), moto.Settings()["access_key"], key, 1)
	provider.Patch("spec: {schema: %s}", settings)
	provider.AwaitReady()
	s.Put("AwsSsmParameter", "namesake", spec).AwaitReady()
	s.Handle("AwsSsmParameter", "namesake").Patch("spec: {lifecycle: {onDelete: Orphan}}")
	s.Handle("AwsSsmParameter", "namesake").Delete().AwaitGone()

	// This type has the account in its identity, so the provider refuses to read the namesake.
	parameter.Delete().Await(v1alpha1.ReasonPlanFailed, "ANOTHER server or account")
	provider.Await(v1alpha1.ReasonReady, "fingerprint has changed")
}
