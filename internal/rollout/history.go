// Package rollout decides which objects of a LotaModule get a new revision next. It is pure: the controller
// of LotaModules gives it what is stored and what it has seen, and does what it says.
package rollout

import (
	"slices"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
)

// Revision is one version of a LotaModule, with all that it takes to serve it. Its JSON is a released format.
type Revision struct {
	Number int32 `json:"number"`
	// ID follows from the files, and from the fields that objects are planned with.
	ID      string    `json:"id"`
	Created time.Time `json:"created"`
	// Spec has only those fields, and the source without its files.
	Spec v1alpha1.LotaModuleSpec `json:"spec"`
	// Digest is of all the files, and Given of those that were in the spec or in a ConfigMap.
	Digest string `json:"digest"`
	Given  string `json:"given,omitempty"`
	// Archive has the files while they may be needed, unless they are too large.
	Archive []byte `json:"archive,omitempty"`
}

// SpecOf returns what a Revision keeps of a spec.
func SpecOf(spec *v1alpha1.LotaModuleSpec) v1alpha1.LotaModuleSpec {
	source := spec.Source
	source.Files = nil
	return v1alpha1.LotaModuleSpec{
		Kind: spec.Kind, Group: spec.Group, Source: source, Providers: spec.Providers, Fixed: spec.Fixed, Variables: spec.Variables, AllowProvisioners: spec.AllowProvisioners,
	}
}

// History is the revisions of a LotaModule, the oldest first. It is never changed in place.
type History []Revision

// Find returns the revision with an id, or a zero one.
func (h History) Find(id string) Revision {
	if i := h.indexOf(id); i >= 0 {
		return h[i]
	}
	return Revision{}
}

func (h History) indexOf(id string) int {
	return slices.IndexFunc(h, func(r Revision) bool { return r.ID == id })
}

// With returns the history with a revision, which it numbers. One that has been there before keeps its number.
func (h History) With(r Revision) History {
	if i := h.indexOf(r.ID); i >= 0 {
		r.Number, r.Created = h[i].Number, h[i].Created
		return slices.Replace(slices.Clone(h), i, i+1, r)
	}
	if r.Number = 1; len(h) > 0 {
		r.Number = h[len(h)-1].Number + 1
	}
	return append(slices.Clip(h), r)
}

// keptRevisions is how many are remembered though nothing needs them.
const keptRevisions = 10

// Pruned returns the history with the files of only the revisions that are needed, and without the old ones that are not.
func (h History) Pruned(needed func(id string) bool) (kept History) {
	for i, r := range h {
		if !needed(r.ID) {
			r.Archive = nil
		}
		if needed(r.ID) || i >= len(h)-keptRevisions {
			kept = append(kept, r)
		}
	}
	return kept
}
