package ledger

import (
	"testing"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/tfstate"
)

var (
	here      = Place{settings: "here as ann", endpoint: "here", server: "here"}
	hereAsBob = Place{settings: "here as bob", endpoint: "here", server: "here"}
	there     = Place{settings: "there", endpoint: "there", server: "there"}
	noon      = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

	small, large = &tfstate.Instance{Attributes: []byte(`{"id":"a","size":1}`)}, &tfstate.Instance{Attributes: []byte(`{"id":"a","size":2}`)}
)

func paths(texts ...string) (parsed []document.Path) {
	for _, text := range texts {
		path, _ := document.ParsePath(text)
		parsed = append(parsed, path)
	}
	return parsed
}

func after(l Ledger, events ...Event) Ledger {
	for _, e := range events {
		l = l.After(e)
	}
	return l
}

func blank() Ledger { return New("uid", "lineage", []byte("key"), Requests{}, Unused) }

func change(action runner.Action, found *tfstate.Instance, forcing ...string) Change {
	return Change{Address: Current, Action: action, Found: found, Forcing: paths(forcing...)}
}

// planOf returns the plan of a single resource. That of a deletion has the goal Destroy.
func planOf(c Change, place Place) Plan {
	p := Plan{Place: place, Changes: []Change{c}}
	if c.Found != nil {
		p.Found = Instances{c.Address: c.Found}
	}
	if c.Action == runner.Delete {
		p.Goal = Destroy
	}
	return p
}

// cutOff returns a ledger whose change has begun, and has no known result.
func cutOff(l Ledger, c Change) Ledger {
	p := planOf(c, here)
	progress := Progress{State: p.Found, DestroysFirst: c.Action == runner.Replace && !c.KeepsOld}
	if c.Action.Creates() {
		progress.InFlight = []string{c.Address.Resource}
	}
	return after(l, Began{Plan: p}, Progressed{Plan: p, Progress: progress, IntentID: "intent", Now: noon})
}

// done returns a ledger whose change has led to a state.
func done(l Ledger, c Change, state Instances, applied Applied) Ledger {
	applied.Plan, applied.ArgumentsDigest = planOf(c, here), "arguments"
	return after(cutOff(l, c), Progressed{Plan: applied.Plan, Progress: Progress{State: state, Done: map[Address]runner.Action{c.Address: c.Action}}}, applied)
}

// made is the ledger of a resource that LOTA has created here.
func made() Ledger {
	return done(blank(), change(runner.Create, nil), Instances{Current: small}, Applied{})
}

func matched(found *tfstate.Instance, place Place, argumentsDigest string) Matched {
	return Matched{Plan: Plan{Place: place, Found: Instances{Current: found}}, ArgumentsDigest: argumentsDigest}
}

// holdsOf returns all that holds a plan, as the pipeline asks for that.
func holdsOf(l Ledger, p Plan, policy Policy) (holds []Hold, approvable bool) {
	l = l.After(Refreshed{p})
	p = l.Complete(p)
	holds = Decide(l, p, policy)
	return holds, Approvable(p, holds)
}

func TestEachCaseUnderEachPolicy(t *testing.T) {
	const pass = Cause("")
	with := func(c Change, edit func(*Change)) Change {
		edit(&c)
		return c
	}
	var (
		create, update, replace = change(runner.Create, nil), change(runner.Update, small), change(runner.Replace, small, "keepers.a")
		remove, removeGone      = change(runner.Delete, small), change(runner.Delete, nil)
		createFirst             = with(replace, func(c *Change) { c.KeepsOld = true })

		unmatched = after(blank(), Imported{Found: Instances{Current: small}, Place: here})
		adopted   = after(unmatched, matched(small, here, "arguments"))
		lost      = New("uid", "lineage", nil, Requests{}, Lost)
		replaced  = done(made(), createFirst, Instances{Current: large, {Resource: Current.Resource, OldCopy: "0a1b2c3d"}: small}, Applied{})
		removeOld = with(remove, func(c *Change) { c.Address = replaced.OldCopies()[0] })
		// As a record of the first release is opened.
		older = Open(Facts{Sighting: Sighting{SettingsDigest: here.settings, EndpointDigest: UnknownPlace, ServerDigest: UnknownPlace}}, Instances{Current: small}, nil)
	)
	every := func(c Cause) [3]Cause { return [3]Cause{c, c, c} }
	unlessNever := func(c Cause) [3]Cause { return [3]Cause{c, c, pass} }
	onlyAlways := [3]Cause{pass, PolicyAlways, pass}
	for name, c := range map[string]struct {
		ledger Ledger
		change Change
		place  Place
		auto   string
		// want is under OnReplace, Always and Never.
		want [3]Cause
		// final says that no approval lifts the hold.
		final bool
	}{
		"nothing to do":              {ledger: adopted, change: change(runner.NoOp, small)},
		"a create":                   {ledger: blank(), change: create, want: onlyAlways},
		"an update":                  {ledger: made(), change: update, want: onlyAlways},
		"a delete":                   {ledger: made(), change: remove, want: onlyAlways},
		"a replacement":              {ledger: made(), change: replace, want: unlessNever(Replacement)},
		"forced by an approved path": {ledger: made(), change: replace, auto: "keepers", want: [3]Cause{pass, Replacement, pass}},
		"and by another path":        {ledger: made(), change: change(runner.Replace, small, "keepers", "length"), auto: "keepers", want: unlessNever(Replacement)},
		"by more than is approved":   {ledger: made(), change: change(runner.Replace, small, "keepers"), auto: "keepers.a", want: unlessNever(Replacement)},
		"by no path":                 {ledger: made(), change: change(runner.Replace, small), auto: "keepers", want: unlessNever(Replacement)},
		"by a taint as well":         {ledger: made(), change: change(runner.Replace, small.WithTaint(true), "keepers"), auto: "keepers", want: unlessNever(Replacement)},
		"by a request as well":       {ledger: made(), change: with(replace, func(c *Change) { c.Requested = true }), auto: "keepers", want: unlessNever(Replacement)},

		"an approved path, adopted": {ledger: adopted, change: replace, auto: "keepers", want: unlessNever(Replacement)},
		"an update after adopting":  {ledger: adopted, change: update, want: unlessNever(FirstChangeAfterAdoption)},
		"a create after adopting":   {ledger: adopted, change: create, want: unlessNever(FirstChangeAfterAdoption)},
		"a delete after adopting":   {ledger: adopted, change: remove, want: onlyAlways},
		"that did not match":        {ledger: unmatched, change: remove, want: unlessNever(AdoptedAndUnmatched)},
		"another object's record":   {ledger: after(made(), Claimed{UID: "other"}), change: update, want: unlessNever(FirstChangeAfterAdoption)},

		"gone":                           {ledger: made(), change: create, want: onlyAlways},
		"gone under other credentials":   {ledger: made(), change: create, place: hereAsBob, want: every(NotFoundAfterSettingsChange)},
		"gone elsewhere, and deleted":    {ledger: made(), change: removeGone, place: there, want: every(NotFoundAfterSettingsChange)},
		"gone after an update began":     {ledger: cutOff(made(), update), change: create, want: every(NotFoundAfterUpdateOrRestore)},
		"gone after a restore, deleted":  {ledger: after(made(), Restored{}), change: removeGone, want: every(NotFoundAfterUpdateOrRestore)},
		"found after a restore":          {ledger: after(made(), Restored{}), change: update, want: onlyAlways},
		"other under other credentials":  {ledger: made(), change: change(runner.Update, large), place: hereAsBob, want: onlyAlways},
		"the same elsewhere":             {ledger: made(), change: update, place: there, want: onlyAlways},
		"other elsewhere":                {ledger: made(), change: change(runner.Update, large), place: there, want: unlessNever(DifferentAfterEndpointChange)},
		"other elsewhere, since matched": {ledger: after(made(), matched(large, there, "")), change: change(runner.Delete, large), place: there, want: unlessNever(DifferentAfterEndpointChange)},
		"an older record, other here":    {ledger: older, change: change(runner.Update, large), want: onlyAlways},
		"an older record, elsewhere":     {ledger: older, change: change(runner.Update, large), place: there, want: unlessNever(DifferentAfterEndpointChange)},

		"an older record, other credentials": {ledger: older, change: update, place: hereAsBob, want: unlessNever(DifferentAfterEndpointChange)},

		"an update of what is shared":   {ledger: made(), change: with(update, func(c *Change) { c.Shared = Same }), want: every(SharedUpdate)},
		"a delete of what is shared":    {ledger: made(), change: with(remove, func(c *Change) { c.Shared = Same })},
		"a create where something is":   {ledger: blank(), change: with(create, func(c *Change) { c.Occupied = true }), want: every(AlreadyThere)},
		"and that may not be imported":  {ledger: blank(), change: with(create, func(c *Change) { c.Occupied, c.OffLimits = true, true }), want: every(AlreadyThere), final: true},
		"a create of a copied manifest": {ledger: New("uid", "lineage", nil, Requests{}, OfACopy), change: create, want: every(CopiedManifest)},

		"the finalizer was just removed":  {ledger: after(made(), FinalizerRemoved{noon.Add(-time.Minute)}), change: remove, want: every(FinalizerRemovedByHand)},
		"the finalizer went long ago":     {ledger: after(made(), FinalizerRemoved{noon.Add(-2 * time.Hour)}), change: remove, want: onlyAlways},
		"a delete of what may be shared":  {ledger: made(), change: with(remove, func(c *Change) { c.Shared = SameID }), want: every(MayBeShared)},
		"an old copy":                     {ledger: replaced, change: removeOld},
		"an old copy in use":              {ledger: replaced, change: with(removeOld, func(c *Change) { c.InUse = true }), want: every(OldCopyInUse)},
		"a create, cut off":               {ledger: cutOff(blank(), create), change: create, want: every(CreateCutOff)},
		"a replacement, cut off":          {ledger: cutOff(made(), replace), change: replace, auto: "keepers", want: every(CreateCutOff)},
		"and undone":                      {ledger: cutOff(made(), replace), change: update, want: onlyAlways},
		"one that creates first, undone":  {ledger: cutOff(made(), createFirst), change: update, want: every(CreateCutOff), final: true},
		"a delete after a cut-off create": {ledger: cutOff(blank(), create), change: removeGone, want: every(CreateCutOff), final: true},
		"a create after losing state":     {ledger: lost, change: create, want: every(RecordMissing)},
		"a delete after losing state":     {ledger: lost, change: removeGone, want: every(RecordMissing), final: true},
	} {
		if c.place.settings == "" {
			c.place = here
		}
		plan := planOf(c.change, c.place)
		if c.change.Address.OldCopy != "" {
			plan.Goal, plan.Found[Current] = Retire, large
		}
		for i, approval := range []v1alpha1.Approval{v1alpha1.ApprovalOnReplace, v1alpha1.ApprovalAlways, v1alpha1.ApprovalNever} {
			policy := Policy{RequireApproval: approval}
			if c.auto != "" {
				policy.AutoApprove = paths(c.auto)
			}
			if c.change.Action == runner.Delete {
				policy.DeletedAt = noon
			}
			holds, approvable := holdsOf(c.ledger, plan, policy)
			got := pass
			if len(holds) > 0 {
				got = holds[0].Cause
			}
			if got != c.want[i] {
				t.Errorf("%s under %s: held for the cause %q, want %q", name, approval, got, c.want[i])
			}
			if got != pass && approvable == c.final {
				t.Errorf("%s under %s: an approval does not do what it should", name, approval)
			}
		}
	}
}

func TestARestoredRecordChangesNothingUnaskedWhileItsRevisionIsAnOldOne(t *testing.T) {
	restored, never := after(made(), Restored{}), Policy{RequireApproval: v1alpha1.ApprovalNever}
	check, update := planOf(change(runner.NoOp, small), here), planOf(change(runner.Update, small), here)
	for _, behind := range []bool{true, false} {
		check.Behind, update.Behind = behind, behind
		holds, approvable := holdsOf(after(restored, Refreshed{check}), update, never)
		if held := len(holds) == 1 && holds[0].Cause == RestoredOnOldRevision && approvable; held != behind {
			t.Errorf("with behind %t, the holds are %v", behind, holds)
		}
	}
}

func TestAPlansIDNeverComesBack(t *testing.T) {
	first := made().After(Held{Digest: "x"})
	if again := first.After(Held{Digest: "x"}); again.PlanID() != first.PlanID() {
		t.Error("the id of a plan that still waits has changed")
	}
	for name, e := range map[string]Event{
		"another plan": Held{Digest: "y"}, "an apply": Began{Plan: planOf(change(runner.Update, small), here)}, "a match": matched(small, here, ""),
		"a restore": Restored{Now: noon}, "a new object": Claimed{UID: "other"}, "an import": Imported{Found: Instances{Current: large}},
	} {
		if after(first, e, Held{Digest: "x"}).PlanID() == first.PlanID() {
			t.Errorf("the id outlives %s", name)
		}
	}
}

func TestARetainedRecordGoesOnOnlyWithItsOwnArguments(t *testing.T) {
	for arguments, want := range map[string]int{"arguments": 0, "other": 1} {
		l := after(made(), Retained{}, Claimed{UID: "next", ArgumentsDigest: arguments})
		if holds := Decide(l, planOf(change(runner.Update, small), here), Policy{}); len(holds) != want {
			t.Errorf("with the %s, the holds are %v", arguments, holds)
		}
	}
}

func TestOnMissingHoldsOnlyWhatHasVanished(t *testing.T) {
	policy, create := Policy{RequireApproval: v1alpha1.ApprovalNever, OnMissing: v1alpha1.OnMissingHold}, planOf(change(runner.Create, nil), here)
	if holds := Decide(made(), create, policy); len(holds) != 1 || holds[0].Cause != Missing || !Approvable(create, holds) {
		t.Errorf("the holds are %v", holds)
	}
	if holds := Decide(blank(), create, policy); len(holds) != 0 {
		t.Errorf("a first create has the holds %v", holds)
	}
}
