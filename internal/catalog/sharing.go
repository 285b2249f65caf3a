package catalog

import (
	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
)

const adviceOnSandbox = "Whoever runs the operator can move it to a kernel with Landlock, " +
	"or start it with --sandbox=false to accept that tenants may read its files and credentials."

// Withholds returns a problem if a LotaProvider or a LotaModule may not serve a namespace, whatever its spec allows.
func (c *Catalog) Withholds(server object.Key, namespace string) *problem.Problem {
	if !c.LacksSandbox || server.Namespace == namespace {
		return nil
	}
	return problem.New(v1alpha1.ReasonProviderNotAllowed, "%s serves only its own namespace, because the operator has no sandbox", server).Advise(adviceOnSandbox)
}

// SharingNote returns what the owner of a LotaProvider or a LotaModule with this audience must know, to end a message with.
func (c *Catalog) SharingNote(audience object.Audience) string {
	if !c.LacksSandbox || !audience.IsWide() {
		return ""
	}
	return " It serves no other namespace, because the operator has no sandbox. " + adviceOnSandbox
}
