package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

// The provider's types. They all have these arguments:
//
//   - name, size and the sensitive password change in place, and zone forces a replacement.
//   - A size of "invalid" fails the plan, and one of "refused" the apply. One of "odd" is read back as "even".
//   - protected makes a destroy fail.
//
// They differ in where a create puts the resource.
const (
	// Role has its name as its id. Its create fails if that is taken.
	Role = "sim_role"
	// Schema has zone.name as its id. Its create takes over what is there.
	Schema = "sim_schema"
	// Pet gets a new id each time, and a secret result.
	Pet = "sim_pet"
)

var arguments = []string{"name", "zone", "size", "password", "protected"}

var pkg = func() *install.Package {
	block := func(mode tfschema.Mode, name string) *tfschema.Resource {
		attributes := map[string]*tfjson.SchemaAttribute{
			"id": {AttributeType: cty.String, Computed: true}, "result": {AttributeType: cty.String, Computed: true, Sensitive: true},
		}
		for _, argument := range arguments {
			attributes[argument] = &tfjson.SchemaAttribute{AttributeType: cty.String, Optional: true, Sensitive: argument == "password"}
		}
		return tfschema.NewResource(tfschema.TypeName{Mode: mode, Name: name}, &tfjson.Schema{Block: &tfjson.SchemaBlock{Attributes: attributes}})
	}
	settings := tfschema.NewBlock(&tfjson.SchemaBlock{Attributes: map[string]*tfjson.SchemaAttribute{
		"host": {AttributeType: cty.String, Optional: true}, "password": {AttributeType: cty.String, Optional: true, Sensitive: true},
		"connect_timeout": {AttributeType: cty.String, Optional: true},
		"role":            {AttributeType: cty.String, Optional: true}, "region": {AttributeType: cty.String, Optional: true},
	}})
	return install.Described(install.Source{Host: "registry.terraform.io", Namespace: "lota", Type: "sim"}, version.Must(version.NewVersion("1.0.0")), settings,
		block(tfschema.Managed, Role), block(tfschema.Managed, Schema), block(tfschema.Managed, Pet), block(tfschema.Data, Role))
}()

// Values are a resource's arguments. Those that are not set are absent.
type Values map[string]string

// Resource is what a server keeps.
type Resource struct {
	// Host is the provider's setting of that name, and so "" by default.
	Host, Type, ID string
	Values         Values
	// Serial tells it from every other, even one of the same id.
	Serial string
	// Unlisted is a resource whose create is still on its way.
	Unlisted bool
}

// Change is what a provider is about to do.
type Change struct {
	Action runner.Action
	// Resource is as it is now, or for a create as it will be.
	Resource Resource
}

func (r Resource) instance() *tfstate.Instance {
	attributes := document.Object{"id": r.ID}
	for name, value := range r.Values {
		attributes[name] = strings.Replace(value, "odd", "even", 1)
	}
	if r.Type == Pet {
		attributes["result"] = "the-secret-of-" + r.Serial
	}
	return &tfstate.Instance{Attributes: document.Marshal(attributes)}
}

func valuesOf(attributes document.Object) Values {
	values := Values{}
	for _, name := range arguments {
		if text, set := document.Text(attributes[name]); set {
			values[name] = text
		}
	}
	return values
}

// server is the resources behind one host.
type server struct {
	*World
	host string
}

func (w *World) serverOf(p *runner.Provider) server {
	host, _ := document.Text(pkg.Settings.Encode(p.Settings)["host"])
	return server{w, host}
}

// Make makes a resource by hand. Its values are pairs of a name and a value, and may name a host.
func (w *World) Make(resourceType string, pairs ...string) {
	r := Resource{Type: resourceType, Values: Values{}, Serial: w.next()}
	for pair := range slices.Chunk(pairs, 2) {
		r.Values[pair[0]] = pair[1]
	}
	r.Host, r.ID = r.Values["host"], r.newID()
	delete(r.Values, "host")
	w.Resources = append(w.Resources, r)
}

func (r Resource) newID() string {
	switch r.Type {
	case Role:
		return r.Values["name"]
	case Schema:
		return r.Values["zone"] + "." + r.Values["name"]
	default:
		return cmp.Or(r.ID, "pet-"+r.Serial)
	}
}

// Find returns the resource with an id on the default server, or nil.
func (w *World) Find(id string) *Resource { return server{w, ""}.find("", id) }

// IDs returns those of all resources in order, with the host of any that is not on the default server.
func (w *World) IDs() string {
	var ids []string
	for _, r := range w.Resources {
		ids = append(ids, strings.TrimPrefix(r.Host+":"+r.ID, ":"))
	}
	slices.Sort(ids)
	return strings.Join(ids, ",")
}

// Alter changes an argument of a resource by hand.
func (w *World) Alter(id, name, value string) {
	r := w.Find(id)
	r.Values = maps.Clone(r.Values)
	r.Values[name] = value
}

// Drop removes a resource by hand.
func (w *World) Drop(id string) { server{w, ""}.remove(w.Find(id).Serial) }

func (s server) find(resourceType, id string) *Resource {
	for i := range s.Resources {
		if r := &s.Resources[i]; r.Host == s.host && cmp.Or(resourceType, r.Type) == r.Type && r.ID == id && !r.Unlisted {
			return r
		}
	}
	return nil
}

func (s server) remove(serial string) {
	s.Resources = slices.DeleteFunc(s.Resources, func(r Resource) bool { return r.Serial == serial })
}

// read returns an instance as the server has it now, or nil.
func (s server) read(resourceType string, stored *tfstate.Instance) *tfstate.Instance {
	if stored == nil || s.find(resourceType, stored.ID()) == nil {
		return nil
	}
	found := s.find(resourceType, stored.ID()).instance().WithTaint(stored.Tainted())
	found.Of, found.IndexKey = stored.Of, stored.IndexKey
	return found
}

func (s server) begin(action runner.Action, r Resource) {
	if _ = s.mayDie(); s.BeforeChange != nil {
		s.BeforeChange(Change{action, r})
	}
}

func (s server) did(action runner.Action, r Resource) {
	s.Calls = append(s.Calls, fmt.Sprint(strings.ToLower(string(action)), " ", r.ID))
}

var (
	errRefused = errors.New("the server refuses")
	errCutOff  = errors.New("the provider gave no answer")
)

func (s server) create(resourceType string, values Values) (runner.Result, error) {
	r := Resource{Host: s.host, Type: resourceType, Values: values, Serial: s.next()}
	r.ID = r.newID()
	s.begin(runner.Create, r)
	taken := slices.IndexFunc(s.Resources, func(other Resource) bool { return other.Host == r.Host && other.Type == r.Type && other.ID == r.ID })
	switch {
	case taken >= 0 && r.Type == Role:
		return runner.Result{Outcome: runner.Refused}, fmt.Errorf("the role %s already exists", r.ID)
	case values["size"] == "refused" || s.meets(Refusal):
		return runner.Result{Outcome: runner.Refused}, errRefused
	case s.meets(CutOffEarly):
		return runner.Result{Outcome: runner.Unknown}, errCutOff
	case taken >= 0:
		r = s.Resources[taken]
	default:
		r.Unlisted = s.meets(CutOffPending)
		s.Resources = append(s.Resources, r)
	}
	switch s.did(runner.Create, r); {
	case r.Unlisted || s.meets(CutOffLate):
		return runner.Result{Outcome: runner.Unknown}, errCutOff
	case s.meets(HalfMade):
		return runner.Result{Outcome: runner.Partial, State: r.instance().WithTaint(true), Created: true}, errors.New("half of it was made")
	default:
		return runner.Result{Outcome: runner.Done, State: r.instance(), Created: true}, nil
	}
}

func (s server) update(resourceType string, before *tfstate.Instance, values Values) (runner.Result, error) {
	r := s.find(resourceType, before.ID())
	wanted := *r
	wanted.Values = values
	wanted.ID = wanted.newID()
	switch s.begin(runner.Update, *r); {
	case values["size"] == "refused" || s.meets(RolledBack):
		return runner.Result{Outcome: runner.Partial, State: wanted.instance()}, errRefused
	case s.meets(CutOffEarly):
		return runner.Result{Outcome: runner.Unknown, State: before}, errCutOff
	}
	s.did(runner.Update, *r)
	if *r = wanted; s.meets(CutOffLate) {
		return runner.Result{Outcome: runner.Unknown, State: before}, errCutOff
	}
	return runner.Result{Outcome: runner.Done, State: wanted.instance()}, nil
}

func (s server) destroy(resourceType string, before *tfstate.Instance) (runner.Result, error) {
	found := s.find(resourceType, before.ID())
	if found == nil {
		return runner.Result{Outcome: runner.Done, Destroyed: true}, nil
	}
	r := *found
	switch s.begin(runner.Delete, r); {
	case r.Values["protected"] != "":
		return runner.Result{Outcome: runner.Refused, State: before}, errors.New("it is protected")
	case s.meets(Refusal):
		return runner.Result{Outcome: runner.Refused, State: before}, errRefused
	case s.meets(CutOffEarly):
		return runner.Result{Outcome: runner.Unknown, State: before}, errCutOff
	}
	s.remove(r.Serial)
	if s.did(runner.Delete, r); s.meets(CutOffLate) {
		return runner.Result{Outcome: runner.Unknown, State: before}, errCutOff
	}
	return runner.Result{Outcome: runner.Done, Destroyed: true}, nil
}

// planOf returns what would make an instance, as it has just been read, have some arguments. Those may be unknown.
func planOf(schema *tfschema.Resource, found *tfstate.Instance, wanted document.Object, recreate bool) (*runner.Plan, error) {
	if wanted["size"] == "invalid" {
		return nil, errors.New("size: it must be valid")
	}
	plan, after := &runner.Plan{Action: runner.NoOp, Refreshed: found}, map[string]cty.Value{}
	var have document.Object
	if found != nil {
		have, _ = schema.Attributes(found.Attributes) // instance has made them
	}
	for _, name := range arguments {
		after[name] = valueOf(wanted[name])
		if wanted[name] != have[name] {
			plan.Action = runner.Update
		}
	}
	switch after["id"], after["result"] = valueOf(have["id"]), valueOf(have["result"]); {
	case found == nil:
		plan.Action = runner.Create
	case wanted["zone"] != have["zone"]:
		plan.Action, plan.ReplacePaths = runner.Replace, []cty.Path{cty.GetAttrPath("zone")}
	case recreate || found.Tainted():
		plan.Action = runner.Replace
	}
	if plan.Action.Creates() {
		after["id"], after["result"] = cty.UnknownVal(cty.String), cty.UnknownVal(cty.String)
	}
	plan.After = cty.ObjectVal(after)
	return plan, nil
}

func valueOf(v document.Value) cty.Value {
	switch v := v.(type) {
	case string:
		return cty.StringVal(v)
	case document.Unknown:
		return cty.UnknownVal(cty.String)
	default:
		return cty.NullVal(cty.String)
	}
}
