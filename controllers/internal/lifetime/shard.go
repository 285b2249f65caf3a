package lifetime

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
)

// Shard is the value of --shard.
type Shard string

// Lease returns the name of the shard's Lease.
func (s Shard) Lease() string { return strings.TrimSuffix("lota-operator-"+string(s), "-") }

// Has reports whether the label of a LotaProvider or a LotaModule gives it to this shard.
func (s Shard) Has(o metav1.Object) bool { return o.GetLabels()[v1alpha1.LabelShard] == string(s) }
