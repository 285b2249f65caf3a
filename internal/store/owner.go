package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/lota-operator/lota/internal/problem"
)

// A takeover adds the next numbered file to ownersFolder, and then reads every record. An owner writes
// its intent, and then looks for such a file. So either the new owner sees the intent, or the old one stops.
const ownersFolder = "owners/"

// Owner is the cluster that may change resources. Its JSON is a released format.
type Owner struct {
	// Store is the same for all owners of one store, and Turn counts them. Turn is 0 if there has been none.
	Store   string    `json:"store"`
	Turn    uint64    `json:"turn"`
	Cluster string    `json:"cluster"`
	Since   time.Time `json:"since"`
}

// ErrNotOwner is the error of a write by a cluster that does not own the store, or has yet to read all of it.
var ErrNotOwner = fmt.Errorf("this cluster does not own the store: %w", problem.ErrStale)

// Owner returns the one that was last seen.
func (s *Store) Owner() Owner {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.owner
}

// IsOwner reports whether this cluster was the owner when that was last looked up, and has read every record since it became so.
func (s *Store) IsOwner() bool { return s.Owner().Cluster == s.Cluster && s.IsCaughtUp() }

// IsCaughtUp reports whether NoteCaughtUp has been told of the present owner.
func (s *Store) IsCaughtUp() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.caughtUp == s.owner.Turn && s.caughtUp > 0
}

// NoteCaughtUp says that the cluster has every version that the store had when an owner was looked up.
func (s *Store) NoteCaughtUp(with Owner) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.caughtUp = with.Turn
}

// LookUpOwner asks the store.
func (s *Store) LookUpOwner(ctx context.Context) (Owner, error) {
	s.mu.Lock()
	known, knownFile := s.owner, s.ownerFile
	s.mu.Unlock()
	files, err := s.list(ctx, requestTimeout, ownersFolder)
	if err != nil {
		return Owner{}, err
	}
	var turn uint64
	var newest File
	for _, file := range files {
		if folder, number := splitName(file.Name); folder == ownersFolder && number > turn {
			turn, newest = number, file
		}
	}
	if turn == known.Turn && newest.Modified.Equal(knownFile.Modified) {
		return known, nil
	}
	var owner Owner
	if turn > 0 {
		if owner, err = s.readOwner(ctx, newest.Name); err != nil {
			return Owner{}, err
		}
	}
	if known.Turn > 0 && (owner.Store != known.Store || turn < known.Turn) {
		return Owner{}, s.fail("Whoever runs the operator can bring the store back. To go on with it as it is, restart the operator.",
			"the store is not as it was: it has been emptied or exchanged, or has lost %s", knownFile.Name)
	}
	s.mu.Lock()
	if owner.Turn >= s.owner.Turn {
		s.owner, s.ownerFile = owner, newest
	}
	s.mu.Unlock()
	s.alarm()
	return owner, nil
}

func (s *Store) readOwner(ctx context.Context, name string) (owner Owner, err error) {
	sealed, err := s.read(ctx, name)
	if err != nil {
		return owner, err
	}
	plain, err := s.Keys.Open(sealed)
	if errors.Is(err, ErrWrongKey) {
		return owner, s.fail(adviceOnKeys, "the store cannot be opened: %v", err)
	}
	if _, turn := splitName(name); err != nil || json.Unmarshal(plain, &owner) != nil || owner.Turn != turn {
		return owner, s.fail("Whoever runs the operator can put that file back. Or stop all operators, delete the folder "+ownersFolder+", start one, and run: kubectl lota state takeover",
			"the store's file %s is damaged", name)
	}
	return owner, nil
}

const adviceOnKeys = "Whoever runs the operator can add the missing key to its --state-key-file, and restart it."

// Confirm returns an error unless the store works, and says just now that this cluster owns it.
func (s *Store) Confirm(ctx context.Context) error {
	if err := s.Trouble(); err != nil {
		return err
	}
	if _, err := s.LookUpOwner(ctx); err != nil {
		return err
	}
	if !s.IsOwner() {
		return ErrNotOwner
	}
	return nil
}

// TakeOver makes this cluster the successor of an owner, unless that has one already. It returns the owner afterwards.
func (s *Store) TakeOver(ctx context.Context, from Owner) (Owner, error) {
	next := Owner{Store: from.Store, Turn: from.Turn + 1, Cluster: s.Cluster, Since: s.Now()}
	if from.Turn == 0 {
		next.Store = rand.Text()
	}
	data, _ := json.Marshal(next) // none of its fields can fail
	if err := s.create(ctx, joinName(ownersFolder, next.Turn), data); err != nil && !errors.Is(err, ErrTaken) {
		return Owner{}, err
	}
	return s.LookUpOwner(ctx)
}
