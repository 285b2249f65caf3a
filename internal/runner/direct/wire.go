package direct

import (
	"cmp"

	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/tfplugin"
)

// encoder keeps the first error, so that a request can be written in one piece.
type encoder struct {
	shape cty.Type
	err   error
}

func (e *encoder) encode(v cty.Value) *tfplugin.DynamicValue {
	wire, err := tfplugin.Encode(v, e.shape)
	e.err = cmp.Or(e.err, err)
	return wire
}

// decode reads a value of a reply. One that was left out is null.
func decode(wire *tfplugin.DynamicValue, shape cty.Type) (cty.Value, error) {
	v, err := wire.Decode(shape)
	if err != nil {
		return cty.NilVal, runner.Failure("The provider returned a value that does not fit its schema", err.Error())
	}
	return v, nil
}

// meta returns the null that a provider with a provider_meta schema expects.
func (o operation) meta() *tfplugin.DynamicValue {
	if o.session.MetaSchema == nil {
		return nil
	}
	return tfplugin.Null
}
