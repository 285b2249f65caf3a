package object

import (
	"slices"

	"github.com/lota-operator/lota/internal/document"
)

// ShareField is the one field of LOTA's whose name a resource or a module may have for an argument of its own. That one then takes its place.
const ShareField = "share"

// isShare tells LOTA's ShareField from such an argument, by its form.
func isShare(value document.Value) bool {
	entries, _ := value.(document.List)
	return len(entries) > 0 && !slices.ContainsFunc(entries, func(entry document.Value) bool {
		fields, _ := entry.(document.Object)
		return fields["paths"] == nil || slices.ContainsFunc(document.Keys(fields), func(name string) bool {
			return name != "paths" && name != "namespaces" && name != "namespaceSelector"
		})
	})
}

// SharedWith returns the paths that the object shares with another namespace.
func (o *Object) SharedWith(namespace string, labelsOf Labels) (paths []string) {
	for _, share := range o.Spec.Share {
		if (Audience{Names: share.Namespaces, Selector: share.NamespaceSelector}).Has(namespace, labelsOf) {
			paths = append(paths, share.Paths...)
		}
	}
	return paths
}
