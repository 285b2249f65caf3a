package state

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

const (
	// chunkBytes leaves room for the envelope within a Secret's 1 MiB.
	chunkBytes = 768 << 10
	// tagBytes is what the API server keeps for one tag.
	tagBytes    = 150
	keyChunk    = "chunk"
	labelOf     = v1alpha1.Domain + "/chunk-of"
	labelSerial = v1alpha1.Domain + "/serial"
)

var errNoChunk = errors.New("is missing")

// A compressor allocates about 1 MiB, far more than most states hold.
var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// file returns the record's state as Terraform would have it.
func (r *Record) file() (*tfstate.File, error) {
	if r.Mode == tfschema.Module {
		return r.moduleFile()
	}
	instances := []*tfstate.Instance{r.State()}
	for _, at := range r.OldCopies() {
		deposed := *r.Instance(at)
		deposed.Deposed = at.OldCopy
		instances = append(instances, &deposed)
	}
	return tfstate.New(r.Facts().Lineage, r.Serial).Add(r.Source, r.TypeName(), tfstate.ResourceName, instances...), nil
}

func (r *Record) pack() ([]byte, error) {
	file, err := r.file()
	if err != nil {
		return nil, err
	}
	data, err := file.Marshal()
	if err != nil {
		return nil, err
	}
	return compress(data)
}

func compress(data []byte) ([]byte, error) {
	var packed bytes.Buffer
	compressor := compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(&packed)
	if _, err := compressor.Write(data); err != nil {
		return nil, err
	}
	err := compressor.Close()
	return packed.Bytes(), err
}

func decompress(packed []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

func unpack(packed []byte, envelope storedEnvelope) (*Record, error) {
	data, err := decompress(packed)
	if err != nil {
		return nil, err
	}
	file, err := tfstate.Parse(data)
	if err != nil {
		return nil, err
	}
	var instances ledger.Instances
	var outputs *tfstate.Instance
	if envelope.Mode == tfschema.Module {
		instances, outputs, err = moduleInstances(file)
	} else if instances, err = ownInstances(file, envelope.OldCopies); envelope.Mode == tfschema.Data {
		instances, outputs = nil, instances[ledger.Current]
	}
	return &Record{Envelope: envelope.Envelope, Ledger: ledger.Open(envelope.Facts, instances, outputs), Extras: file.Extras}, err
}

func ownInstances(file *tfstate.File, oldCopies map[string]ledger.OldCopy) (ledger.Instances, error) {
	instances, deposed := ledger.Instances{}, 0
	for _, resource := range file.Resources {
		for _, instance := range resource.Instances {
			at := ledger.Address{Resource: tfstate.ResourceName, OldCopy: instance.Deposed}
			if _, listed := oldCopies[at.OldCopy]; listed {
				deposed++
			} else if at != ledger.Current {
				return nil, errors.New("its state has a deposed instance that its envelope does not list")
			}
			if instances[at] != nil {
				return nil, errors.New("its state holds two resources where one is expected")
			}
			instance.Deposed = "" // the address has it, and an engine plans each instance alone
			instances[at] = instance.WithoutEmptyIdentity()
		}
	}
	if deposed != len(oldCopies) {
		return nil, errors.New("its envelope lists an old copy that its state lacks")
	}
	return instances, nil
}

// putState puts r's state into head, or into new chunks that head will name.
// Chunks are never changed, so the write of head switches to them atomically.
func (s *Records) putState(ctx context.Context, r *Record, head *corev1.Secret) error {
	packed, err := r.startOver(head)
	if err != nil {
		return err
	}
	if len(packed)+tagBytes*len(r.Instances()) <= chunkBytes {
		head.Data[keyState] = packed
		return nil
	}
	return s.putChunks(ctx, r, packed)
}

// startOver returns the whole state, under the next serial, and takes the earlier one out of the record and its head.
func (r *Record) startOver(head *corev1.Secret) ([]byte, error) {
	r.Serial, r.Chunks, r.Layers, r.sealed = r.Serial+1, nil, nil, nil
	delete(head.Data, keyState)
	delete(head.Data, keyChanges)
	return r.pack()
}

func (s *Records) putChunks(ctx context.Context, r *Record, packed []byte) error {
	for part := range slices.Chunk(packed, chunkBytes) {
		name, err := s.putChunk(ctx, r, part, nil)
		if err != nil {
			return err
		}
		r.Chunks = append(r.Chunks, name)
	}
	return nil
}

// putChunk returns the name of the Secret that it has written.
func (s *Records) putChunk(ctx context.Context, r *Record, content []byte, tags []string) (string, error) {
	head, serial := SecretName(r.Object), strconv.FormatUint(r.Serial, 10)
	chunk := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name:   head + "-" + serial + "-" + hash(append([]string{string(content)}, tags...)...)[:16],
			Labels: map[string]string{LabelRole: roleChunk, labelOf: head, labelSerial: serial},
		},
		Immutable: new(true), Data: map[string][]byte{keyChunk: content},
	}
	for _, tag := range tags {
		chunk.Labels[tag] = ""
	}
	if len(tags) > 0 {
		chunk.Annotations = map[string]string{annotationObject: string(document.Marshal(r.Object))}
	}
	if _, err := s.secrets.Create(ctx, chunk, metav1.CreateOptions{FieldManager: v1alpha1.FieldManager}); err != nil && !apierrors.IsAlreadyExists(err) {
		return "", err
	}
	return chunk.Name, nil
}

func (s *Records) readChunks(ctx context.Context, names []string) ([]byte, error) {
	var packed []byte
	for _, name := range names {
		chunk, err := s.secrets.Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("%w: its chunk %s %w", ErrDamaged, name, errNoChunk)
		}
		if err != nil {
			return nil, err
		}
		packed = append(packed, chunk.Data[keyChunk]...)
	}
	return packed, nil
}

// supersedes reports whether a chunk is garbage once r is stored. One with a
// higher serial may belong to a write that is under way.
func (r *Record) supersedes(chunk *corev1.Secret) bool {
	serial, _ := strconv.ParseUint(chunk.Labels[labelSerial], 10, 64)
	return serial <= r.Serial && !slices.Contains(r.Chunks, chunk.Name) && !slices.Contains(r.Layers, strings.TrimPrefix(chunk.Name, SecretName(r.Object)))
}

func (s *Records) removeChunks(ctx context.Context, key object.Key, unwanted func(*corev1.Secret) bool) error {
	list, err := s.secrets.List(ctx, metav1.ListOptions{LabelSelector: labelOf + "=" + SecretName(key)})
	if err != nil {
		return err
	}
	for i := range list.Items {
		if chunk := &list.Items[i]; unwanted(chunk) {
			if err := s.secrets.Delete(ctx, chunk.Name, metav1.DeleteOptions{}); IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}
