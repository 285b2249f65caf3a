package module

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/rollout"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/store"
	"github.com/lota-operator/lota/internal/subject/module"
)

// release is a LotaModule's revisions and its rollout, as one run has them. They are stored at its end.
type release struct {
	history  rollout.History
	progress rollout.Progress
	// versions are those that have been loaded, by their ids.
	versions map[string]*catalog.ModuleVersion
	now      time.Time
}

func (r *run) openRelease(ctx context.Context) (_ *release, err error) {
	historyKey, progressKey := rollout.RecordKeys(r.Key)
	r.Watch.Watch(r.Records.SecretKey(historyKey))
	r.Watch.Watch(r.Records.SecretKey(progressKey))
	history, err := state.LoadDocument(ctx, r.Records, historyKey, r.Memo.history, r.Cluster.RecordOf(ctx, historyKey).GetResourceVersion())
	progress, progressErr := state.LoadDocument(ctx, r.Records, progressKey, r.Memo.progress, r.Cluster.RecordOf(ctx, progressKey).GetResourceVersion())
	if err = cmp.Or(err, progressErr); state.IsUnreadable(err) {
		return nil, problem.New(v1alpha1.ReasonStateLost, "Nothing tells which revision each object is on, since %v", err).
			Advise("Restore %s and %s. Or delete both, and every object gets the present spec at once.", r.Records.SecretKey(historyKey), r.Records.SecretKey(progressKey))
	} else if err != nil {
		return nil, err
	}
	r.Memo.history, r.Memo.progress = history, progress
	release := &release{history: history.Value, progress: progress.Value, versions: map[string]*catalog.ModuleVersion{}, now: time.Now().UTC().Truncate(time.Millisecond)}
	if n := len(release.history); n == 0 || release.history[n-1].Spec.Kind != r.module.Spec.Kind {
		release.history, release.progress = nil, rollout.Progress{}
		err = r.takeKeptVersion(ctx, release)
		release.progress.Unpinned = release.progress.To
		return release, err
	}
	release.progress = release.progress.Within(release.history, release.now)
	return release, nil
}

// takeKeptVersion makes a first revision of the last good version, as releases without revisions have kept that in a Secret.
func (r *run) takeKeptVersion(ctx context.Context, release *release) error {
	var kept struct {
		Spec   v1alpha1.LotaModuleSpec `json:"spec"`
		Files  map[string][]byte       `json:"files"`
		Digest string                  `json:"digest"`
	}
	data, err := r.Records.KeptSettings(ctx, r.Key)
	if err != nil || json.Unmarshal(data, &kept) != nil || kept.Spec.Kind != r.module.Spec.Kind {
		return err
	}
	for name, text := range kept.Spec.Source.Files {
		if kept.Files == nil {
			kept.Files = map[string][]byte{}
		}
		kept.Files[name] = []byte(text)
	}
	tree, err := r.filesOf(ctx, rollout.Revision{Spec: kept.Spec, Digest: kept.Digest}, kept.Files)
	if err != nil { // with no files it cannot be served, but it still tells of a source that has changed
		release.history = release.history.With(rollout.Revision{ID: kept.Digest, Created: release.now, Spec: rollout.SpecOf(&kept.Spec), Digest: kept.Digest})
		release.progress = release.progress.Want(kept.Digest, release.history, release.now)
		return ctx.Err()
	}
	version, err := catalog.NewModuleVersion(r.Key.Namespace, &kept.Spec, tree)
	if err != nil {
		return nil //nolint:nilerr // this release cannot serve it, so the spec's is the first
	}
	err = release.want(&kept.Spec, digestOfGiven(kept.Files), version)
	clear(release.versions) // it has not been checked against its providers
	return err
}

// want makes a version the one that the spec asks for.
func (l *release) want(spec *v1alpha1.LotaModuleSpec, given string, version *catalog.ModuleVersion) (err error) {
	known := l.history.Find(version.Revision)
	revision := rollout.Revision{ID: version.Revision, Created: l.now, Spec: rollout.SpecOf(spec), Digest: version.Tree.Digest, Given: given, Archive: known.Archive}
	if revision.Archive == nil && l.progress.Wanted != revision.ID {
		if revision.Archive, err = version.Tree.Archive(); err != nil {
			return fmt.Errorf("packing the module's files: %w", err)
		}
	}
	l.history = l.history.With(revision)
	l.progress, l.versions[revision.ID] = l.progress.Want(revision.ID, l.history, l.now), version
	version.Number = l.history.Find(revision.ID).Number
	return nil
}

// loadRevisions loads those that are needed. Its error is ErrNotNow, or nil.
func (r *run) loadRevisions(ctx context.Context, l *release, needed func(id string) bool) (*catalog.Revisions, error) {
	loaded := &catalog.Revisions{Versions: map[string]*catalog.ModuleVersion{}, Troubles: map[string]string{}, To: l.progress.To, Unpinned: l.progress.Unpinned}
	for _, revision := range l.history {
		if loaded.Versions[revision.ID] = l.versions[revision.ID]; l.versions[revision.ID] != nil || !needed(revision.ID) {
			continue
		}
		tree, err := r.filesOf(ctx, revision, nil)
		var version *catalog.ModuleVersion
		if err == nil {
			version, err = r.load(ctx, &revision.Spec, tree)
		}
		switch {
		case problem.IsPlain(err) && r.Passes(err) || ctx.Err() != nil:
			return nil, problem.ErrNotNow
		case err != nil:
			loaded.Troubles[revision.ID] = problem.From(err, v1alpha1.ReasonInstallFailed).Reason
		default:
			version.Revision, version.Number, loaded.Versions[revision.ID] = revision.ID, revision.Number, version
		}
	}
	return loaded, nil
}

// storeRelease writes what has changed: the history first, since the progress refers to that.
func (r *run) storeRelease(ctx context.Context, l *release) error {
	if history := r.Memo.history; !slices.EqualFunc(history.Value, l.history, sameRevision) {
		if err := history.Save(ctx, r.Records, l.history); err != nil {
			return err
		}
		_ = r.Records.ForgetSettings(ctx, r.Key) // what takeKeptVersion has read goes with the LotaModule at the latest
	}
	if progress := r.Memo.progress; !reflect.DeepEqual(progress.Value, l.progress) {
		return progress.Save(ctx, r.Records, l.progress)
	}
	return nil
}

func sameRevision(a, b rollout.Revision) bool {
	return a.ID == b.ID && a.Given == b.Given && len(a.Archive) == len(b.Archive) && reflect.DeepEqual(a.Spec.Source, b.Spec.Source) && a.Spec.AllowProvisioners == b.Spec.AllowProvisioners
}

// Forget implements server.Steps. A cluster that does not own the store leaves the records to the one that does.
func (r *run) Forget(ctx context.Context) error {
	history, progress := rollout.RecordKeys(r.Key)
	for _, key := range []object.Key{progress, history} {
		if err := r.Records.Delete(ctx, key, "", true); err != nil && !errors.Is(err, store.ErrNotOwner) && r.idle == nil {
			return err
		}
	}
	return nil
}

func listRevisions(history rollout.History, members []rollout.Member) (list []v1alpha1.Revision) {
	counts := map[string]int32{}
	for _, m := range members {
		counts[m.Pin.Revision]++
	}
	for _, revision := range slices.Backward(history) {
		list = append(list, v1alpha1.Revision{
			Number: revision.Number, Created: metav1.NewTime(revision.Created.Truncate(time.Second)), Digest: revision.Digest,
			Source: module.Origin(revision.Spec.Source, ""), Objects: counts[revision.ID],
		})
	}
	return list
}
