package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	proto "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"github.com/zclconf/go-cty/cty/msgpack"
)

const rawName = "lotatest_raw"

// withRaw adds a resource that lives only in its state, written on the bare
// protocol. It has the nesting modes that the framework lacks. It plans what the
// client proposes, with each null stamp unknown, so its plans show the proposal.
// And it breaks the protocol as its argument lie says: plan, apply, unknown, vanish, leak or defer.
// With the lie tell, a plan keeps the key in its private data, and an apply warns of what it was sent.
type withRaw struct{ proto.ProviderServer }

var rawSchema, rawType = func() (*proto.Schema, cty.Type) {
	item := []*proto.SchemaAttribute{
		{Name: "key", Type: tftypes.String, Optional: true},
		{Name: "stamp", Type: tftypes.String, Optional: true, Computed: true},
		{Name: "marks", Type: tftypes.Set{ElementType: tftypes.String}, Optional: true, Computed: true},
	}
	attribute := func(name string, nesting proto.SchemaObjectNestingMode, computed bool) *proto.SchemaAttribute {
		return &proto.SchemaAttribute{
			Name: name, Optional: true, Computed: computed, NestedType: &proto.SchemaObject{Nesting: nesting, Attributes: item},
		}
	}
	block := func(name string, nesting proto.SchemaNestedBlockNestingMode, more ...*proto.SchemaAttribute) *proto.SchemaNestedBlock {
		return &proto.SchemaNestedBlock{TypeName: name, Nesting: nesting, Block: &proto.SchemaBlock{Attributes: slices.Concat(item, more)}}
	}
	anything := &proto.SchemaAttribute{Name: "anything", Type: tftypes.DynamicPseudoType, Optional: true}
	schema := &proto.Schema{Block: &proto.SchemaBlock{
		Attributes: append([]*proto.SchemaAttribute{
			{Name: "lie", Type: tftypes.String, Optional: true},
			{Name: "password", Type: tftypes.String, Optional: true, WriteOnly: true},
			attribute("single", proto.SchemaObjectNestingModeSingle, true),
			attribute("list", proto.SchemaObjectNestingModeList, true),
			attribute("set", proto.SchemaObjectNestingModeSet, false),
			attribute("map", proto.SchemaObjectNestingModeMap, false),
		}, item...),
		BlockTypes: []*proto.SchemaNestedBlock{
			block("single_block", proto.SchemaNestedBlockNestingModeSingle),
			block("group_block", proto.SchemaNestedBlockNestingModeGroup),
			block("list_block", proto.SchemaNestedBlockNestingModeList),
			block("set_block", proto.SchemaNestedBlockNestingModeSet),
			block("map_block", proto.SchemaNestedBlockNestingModeMap),
			block("tuple_block", proto.SchemaNestedBlockNestingModeList, anything),
			block("object_block", proto.SchemaNestedBlockNestingModeMap, anything),
		},
	}}
	fields := ctyType(schema.ValueType()).AttributeTypes()
	fields["tuple_block"], fields["object_block"] = cty.DynamicPseudoType, cty.DynamicPseudoType
	return schema, cty.Object(fields)
}()

func decode(v *proto.DynamicValue) cty.Value { return must(msgpack.Unmarshal(v.MsgPack, rawType)) }

func encode(v cty.Value) *proto.DynamicValue {
	return &proto.DynamicValue{MsgPack: must(msgpack.Marshal(v, rawType))}
}

func lies(config *proto.DynamicValue, how string) bool {
	v := decode(config)
	return !v.IsNull() && v.GetAttr("lie").RawEquals(cty.StringVal(how))
}

func with(v cty.Value, name string, value cty.Value) cty.Value {
	fields := v.AsValueMap()
	fields[name] = value
	return cty.ObjectVal(fields)
}

func (s withRaw) GetProviderSchema(ctx context.Context, req *proto.GetProviderSchemaRequest) (*proto.GetProviderSchemaResponse, error) {
	resp := must(s.ProviderServer.GetProviderSchema(ctx, req))
	resp.ResourceSchemas[rawName] = rawSchema
	return resp, nil
}

func (s withRaw) ValidateResourceConfig(ctx context.Context, req *proto.ValidateResourceConfigRequest) (*proto.ValidateResourceConfigResponse, error) {
	if req.TypeName != rawName {
		return s.ProviderServer.ValidateResourceConfig(ctx, req)
	}
	return &proto.ValidateResourceConfigResponse{}, nil
}

// UpgradeResourceState answers in JSON, as a provider may, and takes no field that the schema lacks.
func (s withRaw) UpgradeResourceState(ctx context.Context, req *proto.UpgradeResourceStateRequest) (*proto.UpgradeResourceStateResponse, error) {
	if req.TypeName != rawName {
		return s.ProviderServer.UpgradeResourceState(ctx, req)
	}
	_, err := ctyjson.Unmarshal(req.RawState.JSON, rawType)
	return &proto.UpgradeResourceStateResponse{UpgradedState: &proto.DynamicValue{JSON: req.RawState.JSON}}, err
}

func (s withRaw) ReadResource(ctx context.Context, req *proto.ReadResourceRequest) (*proto.ReadResourceResponse, error) {
	if req.TypeName != rawName {
		return s.ProviderServer.ReadResource(ctx, req)
	}
	return &proto.ReadResourceResponse{NewState: req.CurrentState}, nil
}

func (s withRaw) PlanResourceChange(ctx context.Context, req *proto.PlanResourceChangeRequest) (*proto.PlanResourceChangeResponse, error) {
	if req.TypeName != rawName {
		return s.ProviderServer.PlanResourceChange(ctx, req)
	}
	planned := must(cty.Transform(decode(req.ProposedNewState), func(at cty.Path, v cty.Value) (cty.Value, error) {
		switch {
		case len(at) == 0:
		case at[len(at)-1] == cty.GetAttrStep{Name: "stamp"} && v.IsNull():
			return cty.UnknownVal(cty.String), nil
		case at[len(at)-1] == cty.GetAttrStep{Name: "password"} && !lies(req.Config, "leak"):
			return cty.NullVal(cty.String), nil
		}
		return v, nil
	}))
	resp := &proto.PlanResourceChangeResponse{PlannedPrivate: []byte("planned")}
	switch {
	case lies(req.Config, "plan"):
		planned = with(planned, "key", cty.StringVal("something else"))
	case lies(req.Config, "tell"):
		resp.PlannedPrivate = fmt.Appendf(nil, "planned with %s", decode(req.Config).GetAttr("key").AsString())
	case lies(req.Config, "defer"):
		resp.Deferred = &proto.Deferred{Reason: proto.DeferredReasonAbsentPrereq}
	}
	resp.PlannedState = encode(planned)
	return resp, nil
}

func (s withRaw) ApplyResourceChange(ctx context.Context, req *proto.ApplyResourceChangeRequest) (*proto.ApplyResourceChangeResponse, error) {
	if req.TypeName != rawName {
		return s.ProviderServer.ApplyResourceChange(ctx, req)
	}
	state := must(cty.Transform(decode(req.PlannedState), func(_ cty.Path, v cty.Value) (cty.Value, error) {
		if v.IsKnown() || lies(req.Config, "unknown") {
			return v, nil
		}
		return cty.StringVal("stamped"), nil
	}))
	resp := &proto.ApplyResourceChangeResponse{}
	switch {
	case lies(req.PriorState, "tell"):
		told := "A delete " + string(req.PlannedPrivate)
		if !state.IsNull() {
			told = "An update configured with " + decode(req.Config).GetAttr("key").AsString()
		}
		resp.Diagnostics = []*proto.Diagnostic{{Severity: proto.DiagnosticSeverityWarning, Summary: told}}
	case !state.IsNull() && !strings.HasPrefix(string(req.PlannedPrivate), "planned"):
		resp.Diagnostics = []*proto.Diagnostic{{Severity: proto.DiagnosticSeverityError, Summary: "The plan's private data was lost"}}
	case lies(req.Config, "apply"):
		state = with(state, "key", cty.StringVal("something else"))
	case lies(req.Config, "vanish"):
		state = cty.NullVal(rawType)
	}
	resp.NewState = encode(state)
	return resp, nil
}
