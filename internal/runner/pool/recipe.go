package pool

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/tfplugin"
)

// recipe is all that goes into a process.
type recipe struct {
	*runner.Provider
	settings *tfplugin.DynamicValue
	key      key
	// bare says that its provider takes no settings at all, and is given nothing else.
	bare bool
}

// key is equal for recipes that can share a process.
type key struct {
	// digest is of the binary and of all that it is given.
	digest [sha256.Size]byte
	scope  *scope
	tenant string
	log    string
}

// anyDirectory stands for the scope of an operation that has yet to start. No process has it.
var anyDirectory = &scope{}

func (k key) ofAnyDirectory() key {
	k.scope = anyDirectory
	return k
}

func recipeOf(provider *runner.Provider, s *scope) (recipe, error) {
	settings, err := tfplugin.Encode(provider.Settings, provider.Package.Settings.Type)
	// fmt prints a map in the order of its keys.
	parts := fmt.Appendf(nil, "%q%q%q%q%t", provider.Package.Binary, provider.Env, provider.AllowedPaths, cloudsOf(provider), provider.Unconfigured)
	k := key{digest: sha256.Sum256(append(parts, settings.GetMsgpack()...)), scope: s, tenant: provider.Tenant}
	if level := provider.Process.LogLevel; level != "" { // a log is one provider's
		k.log = level + " " + provider.Name
	}
	bare := len(provider.Package.Settings.Fields)+len(provider.Env)+len(provider.AllowedPaths)+len(cloudsOf(provider)) == 0
	return recipe{Provider: provider, settings: settings, key: k, bare: bare}, err
}

func (r recipe) maxAge() time.Duration { return cmp.Or(r.Process.MaxAge, runner.DefaultMaxAge) }
