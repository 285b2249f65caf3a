package state

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

// Module is what the record of a module's object says of the module that was last applied.
type Module struct {
	// Source has the address that the files can be fetched from again, if there is one.
	Source v1alpha1.ModuleSource `json:"source,omitzero"`
	Digest string                `json:"digest,omitempty"`
	Pin    Pin                   `json:"pin,omitzero"`
	// Providers also has those that only the state still uses.
	Providers []Binding `json:"providers,omitempty"`
	Outputs   []string  `json:"outputs,omitempty"`
	// SecretInputs are the paths in the inputs that are secret. One with no index covers every item.
	SecretInputs []string `json:"secretInputs,omitempty"`
	// Unmarked has a digest of each secret that the state holds without Terraform's mark.
	Unmarked []string `json:"unmarked,omitempty"`
}

// Binding is the LotaProvider of one of a module's provider configurations.
type Binding struct {
	// Name is as the module calls it, such as aws.replica, and Source is the provider's full address.
	Name     string     `json:"name"`
	Source   string     `json:"source"`
	Provider object.Key `json:"provider"`
}

// Serves reports whether an instance belongs to this provider configuration.
func (b Binding) Serves(instance *tfstate.Instance) bool {
	own, err := install.ParseSource(b.Source)
	other, _ := install.ParseSource(instance.Of.Provider)
	_, alias, _ := strings.Cut(b.Name, ".")
	return err == nil && own.Identity() == other.Identity() && alias == instance.Of.Alias
}

// Holding is a resource that a record answers for.
type Holding struct {
	At       ledger.Address
	Instance *tfstate.Instance
	// Provider is its LotaProvider, and Kind the one that an object of its own would have.
	Provider object.Key
	Kind     string
	// Name is what a module calls that provider, or "".
	Name string
}

// Holdings returns the record's resources, but for those that are built into Terraform.
func (r *Record) Holdings() []Holding { return r.holdingsIn(r.Instances()) }

func (r *Record) holdingsIn(instances ledger.Instances) (holdings []Holding) {
	for _, at := range instances.Addresses() {
		if instance := instances[at]; r.Mode != tfschema.Module {
			holdings = append(holdings, Holding{at, instance, r.Provider, r.Object.Kind, ""})
		} else if i := slices.IndexFunc(r.Module.Providers, func(b Binding) bool { return b.Serves(instance) }); i >= 0 {
			holdings = append(holdings, Holding{at, instance, r.Module.Providers[i].Provider, instance.Of.Kind(), r.Module.Providers[i].Name})
		}
	}
	return holdings
}

// ClaimTag returns the tag by which others find the holding.
func (h Holding) ClaimTag() string { return ClaimTag(h.Provider, h.Kind, NameOf(h.Instance)) }

// OutputSchema returns the schema of a module's outputs, which are the attributes of its object.
func (r *Record) OutputSchema() *tfschema.Resource { return tfschema.Outputs(r.Type, r.Module.Outputs) }

// SchemaOfState returns the schema of State, given that of the object's kind. It is nil if that is needed, and is nil.
func (r *Record) SchemaOfState(ofKind *tfschema.Resource) *tfschema.Resource {
	if r.Mode == tfschema.Module {
		return r.OutputSchema()
	}
	return ofKind
}

// ServedBy returns the record of an object that names this LotaProvider or LotaModule. One that tells of the
// files that were last applied keeps their LotaModule until the next apply, since a deletion goes by those.
func (r Record) ServedBy(provider object.Key) Record {
	if r.Module.Digest == "" {
		r.Provider = provider
	}
	return r
}

// LastInputs returns the variables that a module was last applied with, or nil.
func (r *Record) LastInputs() document.Object {
	parsed, _ := document.Parse(r.Extras.Inputs) // there are none at first
	last, _ := parsed.(document.Object)
	return last
}

// moduleFile returns the state of a root module that calls the module, and passes its outputs on.
func (r *Record) moduleFile() (*tfstate.File, error) {
	file := tfstate.New(r.Facts().Lineage, r.Serial).AddInside(tfstate.ModuleCall, r.Instances())
	file.Extras = r.Extras
	if file.Extras.HasOutputs = r.State() != nil; r.State() == nil {
		return file, nil
	}
	outputs, err := tfstate.ReadOutputs(r.State().Attributes)
	for name, output := range outputs {
		output.Sensitive = true
		outputs[name] = output
	}
	if err == nil {
		file.Outputs, err = json.Marshal(outputs)
	}
	return file, err
}

func moduleInstances(file *tfstate.File) (instances ledger.Instances, outputs *tfstate.Instance, err error) {
	if instances, err = file.Inside(tfstate.ModuleCall); err != nil || !file.Extras.HasOutputs {
		return instances, nil, err
	}
	values, err := tfstate.ReadOutputs(file.Outputs)
	return instances, tfstate.OutputsInstance(values), err
}
