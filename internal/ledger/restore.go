package ledger

import "time"

// Restore says that a record has come from a copy, whose values may be older than those in use. It is never changed in place.
type Restore struct {
	At time.Time `json:"at"`
	// Unseen says that it has yet to be held against its object.
	Unseen bool `json:"unseen,omitempty"`
	// Outdated says that the object has seen a change which the copy lacks, or its Secret has had other values.
	Outdated bool `json:"outdated,omitempty"`
	// Compared says that nothing in the cluster has been found to be newer. Until then others get none of its values.
	Compared bool `json:"compared,omitempty"`
}

// Key is the value of the accept-restore annotation that ends it.
func (r *Restore) Key() string { return "r" + Digest(nil, r.At)[:8] }

// Restored is a record that turns out to come from a backup, which may be behind its resources and its object.
type Restored struct {
	// Unseen says that the object is not at hand, and so neither are Requests and Outdated.
	Unseen   bool
	Requests Requests
	Outdated bool
	Now      time.Time
}

func (e Restored) apply(l *Ledger) {
	l.facts.endPlanIDs(e.Now)
	l.facts.IDInDoubt, l.facts.MayLackResources, l.facts.LastLifecycle = true, true, nil
	if l.facts.Restore = (&Restore{At: e.Now, Unseen: e.Unseen, Outdated: e.Outdated}); !e.Unseen {
		l.facts.handle(e.Requests) // what was asked for since the backup must not be done again
	}
	if l.facts.Intent != nil {
		// The resource may have been made and replaced since, so an empty address proves nothing.
		intent := *l.facts.Intent
		intent.Expected, intent.Request = nil, ""
		l.facts.Intent = &intent
	}
}

// endPlanIDs ends every plan id, also those that another copy of the record has given out.
func (f *Facts) endPlanIDs(now time.Time) { f.WaitingPlan, f.PlanCounter = "", now.UnixNano() }

// Compared is a look at what a restored record would publish.
type Compared struct {
	// Generated says that it has secrets which no provider can read again, and Differs that its writeSecret has other values now.
	Generated, Differs bool
}

func (e Compared) apply(l *Ledger) {
	restore := *l.facts.Restore
	restore.Outdated = restore.Outdated || e.Differs && e.Generated // deleting the Secret does not make the copy any newer
	restore.Compared = !e.Differs && (!e.Generated || !restore.Outdated)
	if l.facts.Restore = &restore; restore.Compared && !e.Generated {
		l.facts.Restore = nil
	}
}

// MayBeOld reports whether the record has been restored, and its values must not be used until a person accepts them.
func (l Ledger) MayBeOld() bool { return l.facts.Restore != nil && !l.facts.Restore.Compared }

// Fetched is a record that has been read from the store. That has its newest version, so nothing is in doubt.
type Fetched struct {
	// FromElsewhere says that another cluster has written it.
	FromElsewhere bool
	Now           time.Time
}

func (e Fetched) apply(l *Ledger) {
	l.facts.endPlanIDs(e.Now)
	l.facts.LastLifecycle = nil
	l.facts.Inherited = (l.facts.Inherited || e.FromElsewhere) && !l.facts.Retained
}

// Lasting returns the facts without those that matter only in one cluster. A change to those is no new version in the store.
func (f Facts) Lasting() Facts {
	f.Owner, f.Inherited, f.WaitingPlan, f.PlanCounter, f.Unlocks, f.FinalizerRemovedAt, f.LastLifecycle = "", false, "", 0, false, time.Time{}, nil
	return f
}
