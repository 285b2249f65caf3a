package module

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/report"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/rollout"
	"github.com/lota-operator/lota/internal/schedule"
	"github.com/lota-operator/lota/internal/state"
)

// fetch is what came of fetching a source. It is remembered, since a module has a run whenever one of its objects changes.
type fetch struct {
	source install.ModuleSource
	digest string
	// err holds until retryAt.
	err      error
	failures int
	retryAt  time.Time
}

// presentFiles returns the files of the present spec, and the digest of those that it gives itself. Last is the revision that the spec last had.
func (r *run) presentFiles(ctx context.Context, last rollout.Revision) (_ *install.Tree, given string, err error) {
	spec, was := r.module.Spec.Source, last.Spec.Source
	source, err := r.resolver().ModuleSource(ctx, r.Key.Namespace, spec)
	if err != nil {
		return nil, "", err
	}
	given = digestOfGiven(source.Files)
	spec.Files, spec.SecretRef, was.SecretRef = nil, nil, nil
	var pinned, known string
	if reflect.DeepEqual(spec, was) && (given == last.Given || spec.ConfigMapRef != nil) {
		pinned = last.Digest
	}
	if asked := r.module.Annotations[v1alpha1.AnnotationReconcile]; asked != "" && asked != r.status.LastHandledReconcile {
		r.Memo.fetches = nil
	} else if given == last.Given {
		known = pinned
	}
	if known != "" && len(r.Memo.fetches) == 0 {
		_, _ = r.restore(ctx, last) // otherwise it is fetched
	}
	tree, err := r.files(ctx, source, known)
	if err != nil || pinned == "" || tree.Digest == pinned {
		return tree, given, err
	}
	id := ledger.ShortID(strings.TrimPrefix(tree.Digest, "sha256:"))
	if strings.TrimSpace(r.module.Annotations[v1alpha1.AnnotationApprove]) == id {
		return tree, given, nil
	}
	return nil, "", problem.New(v1alpha1.ReasonSourceChanged, "The same source now has other files, with the digest %s, and nothing runs from them", tree.Digest).
		Advise("Put the old files back, or name another version in spec.source. To take the new files: kubectl annotate --overwrite %s %s=%s",
			r.Key.Kubectl(), v1alpha1.AnnotationApprove, id)
}

func digestOfGiven(files map[string][]byte) string {
	if len(files) == 0 {
		return ""
	}
	return ledger.Digest(nil, files)
}

// restore returns a revision's files from the cache or from its archive, or nil.
func (r *run) restore(ctx context.Context, revision rollout.Revision) (*install.Tree, error) {
	if tree, err := r.Installer.CachedModule(ctx, revision.Digest); tree != nil || err != nil || revision.Archive == nil {
		return tree, err
	}
	return r.Installer.RestoreModule(ctx, revision.Archive)
}

// filesOf returns a revision's files, from wherever they can still be had. Given are those of its spec or its ConfigMap, if they are at hand.
func (r *run) filesOf(ctx context.Context, revision rollout.Revision, given map[string][]byte) (*install.Tree, error) {
	tree, err := r.restore(ctx, revision)
	source := install.ModuleSource{Files: given}
	if tree == nil && err == nil && revision.Spec.Source.Address != "" {
		source, err = r.resolver().ModuleSource(ctx, r.Key.Namespace, revision.Spec.Source)
	}
	if tree == nil && err == nil && (source.Address != "" || len(given) > 0) {
		tree, err = r.files(ctx, source, "")
	}
	if err == nil && (tree == nil || tree.Digest != revision.Digest) {
		return nil, problem.New(v1alpha1.ReasonSourceChanged, "The files of revision %d cannot be had any more", revision.Number)
	}
	return tree, err
}

// files returns a source's files. It fetches them only if neither the last fetch nor the known digest is in the cache.
func (r *run) files(ctx context.Context, source install.ModuleSource, known string) (*install.Tree, error) {
	at := slices.IndexFunc(r.Memo.fetches, func(f *fetch) bool { return reflect.DeepEqual(f.source, source) })
	f := &fetch{source: source, digest: known}
	if at >= 0 {
		f = r.Memo.fetches[at]
		r.Memo.fetches = slices.Delete(r.Memo.fetches, at, at+1)
	}
	r.Memo.fetches = append(r.Memo.fetches[max(len(r.Memo.fetches)-1, 0):], f)
	if tree, err := r.Installer.CachedModule(ctx, f.digest); tree != nil || err != nil {
		return tree, err
	}
	if time.Now().After(f.retryAt) {
		tree, err := r.fetch(ctx, source)
		if err == nil {
			f.digest, f.failures = tree.Digest, 0
			return tree, nil
		}
		f.failures++
		f.err, f.retryAt = err, time.Now().Add(schedule.Retry(f.failures+2))
	}
	r.Again = max(time.Until(f.retryAt), time.Second)
	if _, unfit := errors.AsType[install.UnfitModule](f.err); unfit {
		return nil, problem.Invalid("spec.source: %v", f.err)
	}
	return nil, problem.New(v1alpha1.ReasonInstallFailed, "Fetching the module failed: %v", f.err).Advise(problem.AdviceRetry)
}

func (r *run) fetch(ctx context.Context, source install.ModuleSource) (*install.Tree, error) {
	if r.module.Status.ObservedGeneration != r.module.Generation {
		defer report.IfSlow(func() { _ = r.Finish(ctx, problem.New(v1alpha1.ReasonProgressing, "Fetching the module")) })()
	}
	return r.Installer.FetchModule(ctx, source)
}

// PruneCache removes, until ctx ends, the files that no LotaModule and no record needs.
func (c *Controller) PruneCache(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		modules, err := c.Cluster.Modules(ctx, c.Cluster.Cached, "")
		if err == nil {
			err = c.Installer.PruneModules(func(digest string) bool {
				return c.Cluster.MayBeTagged(ctx, state.FilesTag(digest)) || slices.ContainsFunc(modules, func(m v1alpha1.LotaModule) bool {
					return m.Status.Digest == digest
				})
			})
		}
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Could not remove unused modules from the cache")
		}
	}, time.Hour)
	return nil
}
