// Package store is the copy of all records that outlives the cluster: a bucket of encrypted files, which one cluster owns.
// It knows versions and owners, and nothing of what is in a record. docs/reference/formats.md describes the layout.
package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
)

// Bucket is a set of files that are never changed. Only a listing tells that a file is absent:
// some services give the same error for that, for a missing bucket, and for a missing right.
type Bucket interface {
	// Create fails with ErrTaken if another writer has made the file.
	Create(ctx context.Context, name string, data []byte) error
	Read(ctx context.Context, name string) ([]byte, error)
	// List returns the files under a folder, whose name ends in a slash.
	List(ctx context.Context, folder string) ([]File, error)
	Delete(ctx context.Context, name string) error
}

// File is an entry of a listing.
type File struct {
	Name     string
	Modified time.Time
}

// ErrTaken is the error of a write that has lost to another writer.
var ErrTaken = errors.New("another writer has made that file in the store")

// Options say where a store is, and who uses it.
type Options struct {
	Bucket Bucket
	Keys   Keys
	// Cluster is what no backup copies: the UID of kube-system.
	Cluster string
	Now     func() time.Time
	// Alarm, if set, is told that a request has failed, or that the owner has changed. It must not block.
	Alarm func()
}

// Store is a bucket, with what this process has last heard of it.
type Store struct {
	Options

	mu sync.Mutex
	knowledge
}

type knowledge struct {
	owner     Owner
	ownerFile File
	// caughtUp is the turn of ownership in which the cluster's records were last brought up to date.
	caughtUp uint64
	// trouble is set from a request that fails until a probe succeeds. Meanwhile no change is tried.
	trouble  *problem.Problem
	failures int
	// heads has the newest version of each record, and behind the time since which the store lacks a change to one.
	heads  map[object.Key]Head
	behind map[object.Key]time.Time
}

// New returns a store of which nothing is known yet.
func New(options Options) *Store {
	return &Store{Options: options, knowledge: knowledge{heads: map[object.Key]Head{}, behind: map[object.Key]time.Time{}}}
}

// Clone returns a store that knows the same, and goes on independently.
func (s *Store) Clone(options Options) *Store {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := &Store{Options: options, knowledge: s.knowledge}
	next.heads, next.behind = maps.Clone(s.heads), maps.Clone(s.behind)
	return next
}

// requestTimeout bounds a request, and listingTimeout the listing of every record.
const requestTimeout, listingTimeout = 30 * time.Second, 10 * time.Minute

const adviceOnAccess = "Whoever runs the operator can check --state-store, its credentials, and the space that is left. This is retried meanwhile."

// request makes one, and takes its failure for trouble.
func (s *Store) request(ctx context.Context, timeout time.Duration, doing string, do func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	switch err := do(bounded); {
	case err == nil || errors.Is(err, ErrTaken):
		return err
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	default:
		return s.fail(adviceOnAccess, "%s the store fails: %v", doing, err)
	}
}

func (s *Store) fail(advice, format string, args ...any) error {
	trouble := problem.New(v1alpha1.ReasonStoreUnavailable, "Changes wait, since %s", fmt.Sprintf(format, args...)).Advise("%s", advice)
	s.mu.Lock()
	isNew := s.trouble == nil
	s.trouble, s.failures = trouble, s.failures+1
	s.mu.Unlock()
	if isNew {
		s.alarm()
	}
	return new(*trouble)
}

func (s *Store) alarm() {
	if s.Alarm != nil {
		s.Alarm()
	}
}

// Trouble returns the problem that keeps the store from being used, or nil.
func (s *Store) Trouble() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.trouble == nil {
		return nil
	}
	return new(*s.trouble) // callers add their own advice
}

func (s *Store) create(ctx context.Context, name string, plain []byte) error {
	sealed, err := s.Keys.Seal(plain)
	if err != nil {
		return err
	}
	return s.request(ctx, requestTimeout, "writing to", func(ctx context.Context) error { return s.Bucket.Create(ctx, name, sealed) })
}

// read returns a file as it is stored.
func (s *Store) read(ctx context.Context, name string) ([]byte, error) {
	var sealed []byte
	err := s.request(ctx, requestTimeout, "reading from", func(ctx context.Context) (err error) {
		sealed, err = s.Bucket.Read(ctx, name)
		return err
	})
	return sealed, err
}

func (s *Store) list(ctx context.Context, timeout time.Duration, folder string) ([]File, error) {
	var files []File
	err := s.request(ctx, timeout, "listing", func(ctx context.Context) (err error) {
		files, err = s.Bucket.List(ctx, folder)
		return err
	})
	return files, err
}

func (s *Store) remove(ctx context.Context, name string) error {
	return s.request(ctx, requestTimeout, "deleting from", func(ctx context.Context) error { return s.Bucket.Delete(ctx, name) })
}

// NoteBehind says that the cluster has a change to a record that the store lacks.
func (s *Store) NoteBehind(key object.Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.behind[key].IsZero() {
		s.behind[key] = s.Now()
	}
}

// NoteInStep ends NoteBehind.
func (s *Store) NoteInStep(key object.Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.behind, key)
}

// Health is what metrics and people are told.
type Health struct {
	// Records counts those that have a version, and Behind those with a change that the store lacks. Lag is the age of the oldest such change.
	Records, Behind int
	Lag             time.Duration
	// Failures counts the requests that have failed.
	Failures int
}

// Health returns the present figures.
func (s *Store) Health() Health {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := Health{Behind: len(s.behind), Failures: s.failures}
	for key, head := range s.heads {
		if !head.Gone && key.IsGenerated() {
			h.Records++
		}
	}
	for _, since := range s.behind {
		h.Lag = max(h.Lag, s.Now().Sub(since))
	}
	return h
}
