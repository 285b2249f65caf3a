package inputs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/status"
	"github.com/lota-operator/lota/internal/suggest"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

// Objects finds objects of the generated kinds.
type Objects interface {
	// Get returns nil if the object, or its kind, does not exist.
	Get(ctx context.Context, key object.Key) (*object.Object, error)
}

// recordOf returns the record of an object that may be taken from, or nil if it has none. Each
// is read once, so that two values of one source never come from two of its states.
func (r *Resolver) recordOf(ctx context.Context, field string, key object.Key) (*state.Record, error) {
	if record, read := r.records[key]; read {
		return record, nil
	}
	r.watch(key)
	source, err := r.Objects.Get(ctx, key)
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", key, err)
	case source == nil:
		return nil, cmp.Or(r.checkKind(key), waiting("Waiting for %s, which does not exist", key))
	case source.Terminating() && !r.TakeUnready:
		return nil, waiting("Waiting for %s, which is being deleted", key)
	}
	ready := r.TakeUnready || source.IsReady()
	if !ready && (!r.HasState || source.Ready().ObservedGeneration != source.Generation) {
		return nil, r.notReady(ctx, source)
	}
	saw := r.watch(r.Records.SecretKey(key))
	record, err := r.Records.Load(ctx, key)
	if err != nil {
		return nil, fmt.Errorf("reading the state of %s: %w", key, err)
	}
	if record != nil {
		saw(record.ResourceVersion())
	}
	if !ready && (record == nil || record.Facts().Owner != source.UID && !record.Facts().Inherited || !record.ServesWhile(source.Ready().Reason) || r.Records.IsBehind(record)) {
		return nil, r.notReady(ctx, source)
	}
	if record != nil && !r.TakeUnready && (record.IsRestored() || record.MayBeOld()) {
		return nil, waiting("Waiting for %s, whose record has been restored, and may have old values", key)
	}
	return record, r.remember(field, key, record)
}

const toBeReady = " to be Ready"

// notReady is the problem of waiting for a source. It quotes the object at the end of the chain of those that
// wait, as far as that stays in the dependent's namespace, where whoever can read the one can read the other.
func (r *Resolver) notReady(ctx context.Context, source *object.Object) error {
	if r.isForeign(source.Key()) {
		return problem.New(v1alpha1.ReasonWaitingForInput, "Waiting for %s, which is not Ready", source.Key()).Advise("Ask its owner why.")
	}
	root, seen := source, map[object.Key]bool{}
	onlyWaits := func() bool {
		return root.Ready().Reason == v1alpha1.ReasonWaitingForInput && strings.Contains(root.Ready().Message, toBeReady)
	}
	for last := (*object.Object)(nil); root != last && onlyWaits(); {
		last, seen[root.Key()] = root, true
		for _, key := range last.References() {
			next, _ := r.Objects.Get(ctx, key) // the message is only vaguer without it
			if next != nil && !seen[key] && strings.HasPrefix(last.Ready().Message, "Waiting for "+key.String()+toBeReady) {
				r.watch(key)
				root = next
			}
		}
	}
	p, ready := problem.New(v1alpha1.ReasonWaitingForInput, "Waiting for %s"+toBeReady, source.Key()), root.Ready()
	if onlyWaits() || ready.Status != metav1.ConditionFalse || ready.ObservedGeneration != root.Generation || ready.Reason == v1alpha1.ReasonProgressing {
		return p.Advise("See why it is not with: kubectl describe %s", source.Key().Kubectl())
	}
	p.Cause += fmt.Sprintf(". The cause is %s, which is %s: %s", root.Key(), ready.Reason, status.Gist(ready.Message))
	return p.Advise("See more with: kubectl describe %s", root.Key().Kubectl())
}

func (r *Resolver) remember(field string, key object.Key, record *state.Record) error {
	if r.records == nil {
		r.records = map[object.Key]*state.Record{}
	}
	cost := readCost
	if r.records[key] = record; record != nil {
		for _, instance := range record.Instances() {
			cost += len(instance.Attributes) + len(instance.Private)
		}
		if outputs := record.State(); outputs != record.Instance(tfstate.Current) {
			cost += len(outputs.Attributes)
		}
	}
	return r.budget.spend(field, cost)
}

// oldCopies returns the keys of the old copies that wait for the dependents of the sources read so far, and for theirs.
func (r *Resolver) oldCopies() (keys []string) {
	for _, record := range r.records {
		if record == nil {
			continue
		}
		keys = append(keys, record.Facts().MovedOff...)
		for _, at := range record.OldCopies() {
			keys = append(keys, at.OldCopy)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// checkKind returns a problem if the kind of a missing object is missing too.
func (r *Resolver) checkKind(key object.Key) error {
	if r.Kinds == nil {
		return nil
	}
	var names []string
	elsewhere := ""
	for _, kind := range r.Kinds() {
		if kind.Kind == key.Kind && kind.Group == key.Group {
			return nil
		}
		if names = append(names, kind.Kind); kind.Kind == key.Kind {
			elsewhere = max(elsewhere, kind.Group)
		}
	}
	slices.Sort(names)
	hint := suggest.Hint(key.Kind, slices.Compact(names))
	if elsewhere != "" {
		hint = " (the kind is in another group: set group to " + elsewhere + ")"
	}
	return problem.New(v1alpha1.ReasonWaitingForInput, "Waiting for %s, whose kind does not exist in the group %s%s", key, key.Group, hint).
		Advise("Correct the reference's kind or group, or apply a LotaProvider that has the kind.")
}

// await returns a problem unless an object that is only depended on will be there.
func (r *Resolver) await(ctx context.Context, field string, key object.Key) error {
	if source, err := r.foreseen(key); source != nil || err != nil {
		return err
	}
	_, err := r.recordOf(ctx, field, key)
	return err
}

// resourceOf reads from the source's record, because its status lacks what is secret or large.
func (r *Resolver) resourceOf(ctx context.Context, field string, key object.Key) (*Foreseen, error) {
	if source, err := r.foreseen(key); source != nil || err != nil {
		return source, err
	}
	record, err := r.recordOf(ctx, field, key)
	if err != nil {
		return nil, err
	}
	if record == nil || !record.HasAttributes() {
		return nil, waiting("Waiting for %s to have a resource", key)
	}
	source := &Foreseen{}
	if source.Schema, err = r.schemaOf(ctx, record); err == nil {
		source.Attributes, err = source.Schema.Attributes(record.State().Attributes)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the state of %s: %w", key, err)
	}
	source.Mask = record.Mask(source.Schema.Block)
	return source, nil
}

// nullAttribute is the problem of an attribute that is null. Where a module is on either side, an object takes the null instead.
type nullAttribute struct {
	error
	ofModule bool
}

func (n nullAttribute) Unwrap() error { return n.error }

func (r *Resolver) readAttribute(ctx context.Context, namespace, field string, ref v1alpha1.ResourceRef) (value, error) {
	key := object.SourceKey(namespace, ref)
	if r.reader = cmp.Or(r.reader, namespace); key.Namespace != namespace && r.Objects != nil { // without a cluster, nothing can be read anyway
		return r.readShared(ctx, namespace, field, key, ref.Path)
	}
	return r.attributeOf(ctx, field, key, ref.Path)
}

func (r *Resolver) attributeOf(ctx context.Context, field string, key object.Key, path string) (value, error) {
	source, err := r.resourceOf(ctx, field, key)
	if err != nil || source.Schema == nil {
		return value{content: document.Unknown{}}, err
	}
	location, err := source.Schema.ParseLocation(attributePath(path))
	if err != nil {
		return value{}, problem.Invalid("%s.resourceRef.path: %v", field, err)
	}
	content := document.Get(source.Attributes, location.Path)
	switch {
	case content == nil && source.Changes:
		content = document.Unknown{}
	case content == nil:
		err := waiting("Waiting for %s to have a value at %s", key, location.Path)
		if document.IsNull(source.Schema.WithNulls(source.Attributes), location.Path) {
			err = nullAttribute{err, source.Schema.Mode == tfschema.Module}
		}
		return value{}, err
	}
	v := value{content: content, secret: source.Mask.Touches(location.Path, content), parts: source.Mask.Secrets(location.Path, content)}
	v.isSecretItself = source.Mask.Covers(location.Path)
	return v, nil
}

// schemaOf returns the schema that a record's state was written with.
func (r *Resolver) schemaOf(ctx context.Context, record *state.Record) (*tfschema.Resource, error) {
	if record.Mode == tfschema.Module {
		return record.OutputSchema(), nil
	}
	source, version, err := install.Requested("", record.Source, record.Version)
	if err != nil {
		return nil, err
	}
	p, err := r.Installer.Provider(ctx, source.InDefaultRegistry(), version)
	if err != nil {
		return nil, err
	}
	return p.Resource(record.TypeName())
}
