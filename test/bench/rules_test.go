package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/test/lab"
)

// BenchmarkTenRules takes turns between a provider with rules and one without, so that both meet the same load.
func BenchmarkTenRules(b *testing.B) {
	const objects = 200
	var rules []string
	for i := range 10 {
		rules = append(rules, fmt.Sprintf(`{expression: 'arguments.name.matches("^[a-z]+[0-9-]*$") && !arguments.?superuser.orValue(false) && `+
			`arguments.?roles.orValue([]).all(r, r.startsWith(object.namespace)) && importID != "%d"'}`, i))
	}
	s := lab.New(b).Start(b, "--default-engine=Direct")
	s.PostgresProvider()
	s.Put("LotaProvider", "ruled", "name: postgresql, version: 1.26.0, rules: [%s], %s", strings.Join(rules, ", "), lab.PostgresSettings(s.Postgres, lab.PlainPassword)).AwaitReady()
	time.Sleep(crdWarmUp)
	measure := func(provider string, round int) float64 {
		return rateToReady(s, objects, func(i int) *unstructured.Unstructured {
			name := fmt.Sprint(provider, round, "-", i)
			return manifest(s, "PostgresqlRole", name, document.Object{"provider": provider, "name": name})
		})
	}
	measure("postgresql", 0)
	var slowdowns []float64
	for round := range runs {
		plain, ruled := measure("postgresql", 2*round+1), measure("ruled", 2*round+1)
		ruled, plain = ruled+measure("ruled", 2*round+2), plain+measure("postgresql", 2*round+2)
		slowdowns = append(slowdowns, plain/ruled)
	}
	report(b, "time-with-rules/time-without", median(slowdowns), median(slowdowns) < 1.1, "under 1.1")
}
