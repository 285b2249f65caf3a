package state

import (
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/store"
)

// A backup is one encrypted file, with the gzipped JSON of each of the Secrets in a row. That is a released format.

// backupPage is how many Secrets are asked for at once. All pages show one moment.
const backupPage = 200

// restorers is how many Secrets are created at once.
const restorers = 16

// Backup writes every record, with all that is kept beside them. It tells progress how many records it has, and returns that.
func (s *Records) Backup(ctx context.Context, out io.Writer, keys store.Keys, progress func(records int)) (records int, err error) {
	encrypted, err := keys.Encrypt(out)
	if err != nil {
		return 0, err
	}
	packed := gzip.NewWriter(encrypted)
	for options := (metav1.ListOptions{LabelSelector: LabelRole, Limit: backupPage}); ; {
		page, err := s.secrets.List(ctx, options)
		if err != nil {
			return 0, err
		}
		for _, secret := range page.Items {
			annotations := maps.Clone(secret.Annotations)
			delete(annotations, corev1.LastAppliedConfigAnnotation)
			secret.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}
			secret.ObjectMeta = metav1.ObjectMeta{Name: secret.Name, Labels: secret.Labels, Annotations: annotations}
			if err := json.NewEncoder(packed).Encode(secret); err != nil {
				return 0, err
			}
			if isRecord(&secret) {
				records++
			}
		}
		if progress(records); page.Continue == "" {
			return records, errors.Join(packed.Close(), encrypted.Close())
		}
		options.Continue = page.Continue
	}
}

// isRecord is false of a Document's.
func isRecord(secret *corev1.Secret) bool {
	key, _ := ObjectOf(secret)
	return secret.Labels[LabelRole] == roleRecord && key.IsGenerated()
}

// Backup is all of such a file.
type Backup struct{ records, others []*corev1.Secret }

// ReadBackup fails unless all of the file can be read.
func ReadBackup(in io.Reader, keys store.Keys) (b Backup, err error) {
	packed, err := keys.Decrypt(in)
	if errors.Is(err, store.ErrWrongKey) {
		return b, err
	}
	var plain io.Reader
	if err == nil {
		plain, err = gzip.NewReader(packed)
	}
	if err != nil {
		return b, errors.New("it is no file of kubectl lota state backup, or it is damaged")
	}
	for decoder := json.NewDecoder(plain); ; {
		secret := &corev1.Secret{}
		switch err := decoder.Decode(secret); {
		case errors.Is(err, io.EOF):
			return b, nil
		case err != nil:
			return Backup{}, errors.New("it is damaged, or cut short")
		case secret.Labels[LabelRole] == "":
			return Backup{}, errors.New("it has a Secret that is not one of LOTA's")
		case isRecord(secret):
			b.records = append(b.records, secret)
		default:
			b.others = append(b.others, secret)
		}
	}
}

// Len returns the number of records.
func (b Backup) Len() int { return len(b.records) }

// Restore creates what a backup has and the cluster lacks, and overwrites nothing. It tells
// progress how many records are done, and returns the names of the Secrets of those that it has left as they are.
func (s *Records) Restore(ctx context.Context, b Backup, progress func(records int)) (left []string, err error) {
	var mu sync.Mutex
	done := 0
	for _, secrets := range [][]*corev1.Secret{b.others, b.records} { // a record is damaged without its chunks
		group, working := errgroup.WithContext(ctx)
		group.SetLimit(restorers)
		for _, secret := range secrets {
			group.Go(func() error {
				_, err := s.secrets.Create(working, secret, metav1.CreateOptions{FieldManager: v1alpha1.FieldManager})
				if err != nil && !apierrors.IsAlreadyExists(err) {
					return fmt.Errorf("creating the Secret %s: %w", secret.Name, err)
				}
				mu.Lock()
				defer mu.Unlock()
				if isRecord(secret) {
					if done++; err != nil {
						left = append(left, secret.Name)
					}
					progress(done)
				}
				return nil
			})
		}
		if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
			return nil, err
		}
	}
	slices.Sort(left)
	return left, nil
}

// HasOwnRecord reports whether some record is in the very Secret that it was written to, which no restore brings about.
func (s *Records) HasOwnRecord(ctx context.Context) (bool, error) {
	page, err := s.secrets.List(ctx, metav1.ListOptions{LabelSelector: LabelRole + "=" + roleRecord, Limit: backupPage})
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(page.Items, func(secret corev1.Secret) bool {
		var e Envelope
		return json.Unmarshal(secret.Data[keyEnvelope], &e) == nil && e.SecretUID == secret.UID && isRecord(&secret)
	}), nil
}
