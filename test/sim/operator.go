package sim

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/installation"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/ownership"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/publish"
	"github.com/lota-operator/lota/internal/reconcile"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/schedule"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/status"
	"github.com/lota-operator/lota/internal/subject"
	"github.com/lota-operator/lota/internal/subject/module"
	"github.com/lota-operator/lota/internal/subject/resource"
	"github.com/lota-operator/lota/internal/tfschema"
)

func (w *World) store(writer object.Key) *state.Records {
	return state.NewRecords(secrets{w, StateNamespace, writer}, StateNamespace).WithStore(w.keeper.Store)
}

// operator stands in for the controllers: it hands each object of a world to the pipeline when it is due.
type operator struct{ *World }

func (w operator) request(o *object.Object, watch schedule.Run, speculative bool) reconcile.Request {
	own := *o
	own.Annotations = maps.Clone(o.Annotations)
	env := subject.Env{
		Object: &own, Type: typesOfKinds[o.Kind], Catalog: w.catalog, Records: w.store(o.Key()), Watch: watch, Clock: w.World,
		Timeout: time.Hour, Speculative: speculative, Redactor: &redact.Redactor{}, Warnings: &runner.Warnings{}, Line: w.Line,
		NamespaceOf: func(_ context.Context, name string) (object.Namespace, error) {
			return object.Namespace{Name: name, Labels: cluster(w).Labels(name), Annotations: w.Annotations}, nil
		},
	}
	env.Resolver = inputs.Resolver{Core: cluster(w), Objects: cluster(w), Records: env.Records, Installer: installer{}, Redactor: env.Redactor, Watch: watch.Watch, Labels: cluster(w).Labels}
	watch.Watch(object.NamespaceKey(o.Namespace))
	if watch.Watch(o.Provider()); env.Type.Mode == tfschema.Module {
		parts := module.Parts{Installer: files{}, IsLoading: func(context.Context, object.Key) bool { return false }}
		return reconcile.Request{Definition: module.Define(env, w.serving(o), parts)}
	}
	return reconcile.Request{Definition: resource.Define(env, w.catalog.Get(o.Provider()), pkg.Source.Identity())}
}

func (w operator) serving(o *object.Object) catalog.Serving {
	m := w.catalog.Module(o.Provider())
	if m == nil {
		return catalog.Serving{}
	}
	var pin state.Pin
	if record := (Handle{o.Key(), w.World}).Backup(); record != nil {
		pin = state.PinOf(record)
	}
	return m.For(o, pin, func() int { return 0 })
}

// Keep implements reconcile.Runs.
func (w operator) Keep(_ context.Context, run *v1alpha1.LotaRun) {
	w.checkSecrecy(string(document.Marshal(run)))
	w.Runs = append(slices.DeleteFunc(slices.Clone(w.Runs), func(other v1alpha1.LotaRun) bool { return other.Name == run.Name }), *run.DeepCopy())
}

// Approvals implements approval.Register.
func (w operator) Approvals(context.Context, string) ([]v1alpha1.LotaApproval, error) {
	return slices.Clone(w.Signed), nil
}

// Distrust implements approval.Register.
func (operator) Distrust(context.Context, metav1.Object) (string, error) { return "", nil }

func (w *World) context() context.Context {
	return context.WithValue(context.Background(), worldKey{}, w)
}

func (w operator) assessor(claims *ownership.Claims) reconcile.Assessor {
	return reconcile.Assessor{Cluster: cluster(w), Owners: ownership.Owners{Directory: cluster(w), Pending: claims.Pending}, Approvals: w}
}

func (w operator) executor(o *object.Object, claims *ownership.Claims) reconcile.Executor {
	return reconcile.Executor{
		Object: handle{w.World, o}, Cluster: cluster(w), Records: w.store(o.Key()), Owners: w.assessor(claims).Owners, Claims: claims, Runs: w,
		Secrets: publish.Writer{StateNamespace: StateNamespace, Secrets: func(namespace string) state.Secrets { return secrets{w.World, namespace, o.Key()} }},
		Life:    reconcile.Life{Working: w.context(), Saving: w.context(), Leading: func() bool { return true }},
	}
}

// preview assesses an object, and fails the test if that changes anything.
func (w operator) preview(o *object.Object) v1alpha1.PreviewResult {
	w.T.Helper()
	dry := operator{w.Clone()}
	proposal := dry.assessor(&ownership.Claims{}).Assess(dry.context(), dry.request(o, dry.watches.Begin(o.Key()), true))
	defer proposal.Discard()
	prospect, err := proposal.Prospect(dry.context())
	if w.Must(err); dry.Writes != w.Writes || len(dry.Calls) > 0 {
		w.T.Fatalf("the preview of %s has made %d writes, and the changes %v", o.Key(), dry.Writes-w.Writes, dry.Calls)
	}
	w.checkSecrecy(string(document.Marshal(prospect.PreviewResult)))
	return prospect.PreviewResult
}

// run gives an object one run. Between, if set, comes between its first assessment and the execution of that.
func (w operator) run(key object.Key, between func()) {
	delete(w.due, key)
	o := w.objects[key]
	if o == nil {
		return
	}
	if w.keeper.Standing.Role == installation.Starting {
		w.Clusters().Step()
	}
	if w.keeper.Standing.Role == installation.Starting { // it was killed as it started
		return
	}
	watch, claims := w.watches.Begin(key), &ownership.Claims{}
	defer watch.End()
	defer func() {
		if cause := recover(); cause == (killed{}) {
			w.Restart()
		} else if cause != nil {
			panic(cause)
		}
	}()
	request, edited := w.request(o, watch, false), o.Status.ObservedGeneration != o.Generation
	request.Memory, request.Idle = w.memories[key], w.keeper.Standing.Idle(installation.Mark{})
	var result reconcile.Result
	if executor := w.executor(request.Object, claims); between == nil {
		result = reconcile.Run(w.context(), w.assessor(claims), executor, request)
	} else {
		proposal := w.assessor(claims).Assess(w.context(), request)
		between()
		result = executor.Execute(w.context(), proposal)
	}
	w.finish(key, result, edited)
}

func (w operator) finish(key object.Key, result reconcile.Result, edited bool) {
	out := result.Report(edited)
	if w.memories[key] = result.Memory; result.Drifted {
		w.Drifts++
	}
	for _, event := range result.Events {
		w.announce(key, event)
	}
	if o := w.objects[key]; o != nil && !result.NeedsNoStatus() && !status.Same(o.Status, out.Status) {
		_ = w.mayDie() // in a run it panics
		w.checkSecrecy(string(document.Marshal(out.Status)))
		w.change(key, func(o *object.Object) { o.Status = out.Status })
	}
	wait := cmp.Or(result.Again, result.Policy().Interval)
	if out.Retry || result.NeedsNoStatus() {
		wait = time.Second
	}
	if _, woken := w.due[key]; !woken && !errors.Is(result.Err, problem.ErrGone) {
		w.due[key] = w.now.Add(wait)
	}
}

func (w operator) announce(key object.Key, event reconcile.Event) {
	w.checkSecrecy(event.Message)
	w.Events = append(w.Events, key.Name+" "+event.Reason+": "+event.Message)
}

// Plant has the test fail if a secret shows in a status, an Event or a preview, as it does for the result of any pet.
func (w *World) Plant(secret string) string {
	w.secret = append(w.secret, secret)
	return secret
}

func (w *World) checkSecrecy(shown string) {
	if strings.Contains(shown, "the-secret-of-") || slices.ContainsFunc(w.secret, func(secret string) bool { return strings.Contains(shown, secret) }) {
		w.T.Errorf("a secret is in %s", shown)
	}
}

// Restart forgets all that the operator had in memory.
func (w *World) Restart() {
	clear(w.memories)
	w.keeper = installation.Keeper{}
	for key := range w.objects {
		w.wake(key)
	}
}

func (w *World) wake(key object.Key) { w.due[key] = w.now }

// step runs the object that is due first, unless that is later than a time. It reports whether there was one.
func (w operator) step(until time.Time) bool {
	maps.DeleteFunc(w.due, func(key object.Key, _ time.Time) bool { return w.objects[key] == nil })
	keys := slices.SortedFunc(maps.Keys(w.due), func(a, b object.Key) int { return cmp.Or(w.due[a].Compare(w.due[b]), object.CompareKeys(a, b)) })
	if len(keys) == 0 || w.due[keys[0]].After(until) {
		return false
	}
	w.Pass(max(w.due[keys[0]].Sub(w.now), time.Millisecond))
	w.run(keys[0], nil)
	return true
}

// mostRuns is far more than any test needs to come to rest.
const mostRuns = 2000

// RunFor runs every object whenever it is due, for so long.
func (w *World) RunFor(d time.Duration) {
	w.T.Helper()
	until := w.now.Add(d)
	for runs := 0; (operator{w}).step(until); runs++ {
		if runs > mostRuns {
			w.T.Fatal("the objects never come to rest")
		}
	}
}

// change replaces an object by a changed copy, and wakes those that the controller would.
func (w *World) change(key object.Key, edit func(*object.Object)) {
	before := w.objects[key]
	o := *before
	o.Annotations, o.ResourceVersion = maps.Clone(o.Annotations), w.next()
	edit(&o)
	if w.objects[key], w.Writes = &o, w.Writes+1; o.Terminating() && len(o.Finalizers) == 0 {
		delete(w.objects, key)
		delete(w.memories, key)
	}
	if o.Generation != before.Generation || o.Ready().Reason != before.Ready().Reason || o.Ready().ObservedGeneration != before.Ready().ObservedGeneration || w.objects[key] == nil {
		w.watches.Notify(key, true)
	}
}

// handle implements reconcile.Handle.
type handle struct {
	*World
	object *object.Object
}

func (h handle) Reread(ctx context.Context, live bool) (*object.Object, catalog.Terms, error) {
	terms, _ := cluster{h.World}.Terms(ctx, h.object.Provider(), live) // it never fails
	if now := h.objects[h.object.Key()]; now != nil && now.UID == h.object.UID {
		return now, terms, nil
	}
	return nil, terms, problem.ErrGone
}

func (h handle) Mark(ctx context.Context, finalizer bool, lineage string) error {
	if h.object.HasMarks(finalizer, lineage) {
		return nil
	}
	_ = h.mayDie() // in a run it panics
	if now, _, err := h.Reread(ctx, true); err != nil || now.Generation != h.object.Generation {
		return cmp.Or(err, problem.ErrStale)
	}
	h.change(h.object.Key(), func(o *object.Object) {
		o.Finalizers = object.WithFinalizer(o.Finalizers, finalizer)
		metav1.SetMetaDataAnnotation(&o.ObjectMeta, v1alpha1.AnnotationLineage, lineage)
		metav1.SetMetaDataAnnotation(&o.ObjectMeta, v1alpha1.AnnotationLineageOf, o.Key().Fingerprint())
		h.object.TakeMarks(o)
	})
	return nil
}

func (handle) Slipped() *ledger.Slipped    { return nil }
func (handle) Show(*problem.Problem, bool) {}

func (h handle) Pause(other object.Key) (func(), error) { return func() { h.wake(other) }, nil }

func (h handle) Announce(_ context.Context, event reconcile.Event) {
	operator{h.World}.announce(h.object.Key(), event)
}
