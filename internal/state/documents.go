package state

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/store"
	"github.com/lota-operator/lota/internal/tfschema"
)

// Document is a value that LOTA keeps for itself as it keeps a state: in a record, and so in backups and in the store.
// Its key has one of LOTA's own kinds. Its JSON is under inputs, in the state of a module that has no resource.
type Document[T any] struct {
	// Value is as it was last loaded or saved, and zero if there is none.
	Value T

	key    object.Key
	record *Record
}

// LoadDocument returns the one with a key. Known, which may be nil, is returned as it is if its Secret still has the given resourceVersion.
func LoadDocument[T any](ctx context.Context, s *Records, key object.Key, known *Document[T], version string) (*Document[T], error) {
	if known != nil && known.record != nil && known.record.ResourceVersion() == version && !s.NeedsSync(key, known.record) {
		return known, nil
	}
	record, err := s.Load(ctx, key)
	if (err == nil || errors.Is(err, ErrDamaged)) && s.NeedsSync(key, record) {
		// While the store is away, a record that is there still serves.
		if err = s.Sync(ctx, key); err == nil || errors.Is(err, store.ErrNotOwner) || record != nil && s.store.Trouble() != nil {
			record, err = s.Load(ctx, key)
		}
	}
	d := &Document[T]{key: key, record: record}
	if err == nil && record != nil && json.Unmarshal(record.Extras.Inputs, &d.Value) != nil {
		err = fmt.Errorf("%w: it does not hold a %s", ErrDamaged, key.Kind)
	}
	return d, err
}

// Save stores another value, by compare-and-swap.
func (d *Document[T]) Save(ctx context.Context, s *Records, value T) error {
	next := NewRecord(d.key, object.Key{}, tfschema.TypeName{Mode: tfschema.Module, Name: d.key.Kind}, ledger.New("", rand.Text(), nil, ledger.Requests{}, ledger.Unused))
	if d.record != nil {
		*next = *d.record
	}
	if next.IsRestored() {
		next.SecretUID = ""
	}
	next.Extras.Inputs = document.Marshal(value)
	if err := s.Save(ctx, next); err != nil {
		d.record = nil // the store may have taken it, so it has to be loaded again
		return err
	}
	d.Value, d.record = value, next
	return nil
}
