package inputs

import (
	"fmt"
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/problem"
)

// What things count for, beside their own bytes.
const (
	// readCost is for each source that is read, and so bounds their number.
	readCost = 4 << 10
	// secretLineCost is for each line of a secret, which the redactor knows in many forms.
	secretLineCost = 1 << 10
	// linkCost is for each input that a template may read.
	linkCost = 32
	// parseCost is for each byte of a template, whose parsed form is many times larger.
	parseCost = 32
)

// budget counts all that one object's spec has made the operator read, compute and hold.
type budget struct{ spent int }

func (b *budget) spend(field string, cost int) error {
	if b.spent += cost; b.spent > document.Budget {
		return problem.Invalid("%s: together, this object's sources and templates take more than their budget of %d MiB", field, document.Budget>>20)
	}
	return nil
}

// spendOnTemplates comes before any of a spec's templates is parsed.
func (b *budget) spendOnTemplates(valuesFrom []v1alpha1.ValueFrom, secret *v1alpha1.WriteSecret) error {
	cost := 0
	for _, from := range valuesFrom {
		if from.Template != nil {
			cost += readCost + parseCost*len(*from.Template)
		}
	}
	if secret != nil {
		for _, text := range secret.Data {
			cost += readCost + parseCost*len(text)
		}
	}
	return b.spend("spec", cost)
}

func secrecyCost(secrets []string) (cost int) {
	for _, secret := range secrets {
		cost += secretLineCost * min(1+strings.Count(secret, "\n"), 1000)
	}
	return cost
}

func sizeOf(v document.Value) int {
	if text, ok := v.(string); ok {
		return len(text)
	}
	return len(fmt.Sprint(v))
}
