package lifetime

import (
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
)

// Shard is the value of --shard.
type Shard string

// Lease returns the name of the shard's Lease.
func (s Shard) Lease() string { return strings.TrimSuffix("lota-operator-"+string(s), "-") }

// Has reports whether a LotaProvider's label gives it to this shard.
func (s Shard) Has(p *v1alpha1.LotaProvider) bool { return p.Labels[v1alpha1.LabelShard] == string(s) }
