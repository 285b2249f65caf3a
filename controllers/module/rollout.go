package module

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/cluster"
	"github.com/lota-operator/lota/controllers/internal/lifetime"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/kinds"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/rollout"
	"github.com/lota-operator/lota/internal/state"
)

// retryInterval is the wait before what could not be stored or read is tried again.
const retryInterval = 5 * time.Second

// rollOut takes the rollout one step on, and completes the module as it is to be served. It returns ErrNotNow, or the problem of a rollout that has stopped.
func (r *run) rollOut(ctx context.Context, l *release, served *catalog.Module) error {
	objects, synced := r.listObjects()
	if !synced && r.Catalog.Module(r.Key) == nil && r.module.Status.ObservedGeneration == r.module.Generation && (r.kind() == nil || r.kind().Failure() == nil) {
		r.Again = lifetime.PollDelay
		return problem.ErrNotNow // a restart must change no status
	}
	s := rollout.Situation{Module: r.Key, Secret: string(r.module.UID), Spec: r.module.Spec.Rollout, History: l.history, Progress: l.progress, Now: l.now}
	var err error
	if s.Members, err = r.membersAmong(ctx, objects, l); err != nil {
		r.Again = retryInterval
		return problem.ErrNotNow
	}
	if r.Memo.workers == nil {
		queue, key := r.Queue, r.Key
		r.Memo.workers = newWorkers(r.Life.Working, r.objects, func() { queue.AddAfter(key, gatherDelay) })
	}
	workers := r.Memo.workers
	if request := r.module.Annotations[v1alpha1.AnnotationRollout]; request != "" && request != s.Request && r.idle == nil {
		s.Members = workers.inform(s.Members, objects, s.Progress, r.module.Generation)
		s.Progress = s.Handle(request, rollout.Decide(s).Failures, s.History, s.Now)
	}
	l.progress = s.Progress
	pinned := map[string]bool{}
	for _, m := range s.Members {
		pinned[m.Pin.Revision] = true
	}
	absent := r.absentAmong(ctx, objects)
	needed := func(id string) bool { return pinned[id] || absent.revisions[id] || l.progress.Needs(id) }
	if served.Revisions, err = r.loadRevisions(ctx, l, func(id string) bool { return pinned[id] || id == s.To || id == s.Stable }); err != nil {
		return err
	}
	if synced {
		l.history = l.history.Pruned(needed)
	}
	s.Members, s.Hold = workers.inform(s.Members, objects, s.Progress, r.module.Generation), r.whyNothingMoves(served, synced)
	if len(absent.expected) > 0 && !s.Done && s.Hold == "" {
		s.Hold, r.Again = "It waits, for up to an hour, for the objects of the records that have come from a backup or a store: "+problem.NameSome(absent.expected), retryInterval
	}
	d, remark := r.decide(ctx, s)
	if l.progress = d.Progress; r.idle == nil {
		if err = r.storeRelease(ctx, l); errors.Is(err, state.ErrChanged) {
			r.Again = lifetime.PollDelay
			return problem.ErrNotNow
		} else if err != nil {
			s.Hold, r.Again = "Nothing moves until its progress can be stored: "+r.Redactor.Message(problem.From(err, v1alpha1.ReasonStoreUnavailable).Cause), retryInterval
			d = rollout.Decide(s)
		}
	}
	revisions := served.Revisions
	served.Version, served.Trouble, revisions.Passed = revisions.Versions[d.Progress.Stable], revisions.Troubles[d.Progress.Stable], d.Progress.Passed()
	served.Excuses, revisions.Tickets = d.Progress.Excuses, workers.issue(d.Tickets)
	if r.compileRules(served); s.Hold == "" && !d.Progress.Paused {
		d.Again = soonest(d.Again, workers.try(s.Members, objects, new(*served)))
	}
	r.Again = soonest(r.Again, d.Again)
	return r.reportRollout(l, s, d, remark)
}

func soonest(a, b time.Duration) time.Duration { return cmp.Or(min(a, b), a, b) }

func (r *run) whyNothingMoves(served *catalog.Module, synced bool) string {
	switch to := served.Revisions.To; {
	case r.idle != nil:
		return r.idle.Cause
	case r.module.Spec.Suspend:
		return "The LotaModule is suspended"
	case served.Revisions.Versions[to] == nil:
		return "That revision cannot be served (" + served.Revisions.Troubles[to] + ")"
	case !synced:
		return "Its objects have yet to be listed"
	default:
		return ""
	}
}

// decide takes an approval into account. Its remark says why one does not count.
func (r *run) decide(ctx context.Context, s rollout.Situation) (_ rollout.Decision, remark string) {
	d := rollout.Decide(s)
	if d.Status.ApprovalID == "" || s.Hold != "" {
		return d, ""
	}
	verdict, err := catalog.TermsOfModule(r.module).Authority.Judge(ctx, r.Cluster, r.module, d.Status.ApprovalID)
	switch {
	case err != nil:
		r.Again = retryInterval
		return d, "An approval cannot be checked: " + err.Error()
	case verdict.Approved:
		s.Progress = d.Progress.Approve(d, verdict.By)
		return rollout.Decide(s), ""
	case len(r.module.Spec.Enforce.Approvers) == 0: // the annotation of an earlier approval stays, and is no mistake
		return d, ""
	default:
		return d, verdict.Remark
	}
}

func (r *run) reportRollout(l *release, s rollout.Situation, d rollout.Decision, remark string) error {
	to, wanted := l.history.Find(d.Progress.To), l.history.Find(d.Progress.Wanted)
	r.status.Digest, r.status.Revision, r.status.Revisions, r.status.Rollout = to.Digest, fmt.Sprint(to.Number), listRevisions(l.history, s.Members), &d.Status
	if remark != "" {
		d.Status.Message = remark + ". " + d.Status.Message
	}
	switch {
	case d.Status.Phase == v1alpha1.RolloutStopped:
		return &problem.Problem{Reason: v1alpha1.ReasonRolloutStopped, Cause: "Objects stay on the revisions that they have", Advice: d.Status.Message}
	case d.Progress.IsUndone():
		return problem.New(v1alpha1.ReasonRolloutStopped, "Revision %d, which the spec has, was undone, so objects get revision %d", wanted.Number, to.Number).
			Advise("Revert the change to the spec, or correct it. To try it again as it is: %s", s.Command(v1alpha1.RequestResume))
	case d.Progress.From == d.Progress.To && d.Status.Phase == v1alpha1.RolloutComplete && d.Status.LastHandledRequest == "":
		r.status.Rollout = nil
	}
	return nil
}

// listObjects returns those that the LotaModule serves, by their keys, and whether that is all of them.
func (r *run) listObjects() (objects map[object.Key]*object.Object, synced bool) {
	kind := r.kind()
	if r.listed != nil || !kind.Synced() {
		return r.listed, r.listed != nil
	}
	objects = map[object.Key]*object.Object{}
	r.listed = objects
	kind.Each(func(u *unstructured.Unstructured) {
		if object.ProviderOf(u) != r.Key {
			return
		}
		if o, err := object.From(u); err == nil {
			objects[o.Key()] = o
		}
	})
	return objects, true
}

func (r *run) kind() *kinds.Kind {
	name := cluster.KindOf(r.module)
	return r.Cluster.Kinds.Lookup(name.Group, name.Kind)
}

// membersAmong returns the objects that have a record. One whose record names no revision of this LotaModule is on the stable one.
func (r *run) membersAmong(ctx context.Context, objects map[object.Key]*object.Object, l *release) (members []rollout.Member, _ error) {
	to := fmt.Sprint(l.history.Find(l.progress.To).Number)
	for key, o := range objects {
		m := rollout.Member{Key: key, Pin: r.Cluster.PinOf(ctx, o), Resting: o.Terminating() || o.Spec.Lifecycle.Suspend, Reason: o.Ready().Reason, Message: o.Ready().Message}
		if m.Pin.Module != r.Key.Ref() || l.history.Find(m.Pin.Revision).ID == "" {
			revision := l.progress.Stable
			if m.Pin.Module == "" && l.history.Find(l.progress.Unpinned).ID != "" {
				revision = l.progress.Unpinned
			}
			if m.Pin = (state.Pin{Revision: revision}); o.Status.StateSecret == "" {
				continue
			}
		}
		if waves := r.module.Spec.Rollout; len(waves.Waves) > 0 {
			r.Watch.Watch(object.NamespaceKey(o.Namespace))
			namespace, err := r.Cluster.Namespace(ctx, o.Namespace)
			if err != nil {
				return nil, err
			}
			m.Wave = rollout.WaveOf(waves, namespace, o.Labels)
		}
		m.Reported = o.Status.ModuleRevision == to && o.Ready().ObservedGeneration == o.Generation
		members = append(members, m)
	}
	slices.SortFunc(members, func(a, b rollout.Member) int { return object.CompareKeys(a.Key, b.Key) })
	return members, nil
}

// absence is what is known of the records that name the LotaModule, and have no object of it.
type absence struct {
	// revisions are those that they are on.
	revisions map[string]bool
	// expected are the objects that are likely to be applied soon. Without them, their waves would end as if they were empty.
	expected []object.Key
}

// expectedFor is how long an object is, after its record has come into the cluster, or that has taken over. A standby gets its records early.
const expectedFor = time.Hour

func (r *run) absentAmong(ctx context.Context, objects map[object.Key]*object.Object) absence {
	a := absence{revisions: map[string]bool{}}
	keys, _ := r.Cluster.Tagged(ctx, state.UsesTag(r.Key)) // a cache that fails knows of none
	for _, key := range slices.SortedFunc(slices.Values(slices.DeleteFunc(keys, func(key object.Key) bool { return objects[key] != nil })), object.CompareKeys) {
		record := r.Cluster.RecordOf(ctx, key)
		pin := state.PinOf(record)
		a.revisions[pin.Revision] = true
		isRecent := min(time.Since(record.GetCreationTimestamp().Time), time.Since(r.Records.OwnedSince())) < expectedFor
		if o, _ := r.Cluster.Get(ctx, key); pin.Module == r.Key.Ref() && (o == nil || o.Provider().Name == "") && !state.IsRetained(record) && isRecent {
			a.expected = append(a.expected, key)
		}
	}
	return a
}
