package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"filippo.io/age"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/internal/installation"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/reconcile"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/store"
)

// site is one cluster, with what its operator has in memory.
type site struct {
	// Name stands for the UID of kube-system, and Initialized for the mark.
	Name        string
	Initialized bool

	objects  map[object.Key]*object.Object
	secrets  map[object.Key]*corev1.Secret
	memories map[object.Key]reconcile.Memory
	keeper   installation.Keeper
}

func newSite(name string) site {
	return site{Name: name, objects: map[object.Key]*object.Object{}, secrets: map[object.Key]*corev1.Secret{}, memories: map[object.Key]reconcile.Memory{}}
}

func (s site) cloneFor(w *World) site {
	s.objects, s.secrets, s.memories = maps.Clone(s.objects), maps.Clone(s.secrets), maps.Clone(s.memories)
	if s.keeper.Store != nil {
		s.keeper.Store = s.keeper.Store.Clone(w.storeOptions(s.Name))
	}
	return s
}

// Clusters is what an administrator does with the two clusters of a world, and with their store. All else in a world is about the present one.
type Clusters struct{ w *World }

// Clusters returns those of the world. The second is empty at first, and is not initialized.
func (w *World) Clusters() Clusters { return Clusters{w} }

// keys open nothing but what is in a world's memory.
var keys = func() store.Keys {
	identity, _ := age.GenerateX25519Identity() // it has only the system's randomness to fail on
	parsed, _ := store.ParseKeys(identity.String())
	return parsed
}()

func (w *World) storeOptions(cluster string) store.Options {
	return store.Options{Bucket: bucket{w}, Keys: keys, Cluster: cluster, Now: w.Now}
}

// AddStore gives both clusters one, and restarts the operator of the present one.
func (c Clusters) AddStore() {
	c.w.Files = map[string]File{}
	c.w.Restart()
	c.Step()
}

// Switch makes the other cluster the present one.
func (c Clusters) Switch() Clusters {
	c.w.site, c.w.other = c.w.other, c.w.site
	for key := range c.w.objects {
		c.w.wake(key)
	}
	return c
}

// Rebuild puts an empty cluster in the place of the present one.
func (c Clusters) Rebuild() { c.w.site = newSite("cluster-" + c.w.next()) }

// Step has the operator look at the store, and at the mark. It starts one that is not running.
func (c Clusters) Step() {
	c.asOperator(func(ctx context.Context, keeper *installation.Keeper) {
		_ = keeper.Step(ctx, installation.Cluster{ // its objects say what has failed
			Initialized: c.w.Initialized, Sweepers: 1, Progress: func(int, int) {},
			Secrets: func(context.Context) (all []metav1.Object, _ error) {
				for _, secret := range c.w.secrets {
					all = append(all, secret)
				}
				return all, nil
			},
			Announce: func(installation.Standing) {
				for key := range c.w.objects {
					c.w.wake(key)
				}
			},
		})
	})
}

// asOperator is for work that has goroutines of its own. A kill cannot stop those, so it fails all of their later writes.
func (c Clusters) asOperator(work func(context.Context, *installation.Keeper)) {
	w := c.w
	if w.keeper.Store == nil && w.Files != nil {
		w.keeper.Store = store.New(w.storeOptions(w.Name))
	}
	w.keeper.Records, w.dying = w.store(object.Key{}), new(false)
	work(w.context(), &w.keeper)
	died := *w.dying
	if w.dying = nil; died {
		w.Restart()
	}
}

// TakeOver is kubectl lota state takeover.
func (c Clusters) TakeOver() {
	c.Step()
	c.asOperator(func(ctx context.Context, keeper *installation.Keeper) {
		if keeper.Standing.Role == installation.Standby && keeper.Store.Trouble() == nil {
			_, _ = keeper.Store.TakeOver(ctx, keeper.Store.Owner()) // Owner tells how that has gone
		}
	})
	c.Step()
}

// Rollback is kubectl lota state rollback.
func (c Clusters) Rollback(h Handle, to uint64) error {
	_, err := c.w.store(h.Key).Rollback(c.w.context(), h.Key, to)
	c.w.wake(h.Key)
	return err
}

// Health is what the operator would tell of the store.
func (c Clusters) Health() store.Health { return c.w.keeper.Store.Health() }

// Knows returns all that the operator has in memory about the store and an object's record, but for how many versions there have been.
func (c Clusters) Knows(h Handle) string {
	known := c.w.keeper.Store
	if known == nil {
		return ""
	}
	var own uint64
	if record := h.Record(); record != nil {
		own = record.InStore.Version
	}
	newest := c.Newest(h)
	return fmt.Sprint(c.w.keeper.Standing.Role, known.IsOwner(), known.Trouble() != nil, newest-known.Head(h.Key).Number, own != 0 && own == newest)
}

// reading is what a new cluster finds in the store.
type reading struct {
	// files counts those of the store then, and key is the object that the rest is about.
	files  int
	key    object.Key
	owner  string
	newest uint64
	record *state.Record
}

// read takes a store with as many files as at the last time to be the same, since the walk asks very often.
func (c Clusters) read(key object.Key) reading {
	if last := c.w.reading; last.files == len(c.w.Files) && last.key == key {
		return last
	}
	w := c.w.Clone()
	w.site, w.StoreAway = newSite("reader"), false
	w.keeper.Store = store.New(w.storeOptions(w.Name))
	owner, err := w.keeper.Store.LookUpOwner(w.context())
	w.Must(errors.Join(err, w.store(key).Sync(w.context(), key)))
	c.w.reading = reading{len(w.Files), key, owner.Cluster, w.keeper.Store.Head(key).Number, Handle{key, w}.Record()}
	return c.w.reading
}

// Owner returns the name of the cluster that owns the store.
func (c Clusters) Owner() string { return c.read(c.w.reading.key).owner }

// Newest returns the number of the last version of an object's record.
func (c Clusters) Newest(h Handle) uint64 { return c.read(h.Key).newest }

// Stored returns the record that a new cluster would get from the store, or nil.
func (c Clusters) Stored(h Handle) *state.Record { return c.read(h.Key).record }

// File is one in the store. It is replaced, and never changed in place.
type File struct {
	Data     []byte
	Modified time.Time
}

// bucket implements store.Bucket.
type bucket struct{ *World }

// probing is held by each of a probe's writes, which come all at once.
var probing sync.Mutex

var errAway = errors.New("the store does not answer")

func (b bucket) reach() error {
	if b.StoreAway = b.StoreAway || b.meets(Outage); b.StoreAway {
		return errAway
	}
	return nil
}

func (b bucket) Create(_ context.Context, name string, data []byte) error {
	isProbe := strings.HasPrefix(name, "probes/")
	if isProbe {
		probing.Lock()
		defer probing.Unlock()
	} else if err := errors.Join(b.mayDie(), b.reach()); err != nil {
		return err
	}
	if _, taken := b.Files[name]; taken || b.StoreAway {
		return map[bool]error{true: errAway, false: store.ErrTaken}[b.StoreAway]
	}
	if b.Files[name] = (File{data, b.now}); !isProbe && b.meets(LostAnswer) {
		b.StoreAway = true
		return errAway
	}
	return nil
}

func (b bucket) Read(_ context.Context, name string) ([]byte, error) {
	if b.Files[name].Data == nil {
		return nil, errors.New("the file is archived")
	}
	return b.Files[name].Data, b.reach()
}

func (b bucket) List(_ context.Context, folder string) (files []store.File, _ error) {
	if b.mayBeOvertaken(); b.reach() != nil {
		return nil, errAway
	}
	for name, file := range b.Files {
		if strings.HasPrefix(name, folder) {
			files = append(files, store.File{Name: name, Modified: file.Modified})
		}
	}
	return files, nil
}

func (b bucket) Delete(_ context.Context, name string) error {
	delete(b.Files, name)
	return nil
}
