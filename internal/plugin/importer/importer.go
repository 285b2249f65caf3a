// Package importer turns a Terraform state into manifests, Secrets and state
// records. It calls no API, and configures no provider.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/plugin/naming"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

// Provider is a provider at the version that wrote the state.
type Provider struct {
	// Source is the full address.
	Source, Version string
	Kinds           map[tfschema.TypeName]string
	Schema          func(tfschema.TypeName) (*tfschema.Resource, error)
	// Validate returns what the provider has against each of the candidates.
	Validate func(context.Context, []Candidate) ([][]Objection, error)
}

// Options say what the objects are to be like.
type Options struct {
	Namespace string
	// Prefix starts every name.
	Prefix   string
	OnDelete v1alpha1.OnDelete
	// Rename maps a LotaProvider's default name to the name, or namespace/name, to use.
	Rename map[string]string
	// WithRecords says that the records will be stored. Otherwise objects adopt by id.
	WithRecords bool
	// Modules has, by its address, each module call that becomes one object.
	Modules map[string]Module
	// Provider is called once for each provider in the state.
	Provider func(context.Context, install.Source) (*Provider, error)
}

// Result is a converted state.
type Result struct {
	Objects []*Object
	// Providers are the LotaProviders that the objects name.
	Providers []Needed
	// Warnings say what was left out, or needs a look. They hold no secret.
	Warnings []string
}

// Needed is a LotaProvider that the user must write: a state holds no provider settings.
type Needed struct {
	Key                   object.Key
	Name, Source, Version string
}

// item is one instance of the state on its way to being an object.
type item struct {
	address    address
	source     install.Source
	provider   *Provider
	schema     *tfschema.Resource
	instance   *tfstate.Instance
	attributes document.Object
	mask       redact.Mask
	arguments  document.Object
	// providerRef is the value of spec.provider.
	providerRef string
	key         object.Key
}

type conversion struct {
	Options
	Result
	providers map[install.Source]*Provider
	secrecy   secrecy
	items     []*item
	calls     []*carriedCall
}

// Convert converts every managed resource of a state.
func Convert(ctx context.Context, file *tfstate.File, options Options) (*Result, error) {
	c := &conversion{Options: options, providers: map[install.Source]*Provider{}}
	if err := c.findCalls(file); err != nil {
		return nil, err
	}
	if err := c.read(ctx, file); err != nil {
		return nil, err
	}
	c.name()
	if err := c.chooseArguments(ctx); err != nil {
		return nil, err
	}
	if err := c.convertCalls(); err != nil {
		return nil, err
	}
	links := newLinks(c)
	for _, it := range c.items {
		o := c.objectOf(it, links)
		c.Objects = append(c.Objects, o)
		needed := Needed{Key: o.Record.Provider, Name: it.source.Type, Source: it.source.String(), Version: it.provider.Version}
		if !slices.Contains(c.Providers, needed) {
			c.Providers = append(c.Providers, needed)
		}
	}
	return &c.Result, nil
}

func (c *conversion) warn(a address, format string, args ...any) {
	c.Warnings = append(c.Warnings, a.full+": "+fmt.Sprintf(format, args...))
}

// read fills items, and learns every secret of the state, also from what is left out.
func (c *conversion) read(ctx context.Context, file *tfstate.File) error {
	c.secrecy.learnOutputs(file.Outputs)
	var all []*item
	var defaults []string
	for _, resource := range file.Resources {
		source, name, err := parseProvider(resource.Provider)
		if err != nil {
			return err
		}
		defaults = append(defaults, name)
		for _, instance := range resource.Instances {
			it := &item{source: source, instance: instance, providerRef: cmp.Or(c.Rename[name], name)}
			if it.address, err = addressOf(resource, instance); err != nil {
				return err
			}
			if err := c.decode(ctx, it, tfschema.TypeName{Mode: resource.Mode, Name: resource.Type}); err != nil {
				return fmt.Errorf("%s: %w", it.address.full, err)
			}
			all = append(all, it)
		}
	}
	for name := range c.Rename {
		if !slices.Contains(defaults, name) {
			slices.Sort(defaults)
			return fmt.Errorf("--provider: the state has no provider %q, only %s", name, strings.Join(slices.Compact(defaults), ", "))
		}
	}
	for _, it := range all {
		if c.isInCall(it.address) {
			continue
		}
		if why := c.obstacle(it); why != "" {
			c.warn(it.address, "left out: %s", why)
			continue
		}
		it.mask.Paths = append(it.mask.Paths, c.secrecy.all.EchoPaths(it.mask, it.attributes)...)
		c.items = append(c.items, it)
	}
	return nil
}

func (c *conversion) decode(ctx context.Context, it *item, t tfschema.TypeName) (err error) {
	it.schema = &tfschema.Resource{TypeName: t, Block: tfschema.NewBlock(nil)}
	if it.source != builtIn {
		if c.providers[it.source] == nil {
			if c.providers[it.source], err = c.Provider(ctx, it.source); err != nil {
				return err
			}
		}
		it.provider = c.providers[it.source]
		if it.schema, err = it.provider.Schema(t); err != nil {
			return err
		}
		if written := it.instance.SchemaVersion; t.Mode == tfschema.Managed && written != it.schema.Version {
			return fmt.Errorf("its state has schema version %d, but %s %s writes %d: give the version that wrote it, "+
				"or run terraform apply -refresh-only with this one", written, it.source, it.provider.Version, it.schema.Version)
		}
	}
	if it.attributes, err = it.schema.Attributes(it.instance.Attributes); err != nil || len(it.attributes) == 0 {
		return errors.New("its attributes are missing or malformed: run terraform apply -refresh-only")
	}
	it.mask.Block = it.schema.Block
	if it.mask.Paths, err = it.instance.MarkedPaths(); err != nil {
		return err
	}
	c.secrecy.learn(it)
	return nil
}

func (c *conversion) obstacle(it *item) string {
	switch {
	case it.schema.Mode == tfschema.Data:
		return "it is a data source; what it gave is in the objects that used it"
	case it.source == builtIn:
		return "it is built into Terraform, and has no provider"
	case it.instance.Deposed != "":
		return "a deposed copy of it, which terraform apply has yet to destroy"
	case c.secrecy.inKeys(it.attributes):
		return "a key of one of its maps is a secret, and a spec would show it"
	default:
		return ""
	}
}

func (c *conversion) name() {
	wishes := make([]naming.Wish, len(c.items))
	for i, it := range c.items {
		it.key = object.Key{Group: v1alpha1.GroupOf(it.source.Type), Kind: it.provider.Kinds[it.schema.TypeName], Namespace: c.Namespace}
		wishes[i] = naming.Wish{Scope: it.key.Kind, Words: append([]string{c.Prefix}, it.address.words...), Identity: it.address.full}
	}
	for i, name := range naming.Grant(wishes, "-") {
		c.items[i].key.Name = name
	}
}

func (it *item) record(provider object.Key) *state.Record {
	record := state.NewRecord(it.key, provider, it.schema.TypeName, "", ledger.Requests{}, false)
	record.Source, record.Version = it.provider.Source, it.provider.Version
	record.SecretPaths = inputs.PathTexts(it.mask.Paths)
	instance := *it.instance
	// A mark of sensitivity that the configuration lacks is itself a change to Terraform.
	instance.IndexKey, instance.Dependencies, instance.SensitiveAttributes = nil, nil, nil
	record.Note(ledger.Carried{Instance: &instance})
	return record
}
