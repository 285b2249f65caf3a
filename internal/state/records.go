package state

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/store"
	"github.com/lota-operator/lota/internal/tfstate"
)

// The keys of a record's Secret.
const (
	keyState    = "tfstate"
	keyEnvelope = "envelope"
	// keyChanges has what has changed since the last layer.
	keyChanges = "changes"
)

const (
	// attemptTimeout leaves time for the API server after a store that does not answer.
	attemptTimeout = time.Minute
	longestPause   = 2 * time.Second
)

var (
	// ErrChanged is the error of a write that lost to another writer.
	ErrChanged = errors.New("the state record was changed by another writer")
	// ErrTooNew is wrapped by the error for a record of a later format.
	ErrTooNew = errors.New("a newer release of LOTA wrote the state record")
	// ErrDamaged is wrapped by the error for a record that cannot be read.
	ErrDamaged = errors.New("the state record is damaged")
)

// IsUnreadable reports whether an error of Load is about the record itself, and so will not pass by trying again.
func IsUnreadable(err error) bool { return errors.Is(err, ErrDamaged) || errors.Is(err, ErrTooNew) }

// Secrets is what Records need of the Secrets in its namespace.
type Secrets interface {
	Get(ctx context.Context, name string, options metav1.GetOptions) (*corev1.Secret, error)
	List(ctx context.Context, options metav1.ListOptions) (*corev1.SecretList, error)
	Create(ctx context.Context, secret *corev1.Secret, options metav1.CreateOptions) (*corev1.Secret, error)
	Update(ctx context.Context, secret *corev1.Secret, options metav1.UpdateOptions) (*corev1.Secret, error)
	Delete(ctx context.Context, name string, options metav1.DeleteOptions) error
}

// Reader is Records for those who must not write.
type Reader interface {
	Load(ctx context.Context, key object.Key) (*Record, error)
	SecretKey(key object.Key) object.Key
	KeptSettings(ctx context.Context, provider object.Key) ([]byte, error)
	PlanKey(ctx context.Context) ([]byte, error)
	NeedsSync(key object.Key, r *Record) bool
	IsBehind(r *Record) bool
}

// Records reads and writes records. It never caches them.
type Records struct {
	secrets   Secrets
	namespace string
	// store is nil if the records are only in the cluster.
	store *store.Store
}

// NewRecords returns those in the Secrets of a namespace.
func NewRecords(secrets Secrets, namespace string) *Records {
	return &Records{secrets: secrets, namespace: namespace}
}

// IgnoreNotFound returns nil for the API server's error that something does not exist.
func IgnoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// SecretKey identifies the Secret that holds an object's record.
func (s *Records) SecretKey(key object.Key) object.Key {
	return object.SecretKey(s.namespace, SecretName(key))
}

// Load returns an object's record, or nil if it has none.
func (s *Records) Load(ctx context.Context, key object.Key) (r *Record, err error) {
	// A chunk that is missing may have been replaced since the head was read.
	for version := ""; r == nil && (err == nil || errors.Is(err, errNoChunk)); {
		secret, absent := s.secrets.Get(ctx, SecretName(key), metav1.GetOptions{})
		if absent != nil {
			return nil, IgnoreNotFound(absent)
		} else if err != nil && secret.ResourceVersion == version {
			break
		}
		version = secret.ResourceVersion
		r, err = s.open(ctx, key, secret)
	}
	return r, err
}

// parseEnvelope returns an object's envelope as the present format has it, with the number of the format that it was in.
func parseEnvelope(key object.Key, data []byte) (envelope storedEnvelope, err error) {
	var header struct{ Format int }
	if json.Unmarshal(data, &header) == nil && header.Format > Format {
		return envelope, fmt.Errorf("%w: its format is %d, and this release reads up to %d", ErrTooNew, header.Format, Format)
	}
	if err := json.Unmarshal(data, &envelope); err != nil || envelope.Object != key {
		return envelope, fmt.Errorf("%w: its %s key does not describe this object", ErrDamaged, keyEnvelope)
	}
	return migrate(envelope, data), nil
}

func (s *Records) open(ctx context.Context, key object.Key, secret *corev1.Secret) (*Record, error) {
	envelope, err := parseEnvelope(key, secret.Data[keyEnvelope])
	if err != nil {
		return nil, err
	}
	packed := secret.Data[keyState]
	if len(envelope.Chunks) > 0 {
		if packed, err = s.readChunks(ctx, envelope.Chunks); err != nil {
			return nil, err
		}
	}
	r, err := unpack(packed, envelope)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if err := s.readLayers(ctx, r, secret); err != nil {
		return nil, err
	}
	if r.remember(secret); envelope.Format < Format {
		r.stored.envelope = nil // so that the next Save writes the present format, with its tags
	}
	return r, nil
}

func (r *Record) remember(secret *corev1.Secret) {
	r.stored = &snapshot{
		meta: secret.ObjectMeta, own: r.envelope(), envelope: r.EnvelopeJSON(), data: secret.Data, ledger: r.Ledger, extras: r.Extras,
		overwritten: len(secret.ManagedFields) > 0 && !slices.ContainsFunc(secret.ManagedFields, wroteEnvelope),
	}
	r.stored.meta.ManagedFields, r.sent = nil, nil
}

// wroteEnvelope reports whether the API server's note of a write says that the present envelope is LOTA's.
func wroteEnvelope(write metav1.ManagedFieldsEntry) bool {
	return write.Manager == v1alpha1.FieldManager && write.FieldsV1 != nil && bytes.Contains(write.FieldsV1.GetRawBytes(), []byte(`"f:`+keyEnvelope+`"`))
}

// manner says what a save is of.
type manner int

const (
	// plain can be made again, so it fails unless the store takes it.
	plain manner = iota
	// result exists nowhere else, and progress is such a one that more are about to follow.
	result
	progress
	// fetched is in the store already.
	fetched
)

// Save writes the record by compare-and-swap, unless nothing in it has changed. Even with an error, InStore says if the store has taken it.
func (s *Records) Save(ctx context.Context, r *Record) error { return s.save(ctx, r, plain) }

// save may leave the record in layers if it is progress.
func (s *Records) save(ctx context.Context, r *Record, how manner) error {
	next := *r
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: SecretName(r.Object)}, Data: map[string][]byte{}}
	changed := r.stored == nil || r.stored.data == nil || !r.stored.hasStateOf(r)
	newState := changed || len(r.Layers) > 0 && (how != progress || r.sealed == nil)
	put := s.putState
	if r.stored != nil {
		secret.ObjectMeta = *r.stored.meta.DeepCopy()
		if maps.Copy(secret.Data, r.stored.data); how == progress && r.isLarge() {
			put = s.putChanges
		}
	}
	if newState {
		if err := put(ctx, &next, secret); err != nil {
			return err
		}
	}
	if err := s.mirror(ctx, &next, how, newState, secret.Data[keyState]); err != nil {
		return err
	}
	next.SecretUID = cmp.Or(next.SecretUID, secret.UID)
	if r.InStore, r.sent = next.InStore, next.sent; !newState && bytes.Equal(next.EnvelopeJSON(), r.stored.envelope) {
		return nil
	}
	secret.Data[keyEnvelope] = next.EnvelopeJSON()
	next.label(&secret.ObjectMeta)
	saved, err := s.swap(ctx, secret)
	if err != nil {
		return err
	}
	if !slices.Equal(r.Chunks, next.Chunks) {
		// A failure only leaves garbage, which the next switch or the deletion removes.
		_ = s.removeChunks(ctx, next.Object, next.supersedes)
	}
	*r = next
	r.remember(saved)
	return nil
}

func (r *Record) label(meta *metav1.ObjectMeta) {
	for _, stale := range TagsOf(meta) {
		delete(meta.Labels, stale)
	}
	for _, tag := range r.tags() {
		if tag != "" {
			metav1.SetMetaDataLabel(meta, tag, "")
		}
	}
	metav1.SetMetaDataLabel(meta, LabelRole, roleRecord)
	metav1.SetMetaDataAnnotation(meta, annotationObject, string(document.Marshal(r.Object)))
	r.InStore.annotate(meta)
	r.Module.Pin.annotate(meta, r.Facts().Retained)
}

// swap creates a Secret that has no resourceVersion, and otherwise replaces that version.
func (s *Records) swap(ctx context.Context, secret *corev1.Secret) (saved *corev1.Secret, err error) {
	if secret.ResourceVersion == "" {
		saved, err = s.secrets.Create(ctx, secret, metav1.CreateOptions{FieldManager: v1alpha1.FieldManager})
	} else if saved, err = s.secrets.Update(ctx, secret, metav1.UpdateOptions{FieldManager: v1alpha1.FieldManager}); apierrors.IsNotFound(err) {
		return nil, ErrChanged
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return nil, ErrChanged
	}
	return saved, err
}

// Commit is Save for a result that exists nowhere else. It retries from memory
// until ctx ends, telling failed of each failure. It gives up, with ErrChanged,
// only when another writer has stored a different state or intent.
func (s *Records) Commit(ctx context.Context, r *Record, failed func(error)) error {
	return s.commit(ctx, r, result, failed)
}

// CommitProgress is Commit for an apply that goes on. Of a large record it writes only what has changed.
func (s *Records) CommitProgress(ctx context.Context, r *Record, failed func(error)) error {
	return s.commit(ctx, r, progress, failed)
}

func (s *Records) commit(ctx context.Context, r *Record, how manner, failed func(error)) error {
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		final, err := s.tryCommit(ctx, r, how)
		if final {
			return err
		}
		failed(err)
		select {
		case <-ctx.Done():
			return err
		case <-time.After(wait.Jitter(pause, 0.2)):
		}
	}
}

func (s *Records) tryCommit(ctx context.Context, r *Record, how manner) (final bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	if err := s.save(ctx, r, how); !errors.Is(err, ErrChanged) {
		return err == nil, err
	}
	current, err := s.Load(ctx, r.Object)
	switch {
	case IsUnreadable(err):
		return true, err
	case err != nil:
		return false, err
	case current == nil: // deleted while we worked: the result must still be kept
		r.stored, r.Chunks, r.Layers, r.sealed, r.SecretUID = nil, nil, nil, nil, ""
	case sameOutcome(current.Ledger, r.Ledger), r.stored != nil && sameOutcome(current.Ledger, r.stored.ledger):
		// Our own write landed unanswered, or the other writer changed only bookkeeping.
		r.stored, r.Chunks, r.Layers, r.sealed, r.Serial = current.stored, current.Chunks, current.Layers, nil, current.Serial
		if current.InStore.Version >= r.InStore.Version && (s.store == nil || s.store.IsOwner()) { // a former owner builds on none of its successor's versions
			r.InStore, r.sent = current.InStore, nil
		}
		r.Note(ledger.Overtaken{By: current.Ledger})
	default:
		return true, ErrChanged
	}
	err = s.save(ctx, r, how)
	return err == nil, err
}

func sameInstances(a, b ledger.Ledger) bool {
	return a.State().Equal(b.State()) && maps.EqualFunc(a.Instances(), b.Instances(), (*tfstate.Instance).Equal)
}

// sameJSON allows for the escaping that a value gets when it is stored.
func sameJSON(a, b json.RawMessage) bool {
	if bytes.Equal(a, b) {
		return true
	}
	left, _ := json.Marshal(a) // what is not JSON cannot be stored either
	right, _ := json.Marshal(b)
	return bytes.Equal(left, right)
}

func sameExtras(a, b tfstate.Extras) bool {
	return sameJSON(a.Inputs, b.Inputs) && slices.Equal(a.Data, b.Data) && maps.EqualFunc(a.Files, b.Files, tfstate.WrittenFile.Equal)
}

func sameOutcome(a, b ledger.Ledger) bool {
	mine, theirs := a.Facts().Intent, b.Facts().Intent
	return sameInstances(a, b) && (mine == nil) == (theirs == nil) && (mine == nil || mine.ID == theirs.ID)
}

// Delete removes a version of an object's record, or with version "" whatever is there. Looking
// for chunks has the API server go through every record, so that is done only if chunked says that there may be some.
func (s *Records) Delete(ctx context.Context, key object.Key, version string, chunked bool) error {
	if err := s.putGone(ctx, key, version); err != nil {
		return err
	}
	return s.deleteSecrets(ctx, key, version, chunked)
}

func (s *Records) deleteSecrets(ctx context.Context, key object.Key, version string, chunked bool) error {
	var options metav1.DeleteOptions
	if version != "" {
		options = *metav1.NewRVDeletionPrecondition(version)
	}
	// The head goes first: chunks without it are garbage, but it is damaged without them.
	switch err := s.secrets.Delete(ctx, SecretName(key), options); {
	case apierrors.IsConflict(err):
		return ErrChanged
	case IgnoreNotFound(err) != nil || !chunked:
		return IgnoreNotFound(err)
	}
	return s.removeChunks(ctx, key, func(*corev1.Secret) bool { return true })
}

// Tagged returns the objects whose records have a tag, as the API server has them now.
func (s *Records) Tagged(ctx context.Context, tag string) ([]object.Key, error) {
	list, err := s.secrets.List(ctx, metav1.ListOptions{LabelSelector: tag})
	if err != nil {
		return nil, err
	}
	var keys []object.Key
	for i := range list.Items {
		if key, ok := ObjectOf(&list.Items[i]); ok && key.IsGenerated() {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// Objects returns the objects of all records, as the API server has them now.
func (s *Records) Objects(ctx context.Context) ([]object.Key, error) {
	return s.Tagged(ctx, LabelRole+"="+roleRecord)
}
