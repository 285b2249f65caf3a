package inputs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/tfschema"
)

// attributePath returns a path as people write it, less what they may copy from a status.
func attributePath(text string) string {
	return strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(text), "."), "status.attributes.")
}

func hasOwnShare(block *tfschema.Block) bool {
	location, err := block.Locate(document.Path{}.Key(object.ShareField))
	return err == nil && location.Argument
}

// OwnArguments returns an object's arguments. Its share is among them only if the kind has such an argument.
func OwnArguments(o *object.Object, block *tfschema.Block) document.Object {
	if _, isSet := o.Arguments[object.ShareField]; !isSet || hasOwnShare(block) {
		return o.Arguments
	}
	rest := maps.Clone(o.Arguments)
	delete(rest, object.ShareField)
	return rest
}

func checkShare(o *object.Object, resource *tfschema.Resource) error {
	shares := o.Spec.Share
	if o.Arguments[object.ShareField] == nil || hasOwnShare(resource.Block) {
		return nil
	} else if shares == nil || slices.ContainsFunc(shares, func(s v1alpha1.Share) bool { return s.Paths == nil }) {
		return problem.Invalid("spec.share: each entry has paths, and namespaces or namespaceSelector, and nothing else")
	}
	for i, share := range shares {
		audience := object.Audience{Names: share.Namespaces, Selector: share.NamespaceSelector}
		if err := audience.Check(); err != nil {
			return problem.Invalid("spec.share[%d].namespaceSelector: %v", i, err)
		} else if !audience.IsWide() {
			return problem.Invalid("spec.share[%d]: say with whom, in namespaces or namespaceSelector", i)
		}
		for j, path := range share.Paths {
			if _, err := resource.Published().ParseLocation(attributePath(path)); err != nil {
				return problem.Invalid("spec.share[%d].paths[%d]: %v", i, j, err)
			}
		}
	}
	return nil
}

// readShared is readAttribute for an object in another namespace. Until that consents, nothing tells even whether it exists.
func (r *Resolver) readShared(ctx context.Context, namespace, field string, key object.Key, text string) (value, error) {
	wanted, err := document.ParsePath(attributePath(text))
	if err != nil {
		return value{}, problem.Invalid("%s.resourceRef.path: %v", field, err)
	}
	refusal := problem.New(v1alpha1.ReasonWaitingForInput, "Waiting for %s, if there is one, to share %s with the namespace %s", key, wanted, namespace).
		Advise("Ask its owner to add that to its spec.share. A secret is shared only by its own path.")
	r.watch(key)
	r.watch(object.NamespaceKey(namespace))
	source, err := r.Objects.Get(ctx, key)
	if err != nil {
		return value{}, fmt.Errorf("reading %s: %w", key, err)
	} else if source == nil { // anyone can list the kinds
		return value{}, cmp.Or[error](r.checkKind(key), refusal)
	}
	var shared []document.Path
	for _, text := range source.SharedWith(namespace, r.Labels) {
		if path, _ := document.ParsePath(attributePath(text)); len(path) > 0 { // one that cannot be read shares nothing
			shared = append(shared, path)
		}
	}
	if !slices.ContainsFunc(shared, wanted.Within) {
		return value{}, refusal
	}
	v, err := r.attributeOf(ctx, field, key, text)
	if err == nil && v.secret && (!v.isSecretItself || !slices.ContainsFunc(shared, func(path document.Path) bool { return slices.Equal(path, wanted) })) {
		return value{}, refusal
	}
	return v, err
}
