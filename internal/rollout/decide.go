package rollout

import (
	"cmp"
	"slices"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/state"
)

// AtOnce is how many objects change at one time, once the first of their wave has.
const AtOnce = 3

// patientTries is how many trials of one object its wave waits for. A tenant who keeps editing must not hold up the rest.
const patientTries = 3

// Situation is all that a decision rests on.
type Situation struct {
	// Module is the LotaModule, and Secret what keys the id of an approval.
	Module  object.Key
	Secret  string
	Spec    v1alpha1.Rollout
	History History
	Progress
	// Members are in the order of their keys.
	Members []Member
	// Hold, if set, says why nothing may move for now.
	Hold string
	Now  time.Time
}

// Decision is what to do next. Its Progress must be stored before any of its Tickets is given out.
type Decision struct {
	Progress Progress
	Tickets  map[object.Key]Ticket
	Status   v1alpha1.RolloutStatus
	// Failures are the objects that count against maxFailures.
	Failures []string
	// Again, if set, is the time after which the decision may be another though nothing has happened.
	Again time.Duration

	// offered are those whose plans Status.ApprovalID covers.
	offered []standing
}

// arrived is the state of a member that no group lists.
const arrived v1alpha1.RolloutState = ""

// standing is a member with its state.
type standing struct {
	Member
	state v1alpha1.RolloutState
	// blocks says that its wave cannot end, and counts that it is one of the Failures.
	blocks, counts bool
}

// Decide returns what to do next.
func Decide(s Situation) Decision {
	s.Wave = min(s.Wave, len(s.Spec.Waves)) // waves may have been removed
	s.noteFailures()
	all := s.standings()
	for s.mayMove(all) && !s.Done && !slices.ContainsFunc(all, s.holdsUp) && !s.isInAnOutage() && !s.hasLostItsWave() {
		s.endWave(all)
		all = s.standings()
	}
	d := Decision{Progress: s.Progress, Tickets: map[object.Key]Ticket{}, Failures: failuresIn(all), Again: s.wait()}
	if s.mayMove(all) {
		s.admit(all, d.Tickets)
	}
	d.Status, d.offered = s.status(all)
	return d
}

// holdsUp reports whether the present wave cannot end because of a member. One that is passed over must not get round the wave's wait.
func (s Situation) holdsUp(m standing) bool {
	return m.blocks && m.Wave <= s.Wave || m.Wave == s.Wave && m.Pin.Revision != s.To && s.wait() > 0
}

func (s *Situation) noteFailures() {
	for _, m := range s.Members {
		s.noteBroken(m)
		switch ref := m.Key.Ref(); {
		case slices.Contains(s.Failed, ref) || slices.Contains(s.Forgiven, ref):
		case s.hasFailed(m):
			s.Failed, s.Accepted = append(slices.Clip(s.Failed), ref), without(s.Accepted, ref)
		// What a revision has broken must not stop the way back. It gets no excuse for that, which would last into the next rollout.
		case s.Back && m.Pin.Revision != s.To && m.Pin.Arrival == state.ArrivalFailed && m.isFailing() && m.Trial != nil && m.Trial.Finding != Breaks:
			s.Forgiven = append(slices.Clip(s.Forgiven), ref)
		}
	}
}

// hasFailed reports whether a member's move to the new revision has, in this rollout or in an earlier try of that.
func (s Situation) hasFailed(m Member) bool {
	switch {
	case m.Pin.Revision != s.To:
		return false
	case m.Pin.Arrival == state.ArrivalCheckFailed:
		return s.hasMoved(m) || !s.Excuses(m.Key.Ref())
	default:
		return m.Pin.Arrival == state.ArrivalFailed && (s.hasMoved(m) || !s.Back)
	}
}

// noteBroken remembers a plan that the revision breaks until that works. Suspending its object, or a typo in it, does not make the revision any better.
func (s *Situation) noteBroken(m Member) {
	ref := m.Key.Ref()
	switch listed := slices.Contains(s.Broken, ref); {
	case listed && (m.Pin.Revision == s.To || m.Trial.Works()):
		s.Broken = without(s.Broken, ref)
	case !listed && m.Pin.Revision != s.To && m.Trial != nil && m.Trial.Finding == Breaks && !m.Resting && !s.Done && !slices.Contains(s.Forgiven, ref):
		s.Broken = append(slices.Clip(s.Broken), ref)
	}
}

func (s Situation) hasMoved(m Member) bool {
	return m.Pin.Revision == s.To && m.Pin.Rollout == s.Serial
}

func (s *Situation) endWave(all []standing) {
	if slices.ContainsFunc(all, func(m standing) bool { return m.Wave == s.Wave }) {
		s.Since = s.Now
	}
	if s.WaveApproved = false; s.Wave < len(s.Spec.Waves) {
		s.Wave++
	} else {
		s.Done, s.Stable, s.Broken = true, s.To, nil
	}
}

// Passed returns how many waves have ended.
func (p Progress) Passed() int {
	if p.Done {
		return p.Wave + 1
	}
	return p.Wave
}

func failuresIn(all []standing) (refs []string) {
	for _, m := range all {
		if m.counts {
			refs = append(refs, m.Key.Ref())
		}
	}
	return refs
}

func (s Situation) isStopped(all []standing) bool {
	return len(failuresIn(all)) > int(s.Spec.MaxFailures)
}

// isPlanning is true until every object has had its first trial.
func (s Situation) isPlanning(all []standing) bool {
	return !s.Done && slices.ContainsFunc(all, func(m standing) bool { return m.state == v1alpha1.StatePlanning && m.Tries == 0 })
}

func (s Situation) mayMove(all []standing) bool {
	return s.Hold == "" && !s.Paused && !s.isStopped(all) && !s.isPlanning(all)
}

func (s Situation) wave(index int) v1alpha1.Wave {
	if index < len(s.Spec.Waves) {
		return s.Spec.Waves[index]
	}
	return v1alpha1.Wave{}
}

// wait returns what is left of the present wave's after. The way back has no such waits.
func (s Situation) wait() time.Duration {
	after, _ := time.ParseDuration(s.wave(s.Wave).After) // admission has checked its form
	if s.Done || s.Back {
		return 0
	}
	return max(s.Since.Add(after).Sub(s.Now), 0)
}

func (s Situation) isOpen(wave int) bool {
	return s.Done || wave < s.Wave || wave == s.Wave && s.wait() == 0
}

func (s Situation) approvalOf(m Member) Approval {
	if given := s.Approved[m.Key.Ref()]; given.Digest == m.Trial.Digest {
		return given
	}
	return Approval{}
}

func (s Situation) standings() []standing {
	all, gone := make([]standing, len(s.Members)), slices.Concat(s.Failed, s.Broken)
	for i, m := range s.Members {
		switch {
		case m.Pin.Revision == s.To:
			all[i] = s.onTheNewRevision(m)
		case slices.Contains(s.Broken, m.Key.Ref()):
			all[i] = standing{Member: m, state: v1alpha1.StateFailed, counts: true}
		default:
			all[i] = s.onAnotherRevision(m)
			continue
		}
		gone = slices.DeleteFunc(gone, func(ref string) bool { return ref == m.Key.Ref() })
	}
	spec := s.History.Find(s.To).Spec
	for _, ref := range gone { // deleting an object does not make the revision any better
		key := object.Key{Group: v1alpha1.GroupOf(spec.GroupName()), Kind: spec.Kind}.Sibling(ref)
		all = append(all, standing{Member: Member{Key: key, Pin: state.Pin{Revision: s.To}, Reason: v1alpha1.ReasonReady}, state: v1alpha1.StateFailed, counts: true})
	}
	return all
}

func (s Situation) onTheNewRevision(m Member) standing {
	switch {
	case slices.Contains(s.Failed, m.Key.Ref()):
		return standing{Member: m, state: v1alpha1.StateFailed, counts: true}
	case !m.Pin.Arrival.IsOpen():
		return standing{Member: m, state: arrived}
	case m.Pin.Arrival != state.ArrivalBegun || m.Resting:
		return standing{Member: m, state: v1alpha1.StatePassedOver}
	case m.Ticket != nil || !m.Reported || m.Reason == v1alpha1.ReasonProgressing || m.Reason == v1alpha1.ReasonReady:
		return standing{Member: m, state: v1alpha1.StateChanging, blocks: true}
	default: // its apply was cut off, and needs a person
		return standing{Member: m, state: v1alpha1.StateHeld}
	}
}

func (s Situation) onAnotherRevision(m Member) standing {
	switch {
	case m.Resting, m.Trial != nil && (m.Trial.Finding == Unfit || m.Trial.Finding == Breaks && slices.Contains(s.Forgiven, m.Key.Ref())):
		return standing{Member: m, state: v1alpha1.StatePassedOver}
	case m.Ticket != nil && !m.Ticket.Waits:
		return standing{Member: m, state: v1alpha1.StateChanging, blocks: true}
	case m.Trial == nil:
		return standing{Member: m, state: v1alpha1.StatePlanning, blocks: m.Tries < patientTries}
	case m.Trial.Finding == Breaks: // since the last wave has ended
		return standing{Member: m, state: v1alpha1.StateFailed}
	case m.Trial.Finding == Unchanged || !s.isOpen(m.Wave):
		return standing{Member: m, state: v1alpha1.StatePending, blocks: true}
	}
	switch approved := s.approvalOf(m).ID != ""; {
	case !approved && s.wave(m.Wave).Approval:
		return standing{Member: m, state: v1alpha1.StateAwaitingApproval, blocks: m.Wave == s.Wave && !s.WaveApproved}
	case !approved && m.Trial.Finding == HeldByPolicy:
		return standing{Member: m, state: v1alpha1.StateAwaitingApproval}
	case m.Trial.Finding == Held:
		return standing{Member: m, state: v1alpha1.StateHeld}
	default:
		return standing{Member: m, state: v1alpha1.StatePending, blocks: m.Tries <= patientTries}
	}
}

// admit gives out the tickets, and notes in the states who is changing now.
func (s Situation) admit(all []standing, tickets map[object.Key]Ticket) {
	var ready []*standing
	proven, changing, busy := map[int]bool{}, map[int]int{}, 0
	for i := range all {
		m := &all[i]
		proven[m.Wave] = proven[m.Wave] || s.hasMoved(m.Member) && m.Pin.Arrival == state.ArrivalChanged
		if m.Ticket != nil && (m.state == v1alpha1.StateChanging || m.state == v1alpha1.StatePlanning || m.state == v1alpha1.StatePending) {
			tickets[m.Key] = *m.Ticket
		}
		switch {
		case m.state == v1alpha1.StateChanging && (m.Ticket.takesAPlace() || m.Pin.Revision == s.To):
			changing[m.Wave], busy = changing[m.Wave]+1, busy+1
		case m.state == v1alpha1.StatePending && m.Trial.Finding == Unchanged:
			tickets[m.Key], m.state = Ticket{Rollout: s.Serial, Digest: m.Trial.Digest, Quiet: true}, v1alpha1.StateChanging
		case m.state == v1alpha1.StatePending && s.isOpen(m.Wave):
			ready = append(ready, m)
		}
	}
	// What an object that fails anyway does with the new revision proves nothing, so it goes last.
	failsAnyway := func(m *standing) int { return map[bool]int{true: 1}[m.isFailing()] }
	slices.SortStableFunc(ready, func(a, b *standing) int { return cmp.Or(a.Wave-b.Wave, failsAnyway(a)-failsAnyway(b)) })
	first := slices.IndexFunc(s.waveIndexes(), func(wave int) bool {
		return changing[wave] > 0 || slices.ContainsFunc(ready, func(m *standing) bool { return m.Wave == wave })
	})
	for _, m := range ready {
		if m.Wave == first && busy < AtOnce && (proven[first] || changing[first] == 0) {
			tickets[m.Key], m.state = s.ticketFor(m.Member, false), v1alpha1.StateChanging
			changing[first], busy = changing[first]+1, busy+1
		}
	}
	// One that waits shows its new plan, so that it can be approved on its own. That comes after the first of its wave has changed.
	for _, m := range all {
		waits := m.state == v1alpha1.StateHeld || m.state == v1alpha1.StateAwaitingApproval && !s.wave(m.Wave).Approval
		if waits && m.Pin.Revision != s.To && (m.Ticket != nil || proven[m.Wave] || first < 0 || m.Wave < first) {
			tickets[m.Key] = s.ticketFor(m.Member, true)
		}
	}
}

func (s Situation) waveIndexes() (indexes []int) {
	for i := range len(s.Spec.Waves) + 1 {
		indexes = append(indexes, i)
	}
	return indexes
}

func (s Situation) ticketFor(m Member, waits bool) Ticket {
	excused := m.isFailing() && (m.Pin.Arrival != state.ArrivalFailed || slices.Contains(s.Accepted, m.Key.Ref()))
	t := Ticket{Rollout: s.Serial, Approval: s.approvalOf(m), Waits: waits, Excused: excused}
	t.Digest = t.Approval.Digest
	return t
}
