package tfschema

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/suggest"
)

// decodeValue decodes the value of a plain attribute. As in Terraform, scalars
// convert to the wanted type, which is what lets a Secret's text set a port.
func decodeValue(want cty.Type, v document.Value, at document.Path) (cty.Value, error) {
	switch {
	case v == nil:
		return cty.NullVal(want), nil
	case v == document.Value(document.Unknown{}):
		return cty.UnknownVal(want), nil
	case want == cty.DynamicPseudoType:
		return decodeValue(impliedType(v), v, at)
	case want.IsPrimitiveType():
		return decodeScalar(want, v, at)
	case want.IsMapType(), want.IsObjectType():
		return decodeObject(want, v, at)
	default:
		return decodeSequence(want, v, at)
	}
}

// impliedType is the type that v would have as a literal in Terraform, one level deep.
func impliedType(v document.Value) cty.Type {
	switch v := v.(type) {
	case string:
		return cty.String
	case bool:
		return cty.Bool
	case document.List:
		return cty.Tuple(slices.Repeat([]cty.Type{cty.DynamicPseudoType}, len(v)))
	case document.Object:
		types := make(map[string]cty.Type, len(v))
		for key := range v {
			types[key] = cty.DynamicPseudoType
		}
		return cty.Object(types)
	default:
		return cty.Number
	}
}

var numberPattern = regexp.MustCompile(`^[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,3})?$`)

// The bounds keep a short text such as 1e999 from becoming a long one. Every float64 is within them.
const (
	longestNumber         = 1000
	largestBinaryExponent = 1100
)

func decodeNumber(text string, at document.Path) (cty.Value, error) {
	if len(text) <= longestNumber {
		number, err := cty.ParseNumberVal(text)
		if err == nil {
			if exponent := number.AsBigFloat().MantExp(nil); max(exponent, -exponent) <= largestBinaryExponent {
				return number, nil
			}
		}
	}
	return cty.NilVal, errorAt(at, "this number has too many digits")
}

func decodeScalar(want cty.Type, v document.Value, at document.Path) (cty.Value, error) {
	if f, ok := v.(float64); ok && wasRounded(f) {
		return cty.NilVal, errorAt(at, "Kubernetes has rounded this number: pass it as text, through valuesFrom")
	}
	text, isScalar := document.Text(v)
	// A number or a boolean that comes from a file has its line end, and may have a BOM.
	switch trimmed := strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")); {
	case isScalar && want == cty.String:
		return cty.StringVal(text), nil
	case want == cty.Bool && (strings.EqualFold(trimmed, "true") || strings.EqualFold(trimmed, "false")):
		return cty.BoolVal(strings.EqualFold(trimmed, "true")), nil
	case want == cty.Number && numberPattern.MatchString(trimmed):
		return decodeNumber(trimmed, at)
	case want == cty.Bool:
		return cty.NilVal, mismatch(at, "true or false", v)
	default:
		return cty.NilVal, mismatch(at, "a "+want.FriendlyName(), v)
	}
}

// wasRounded reports whether f is an integer with more digits than a float64 keeps.
func wasRounded(f float64) bool {
	mantissa, _, _ := strings.Cut(strconv.FormatFloat(math.Abs(f), 'e', -1, 64), "e")
	return math.Abs(f) >= 1<<53 && len(mantissa) > len("1.23456789012345")
}

func decodeObject(want cty.Type, v document.Value, at document.Path) (cty.Value, error) {
	if object, ok := v.(document.Object); ok && want.IsObjectType() {
		// Null means absent, also for a field that only another version of the provider has.
		object = maps.Clone(object)
		maps.DeleteFunc(object, func(key string, item document.Value) bool { return item == nil && !want.HasAttribute(key) })
		v = object
	}
	entries, err := decodeEntries(v, at, func(key string, item document.Value, at document.Path) (cty.Value, error) {
		switch {
		case want.IsMapType():
			return decodeValue(want.ElementType(), item, at)
		case want.HasAttribute(key):
			return decodeValue(want.AttributeType(key), item, at)
		default:
			return cty.NilVal, unknownKey(want, key, at)
		}
	})
	if err != nil {
		return cty.NilVal, err
	}
	if want.IsMapType() {
		return collect(cty.ObjectVal(entries), want, at)
	}
	for name, attribute := range want.AttributeTypes() {
		if _, ok := entries[name]; !ok {
			entries[name] = cty.NullVal(attribute)
		}
	}
	return cty.ObjectVal(entries), nil
}

func unknownKey(object cty.Type, key string, at document.Path) error {
	return errorAt(at, "this version of the provider has no such field%s",
		suggest.Hint(key, slices.Sorted(maps.Keys(object.AttributeTypes()))))
}

type entryDecoder func(key string, item document.Value, at document.Path) (cty.Value, error)

func decodeEntries(v document.Value, at document.Path, decode entryDecoder) (map[string]cty.Value, error) {
	object, ok := v.(document.Object)
	if !ok {
		return nil, mismatch(at, "an object", v)
	}
	entries := make(map[string]cty.Value, len(object))
	for _, key := range document.Keys(object) {
		// cty composes Unicode, so two spellings of a key would silently become one.
		normal := cty.NormalizeString(key)
		if _, taken := entries[normal]; taken {
			return nil, errorAt(at.Key(key), "Terraform reads this key and another as the same Unicode text")
		}
		value, err := decode(key, object[key], at.Key(key))
		if err != nil {
			return nil, err
		}
		entries[normal] = value
	}
	return entries, nil
}

func decodeSequence(want cty.Type, v document.Value, at document.Path) (cty.Value, error) {
	if _, isObject := v.(document.Object); isObject && want.IsCollectionType() && want.ElementType().IsObjectType() {
		v = document.List{v} // the plugin SDK presents some blocks as attributes
	}
	list, ok := v.(document.List)
	if !ok {
		return cty.NilVal, mismatch(at, "a list", v)
	}
	if want.IsTupleType() && want.Length() != len(list) {
		return cty.NilVal, errorAt(at, "has %d items, and takes exactly %d", len(list), want.Length())
	}
	items := make([]cty.Value, len(list))
	for i, item := range list {
		var err error
		if items[i], err = decodeValue(elementType(want, i), item, at.Index(i)); err != nil {
			return cty.NilVal, err
		}
	}
	if want.IsTupleType() {
		return cty.TupleVal(items), nil
	}
	return collect(cty.TupleVal(items), want, at)
}

func elementType(sequence cty.Type, i int) cty.Type {
	if sequence.IsTupleType() {
		return sequence.TupleElementType(i)
	}
	return sequence.ElementType()
}

func mismatch(at document.Path, want string, got document.Value) error {
	kind := "a number"
	switch got.(type) {
	case nil:
		kind = "null"
	case string:
		kind = "other text"
	case bool:
		kind = "a boolean"
	case document.List:
		kind = "a list"
	case document.Object:
		kind = "an object"
	}
	return errorAt(at, "must be %s, not %s", want, kind)
}
