package importer

import (
	"slices"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/object"
)

// mostDependencies bounds the instances of one block in a dependsOn. A state says
// only which blocks depend on which, so a thousand of each would make a million links.
const mostDependencies = 20

// links finds the ties between the items that will become Ready.
type links struct {
	blocks map[string][]*item
	// generated are the secrets that providers made, by their text.
	generated map[string][]origin
}

type origin struct {
	item *item
	name string
}

func newLinks(c *conversion) *links {
	l := &links{blocks: map[string][]*item{}, generated: map[string][]origin{}}
	for _, it := range c.items {
		if !c.WithRecords && it.importID == "" || it.instance.Tainted() {
			continue
		}
		l.blocks[it.address.block] = append(l.blocks[it.address.block], it)
		for name, f := range it.schema.Fields {
			// An import by id need not bring a secret back.
			if text, ok := it.attributes[name].(string); ok && c.WithRecords && f.Sensitive && !f.IsArgument() {
				l.generated[text] = append(l.generated[text], origin{it, name})
			}
		}
	}
	return l
}

// source returns the attribute that a secret of it came from, if that is certain:
// exactly one resource generated that text, and it depends on that resource.
func (l *links) source(it *item, secret document.Value) *v1alpha1.ResourceRef {
	text, _ := secret.(string)
	origins := l.generated[text]
	if len(origins) != 1 || origins[0].item == it || !slices.Contains(it.instance.Dependencies, origins[0].item.address.block) {
		return nil
	}
	return &v1alpha1.ResourceRef{ObjectRef: origins[0].item.ref(), Path: origins[0].name}
}

// dependencies returns what it directly depends on, and the blocks that have too many instances to list.
func (l *links) dependencies(it *item) (refs []v1alpha1.ObjectRef, tooMany []string) {
	for _, block := range it.instance.Dependencies {
		// A state lists indirect dependencies too.
		indirect := slices.ContainsFunc(it.instance.Dependencies, func(other string) bool {
			return len(l.blocks[other]) > 0 && slices.Contains(l.blocks[other][0].instance.Dependencies, block)
		})
		if indirect || block == it.address.block {
			continue
		}
		var found []v1alpha1.ObjectRef
		for _, other := range l.blocks[block] {
			if other.address.besides(it.address) {
				found = append(found, other.ref())
			}
		}
		if len(found) > mostDependencies {
			tooMany = append(tooMany, block)
		} else {
			refs = append(refs, found...)
		}
	}
	return refs, tooMany
}

func (it *item) ref() v1alpha1.ObjectRef {
	ref := v1alpha1.ObjectRef{Kind: it.key.Kind, Name: it.key.Name}
	if object.RefKey(it.key.Namespace, ref) != it.key {
		ref.Group = it.key.Group
	}
	return ref
}
