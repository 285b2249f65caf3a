package lab

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lota-operator/lota/test/harness"
)

// AWSAccounts is AWSProvider with no key. It serves each namespace that has the label account, through the ServiceAccount lota-ACCOUNT.
func (s *Scenario) AWSAccounts(include string) (*harness.Moto, *harness.STS) {
	s.T.Helper()
	moto, err := harness.StartMoto()
	s.Must(err)
	s.T.Cleanup(moto.Stop)
	sts := moto.StartSTS(s.Cluster, func(account string) string { return "system:serviceaccount:" + s.Namespace + ":lota-" + account })
	s.T.Cleanup(sts.Close)
	// The login does not go by AWS_ENDPOINT_URL.
	s.Provider("aws", fmt.Sprintf(`resources: {include: %s}, namespaceSelector: {matchExpressions: [{key: account, operator: Exists}]},
		schema: [{name: region, value: us-east-1}, {name: skip_metadata_api_check, value: "true"}], env: [
		{name: AWS_ENDPOINT_URL, value: %q}, {name: AWS_ENDPOINT_URL_STS, value: %[2]q}, {name: AWS_EC2_METADATA_DISABLED, value: "true"},
		{name: AWS_ROLE_ARN, template: "arn:aws:iam::{{ .namespace.labels.account }}:role/lota"},
		{name: AWS_WEB_IDENTITY_TOKEN_FILE, valueFrom: {serviceAccountToken: {name: "lota-{{ .namespace.labels.account }}", audience: %[3]s}}}]`, include, sts.URL, harness.STSAudience))
	return moto, sts
}

// NewTeam creates a namespace with the label account, and the ServiceAccount lota-ACCOUNT in the scenario's own.
func (s *Scenario) NewTeam(account string) (namespace string) {
	s.T.Helper()
	namespace = s.NewNamespace()
	s.Label(namespace, "account", account)
	s.Must(client.IgnoreAlreadyExists(s.Client.Create(s.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: "lota-" + account}})))
	return namespace
}

// Label sets a label of a namespace.
func (s *Scenario) Label(namespace, name, value string) {
	s.T.Helper()
	patch := fmt.Appendf(nil, `{"metadata": {"labels": {%q: %q}}}`, name, value)
	s.Must(s.Client.Patch(s.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, client.RawPatch(types.MergePatchType, patch)))
}
