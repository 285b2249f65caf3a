package reconcile_test

import (
	"slices"
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/test/sim"
)

// How the person in a story answers a hold.

// writeOff is what a person does by overruling a hold that has told them to look for a resource.
func (s *story) writeOff() {
	for _, r := range s.strays() {
		s.writtenOff[r.Serial] = true
	}
	for _, r := range s.w.Resources {
		s.writtenOff[r.Serial] = s.writtenOff[r.Serial] || r.Unlisted
	}
}

func (s *story) message(name string) string { return s.object(name).Get().Ready().Message }

func (s *story) saysLook(name string) bool {
	return strings.Contains(strings.ToLower(s.message(name)), "look for")
}

func (s *story) approve(name string) bool {
	h := s.object(name)
	// In this world two that may be one are one, as a person can tell.
	if !h.Offers("approve=") || h.Get().Status.Plan.ID == h.Get().Annotations[v1alpha1.AnnotationApprove] || strings.Contains(s.message(name), "cannot tell") {
		return false
	}
	if s.saw[name] = s.message(name); s.saysLook(name) {
		s.writeOff()
	}
	h.Follow("approve=")
	return true
}

// adopt names the newest resource that a person finds for each slot, and leaves any others to that person.
func (s *story) adopt() bool {
	strays := s.strays()
	if len(strays) == 0 || !s.object("main").Offers("THE-ID") || slices.ContainsFunc(strays, func(r sim.Resource) bool { return r.Unlisted }) {
		return false
	}
	s.writeOff()
	for _, slot := range s.slots() {
		for _, r := range slices.Backward(strays) {
			if strings.HasPrefix(r.Values["name"], slot) {
				s.writtenOff[r.Serial] = false
				s.object("main").Follow("THE-ID", "THE-ADDRESS", s.addressOf(slot).Resource, "THE-ID", r.ID)
				break
			}
		}
	}
	return true
}

func (s *story) forget(name string) bool {
	if !s.object(name).Offers("forget=") || s.object(name).Get().Ready().Reason == v1alpha1.ReasonApplyFailed {
		return false
	}
	if s.saysLook(name) {
		s.writeOff()
	}
	s.object(name).Follow("forget=")
	return true
}

// patience is how many rounds of advice may be needed to end any hold.
const patience = 12

func (s *story) Settle(known func(*story) bool) {
	main := s.object("main")
	if known(s) {
		return
	}
	for range patience {
		if !main.Exists() {
			return
		}
		if s.Run("main", true); s.broken != "" || !main.Exists() || main.Get().IsReady() {
			return
		}
		s.events += "\n  follow the advice of: " + s.message("main")
		s.followAdvice(main)
	}
	s.breaks("a hold has no way out")
}

// followAdvice does what the status says, as a person who looks before answering.
func (s *story) followAdvice(main sim.Handle) {
	s.w.Pass(ledger.LookInterval)
	message, reason := s.message("main"), main.Get().Ready().Reason
	taken := strings.Contains(message, "the role ") && strings.Contains(message, "already exists") && !main.Offers("approve=")
	switch {
	case reason == v1alpha1.ReasonPlanFailed || reason == v1alpha1.ReasonConflict:
		main.Patch("lifecycle: {importID: null, imports: null}")
	case reason == v1alpha1.ReasonStateMayBeOld:
		main.Follow("accept-restore")
	case reason == v1alpha1.ReasonNotConverging:
		main.Annotate(v1alpha1.AnnotationReconcile, s.w.NewID())
	case taken && strings.Contains(message, "Undo the change until") && s.zone != s.current().Values["zone"]:
		s.zone = s.current().Values["zone"]
		s.put("main", s.zone, s.size)
	case taken && main.Offers("createBeforeDestroy"):
		main.Follow("createBeforeDestroy")
	case taken:
		s.clearTheWay()
	case s.saysLook("main") && s.adopt(), s.forget("main"), s.approve("main"):
	case main.Offers("Orphan") && (s.saysLook("main") || strings.Contains(message, "cannot tell")):
		s.writeOff()
		for _, r := range s.w.Resources {
			s.writtenOff[r.Serial] = true
		}
		main.Follow("Orphan")
	case strings.Contains(message, "cannot tell"): // the other object lets go
		s.object("second").Patch("lifecycle: {onDelete: Orphan}").Delete().Run()
	}
}

// clearTheWay removes by hand what the person has written off, since it has a name that is needed.
func (s *story) clearTheWay() {
	for _, r := range slices.Clone(s.w.Resources) {
		if s.writtenOff[r.Serial] && !s.holds("main", r) {
			s.w.Drop(r.ID)
		}
	}
	switch main, needed := s.object("main"), s.w.Find(s.nameOf("x", s.zone)); {
	case main.Offers("createBeforeDestroy"):
		main.Follow("createBeforeDestroy")
	case main.Offers("THE-ID") && needed != nil && !s.module: // it is an old copy
		main.Follow("THE-ID", "THE-ID", needed.ID)
	}
}
