package tfplugin

import (
	"fmt"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"github.com/zclconf/go-cty/cty/msgpack"
)

// Null is the null of every type.
var Null = &DynamicValue{Msgpack: []byte{0xc0}}

// Capabilities are what LOTA tells a provider that it can do.
var Capabilities = &ClientCapabilities{WriteOnlyAttributesAllowed: true}

// Encode returns a value as it is sent.
func Encode(v cty.Value, shape cty.Type) (*DynamicValue, error) {
	if v.IsNull() {
		return Null, nil
	}
	data, err := msgpack.Marshal(v, shape)
	if err != nil {
		return nil, fmt.Errorf("encoding a value for the provider: %w", err)
	}
	return &DynamicValue{Msgpack: data}, nil
}

// Decode reads a value. One that was left out is null.
func (x *DynamicValue) Decode(shape cty.Type) (cty.Value, error) {
	switch {
	case len(x.GetMsgpack()) > 0:
		return msgpack.Unmarshal(x.GetMsgpack(), shape)
	case len(x.GetJson()) > 0:
		return ctyjson.Unmarshal(x.GetJson(), shape)
	default:
		return cty.NullVal(shape), nil
	}
}

// Path returns the path as cty has it.
func (x *AttributePath) Path() cty.Path {
	var path cty.Path
	for _, step := range x.GetSteps() {
		switch selector := step.GetSelector().(type) {
		case *AttributePath_Step_AttributeName:
			path = path.GetAttr(selector.AttributeName)
		case *AttributePath_Step_ElementKeyString:
			path = path.IndexString(selector.ElementKeyString)
		case *AttributePath_Step_ElementKeyInt:
			path = path.Index(cty.NumberIntVal(selector.ElementKeyInt))
		}
	}
	return path
}
