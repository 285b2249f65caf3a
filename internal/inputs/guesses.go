package inputs

import (
	"reflect"
	"slices"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/tfschema"
)

// Whoever may ask for a preview need not be allowed to read Secrets. A template that fails, a provider that refuses
// a value, or a plan that is empty would each tell them whether a guess is right. So in a preview a secret goes only
// where the live object already sends it, and is unknown everywhere else.

// sameAsLive reports whether the object that is there has what a manifest has. It is true outside a preview.
func (r *Resolver) sameAsLive(o *object.Object, has func(live *object.Object) bool) bool {
	if r.Foresight == nil {
		return true
	}
	live := r.Foresight.Live(o)
	return live != nil && live.Provider() == o.Provider() && has(live)
}

// isLive reports whether an item of valuesFrom is the live object's. A data source is read in a preview, so all its arguments say where a secret goes.
func (r *Resolver) isLive(o *object.Object, from v1alpha1.ValueFrom, mode tfschema.Mode) bool {
	return r.sameAsLive(o, func(live *object.Object) bool {
		if mode == tfschema.Data || r.PlanReadsData {
			return reflect.DeepEqual(live.Spec.ValuesFrom, o.Spec.ValuesFrom) && reflect.DeepEqual(live.Arguments, o.Arguments)
		}
		return slices.ContainsFunc(live.Spec.ValuesFrom, func(other v1alpha1.ValueFrom) bool { return reflect.DeepEqual(from, other) })
	})
}

// withoutGuesses makes unknown the new values at paths that a secret has fed. Trusted are those that the live object's own items have set.
func (r *Resolver) withoutGuesses(o *object.Object, arguments document.Object, block *tfschema.Block, trusted []document.Path) document.Object {
	if r.Foresight == nil || len(r.FedFromSecrets) == 0 {
		return arguments
	}
	var fed []document.Path
	for _, text := range r.FedFromSecrets {
		path, _ := document.ParsePath(text) // one that cannot be read covers everything
		fed = append(fed, path)
	}
	var hidden document.Value = arguments
	document.Leaves(arguments, nil, func(at document.Path, leaf document.Value) {
		location, _ := block.Locate(at)
		isGuess := slices.ContainsFunc(fed, location.Path.WithoutIndexes().Within) && !slices.ContainsFunc(trusted, location.Path.Within) &&
			!r.sameAsLive(o, func(live *object.Object) bool { return reflect.DeepEqual(document.Get(live.Arguments, at), leaf) })
		if isGuess {
			hidden, _ = document.Set(document.Without(hidden, at), at, document.Unknown{}) // the path is free then
		}
	})
	return hidden.(document.Object)
}
