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
	here      = Place{settings: "here as ann", endpoint: "here", server: "here", formerEndpoint: "here, of old"}
	hereAsBob = Place{settings: "here as bob", endpoint: "here", server: "here", formerEndpoint: "here, of old"}
	there     = Place{settings: "there", endpoint: "there", server: "there", formerEndpoint: "there, of old"}
	noon      = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

	small, large = resource{ID: "a"}.instance(), resource{ID: "a", Size: 1}.instance()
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

func blank() Ledger { return New("uid", "lineage", []byte("key"), Requests{}, false) }

func change(action runner.Action, found *tfstate.Instance, forcing ...string) Change {
	return Change{Address: Current, Action: action, Found: found, Forcing: paths(forcing...)}
}

func began(c Change) Began {
	return Began{Plan: Plan{here, []Change{c}}, IntentID: "intent", Now: noon}
}

// made is the ledger of a resource that LOTA has created here.
func made() Ledger {
	create := change(runner.Create, nil)
	return after(blank(), began(create), Ended{Change: create, Place: here, ArgumentsDigest: "arguments", Result: runner.Result{Outcome: runner.Done, State: small, Created: true}})
}

func TestEachCaseUnderEachPolicy(t *testing.T) {
	const pass = Cause(0)
	with := func(c Change, edit func(*Change)) Change {
		edit(&c)
		return c
	}
	var (
		create, update, replace = change(runner.Create, nil), change(runner.Update, small), change(runner.Replace, small, "keepers.a")
		remove, removeGone      = change(runner.Delete, small), change(runner.Delete, nil)
		createFirst             = with(replace, func(c *Change) { c.CreateFirst = true })

		unmatched = after(blank(), Imported{Instance: small, Place: here})
		adopted   = after(unmatched, Matched{Instance: small, Place: here, ArgumentsDigest: "arguments"})
		lost      = New("uid", "lineage", nil, Requests{}, true)
		replaced  = after(made(), began(createFirst), Ended{Change: createFirst, Place: here, Result: runner.Result{Outcome: runner.Done, State: large, Created: true}})
		removeOld = with(remove, func(c *Change) { c.Address = replaced.OldCopies()[0] })
		// As the first release left it.
		older = Open(Facts{Sighting: Sighting{SettingsDigest: here.settings, FormerEndpointDigest: here.formerEndpoint}}, Instances{Current: small})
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
		"gone after an update began":     {ledger: after(made(), began(update)), change: create, want: every(NotFoundAfterUpdateOrRestore)},
		"gone after a restore, deleted":  {ledger: after(made(), Restored{}), change: removeGone, want: every(NotFoundAfterUpdateOrRestore)},
		"found after a restore":          {ledger: after(made(), Restored{}), change: update, want: onlyAlways},
		"other under other credentials":  {ledger: made(), change: change(runner.Update, large), place: hereAsBob, want: onlyAlways},
		"the same elsewhere":             {ledger: made(), change: update, place: there, want: onlyAlways},
		"other elsewhere":                {ledger: made(), change: change(runner.Update, large), place: there, want: unlessNever(DifferentAfterEndpointChange)},
		"other elsewhere, since matched": {ledger: after(made(), Matched{Instance: large, Place: there}), change: change(runner.Delete, large), place: there, want: unlessNever(DifferentAfterEndpointChange)},
		"an older record, other here":    {ledger: older, change: change(runner.Update, large), want: onlyAlways},
		"an older record, elsewhere":     {ledger: older, change: change(runner.Update, large), place: there, want: unlessNever(DifferentAfterEndpointChange)},

		"the finalizer was just removed":  {ledger: after(made(), FinalizerRemoved{noon.Add(-time.Minute)}), change: remove, want: every(FinalizerRemovedByHand)},
		"the finalizer went long ago":     {ledger: after(made(), FinalizerRemoved{noon.Add(-2 * time.Hour)}), change: remove, want: onlyAlways},
		"a delete of what may be shared":  {ledger: made(), change: with(remove, func(c *Change) { c.MayBeShared = true }), want: every(MayBeShared)},
		"an old copy":                     {ledger: replaced, change: removeOld},
		"an old copy in use":              {ledger: replaced, change: with(removeOld, func(c *Change) { c.InUse = true }), want: every(OldCopyInUse)},
		"a create, cut off":               {ledger: after(blank(), began(create)), change: create, want: every(CreateCutOff)},
		"a replacement, cut off":          {ledger: after(made(), began(replace)), change: replace, auto: "keepers", want: every(CreateCutOff)},
		"and undone":                      {ledger: after(made(), began(replace)), change: update, want: onlyAlways},
		"one that creates first, undone":  {ledger: after(made(), began(createFirst)), change: update, want: every(CreateCutOff), final: true},
		"a delete after a cut-off create": {ledger: after(blank(), began(create)), change: removeGone, want: every(CreateCutOff), final: true},
		"a create after losing state":     {ledger: lost, change: create, want: every(RecordMissing)},
		"a delete after losing state":     {ledger: lost, change: removeGone, want: every(RecordMissing), final: true},
	} {
		plan := Plan{Place: c.place, Changes: []Change{c.change}}
		if c.place == (Place{}) {
			plan.Place = here
		}
		for i, approval := range []v1alpha1.Approval{v1alpha1.ApprovalOnReplace, v1alpha1.ApprovalAlways, v1alpha1.ApprovalNever} {
			policy := Policy{RequireApproval: approval}
			if c.auto != "" {
				policy.AutoApprove = paths(c.auto)
			}
			if c.change.Action == runner.Delete {
				policy.DeletedAt = noon
			}
			holds, got := Decide(c.ledger.After(Refreshed{plan}), plan, policy), pass
			if len(holds) > 0 {
				got = holds[0].Cause
			}
			if got != c.want[i] {
				t.Errorf("%s under %s: held for the cause %d, want %d", name, approval, got, c.want[i])
			}
			if got != pass && (Approved(holds, "id", " id\r\n") == c.final || Approved(holds, "id", "other")) {
				t.Errorf("%s under %s: an approval does not do what it should", name, approval)
			}
		}
	}
}

func TestAPlansIDNeverComesBack(t *testing.T) {
	first := made().After(Held{Digest: "x"})
	if again := first.After(Held{Digest: "x"}); again.PlanID() != first.PlanID() {
		t.Error("the id of a plan that still waits has changed")
	}
	for name, e := range map[string]Event{
		"another plan": Held{Digest: "y"}, "an apply": began(change(runner.Update, small)), "a match": Matched{Instance: small, Place: here},
		"a restore": Restored{Now: noon}, "a new object": Claimed{UID: "other"}, "an import": Imported{Instance: large},
	} {
		if after(first, e, Held{Digest: "x"}).PlanID() == first.PlanID() {
			t.Errorf("the id outlives %s", name)
		}
	}
}

func TestARetainedRecordGoesOnOnlyWithItsOwnArguments(t *testing.T) {
	for arguments, want := range map[string]int{"arguments": 0, "other": 1} {
		l := after(made(), Retained{}, Claimed{UID: "next", ArgumentsDigest: arguments})
		if holds := Decide(l, Plan{here, []Change{change(runner.Update, small)}}, Policy{}); len(holds) != want {
			t.Errorf("with the %s, the holds are %v", arguments, holds)
		}
	}
}

func TestOnMissingHoldsOnlyWhatHasVanished(t *testing.T) {
	policy, create := Policy{RequireApproval: v1alpha1.ApprovalNever, OnMissing: v1alpha1.OnMissingHold}, Plan{here, []Change{change(runner.Create, nil)}}
	if holds := Decide(made(), create, policy); len(holds) != 1 || holds[0].Cause != Missing || !holds[0].Approvable {
		t.Errorf("the holds are %v", holds)
	}
	if holds := Decide(blank(), create, policy); len(holds) != 0 {
		t.Errorf("a first create has the holds %v", holds)
	}
}
