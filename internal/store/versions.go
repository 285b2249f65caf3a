package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
)

// Head is the newest version of a record that is known of. Its Number is 0 if none is.
type Head struct {
	Number uint64
	// Gone is set once that version has been read or written, if it says so.
	Gone bool
}

// Head returns what is known of a record, without asking the store.
func (s *Store) Head(key object.Key) Head {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.heads[key]
}

func (s *Store) noteHead(key object.Key, head Head) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.heads[key]; head.Number > known.Number || head.Number == known.Number && head.Gone {
		s.heads[key] = head
	}
}

// Entry is a version in a listing.
type Entry struct {
	Number   uint64
	Modified time.Time
}

// History lists a record's versions, the oldest first.
type History []Entry

// Newest returns the number of the last version, or 0.
func (h History) Newest() uint64 {
	if len(h) == 0 {
		return 0
	}
	return h[len(h)-1].Number
}

// Has reports whether a version is there.
func (h History) Has(number uint64) bool {
	return slices.ContainsFunc(h, func(e Entry) bool { return e.Number == number })
}

// Histories lists every record.
func (s *Store) Histories(ctx context.Context) (map[object.Key]History, error) {
	return s.histories(ctx, listingTimeout, recordsFolder)
}

// History lists one record.
func (s *Store) History(ctx context.Context, key object.Key) (History, error) {
	if err := s.Trouble(); err != nil {
		return nil, err
	}
	all, err := s.histories(ctx, requestTimeout, folderOf(recordsFolder, key))
	return all[key], err
}

func (s *Store) histories(ctx context.Context, timeout time.Duration, under string) (map[object.Key]History, error) {
	files, err := s.list(ctx, timeout, under)
	all := map[object.Key]History{}
	for _, file := range files {
		folder, number := splitName(file.Name)
		if key, found := objectOf(folder); found && number > 0 {
			all[key] = append(all[key], Entry{number, file.Modified})
		}
	}
	for key, history := range all {
		slices.SortFunc(history, func(a, b Entry) int { return cmp.Compare(a.Number, b.Number) })
		s.noteHead(key, Head{Number: history.Newest()})
	}
	return all, err
}

// Put writes a version, and gives it its time and its cluster. It fails with ErrTaken if the store has that number, or a later one.
func (s *Store) Put(ctx context.Context, v Version) error {
	if err := s.Trouble(); err != nil {
		return err
	}
	if s.Head(v.Object).Number >= v.Number {
		return ErrTaken
	}
	v.Time, v.Cluster = s.Now(), s.Cluster
	err := s.create(ctx, joinName(folderOf(recordsFolder, v.Object), v.Number), v.archive())
	if err == nil || errors.Is(err, ErrTaken) {
		s.noteHead(v.Object, Head{Number: v.Number, Gone: v.Gone && err == nil})
	}
	return err
}

// SetAside keeps a state that is no part of its record's history. LOTA never reads or removes it.
func (s *Store) SetAside(ctx context.Context, v Version) error {
	v.Time, v.Cluster = s.Now(), s.Cluster
	return s.create(ctx, folderOf(asideFolder, v.Object)+v.Time.UTC().Format("20060102T150405.000000000")+"-"+s.Cluster+".age", v.archive())
}

// KeepRun keeps the manifest of a LotaRun that has ended. LOTA never reads or removes it.
func (s *Store) KeepRun(ctx context.Context, key object.Key, name string, manifest []byte) error {
	if err := s.Trouble(); err != nil {
		return err
	}
	return s.create(ctx, folderOf(runsFolder, key)+name+".json.age", manifest)
}

// Aside returns the names of the files that SetAside has written for a record.
func (s *Store) Aside(ctx context.Context, key object.Key) (names []string, err error) {
	files, err := s.list(ctx, requestTimeout, folderOf(asideFolder, key))
	for _, file := range files {
		names = append(names, file.Name)
	}
	return names, err
}

// Get reads a version that a listing has shown.
func (s *Store) Get(ctx context.Context, key object.Key, number uint64) (Version, error) {
	sealed, err := s.readVersion(ctx, key, number)
	if err != nil {
		return Version{}, err
	}
	archive, err := s.Keys.Open(sealed)
	if errors.Is(err, ErrWrongKey) {
		return Version{}, problem.New(v1alpha1.ReasonStateLost, "Version %d of the record in the store cannot be opened: %v", number, err).Advise(adviceOnKeys)
	} else if err != nil {
		return Version{}, Unusable(key, number, "is damaged")
	}
	v, err := fromArchive(archive)
	if err != nil || v.Object != key || v.Number != number {
		return Version{}, Unusable(key, number, "is damaged, or is a copy of another file")
	}
	s.noteHead(key, Head{Number: number, Gone: v.Gone})
	return v, nil
}

// readVersion takes a failure for trouble only if the store as a whole fails: one file may be archived, or have other rights.
func (s *Store) readVersion(ctx context.Context, key object.Key, number uint64) ([]byte, error) {
	bounded, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	name := joinName(folderOf(recordsFolder, key), number)
	sealed, unread := s.Bucket.Read(bounded, name)
	if unread == nil {
		return sealed, nil
	} else if _, err := s.History(ctx, key); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures++
	return nil, problem.New(v1alpha1.ReasonStoreUnavailable, "The file %s in the store cannot be read: %v", name, unread).
		Advise("Whoever runs the operator can check its storage class and its rights. This is retried meanwhile.")
}

// Unusable is the problem of a version that the store cannot give.
func Unusable(key object.Key, number uint64, why string) *problem.Problem {
	return problem.New(v1alpha1.ReasonStateLost, "Version %d of the record in the store %s, so nothing is changed", number, why).
		Advise("An administrator can put %s back, or pick another version from: kubectl lota state versions %s ; and then: kubectl lota state rollback %[2]s --to NUMBER",
			joinName(folderOf(recordsFolder, key), number), key.Kubectl())
}

// Chain returns a version with those that it has only the changes to, the oldest first.
func (s *Store) Chain(ctx context.Context, key object.Key, history History, number uint64) (chain []Version, err error) {
	for ; ; number-- {
		if !history.Has(number) {
			return nil, Unusable(key, number, "is missing")
		}
		v, err := s.Get(ctx, key, number)
		if err != nil {
			return nil, err
		}
		if chain = append(chain, v); v.Changes == nil {
			slices.Reverse(chain)
			return chain, nil
		}
	}
}

// A version is kept if it is among the newest keptAlways, or among the newest keptAtMost and younger than keptFor.
const (
	keptAlways, keptAtMost = 20, 1000
	keptFor                = 30 * 24 * time.Hour
)

// Prune removes the versions that are not kept, and that none of those builds on.
func (s *Store) Prune(ctx context.Context, key object.Key, history History) error {
	first := max(len(history)-keptAtMost, 0)
	for first < len(history)-keptAlways && s.Now().Sub(history[first].Modified) > keptFor {
		first++
	}
	if first == 0 {
		return nil
	}
	// If the newest is damaged, an old one may be all that is left.
	_, err := s.Get(ctx, key, history.Newest())
	if err != nil {
		return err
	}
	chain, err := s.Chain(ctx, key, history, history[first].Number)
	if err != nil {
		return err
	}
	for _, entry := range history[:first] {
		if entry.Number >= chain[0].Number {
			break
		}
		if err := s.remove(ctx, joinName(folderOf(recordsFolder, key), entry.Number)); err != nil {
			return fmt.Errorf("pruning: %w", err)
		}
	}
	return nil
}
