package rollout_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/rollout"
	"github.com/lota-operator/lota/internal/state"
)

// fleet stands in for the controllers. The first letter of an object's name says what the new revision does to it.
type fleet struct {
	rollout.Situation
	t    *testing.T
	last rollout.Decision
	// lastingDamage says that an apply which fails does so on the first revision too.
	lastingDamage bool
}

var findings = map[byte]rollout.Finding{
	'c': rollout.Changes, 'e': rollout.Unchanged, 'p': rollout.HeldByPolicy, 'h': rollout.Held, 'b': rollout.Breaks, 'u': rollout.Unfit,
	'f': rollout.Changes, // and its apply fails
	'o': rollout.Unfit,   // since its server is down
	's': rollout.Changes, // and it is suspended
}

// newFleet takes the names of each wave's objects, and begins the rollout of a second revision.
func newFleet(t *testing.T, spec v1alpha1.Rollout, waves ...string) *fleet {
	f := &fleet{t: t, Situation: rollout.Situation{Module: object.ModuleKey("platform", "db"), Spec: spec, Now: time.Unix(1e9, 0)}}
	for wave, names := range waves {
		for name := range strings.FieldsSeq(names) {
			f.Members = append(f.Members, rollout.Member{
				Key: object.Key{Kind: "App", Namespace: fmt.Sprint("w", wave), Name: name}, Wave: wave, Pin: state.Pin{Revision: "v1"}, Resting: name[0] == 's', Reason: v1alpha1.ReasonReady,
			})
		}
	}
	f.want("v1")
	f.want("v2")
	return f
}

func (f *fleet) want(id string) {
	f.History = f.History.With(rollout.Revision{ID: id})
	f.Progress = f.Want(id, f.History, f.Now)
	f.restart()
}

func (f *fleet) restart() {
	for i := range f.Members {
		f.Members[i].Trial, f.Members[i].Tries, f.Members[i].Ticket = nil, 0, nil
	}
}

func (f *fleet) request(verb string) {
	f.Progress = f.Handle(rollout.Request(verb, f.History.Find(f.To).Number, f.Request+"x"), rollout.Decide(f.Situation).Failures, f.History, f.Now)
	f.restart()
}

func (f *fleet) decide() {
	f.last = rollout.Decide(f.Situation)
	f.Progress = f.last.Progress
	for i := range f.Members {
		m := &f.Members[i]
		if ticket, has := f.last.Tickets[m.Key]; has {
			m.Ticket = &ticket
		} else {
			m.Ticket = nil
		}
	}
}

// work has an object's trial or its move end. It reports whether there was either.
func (f *fleet) work(m *rollout.Member) bool {
	finding := findings[m.Key.Name[0]]
	if f.To == "v1" {
		finding = rollout.Changes
	}
	switch fails := m.Key.Name[0] == 'f' && (f.To != "v1" || f.lastingDamage); {
	case m.Pin.Revision == f.To || m.Resting || m.Ticket != nil && m.Ticket.Waits:
		return false
	case m.Trial == nil:
		m.Trial, m.Tries = &rollout.Trial{Finding: finding, Digest: m.Key.Name + f.To}, m.Tries+1
		if m.Key.Name[0] == 'o' {
			m.Trial.Reason = v1alpha1.ReasonPlanFailed
		}
	case m.Ticket == nil:
		return false
	case finding == rollout.Unchanged:
		m.Pin, m.Ticket = state.Pin{Revision: f.To, Rollout: f.Serial, Arrival: state.ArrivalUnchanged}, nil
	case fails && m.Ticket.Excused:
		m.Pin, m.Ticket = state.Pin{Revision: f.To, Rollout: f.Serial, Arrival: state.ArrivalFailedAsBefore}, nil
	case fails:
		m.Pin, m.Ticket, m.Reason = state.Pin{Revision: f.To, Rollout: f.Serial, Arrival: state.ArrivalFailed}, nil, v1alpha1.ReasonApplyFailed
	default:
		m.Pin, m.Ticket = state.Pin{Revision: f.To, Rollout: f.Serial, Arrival: state.ArrivalChanged}, nil
	}
	return true
}

// settle goes on until nothing happens, and checks the phase and the objects that are then on v2.
func (f *fleet) settle(phase v1alpha1.RolloutPhase, onV2 string, words ...string) {
	f.t.Helper()
	for worked := true; worked; {
		f.decide()
		worked = false
		for i := range f.Members {
			worked = f.work(&f.Members[i]) || worked
		}
	}
	var names []string
	for _, m := range f.Members {
		if m.Pin.Revision == "v2" {
			names = append(names, m.Key.Name)
		}
	}
	got := f.last.Status
	if got.Phase != phase || strings.Join(names, " ") != onV2 || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(got.Message, w) }) {
		f.t.Fatalf("it is %s with %v on v2, and says %q; want %s with [%s], and %q", got.Phase, names, got.Message, phase, onV2, words)
	}
}

func (f *fleet) approve() { f.Progress = f.Approve(f.last, "alice") }

var devThenProd = v1alpha1.Rollout{Waves: []v1alpha1.Wave{{}, {After: "1h", Approval: true}}}

func TestByDefaultTheFirstFailureStopsARolloutAndResumeGoesPastIt(t *testing.T) {
	f := newFleet(t, v1alpha1.Rollout{}, "f1 c2 c3 e4")
	f.settle(v1alpha1.RolloutStopped, "f1 e4", "stopped at App w0/f1", "kubectl lota logs", "rollout undo -n platform db", "rollout resume")
	f.Members[0].Pin.Arrival = state.ArrivalChanged // a retry that works proves little
	f.restart()
	f.settle(v1alpha1.RolloutStopped, "f1 e4")
	f.Members = f.Members[1:] // nor does its deletion
	f.settle(v1alpha1.RolloutStopped, "e4", "w0/f1")
	f.request(v1alpha1.RequestResume)
	f.settle(v1alpha1.RolloutComplete, "c2 c3 e4")
}

func TestAnObjectThatIsStillBrokenStopsASecondTryOfItsRevision(t *testing.T) {
	f := newFleet(t, v1alpha1.Rollout{}, "f1 c2")
	f.settle(v1alpha1.RolloutStopped, "f1")
	f.want("v1")
	f.want("v2")
	f.settle(v1alpha1.RolloutStopped, "f1")
}

func TestAFailedCheckStopsASecondTryOfItsRevisionUntilAPersonGoesPastIt(t *testing.T) {
	f := newFleet(t, v1alpha1.Rollout{Waves: []v1alpha1.Wave{{}}}, "c1", "c2")
	f.Members[0].Pin = state.Pin{Revision: "v2", Rollout: f.Serial, Arrival: state.ArrivalCheckFailed}
	f.settle(v1alpha1.RolloutStopped, "c1")
	f.want("v3")
	f.want("v2")
	f.settle(v1alpha1.RolloutStopped, "c1", "A check block fails")
	f.request(v1alpha1.RequestResume)
	f.want("v3")
	f.want("v2")
	f.settle(v1alpha1.RolloutComplete, "c1 c2")
}

func TestAnUndoThatFailsTooStopsNothingAndExcusesNothing(t *testing.T) {
	f := newFleet(t, v1alpha1.Rollout{Waves: []v1alpha1.Wave{{}}}, "f1", "c2")
	f.settle(v1alpha1.RolloutStopped, "f1")
	f.lastingDamage = true
	f.want("v1")
	f.settle(v1alpha1.RolloutComplete, "")
	f.want("v2")
	f.settle(v1alpha1.RolloutStopped, "f1")
}

func TestAHistoryThatIsOlderThanTheProgressLeavesTheStableRevisionAsItWas(t *testing.T) {
	f := newFleet(t, v1alpha1.Rollout{}, "c1")
	f.settle(v1alpha1.RolloutComplete, "c1")
	older := f.History
	f.want("v3")
	f.request(v1alpha1.RequestPause)
	pause := f.Request
	f.History, f.Progress = older, f.Within(older, f.Now)
	if f.want("v3"); f.From != "v2" || f.Stable != "v2" || f.To != "v3" {
		t.Errorf("the progress is %+v", f.Progress)
	}
	f.Progress = f.Handle(pause, nil, f.History, f.Now)
	f.settle(v1alpha1.RolloutPaused, "c1")
}

func TestAPlanThatBeginsToFailHoldsUpNoUndoAndHidesNoApproval(t *testing.T) {
	lapse := func(m *rollout.Member) {
		m.Worked, m.Tries, m.Trial = true, 1, &rollout.Trial{Finding: rollout.Unfit, Reason: v1alpha1.ReasonPlanFailed}
	}
	f := newFleet(t, v1alpha1.Rollout{Waves: []v1alpha1.Wave{{Approval: true}}}, "c1 c2", "c3")
	lapse(&f.Members[0])
	f.settle(v1alpha1.RolloutAwaitingApproval, "", "rollout approve")

	f = newFleet(t, v1alpha1.Rollout{Waves: []v1alpha1.Wave{{}}}, "c1", "c2")
	f.settle(v1alpha1.RolloutComplete, "c1 c2")
	f.request(v1alpha1.RequestUndo)
	lapse(&f.Members[0])
	f.settle(v1alpha1.RolloutComplete, "c1")
}

func TestAnObjectThatOneRevisionHasBrokenStopsTheNextIfThatIsNoBetter(t *testing.T) {
	f := newFleet(t, v1alpha1.Rollout{Waves: []v1alpha1.Wave{{}}}, "f1", "c2")
	f.settle(v1alpha1.RolloutStopped, "f1")
	f.want("v3")
	if f.settle(v1alpha1.RolloutStopped, "", "w0/f1"); f.Members[1].Pin.Revision != "v1" {
		t.Error("the next wave has got it")
	}
	f.request(v1alpha1.RequestResume)
	f.settle(v1alpha1.RolloutComplete, "")
	f.want("v4") // a person has accepted its failure
	f.settle(v1alpha1.RolloutComplete, "")
}

func TestAnObjectThatARevisionBreaksJustAsTheNextComesIsNotExcused(t *testing.T) {
	f := newFleet(t, v1alpha1.Rollout{Waves: []v1alpha1.Wave{{}}}, "f1", "c2")
	f.Members[0].Pin, f.Members[0].Reason = state.Pin{Revision: "v2", Rollout: f.Serial, Arrival: state.ArrivalFailed}, v1alpha1.ReasonApplyFailed
	f.want("v3")
	f.settle(v1alpha1.RolloutStopped, "", "w0/f1")
}

func TestAnObjectThatWasFailingForACauseOfItsOwnGoesLastAndStopsNothing(t *testing.T) {
	f := newFleet(t, v1alpha1.Rollout{}, "f1 c2")
	f.Members[0].Reason = v1alpha1.ReasonApplyFailed
	f.settle(v1alpha1.RolloutComplete, "f1 c2")
}

func TestOnlyAPlanThatWorksOrAPersonEndsTheStopAtABrokenPlan(t *testing.T) {
	for name, c := range map[string]struct {
		edit  func(*fleet)
		stays bool
	}{
		"suspended": {func(f *fleet) { f.Members[1].Resting = true }, true},
		"a typo":    {func(f *fleet) { f.Members[1].Trial = &rollout.Trial{Finding: rollout.Unfit} }, true},
		"deleted":   {func(f *fleet) { f.Members = f.Members[:1] }, true},
		"mended":    {func(f *fleet) { f.Members[1].Trial = &rollout.Trial{Finding: rollout.Held} }, false},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, v1alpha1.Rollout{}, "c1 b2")
			f.settle(v1alpha1.RolloutStopped, "")
			if c.edit(f); c.stays {
				f.settle(v1alpha1.RolloutStopped, "", "w0/b2", "plan", "rollout resume")
				f.request(v1alpha1.RequestResume)
			}
			f.settle(v1alpha1.RolloutComplete, "c1")
		})
	}
}

func TestAnOutageAfterTheFirstWaveEndsNoOther(t *testing.T) {
	three := v1alpha1.Rollout{Waves: []v1alpha1.Wave{{}, {}}}
	newFleet(t, three, "c1", "u2", "u3").settle(v1alpha1.RolloutComplete, "c1") // each has a mistake of its own
	f := newFleet(t, three, "c1", "o2", "o3")
	if f.settle(v1alpha1.RolloutWaiting, "c1", "can be planned"); f.Wave != 1 {
		t.Errorf("it is at the wave %d", f.Wave)
	}
	f.Members[1].Resting = true
	f.settle(v1alpha1.RolloutComplete, "c1")
}

func TestAWaveWhoseObjectsArePassedOverStillWaitsForItsTime(t *testing.T) {
	f := newFleet(t, v1alpha1.Rollout{Waves: []v1alpha1.Wave{{}, {After: "24h"}}}, "c1", "s2")
	f.settle(v1alpha1.RolloutWaiting, "c1", "Wave 2 begins at")
	f.Members[1].Resting = false
	f.settle(v1alpha1.RolloutWaiting, "c1")
	f.Now = f.Now.Add(f.last.Again)
	f.settle(v1alpha1.RolloutComplete, "c1 s2")
}

func TestARequestThatComesBackWithABackupDoesNotActAgain(t *testing.T) {
	f := newFleet(t, v1alpha1.Rollout{}, "c1")
	f.request(v1alpha1.RequestResume)
	old := f.Request
	f.request(v1alpha1.RequestPause)
	f.Progress = f.Handle(old, nil, f.History, f.Now)
	f.settle(v1alpha1.RolloutPaused, "")
}

func TestAPlanThatTheRevisionBreaksStopsItBeforeAnythingMoves(t *testing.T) {
	newFleet(t, devThenProd, "c1 e2", "b3").settle(v1alpha1.RolloutStopped, "", "stopped at App w1/b3")
	newFleet(t, v1alpha1.Rollout{MaxFailures: 2}, "b1 f2 c3").settle(v1alpha1.RolloutComplete, "f2 c3")
}

func TestAnObjectThatIsSuspendedBrokenOrHeldHoldsNothingUpAndMovesWhenItCan(t *testing.T) {
	f := newFleet(t, v1alpha1.Rollout{Waves: []v1alpha1.Wave{{}}}, "s1 u2 h3 c4", "c5")
	f.settle(v1alpha1.RolloutComplete, "c4 c5", "2 of 5")
	if ticket := f.Members[2].Ticket; f.Stable != "v2" || ticket == nil || !ticket.Waits {
		t.Errorf("new objects get %s, and the one that is held has the ticket %v", f.Stable, ticket)
	}
	f.Members[0].Resting = false
	f.settle(v1alpha1.RolloutComplete, "s1 c4 c5")
}

func TestNoWaveEndsWhileNothingCanBePlanned(t *testing.T) {
	f := newFleet(t, devThenProd, "u1", "u2 s3")
	if f.settle(v1alpha1.RolloutWaiting, "", "can be planned"); f.Wave != 0 {
		t.Errorf("it is at the wave %d", f.Wave)
	}
}

func TestAWaveWaitsForItsTimeAndAnApprovalCoversOnlyThePlansThatWereShown(t *testing.T) {
	f := newFleet(t, devThenProd, "c1 c2", "c3 p4 c5 e6 s7")
	f.settle(v1alpha1.RolloutWaiting, "c1 c2 e6", "Wave 2 begins at")
	f.Now = f.Now.Add(f.last.Again)
	f.settle(v1alpha1.RolloutAwaitingApproval, "c1 c2 e6", "The plans of 3", "rollout approve")
	f.approve()
	f.Members[4].Trial.Digest, f.Members[6].Resting = "edited since", false
	f.settle(v1alpha1.RolloutAwaitingApproval, "c1 c2 c3 p4 e6", "The plans of 2")
	f.approve()
	f.settle(v1alpha1.RolloutComplete, "c1 c2 c3 p4 c5 e6 s7")
}

func TestPauseUndoAndARevertedSpec(t *testing.T) {
	f := newFleet(t, v1alpha1.Rollout{Waves: []v1alpha1.Wave{{}, {After: "1h"}}}, "c1", "c2")
	f.request(v1alpha1.RequestPause)
	f.settle(v1alpha1.RolloutPaused, "")
	f.request(v1alpha1.RequestResume)
	f.settle(v1alpha1.RolloutWaiting, "c1")
	f.request(v1alpha1.RequestUndo)
	f.want("v2") // the spec has not changed
	f.settle(v1alpha1.RolloutComplete, "")
	f.request(v1alpha1.RequestResume)
	f.settle(v1alpha1.RolloutWaiting, "c1")
	f.Now = f.Now.Add(time.Hour)
	f.settle(v1alpha1.RolloutComplete, "c1 c2")
	f.Progress = f.Handle(rollout.Request(v1alpha1.RequestUndo, 1, "of another revision"), nil, f.History, f.Now)
	f.settle(v1alpha1.RolloutComplete, "c1 c2")
	f.want("v1")
	if f.settle(v1alpha1.RolloutComplete, ""); f.last.Status.To != 1 || len(f.History) != 2 {
		t.Errorf("the way back leads to revision %d of %d", f.last.Status.To, len(f.History))
	}
}

func TestWhateverTheOrderAndTheRestartsOneChangesAloneAndWavesKeepTheirOrder(t *testing.T) {
	for seed := range uint64(300) {
		random, waves := rand.New(rand.NewPCG(seed, 24)), make([]string, 3)
		for i := range 12 {
			waves[random.IntN(3)] += fmt.Sprintf(" %c%d", "cccccephusf"[random.IntN(11)], i)
		}
		f := newFleet(t, v1alpha1.Rollout{Waves: []v1alpha1.Wave{{}, {Approval: true}}}, waves...)
		for range 600 {
			f.decide()
			if fault := f.fault(); fault != "" {
				t.Fatalf("with the seed %d and %q: %s", seed, waves, fault)
			}
			switch n := random.IntN(200); {
			case n == 0:
				f.restart()
			case n < 10 && f.last.Status.ApprovalID != "":
				f.approve()
			default:
				f.work(&f.Members[random.IntN(len(f.Members))])
			}
		}
	}
}

func (f *fleet) fault() string {
	changing := slices.DeleteFunc(slices.Clone(f.Members), func(m rollout.Member) bool { return m.Ticket == nil || m.Ticket.Waits || m.Ticket.Quiet })
	has := func(fits func(rollout.Member) bool) bool { return slices.ContainsFunc(f.Members, fits) }
	for _, m := range changing {
		switch {
		case has(func(other rollout.Member) bool { return other.Pin.Arrival == state.ArrivalFailed }):
			return m.Key.Name + " changes after a failure"
		case has(func(other rollout.Member) bool {
			return other.Wave < m.Wave && other.Key.Name[0] == 'c' && other.Pin.Revision != "v2"
		}):
			return m.Key.Name + " changes before an earlier wave has"
		case (m.Wave == 1 || m.Key.Name[0] == 'p') && m.Ticket.Approval.Digest != m.Key.Name+"v2":
			return m.Key.Name + " changes with no approval"
		case len(changing) > rollout.AtOnce,
			slices.ContainsFunc(changing, func(other rollout.Member) bool { return other.Wave == m.Wave && other.Key != m.Key }) &&
				!has(func(other rollout.Member) bool {
					return other.Wave == m.Wave && other.Pin.Arrival == state.ArrivalChanged
				}):
			return fmt.Sprint(len(changing), " change at once")
		}
	}
	return ""
}
