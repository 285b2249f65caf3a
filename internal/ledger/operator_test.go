package ledger

import (
	"fmt"
	"reflect"
	"strconv"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/tfstate"
)

// This file is a model of the object controller. It takes the same steps in the same
// order, decides nothing itself, and can meet one fault at any of them.

// transition is Ledger.After, or a version of it with a fix taken out.
type transition func(Ledger, Event) Ledger

// pass is one run of the operator.
type pass struct {
	*world
	after  transition
	ledger Ledger
	place  Place
	// approved is the hold that a person has lifted for the change at hand.
	approved Cause

	// luck counts down the faults that could have happened. The one at which it reaches zero does.
	luck  int
	fault string
	// broken is the promise that this pass has broken.
	broken string
}

// ended is what a pass panics with to stop where it is.
type ended struct{}

// operate runs the operator once. With luck 0 nothing goes wrong.
func operate(w *world, after transition, luck int) (p *pass) {
	p = &pass{world: w, after: after, luck: luck}
	defer func() {
		if cause := recover(); cause != nil && cause != (ended{}) {
			panic(cause)
		}
	}()
	if p.load(); w.Deleted {
		p.dispose()
	} else {
		p.converge()
	}
	return p
}

func (p *pass) stop(status report) {
	p.Status = status
	panic(ended{})
}

func (p *pass) meets(fault string) bool {
	if p.luck--; p.luck == 0 {
		p.fault = fault
	}
	return p.luck == 0
}

func (p *pass) mayCrash(when string) {
	if p.meets("crash " + when) {
		panic(ended{})
	}
}

func (p *pass) note(e Event) { p.ledger = p.after(p.ledger, e) }

func (p *pass) load() {
	if p.Record == nil {
		lineage := strconv.Itoa(p.Serials + 1)
		p.ledger = New("uid", lineage, []byte(lineage), p.Requests, p.Lineage != "")
	} else if p.ledger = p.Record.ledger; p.Restored {
		p.note(Restored{Requests: p.Requests, Now: p.now()})
	}
	p.place = Place{settings: "settings", endpoint: "endpoint", server: "server"}
}

func (p *pass) save(what string) {
	next := &stored{Open(p.ledger.facts, p.ledger.instances)}
	if reflect.DeepEqual(next, p.Record) {
		return
	}
	if p.mayCrash("before saving " + what); p.Record == nil {
		p.serial() // its lineage is used up
	}
	p.Record, p.Restored = next, false
}

func (p *pass) mark(lineage string) {
	if p.Lineage != lineage {
		p.mayCrash("before marking the object")
		p.Lineage = lineage
	}
}

func (p *pass) arguments() string { return p.Zone + strconv.Itoa(p.Size) }

func (p *pass) converge() {
	if p.Record != nil {
		p.note(Claimed{UID: "uid", Lineage: p.Lineage, Requests: p.Requests})
		p.note(Requested{p.Requests})
		p.save("requests")
		p.mark(p.ledger.facts.Lineage)
	}
	p.findResource()
	c := p.plan()
	if !MayCreate(c.Action, p.Requests.Import != "") {
		p.importResource()
		if c = p.plan(); c.Action == runner.Create {
			p.stop(report{ImportFails: true})
		}
	}
	if p.gate(c); c.Action == runner.NoOp {
		p.note(Matched{Instance: c.Found, Place: p.place, ArgumentsDigest: p.arguments(), Requests: p.Requests})
		p.save("a match")
	} else {
		p.apply(c)
	}
	for _, at := range p.ledger.OldCopies() {
		p.destroy(at)
	}
	p.stop(report{Ready: true})
}

func (p *pass) read(id string) *tfstate.Instance {
	if r := p.find(id); r != nil {
		return r.instance()
	}
	return nil
}

func (p *pass) findResource() {
	step := p.ledger.Next(p.Requests, p.place, p.now())
	if step.Look != nil && step.Wait > 0 {
		p.stop(report{})
	}
	if step.Look != nil && !p.meets("a look that fails") {
		p.note(Looked{Found: p.read(step.Look.ID), Place: p.place, Now: p.now()})
		p.save("a look")
		if step = p.ledger.Next(p.Requests, p.place, p.now()); step.Look != nil {
			p.stop(report{})
		}
	}
	if step.Import || step.ImportIfChanged && p.Requests.Import != p.ledger.facts.ImportClaim {
		p.importResource()
	}
}

func (p *pass) importResource() {
	found := p.read(p.Requests.Import)
	if found == nil {
		p.stop(report{ImportFails: true})
	}
	p.note(Imported{Instance: found, Place: p.place, Claim: p.Requests.Import, Requests: p.Requests, ToDestroy: p.Deleted, Now: p.now()})
	p.save("an import")
	p.mark(p.ledger.facts.Lineage)
}

func (p *pass) refresh(at Address) Change {
	instance := p.ledger.Instance(at)
	return Change{Address: at, Found: p.read(instance.ID()).WithTaint(instance.Tainted())}
}

func (p *pass) planOf(c Change) Plan { return Plan{Place: p.place, Changes: []Change{c}} }

func (p *pass) plan() Change {
	c, r := p.refresh(Current), p.find(p.ledger.State().ID())
	switch c.Requested = r != nil && p.ledger.WantsReplacement(p.Requests); {
	case r == nil:
		c.Action = runner.Create
	case r.Zone != p.Zone:
		c.Action, c.Forcing = runner.Replace, []document.Path{document.Path{}.Key("zone")}
	case c.Requested || c.Found.Tainted():
		c.Action = runner.Replace
	case r.Size != p.Size:
		c.Action = runner.Update
	default:
		c.Action = runner.NoOp
	}
	c.CreateFirst = p.CreateBeforeDestroy && CreatesFirst(c)
	p.note(Refreshed{p.planOf(c)})
	return c
}

func (p *pass) gate(c Change) {
	policy := Policy{RequireApproval: p.RequireApproval}
	if p.Deleted {
		policy.DeletedAt = p.now()
	}
	holds := Decide(p.ledger, p.planOf(c), policy)
	if p.approved = 0; len(holds) == 0 {
		return
	}
	status := report{Hold: holds[0].Cause}
	if status.Hold == MayBeShared {
		status.Forget = c.Address.OldCopy
	}
	if !holds[0].Approvable {
		if intent := p.ledger.facts.Intent; intent != nil && intent.BeforeDestroy {
			status.Forget = intent.Key()
		}
		p.stop(status)
	}
	content := fmt.Sprint(status.Hold, c.Address, c.Action, c.Requested, p.ledger.Instance(c.Address).ID(), p.arguments())
	if status.PlanID = content + p.Lineage; p.Record != nil {
		p.note(Held{Plan: p.planOf(c), Digest: content})
		status.PlanID = p.ledger.PlanID()
	}
	if Approved(holds, status.PlanID, p.Approve) {
		if p.approved = status.Hold; saysLook(status.Hold) {
			p.writeOff()
		}
		return
	}
	if p.Record != nil {
		p.save("a plan")
	}
	p.stop(status)
}

func (p *pass) apply(c Change) {
	began := Began{Plan: p.planOf(c), Requests: p.Requests, Now: p.now()}
	if c.Action.Creates() {
		if began.IntentID = strconv.Itoa(p.Serials + 1); p.Named {
			began.Expected, began.AtExpected = &runner.Locator{ID: p.Zone}, p.read(p.Zone)
		}
	}
	strays := len(p.strays())
	p.note(began)
	if p.save("an intent"); c.Action.Creates() {
		p.serial()
	}
	p.mark(p.ledger.facts.Lineage)
	if c.Action.Creates() && strays > 0 {
		p.broken = "a second resource was created, with no answer about the first and no approval"
	}
	result, nameTaken := p.provide(c)
	p.note(Ended{
		Change: c, Place: p.place, Result: result, ArgumentsDigest: p.arguments(), Requests: p.Requests, Now: p.now(), Attempted: []string{"size"},
	})
	if p.save("a result"); result.Outcome != runner.Done {
		p.stop(report{NameTaken: nameTaken})
	}
}

// provide is the engine and the provider.
func (p *pass) provide(c Change) (result runner.Result, nameTaken bool) {
	r := p.find(c.Found.ID())
	switch {
	case c.Action == runner.Update:
		return p.update(r), false
	case c.CreateFirst:
		r.MayEnd = p.mayDestroy(r, c)
		return p.create()
	case c.Action == runner.Create:
		return p.create()
	}
	if !p.mayDestroy(r, c) {
		p.broken = "a resource was destroyed that neither the policy nor a person allowed to be"
	}
	switch {
	case p.meets("a destroy that is refused"):
		return runner.Result{Outcome: runner.Refused, State: c.Found}, false
	case p.meets("a destroy that is cut off before it acts"):
		return runner.Result{Outcome: runner.Unknown, State: c.Found}, false
	}
	if p.remove(r.Serial); p.meets("a destroy that is cut off after it acts") {
		return runner.Result{Outcome: runner.Unknown, State: c.Found}, false
	}
	if c.Action == runner.Delete {
		return runner.Result{Outcome: runner.Done, Destroyed: true}, false
	}
	p.mayCrash("between a destroy and a create")
	if result, nameTaken = p.create(); result.Outcome == runner.Refused {
		result.Outcome = runner.Partial
	}
	result.Destroyed = true
	return result, nameTaken
}

// mayDestroy is the promise, told from what the person has said and not from the ledger.
func (p *pass) mayDestroy(r *resource, c Change) bool {
	switch {
	case p.approved != 0 || p.Deleted:
		return true
	case c.Address != Current:
		return r != p.current() && (r.MayEnd || p.RequireApproval == v1alpha1.ApprovalNever)
	default:
		return p.RequireApproval == v1alpha1.ApprovalNever && (r.Zone != p.Zone || c.Found.Tainted() || p.Asked)
	}
}

func (p *pass) update(r *resource) runner.Result {
	wanted := *r
	switch wanted.Size = p.Size; {
	case p.meets("an update that is rolled back, and reported as made"):
		return runner.Result{Outcome: runner.Partial, State: wanted.instance()}
	case p.meets("an update that is cut off before it acts"):
		return runner.Result{Outcome: runner.Unknown, State: r.instance()}
	}
	before := r.instance()
	if *r = wanted; p.meets("an update that is cut off after it acts") {
		return runner.Result{Outcome: runner.Unknown, State: before}
	}
	return runner.Result{Outcome: runner.Done, State: r.instance()}
}

func (p *pass) create() (result runner.Result, nameTaken bool) {
	r := resource{Serial: p.Serials, ID: "id-" + strconv.Itoa(p.Serials), Zone: p.Zone, Size: p.Size}
	if p.Named {
		r.ID = p.Zone
	}
	for _, other := range p.Resources {
		nameTaken = nameTaken || other.ID == r.ID
	}
	switch {
	case nameTaken || p.meets("a create that is refused"):
		return runner.Result{Outcome: runner.Refused}, nameTaken
	case p.meets("a create that is cut off before it acts"):
		return runner.Result{Outcome: runner.Unknown}, false
	}
	r.Unlisted = p.meets("a create that is cut off, and acts later")
	switch p.Resources = append(p.Resources, r); {
	case r.Unlisted || p.meets("a create that is cut off after it acts"):
		return runner.Result{Outcome: runner.Unknown}, false
	case p.meets("a create that fails half-way"):
		return runner.Result{Outcome: runner.Partial, State: r.instance().WithTaint(true), Created: true}, false
	default:
		return runner.Result{Outcome: runner.Done, State: r.instance(), Created: true}, false
	}
}

func (p *pass) destroy(at Address) {
	c := p.refresh(at)
	c.Action = runner.Delete
	if old, current := p.ledger.Instance(at), p.ledger.State(); at != Current && !p.Deleted && sameName(old, current) {
		if c.MayBeShared = !reflect.DeepEqual(old.Attributes, current.Attributes); !c.MayBeShared {
			p.note(Gone{at})
			p.save("a release")
			return
		}
	}
	if p.note(Refreshed{p.planOf(c)}); p.ledger.MayHaveMoved(c) && p.ledger.NamesAnew(p.Requests) && p.find(p.Requests.Import) != nil {
		p.importResource()
		p.destroy(at)
		return
	}
	switch p.gate(c); {
	case c.Found != nil:
		p.apply(c)
	case at != Current:
		p.note(Gone{at})
		p.save("an old copy's end")
	}
}

func (p *pass) dispose() {
	if OnDelete(p.ledger, DeleteFacts{OnDelete: v1alpha1.OnDeleteDestroy}) == Destroy {
		p.note(Requested{p.Requests})
		p.findResource()
		for _, at := range append(p.ledger.OldCopies(), Current) {
			p.destroy(at)
		}
	}
	p.mark("")
	p.mayCrash("before deleting the record")
	p.Record = nil
	p.mayCrash("before removing the finalizer")
	p.Gone = true
}
