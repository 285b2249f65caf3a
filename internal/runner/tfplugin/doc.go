// Package tfplugin holds the messages of Terraform's plugin protocol 6 that LOTA
// uses. They serve protocol 5 too, which names its calls differently but numbers
// every field that LOTA reads or writes the same.
//
// The generated file is under the Mozilla Public License 2.0, as its source is.
package tfplugin

//go:generate go -C ../../../hack/gen run ./pluginstubs ../../internal/runner/tfplugin
