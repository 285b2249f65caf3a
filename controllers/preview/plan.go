package preview

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/reconcile"
)

// plan plans each member once its sources are, and the deletions last, since an heir may take their records.
func (s *set) plan(ctx context.Context) {
	s.writers, s.referrers = map[object.Key]*member{}, map[object.Key][]*member{}
	for _, m := range s.members {
		if m.object == nil {
			continue
		}
		if !m.pruned && m.object.Spec.WriteSecret != nil {
			s.writers[m.object.Output()] = m
		}
		for _, source := range m.object.References() {
			s.referrers[source] = append(s.referrers[source], m)
		}
	}
	needs := map[object.Key][]object.Key{}
	for _, m := range s.members {
		needs[m.key] = s.needsOf(m)
	}
	for _, m := range s.members {
		if cycle := object.FindCycle(m.key, func(key object.Key) []object.Key { return needs[key] }); cycle != nil && m.pruned {
			needs[m.key] = nil // a deletion does not wait for a user that it uses in turn
		} else if cycle != nil {
			m.fail(v1alpha1.ReasonDependencyCycle, "It would wait for "+cycle[1].String()+", which leads back to it.")
		}
	}
	for _, pruned := range []bool{false, true} {
		var all sync.WaitGroup
		for _, m := range s.members {
			if m.pruned == pruned {
				all.Go(func() { s.planMember(ctx, m, needs[m.key]) })
			}
		}
		all.Wait()
	}
}

// needsOf returns the members that must be planned before one. A Secret that a member writes stands for that member.
// Deletions go the other way round, since each waits for those that refer to it.
func (s *set) needsOf(m *member) (keys []object.Key) {
	for _, user := range s.referrers[m.key] {
		if m.pruned && user.pruned {
			keys = append(keys, user.key)
		}
	}
	if m.object == nil || m.pruned {
		return keys
	}
	for _, key := range m.object.References() {
		if source := s.byKey[key]; source != nil && !source.pruned {
			keys = append(keys, key)
		}
	}
	for _, key := range m.object.KeySources() {
		if writer := s.writers[key]; writer != nil && writer != m {
			keys = append(keys, writer.key)
		}
	}
	return keys
}

func (s *set) planMember(ctx context.Context, m *member, needs []object.Key) {
	defer s.planned.Add(1)
	defer close(m.done)
	if m.object == nil {
		return
	}
	newInputs, touched := slices.ContainsFunc(m.object.KeySources(), s.isChanged), !m.follows || m.served || slices.ContainsFunc(m.object.References(), s.isPruned)
	for _, key := range needs {
		source, live := s.byKey[key], s.live[key]
		<-source.done
		newInputs = newInputs || source.changes() || source.rewrites && slices.Contains(m.object.KeySources(), source.object.Output())
		touched = touched || source.prospect.Resource != nil && (live == nil || !live.IsReady()) // it may have waited for that
	}
	switch live := s.live[m.key]; {
	case m.pruned:
		m.prospect = s.withHeir(m.key, s.preview(ctx, m.object))
	case newInputs || touched:
		if m.prospect = s.preview(ctx, m.object); m.served || !m.follows && m.prospect.Reason == v1alpha1.ReasonSuspended && s.usesOverlay(m.object) {
			m.prospect = s.unlessBrokenNow(ctx, m.object, m.prospect)
		}
		m.prospect.Follows, m.prospect.Served = m.follows && !m.served, s.usesOverlay(m.object)
		m.rewrites = newInputs || m.changes() || live == nil ||
			!equality.Semantic.DeepEqual(live.Spec.WriteSecret, m.object.Spec.WriteSecret) || !equality.Semantic.DeepEqual(live.Spec.ValuesFrom, m.object.Spec.ValuesFrom)
	}
}

func (m *member) changes() bool { return m.prospect.Resource != nil && m.prospect.Resource.Changes }

func (s *set) isPruned(key object.Key) bool { return s.byKey[key] != nil && s.byKey[key].pruned }

// withHeir returns the prospect of a pruned object. If that leaves its record to a member, which takes it, its resource moves.
func (s *set) withHeir(key object.Key, prospect reconcile.Prospect) reconcile.Prospect {
	for _, m := range s.members {
		if !m.pruned && m.key.Kind == key.Kind && m.prospect.MovedFrom == key.Ref() && prospect.Action == v1alpha1.PreviewRetain {
			prospect.Action, prospect.Message = v1alpha1.PreviewMove, m.key.String()+" takes its resource."
		}
	}
	return prospect
}

// Object implements inputs.Foresight.
func (s *set) Object(key object.Key) (*inputs.Foreseen, error) {
	m := s.byKey[key]
	switch {
	case m == nil || !m.pruned && !m.isDone():
		return nil, nil
	case m.pruned:
		return nil, problem.New(v1alpha1.ReasonWaitingForInput, "It would wait for %s, which would be deleted", key)
	case m.prospect.Action == v1alpha1.PreviewFail && s.live[key] == nil:
		return nil, problem.New(v1alpha1.ReasonWaitingForInput, "It would wait for %s, which would fail", key)
	default:
		return m.prospect.Resource, nil
	}
}

// Live implements inputs.Foresight.
func (s *set) Live(manifest *object.Object) *object.Object {
	live := cmp.Or(s.live[manifest.Key()], s.live[manifest.MovedFrom()])
	if live == nil || live.Namespace != manifest.Namespace {
		return nil
	}
	return live
}

func (m *member) isDone() bool {
	select {
	case <-m.done:
		return true
	default:
		return false
	}
}

// Key implements inputs.Foresight.
func (s *set) Key(source object.Key, key string) (document.Value, bool) {
	if writer := s.writers[source]; writer != nil && writer.isDone() && writer.rewrites {
		return document.Unknown{}, true
	}
	return s.keyOf(source, key)
}

// results leaves out the followers to which nothing would happen.
func (s *set) results() []v1alpha1.PreviewResult {
	results := slices.Clone(s.ofServers)
	for _, m := range s.members {
		if r := m.prospect.PreviewResult; r.Kind != "" && (!m.follows || r.Action != v1alpha1.PreviewNone || r.Reason != "") {
			results = append(results, r)
		}
	}
	return results
}
