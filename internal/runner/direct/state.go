package direct

import (
	"context"
	"fmt"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"google.golang.org/protobuf/proto"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/pool"
	"github.com/lota-operator/lota/internal/runner/tfplugin"
	"github.com/lota-operator/lota/internal/tfstate"
)

// object is a resource as it travels between calls. Its value is null if there is none.
type object struct {
	value    cty.Value
	private  []byte
	identity *tfplugin.ResourceIdentityData
}

func (o operation) nothing() object { return object{value: cty.NullVal(o.Resource.Type)} }

func (o operation) encoder() *encoder { return &encoder{shape: o.Resource.Type} }

// ask makes a call about the resource, unless its request could not be encoded.
func (o operation) ask(ctx context.Context, e *encoder, name string, request proto.Message, into pool.Reply) error {
	if e.err != nil {
		return e.err
	}
	return o.session.Call(ctx, name, request, into)
}

// load has the provider bring the stored state up to date, which some do at the same version too.
func (o operation) load(ctx context.Context) (object, error) {
	stored := o.State
	if stored == nil {
		return o.nothing(), nil
	}
	if stored.SchemaVersion > o.Resource.Version {
		return object{}, tooNew("schema", stored.SchemaVersion, o.Resource.Version)
	}
	attributes := stored.Attributes
	if stored.SchemaVersion == o.Resource.Version {
		if parsed, err := document.Parse(attributes); err == nil && dropUnknownFields(parsed, o.Resource.Type) {
			attributes = document.Marshal(parsed)
		}
	}
	var upgraded tfplugin.UpgradeResourceState_Response
	err := o.session.Call(ctx, "UpgradeResourceState", &tfplugin.UpgradeResourceState_Request{
		TypeName: o.Resource.Name, Version: int64(stored.SchemaVersion), RawState: &tfplugin.RawState{Json: attributes},
	}, &upgraded)
	if err != nil {
		return object{}, err
	}
	loaded := object{private: stored.Private}
	if loaded.value, err = o.decodeState(upgraded.GetUpgradedState()); err != nil {
		return object{}, err
	}
	if loaded.value.IsNull() { // which must not pass for a resource that is gone
		return object{}, runner.Failure("The provider returned nothing when asked to upgrade the state", "")
	}
	loaded.identity, err = o.loadIdentity(ctx)
	return loaded, err
}

func (o operation) loadIdentity(ctx context.Context) (*tfplugin.ResourceIdentityData, error) {
	stored := o.State.WithoutEmptyIdentity()
	schema, hasIdentity := o.session.Identities[o.Resource.Name]
	switch {
	case !hasIdentity || stored.Identity == nil:
		return nil, nil
	case stored.IdentitySchemaVersion > schema.Version():
		return nil, tooNew("identity", stored.IdentitySchemaVersion, schema.Version())
	case stored.IdentitySchemaVersion < schema.Version():
		var upgraded tfplugin.UpgradeResourceIdentity_Response
		err := o.session.Call(ctx, "UpgradeResourceIdentity", &tfplugin.UpgradeResourceIdentity_Request{
			TypeName: o.Resource.Name, Version: int64(stored.IdentitySchemaVersion), RawIdentity: &tfplugin.RawState{Json: stored.Identity},
		}, &upgraded)
		return upgraded.GetUpgradedIdentity(), err
	}
	return o.encodeIdentity(stored.Identity)
}

func (o operation) encodeIdentity(stored []byte) (*tfplugin.ResourceIdentityData, error) {
	schema, hasIdentity := o.session.Identities[o.Resource.Name]
	if !hasIdentity {
		return nil, runner.Failure("The provider has no identities for this type", "")
	}
	identity, err := ctyjson.Unmarshal(stored, schema.Type)
	if err != nil {
		return nil, runner.Failure("The stored identity does not fit the provider's schema", err.Error())
	}
	e := encoder{shape: schema.Type}
	wire := e.encode(identity)
	return &tfplugin.ResourceIdentityData{IdentityData: wire}, e.err
}

func tooNew(what string, stored, supported uint64) error {
	return runner.Failure("The state was written by a newer version of the provider",
		fmt.Sprintf("its %s version is %d, and this version reads up to %d", what, stored, supported))
}

// dropUnknownFields removes what the type lacks, and reports whether there was
// any. Providers drop fields without raising their schema's version.
func dropUnknownFields(v document.Value, t cty.Type) (dropped bool) {
	switch v := v.(type) {
	case document.List:
		for _, item := range v {
			dropped = t.IsCollectionType() && dropUnknownFields(item, t.ElementType()) || dropped
		}
	case document.Object:
		for key, item := range v {
			switch {
			case t.IsMapType():
				dropped = dropUnknownFields(item, t.ElementType()) || dropped
			case !t.IsObjectType():
			case t.HasAttribute(key):
				dropped = dropUnknownFields(item, t.AttributeType(key)) || dropped
			default:
				delete(v, key)
				dropped = true
			}
		}
	}
	return dropped
}

// decodeState reads a value that is to be stored.
func (o operation) decodeState(wire *tfplugin.DynamicValue) (cty.Value, error) {
	v, err := decode(wire, o.Resource.Type)
	if err != nil {
		return cty.NilVal, err
	}
	if !v.IsWhollyKnown() {
		return cty.NilVal, runner.Failure("The provider returned a state with unknown values", "")
	}
	return v, o.blame("The provider returned a write-only value", keptWriteOnly(o.Resource.Block, v))
}

// refresh reads the resource. A null value means that it is gone.
func (o operation) refresh(ctx context.Context, prior object) (object, error) {
	if prior.value.IsNull() {
		return prior, nil
	}
	e := o.encoder()
	var read tfplugin.ReadResource_Response
	err := o.ask(ctx, e, "ReadResource", &tfplugin.ReadResource_Request{
		TypeName: o.Resource.Name, CurrentState: e.encode(prior.value), Private: prior.private, CurrentIdentity: prior.identity,
		ProviderMeta: o.meta(), ClientCapabilities: tfplugin.Capabilities,
	}, &read)
	if err != nil {
		return object{}, err
	}
	value, err := o.decodeState(read.GetNewState())
	if err != nil || value.IsNull() {
		return o.nothing(), err
	}
	return object{value: withEmptyBlocks(o.Resource.Block, value), private: read.GetPrivate(), identity: read.GetNewIdentity()}, nil
}

// store returns the state of an object. An identity that cannot be read is an
// error, but the state comes with it, since it may be all that records a resource.
func (o operation) store(current object, tainted bool) (*tfstate.Instance, error) {
	if current.value.IsNull() {
		return nil, nil
	}
	attributes, err := ctyjson.Marshal(current.value, o.Resource.Type)
	if err != nil {
		return nil, runner.Failure("The provider returned a value that a state cannot hold", err.Error())
	}
	state := (&tfstate.Instance{SchemaVersion: o.Resource.Version, Attributes: attributes, Private: current.private}).WithTaint(tainted)
	schema, hasIdentity := o.session.Identities[o.Resource.Name]
	if !hasIdentity {
		return state, nil
	}
	identity, err := decode(current.identity.GetIdentityData(), schema.Type)
	if err != nil || identity.IsNull() {
		return state, err
	}
	state.IdentitySchemaVersion = schema.Version()
	state.Identity, err = ctyjson.Marshal(cty.UnknownAsNull(identity), schema.Type)
	return state.WithoutEmptyIdentity(), err
}
