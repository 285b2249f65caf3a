package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/status"
)

// The bounds of a status, which has to fit in its LotaModule beside the files.
const (
	mostGroups     = 50
	mostGroupBytes = 300 << 10
	mostNamed      = 10
)

// urgency is the order of the groups.
var urgency = []v1alpha1.RolloutState{
	v1alpha1.StateFailed, v1alpha1.StateAwaitingApproval, v1alpha1.StateHeld, v1alpha1.StateChanging, v1alpha1.StatePending, v1alpha1.StatePassedOver, v1alpha1.StatePlanning,
}

// status also returns the members whose plans it shows for approval.
func (s Situation) status(all []standing) (out v1alpha1.RolloutStatus, offered []standing) {
	out = v1alpha1.RolloutStatus{
		From: s.History.Find(s.From).Number, To: s.History.Find(s.To).Number, LastHandledRequest: s.Request, Waves: make([]v1alpha1.WaveStatus, len(s.Spec.Waves)+1),
	}
	for _, m := range all {
		if out.Waves[m.Wave].Objects++; m.state == arrived {
			out.Waves[m.Wave].Arrived++
		}
	}
	room := mostGroupBytes
	for _, members := range s.alike(all) {
		group := s.groupOf(members)
		if room -= len(document.Marshal(group)); len(out.Groups) >= mostGroups || room < 0 && len(out.Groups) > 0 {
			out.OmittedObjects += group.Count
		} else if out.Groups = append(out.Groups, group); group.State == v1alpha1.StateAwaitingApproval {
			offered = append(offered, members...)
		}
	}
	if content := (document.List{s.Serial}); len(offered) > 0 && !s.isPlanning(all) {
		for _, m := range offered {
			content = append(content, m.Key, m.Trial.Digest)
		}
		out.ApprovalID = ledger.ShortID(ledger.Digest([]byte(s.Secret), content))
	}
	out.Phase, out.Message = s.phase(all, out)
	return out, offered
}

// alike sorts the members that have yet to arrive into groups.
func (s Situation) alike(all []standing) (groups [][]standing) {
	type likeness struct {
		wave          int
		state         v1alpha1.RolloutState
		shape, reason string
	}
	index := map[likeness]int{}
	for _, m := range all {
		if m.state == arrived {
			continue
		}
		plan, reason, _ := s.details(m)
		like := likeness{m.Wave, m.state, status.Shape(plan), reason}
		if _, known := index[like]; !known {
			index[like], groups = len(groups), append(groups, nil)
		}
		groups[index[like]] = append(groups[index[like]], m)
	}
	slices.SortStableFunc(groups, func(a, b []standing) int {
		return cmp.Or(slices.Index(urgency, a[0].state)-slices.Index(urgency, b[0].state), a[0].Wave-b[0].Wave)
	})
	return groups
}

// details returns a member's plan, and why it has failed, is held or is passed over.
func (s Situation) details(m standing) (plan *v1alpha1.Plan, reason, message string) {
	switch moved := m.Pin.Revision == s.To; {
	case slices.Contains(s.Broken, m.Key.Ref()) && (m.Resting || m.Trial == nil || m.Trial.Finding != Breaks):
		return nil, v1alpha1.ReasonPlanFailed, "Its plan has failed on this revision, and has not worked since."
	case m.Resting && m.state != v1alpha1.StateFailed:
		return nil, v1alpha1.ReasonSuspended, "It is suspended, or is being deleted."
	case moved && m.Pin.Arrival == state.ArrivalCheckFailed:
		return nil, string(m.Pin.Arrival), "A check block fails that did not before. The object's status.warnings has it."
	case moved && m.state == v1alpha1.StateFailed && (m.Reason == v1alpha1.ReasonReady || m.Reason == v1alpha1.ReasonProgressing):
		return nil, v1alpha1.ReasonApplyFailed, "Its first apply of this revision has failed."
	case moved && m.state != v1alpha1.StateChanging:
		return nil, m.Reason, m.Reason + ": " + status.Gist(m.Message)
	case m.Trial == nil:
		return nil, "", ""
	case m.Trial.Reason == "":
		return m.Trial.Plan, "", ""
	default:
		return m.Trial.Plan, m.Trial.Reason, m.Trial.Reason + ": " + status.Gist(m.Trial.Message)
	}
}

func (s Situation) groupOf(members []standing) v1alpha1.RolloutGroup {
	group := v1alpha1.RolloutGroup{Wave: int32(members[0].Wave + 1), State: members[0].state, Count: int32(len(members))}
	group.Plan, _, group.Message = s.details(members[0])
	for i, m := range members {
		if i < mostNamed {
			group.Objects = append(group.Objects, m.Key.Ref())
		}
		plan, _, _ := s.details(m)
		group.Plan = status.Merge(group.Plan, plan)
	}
	return group
}

// Command returns one of kubectl lota rollout, for the LotaModule.
func (s Situation) Command(verb string) string {
	return fmt.Sprintf("kubectl lota rollout %s -n %s %s", verb, s.Module.Namespace, s.Module.Name)
}

func (s Situation) phase(all []standing, out v1alpha1.RolloutStatus) (v1alpha1.RolloutPhase, string) {
	count := func(states ...v1alpha1.RolloutState) int {
		return len(slices.DeleteFunc(slices.Clone(all), func(m standing) bool { return !slices.Contains(states, m.state) }))
	}
	soFar := fmt.Sprintf("%d of %d objects are on revision %d.", count(arrived), len(all), out.To)
	approve := ""
	if out.ApprovalID != "" {
		approve = fmt.Sprintf(" The plans of %d wait for approval: %s", count(v1alpha1.StateAwaitingApproval), s.Command("approve"))
	}
	switch {
	case s.isStopped(all):
		return v1alpha1.RolloutStopped, s.explainStop(all, out.To)
	case s.Paused:
		return v1alpha1.RolloutPaused, soFar + " It is paused. To go on: " + s.Command(v1alpha1.RequestResume)
	case s.Hold != "" && (!s.Done || count(arrived) < len(all)):
		return v1alpha1.RolloutPaused, soFar + " " + s.Hold + "."
	case s.isPlanning(all):
		return v1alpha1.RolloutPlanning, fmt.Sprintf("Planning %d more objects on revision %d.", count(v1alpha1.StatePlanning), out.To)
	case count(v1alpha1.StateChanging) > 0:
		return v1alpha1.RolloutChanging, soFar + approve
	case !s.Done && s.isInAnOutage():
		return v1alpha1.RolloutWaiting, soFar + " None of the others can be planned, on either revision. This goes on when one can, or when they are suspended."
	case !s.Done && s.hasLostItsWave() && !slices.ContainsFunc(all, s.holdsUp):
		return v1alpha1.RolloutWaiting, fmt.Sprintf("%s Plans in wave %d have begun to fail, on either revision, before any of its objects has changed. This goes on when one works. To go on without them: %s",
			soFar, s.Wave+1, s.Command(v1alpha1.RequestResume))
	case s.wait() > 0:
		return v1alpha1.RolloutWaiting, fmt.Sprintf("%s Wave %d begins at %s.", soFar, s.Wave+1, s.Now.Add(s.wait()).UTC().Format(time.RFC3339))
	case approve != "":
		return v1alpha1.RolloutAwaitingApproval, soFar + approve
	case !s.Done:
		return v1alpha1.RolloutPlanning, soFar
	case count(arrived) < len(all):
		return v1alpha1.RolloutComplete, soFar + " The rest move when they can. To see why they do not: " + s.Command("status")
	default:
		return v1alpha1.RolloutComplete, soFar
	}
}

func (s Situation) explainStop(all []standing, to int32) string {
	first := all[slices.IndexFunc(all, func(m standing) bool { return m.counts })]
	_, _, why := s.details(first)
	text := fmt.Sprintf("The rollout of revision %d has stopped at %s", to, first.Key)
	if more := len(failuresIn(all)) - 1; more > 0 {
		text += fmt.Sprintf(", and %d more", more)
	}
	text += ". " + strings.TrimSuffix(why, ".") + ". "
	if slices.Contains(s.Failed, first.Key.Ref()) {
		text += "To see its log: kubectl lota logs " + first.Key.Kubectl() + " ; "
	}
	if !s.IsUndone() {
		text += "to go back, revert the change, or: " + s.Command(v1alpha1.RequestUndo) + " ; "
	}
	return strings.Replace(text, ". to go", ". To go", 1) + "to go on all the same: " + s.Command(v1alpha1.RequestResume)
}
