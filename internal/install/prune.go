package install

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/go-version"

	"github.com/lota-operator/lota/internal/launch"
)

// Hold keeps Prune from removing the package until release is called.
func (p *Package) Hold() (release func()) {
	p.holds.Add(1)
	return func() {
		p.lastUsed.Store(new(time.Now()))
		p.holds.Add(-1)
	}
}

// Prune removes the versions that are not wanted and have been unused for so long, and returns their names.
// It leaves what another process uses. Of the versions that this one has never used, it takes only those
// older than one that it has: the others may have been put there so that no network is needed.
func (i *Installer) Prune(wanted func(Source, *version.Version) bool, unusedFor time.Duration) (removed []string, err error) {
	root := filepath.Join(i.options.DataDir, packagesDir)
	dirs, _ := filepath.Glob(filepath.Join(root, "*", "*", "*", "*"))
	for _, dir := range dirs {
		parts := strings.Split(strings.TrimPrefix(dir, root+"/"), "/")
		source := Source{Host: parts[0], Namespace: parts[1], Type: parts[2]}
		v, parseErr := ParseVersion(parts[3])
		if parseErr != nil || wanted(source, v) {
			continue
		}
		gone, removeErr := i.remove(dir, unusedFor, i.usesNewer(source, v))
		if err = errors.Join(err, removeErr); gone {
			removed = append(removed, source.String()+" "+v.String())
		}
	}
	return removed, err
}

func (i *Installer) usesNewer(source Source, v *version.Version) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.ContainsFunc(i.used[source.Identity()], v.LessThan)
}

func (i *Installer) noteUsed(p *Package) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if versions := i.used[p.Source.Identity()]; !slices.ContainsFunc(versions, p.Version.Equal) {
		i.used[p.Source.Identity()] = append(versions, p.Version)
	}
}

func (i *Installer) remove(dir string, unusedFor time.Duration, superseded bool) (bool, error) {
	s := i.slotFor(dir)
	if !s.turn.TryAcquire(1) {
		return false, nil
	}
	defer s.turn.Release(1)
	if p := s.installed; p != nil {
		if p.holds.Load() > 0 || time.Since(*p.lastUsed.Load()) < unusedFor {
			return false, nil
		}
		s.forget()
		s.dropped = true
	}
	if !s.dropped && !superseded {
		return false, nil
	}
	lock, err := launch.LockDir(dir, syscall.LOCK_EX|syscall.LOCK_NB)
	if err != nil {
		return false, nil // another process uses it, or has just removed it
	}
	defer func() { _ = lock.Close() }()
	// It is moved first, so that no other process finds half of it.
	scratch, err := launch.NewScratch(filepath.Join(i.options.DataDir, stagingDir))
	if err != nil {
		return false, err
	}
	defer scratch.Remove()
	err = os.Rename(dir, filepath.Join(scratch.Dir, "old"))
	return err == nil, err
}
