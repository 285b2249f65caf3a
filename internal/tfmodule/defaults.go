package tfmodule

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/lota-operator/lota/internal/document"
)

// DefaultValue returns the variable's default, or nil.
func (v *Variable) DefaultValue() document.Value {
	expression, invalid := hclsyntax.ParseExpression([]byte(v.Default), "", hcl.InitialPos)
	if invalid.HasErrors() {
		return nil
	}
	value, _ := expression.Value(nil) // the CLI refuses a default that is no constant
	text, _ := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
	parsed, _ := document.Parse(text)
	return parsed
}
