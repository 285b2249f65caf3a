package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
)

const (
	probesFolder = "probes/"
	// racers is how many writes of one name a probe makes at once.
	racers = 4
)

// ErrUnsafe is wrapped by the error for a store that could let two clusters both believe that they own it.
var ErrUnsafe = errors.New("the store cannot be used")

// Probe makes sure that exactly one of several writes of one name wins, and that a listing then shows it. That ends any trouble.
func (s *Store) Probe(ctx context.Context) error {
	folder := probesFolder + rand.Text() + "/"
	name, errs := joinName(folder, 1), make([]error, racers)
	var race sync.WaitGroup
	for i := range errs {
		race.Go(func() { errs[i] = s.create(ctx, name, fmt.Append(nil, i)) })
	}
	race.Wait()
	winners := 0
	var failure error
	for _, err := range errs {
		if err == nil {
			winners++
		} else if !errors.Is(err, ErrTaken) {
			failure = err
		}
	}
	if winners == 0 && failure != nil {
		return failure
	}
	files, unlisted := s.list(ctx, requestTimeout, folder)
	switch failure = cmp.Or(failure, unlisted, s.remove(ctx, name)); {
	case winners != 1:
		return fmt.Errorf("%w: %d of %d writes of one new file succeeded, where exactly one must. It needs conditional writes (If-None-Match)", ErrUnsafe, winners, racers)
	case failure != nil:
		return failure
	case !slices.ContainsFunc(files, func(file File) bool { return file.Name == name }):
		return fmt.Errorf("%w: a listing does not show a file that has just been written", ErrUnsafe)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trouble = nil
	return nil
}
