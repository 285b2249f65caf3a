package state

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

// An apply saves its record every few resources, and writing all of a large one each time would cost the square of its size.
// So while it runs, the state stays in chunks and the head has only the latest changes. When those are many, they become a
// layer: one more chunk, which also has the tags of its resources. The first save after the apply makes the record whole again.

// The bounds on the changes in a head. A state within them is written whole.
const layerInstances, layerBytes = 32, 32 << 10

// changes turn one state into the next. Their JSON is a released format.
type changes struct {
	// State has the instances that are new or changed, and Gone the addresses that have none any more.
	State *tfstate.File    `json:"state"`
	Gone  []ledger.Address `json:"gone,omitempty"`
}

func (r *Record) isLarge() bool {
	return r.Mode == tfschema.Module && (len(r.Chunks) > 0 || len(r.stored.data[keyState]) > layerBytes || len(r.Instances()) > layerInstances)
}

// changedSince goes by identity, since an instance is never changed in place.
func changedSince(before, now ledger.Instances) ledger.Instances {
	changed := ledger.Instances{}
	for at, instance := range now {
		if before[at] != instance {
			changed[at] = instance
		}
	}
	return changed
}

// onlyInstancesChanged reports whether changes can say all that is new since the record was stored.
func (r *Record) onlyInstancesChanged() bool {
	return sameExtras(r.Extras, r.stored.extras) && r.State().Equal(r.stored.ledger.State())
}

// changesSince returns the changes to an earlier state, packed, and how many they are.
func (r *Record) changesSince(before ledger.Instances) (packed []byte, count int, err error) {
	changed := changedSince(before, r.Instances())
	c := changes{State: tfstate.New(r.Facts().Lineage, r.Serial).AddInside(tfstate.ModuleCall, changed)}
	for at := range before {
		if r.Instance(at) == nil {
			c.Gone = append(c.Gone, at)
		}
	}
	data, err := json.Marshal(c)
	if err == nil {
		packed, err = compress(data)
	}
	return packed, len(changed) + len(c.Gone), err
}

// putChanges is putState for a record that is left in layers.
func (s *Records) putChanges(ctx context.Context, r *Record, head *corev1.Secret) error {
	if r.sealed == nil || !r.onlyInstancesChanged() {
		return s.putBase(ctx, r, head)
	}
	packed, count, err := r.changesSince(r.sealed)
	switch {
	case err != nil:
		return err
	case len(packed) > chunkBytes:
		return s.putBase(ctx, r, head)
	}
	if r.Serial++; count <= layerInstances && len(packed) <= layerBytes {
		head.Data[keyChanges] = packed
		return nil
	}
	delete(head.Data, keyChanges)
	return s.putLayer(ctx, r, packed, changedSince(r.sealed, r.Instances()))
}

// putBase puts the whole state into chunks, and its tags on a first layer that changes nothing.
func (s *Records) putBase(ctx context.Context, r *Record, head *corev1.Secret) error {
	whole, err := r.startOver(head)
	if err == nil {
		err = s.putChunks(ctx, r, whole)
	}
	r.sealed = r.Instances()
	none, _, unpacked := r.changesSince(r.sealed)
	if err = cmp.Or(err, unpacked); err != nil {
		return err
	}
	return s.putLayer(ctx, r, none, r.sealed)
}

func (s *Records) putLayer(ctx context.Context, r *Record, packed []byte, claimed ledger.Instances) error {
	name, err := s.putChunk(ctx, r, packed, r.claimsOn(claimed))
	r.Layers, r.sealed = append(slices.Clip(r.Layers), strings.TrimPrefix(name, SecretName(r.Object))), r.Instances()
	return err
}

// readLayers brings the state of a record up to date with its layers, and with the changes in its head.
func (s *Records) readLayers(ctx context.Context, r *Record, head *corev1.Secret) error {
	if len(r.Layers) == 0 {
		return nil
	}
	instances := r.Instances()
	for _, layer := range r.Layers {
		packed, err := s.readChunks(ctx, []string{head.Name + layer})
		if err == nil {
			err = applyChanges(instances, packed)
		}
		if err != nil {
			return err
		}
	}
	if packed := head.Data[keyChanges]; packed != nil {
		if err := applyChanges(instances, packed); err != nil {
			return err
		}
	}
	r.Ledger = ledger.Open(r.Facts(), instances, r.State())
	return nil
}

func applyChanges(instances ledger.Instances, packed []byte) error {
	c := changes{State: &tfstate.File{}}
	data, err := decompress(packed)
	if err = cmp.Or(err, json.Unmarshal(data, &c)); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	changed, err := c.State.Inside(tfstate.ModuleCall)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	for _, at := range c.Gone {
		delete(instances, at)
	}
	maps.Copy(instances, changed)
	return nil
}
