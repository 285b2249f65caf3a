package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/go-logr/logr"

	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/ownership"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/subject"
	"github.com/lota-operator/lota/internal/tfstate"
)

// withHolders asks who else holds each resource that a plan updates, replaces or destroys. What
// another keeps is taken out of the state, and the rest is planned again. With an error, no plan is left open.
func (j job) withHolders(ctx context.Context, planned subject.Plan, f findings) (plan, error) {
	changes, err := j.shared(ctx, planned.Plan, f.record)
	p := plan{Plan: planned}
	if p.Changes = changes; err == nil && !p.Has(ledger.Change.Releases) {
		return p, nil
	}
	var details map[ledger.Address]subject.Detail
	if err == nil {
		details, err = p.cheapDetails(ctx)
	}
	if p.Discard(); err != nil {
		return p, err
	}
	released := slices.DeleteFunc(slices.Clone(changes), func(c ledger.Change) bool { return !c.Releases() })
	f.record = f.record.With(ledger.Released{Plan: p.Plan.Plan, Requests: j.requests()})
	if planned, _, err = j.ask(ctx, p.Goal, f); err != nil {
		return p, err
	}
	if planned.Changes, err = j.shared(ctx, planned.Plan, f.record); err != nil || planned.Has(ledger.Change.Releases) {
		planned.Discard()
		return p, cmp.Or(err, problem.ErrStale)
	}
	p = plan{Plan: planned, replaced: map[ledger.Address]subject.Detail{}}
	for _, c := range released {
		// The create that takes the place of a replacement is judged as that replacement.
		p.Changes = slices.DeleteFunc(p.Changes, func(other ledger.Change) bool { return other.Address == c.Address })
		if c.KeepsOld = false; c.Action == runner.Replace {
			p.replaced[c.Address] = details[c.Address]
		}
		p.Changes = append(p.Changes, c)
	}
	return p, nil
}

// shared returns a plan's changes, each with the closest other holder of its resource.
func (j job) shared(ctx context.Context, p ledger.Plan, record state.Record) ([]ledger.Change, error) {
	changes, staying := slices.Clone(p.Changes), stayingByName(p)
	for i, c := range changes {
		q, asks := j.questionOf(c, p.Place, record)
		if !asks {
			continue
		}
		holder, err := j.assessor.Owners.Closest(ctx, q)
		if err != nil {
			return nil, err
		}
		changes[i].Shared, changes[i].Holder = holder.Likeness, holder.Key.String()
		// An old copy can be the very resource that its successor is.
		q.TakenOver = q.TakenOver || c.Address.OldCopy != ""
		for _, own := range staying[state.NameOf(q.Instance)] {
			if c.Action == runner.Update || own.Of.TypeName != q.Instance.Of.TypeName || own.Of.Alias != q.Instance.Of.Alias {
				continue
			}
			if likeness := ownership.Compare(ctx, q, own); likeness > changes[i].Shared {
				changes[i].Shared, changes[i].Holder = likeness, j.key().String()
			}
		}
	}
	return changes, nil
}

// questionOf returns who else would keep a change's resource, if that matters. It goes by the stored instance, as the others' records do.
func (j job) questionOf(c ledger.Change, place ledger.Place, record state.Record) (q ownership.Question, asks bool) {
	if c.Found == nil || c.Action != runner.Update && !c.Action.Destroys() {
		return q, false
	}
	q = ownership.Question{Type: j.subject.TypeOf(c.Found), Instance: cmp.Or(record.Instance(c.Stored()), c.Found), TakenOver: record.Facts().WasTakenOver(c.Stored()), KeepersOnly: true}
	if q.Type != nil {
		name := q.Type.Provider.Binding.Name
		q.MadeOn = place.Reached[name]
		q.MadeOn.Server = record.MadeOn(c.Stored(), name)
	}
	return q, q.Type != nil
}

// stayingByName returns the instances that a plan leaves in use.
func stayingByName(p ledger.Plan) map[string][]*tfstate.Instance {
	ends, staying := map[ledger.Address]bool{}, map[string][]*tfstate.Instance{}
	for _, c := range p.Changes {
		ends[c.Address] = c.Action.Destroys()
	}
	for at, instance := range p.Found {
		if at.OldCopy == "" && !ends[at] {
			staying[state.NameOf(instance)] = append(staying[state.NameOf(instance)], instance)
		}
	}
	return staying
}

// releases returns what is said of the resources that a plan leaves to others, or "".
func (p plan) releases() string {
	var sentences []string
	for _, c := range p.Changes {
		if c.Releases() && len(sentences) < problem.MostNamed {
			sentences = append(sentences, cmp.Or(nameOf(c.Address), "The resource")+" is not destroyed, because "+c.Holder+" has it too.")
		}
	}
	return strings.Join(sentences, " ")
}

// mostFailedLooks is how often a create is put off for its look. Some providers fail, or crash, on an id that names nothing.
const mostFailedLooks = 3

// withOccupants looks at each place where a create is known to put its resource.
func (j job) withOccupants(ctx context.Context, p plan, f findings) (plan, findings, error) {
	p.Changes = slices.Clone(p.Changes)
	for i, c := range p.Changes {
		for _, d := range p.Destinations[c.Address] {
			// What is found there after a crash is taken over, so a place of the object's own choosing counts as an import.
			if d.OwnChoice && j.judge.checkID(d.Type.Schema.Name, d.ID) != nil {
				continue
			}
			found, err := d.Type.Find(ctx, d.Locator)
			_, unanswered := errors.AsType[runner.Unanswered](err)
			_, refused := errors.AsType[runner.Unimportable](err)
			if (unanswered || err != nil && !refused && d.ID != "") && f.memory.failedLooks < mostFailedLooks {
				f.memory.failedLooks++
				return p, f, subject.PlanFailed(ctx, "Looking where the resource will be", err)
			}
			if f.memory.failedLooks = 0; err == nil {
				c = j.withOccupant(ctx, c, d, found, p.Found, f.record)
			} else if d.ID != "" {
				logr.FromContextOrDiscard(ctx).Info("The expected id could not be looked at, so this create would need a person if it were cut off",
					"object", j.key().String(), "error", j.Redactor.Message(err.Error()))
			}
		}
		p.Changes[i] = c
	}
	return p, f, nil
}

// withOccupant returns a create once it is known what is at its destination. Own is the object's state.
func (j job) withOccupant(ctx context.Context, c ledger.Change, d subject.Destination, found *tfstate.Instance, own tfstate.Instances, record state.Record) ledger.Change {
	// Anything else that is there already would be mistaken for the result of this create.
	destroyedFirst := c.Destroys() && !c.KeepsOld && ledger.SameName(c.Found, found)
	if d.Recoverable && (found == nil || destroyedFirst) {
		c.Expected = &d.Locator
	}
	if found == nil || j.isOwn(ctx, d, found, own) {
		return c
	}
	c.Occupied = true
	c.OffLimits = c.OffLimits || !record.MayHaveMade(c.Address.Resource, found) && j.judge.checkImport(d.Type.Schema.Name, cmp.Or(d.ID, found.ID(), "(no id)")) != nil
	return c
}

// isOwn reports whether what is at a destination is one of the object's resources. So is a part of one, or of one
// that the object refers to: a bucket's versioning is always there, and has the bucket's name as its identity.
func (j job) isOwn(ctx context.Context, d subject.Destination, found *tfstate.Instance, own tfstate.Instances) bool {
	isPartOf := func(kind, id string) bool {
		rest, extends := strings.CutPrefix(d.Type.Schema.Kind(), kind)
		return extends && rest != "" && d.ID == "" && ledger.IsRealID(id) && id == found.ID()
	}
	for _, instance := range own {
		t := j.subject.TypeOf(instance)
		if t != nil && (t.Schema.Name == d.Type.Schema.Name && ledger.SameName(instance, found) || isPartOf(t.Schema.Kind(), instance.ID())) {
			return true
		}
	}
	for _, key := range j.Object.References() {
		if source, _ := j.assessor.Cluster.Get(ctx, key); source != nil && isPartOf(key.Kind, source.Status.ID) { // a cache that fails knows of none
			return true
		}
	}
	return false
}
