package importer

import (
	"context"
	"fmt"
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

// Live is a resource as its provider has imported it.
type Live struct {
	// ID is what it was imported by.
	ID       string
	Instance *tfstate.Instance
}

// Adopt returns objects for live resources of one type, which a LotaProvider serves. Of the options it takes the first three.
func Adopt(ctx context.Context, resources []Live, t tfschema.TypeName, provider *Provider, served *v1alpha1.LotaProvider, options Options) (*Result, error) {
	c := &conversion{Options: options}
	ref := object.ProviderKey(served.Namespace, served.Name).Ref()
	for _, live := range resources {
		it := &item{provider: provider, instance: live.Instance, importID: live.ID, providerRef: strings.TrimPrefix(ref, options.Namespace+"/")}
		it.group = v1alpha1.GroupOf(served.Spec.Name)
		if err := c.decode(it, t); err != nil {
			return nil, err
		}
		c.all = append(c.all, it)
	}
	for i, it := range c.all {
		it.address = address{full: t.Name + " " + it.importID, words: []string{it.importID}}
		if c.secrecy.all.Echoes(it.importID) {
			it.address = address{full: fmt.Sprintf("%s number %d", t.Name, i+1), words: []string{fmt.Sprint("adopted ", i+1)}}
		}
	}
	return c.finish(ctx)
}
