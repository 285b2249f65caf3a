package ledger

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/tfstate"
)

// This file is a model of all that is outside the operator: the resources, one object, its record, and a person.

// resource is what a provider keeps. A change of Zone replaces it, and one of Size does not.
type resource struct {
	// Serial tells it from every other, even one of the same ID.
	Serial   int
	ID, Zone string
	Size     int
	// Unlisted is a resource whose create is still on its way.
	Unlisted bool
	// WrittenOff says that a person has taken the answer for it, and MayEnd that its replacement was allowed.
	WrittenOff, MayEnd bool
}

func (r resource) instance() *tfstate.Instance {
	return &tfstate.Instance{Attributes: fmt.Appendf(nil, `{"id":%q,"size":%d,"zone":%q}`, r.ID, r.Size, r.Zone)}
}

// report is an object's status. The zero value is one that has none yet.
type report struct {
	Ready bool
	// Hold, with its plan's id if it can be approved, and the value that the forget annotation would take.
	Hold           Cause
	PlanID, Forget string
	// NameTaken and ImportFails are the failures that need a person.
	NameTaken, ImportFails bool
}

// stored is a record. It is never changed in place.
type stored struct{ ledger Ledger }

func (s stored) MarshalJSON() ([]byte, error) {
	instances := map[string]*tfstate.Instance{}
	for at, instance := range s.ledger.instances {
		instances[at.OldCopy] = instance
	}
	return json.Marshal(struct {
		Facts
		Instances map[string]*tfstate.Instance
	}{s.ledger.facts, instances})
}

// world is a value. Two with equal JSON have the same future.
type world struct {
	// Named says that a resource's id is its zone, and so known beforehand. Otherwise each gets a new one.
	Named     bool
	Resources []resource
	Clock     time.Duration
	// Serials is where unique values come from.
	Serials int

	Zone                string
	Size                int
	CreateBeforeDestroy bool
	RequireApproval     v1alpha1.Approval
	Requests            Requests
	Approve, Lineage    string
	Deleted, Gone       bool
	Status              report

	Record, Backup *stored
	// Restored says that the record is a copy, and has not been written since.
	Restored bool

	// Asked holds from a replace request until the object is Ready, and ToReplace is the serial that it was about.
	Asked     bool
	ToReplace int
}

func (w *world) now() time.Time { return time.Unix(1e9, 0).UTC().Add(w.Clock) }

func (w *world) serial() int {
	w.Serials++
	return w.Serials
}

// find returns the resource that a provider finds by an id, or nil.
func (w *world) find(id string) *resource {
	for i := range w.Resources {
		if r := &w.Resources[i]; r.ID == id && !r.Unlisted {
			return r
		}
	}
	return nil
}

func (w *world) remove(serial int) {
	w.Resources = slices.DeleteFunc(w.Resources, func(r resource) bool { return r.Serial == serial })
}

// current returns the resource that the record has as its current one, or nil.
func (w *world) current() *resource {
	if w.Record == nil {
		return nil
	}
	return w.find(w.Record.ledger.State().ID())
}

// strays returns the resources that LOTA has made, and must answer for, and that no state has.
func (w *world) strays() (strays []*resource) {
	for i := range w.Resources {
		r, known := &w.Resources[i], false
		if w.Record != nil {
			for _, instance := range w.Record.ledger.instances {
				known = known || instance.ID() == r.ID
			}
		}
		if !known && !r.WrittenOff {
			strays = append(strays, r)
		}
	}
	return strays
}

// writeOff is what a person does by overruling a hold that has told them to look for a resource.
func (w *world) writeOff() {
	for _, r := range w.strays() {
		r.WrittenOff = true
	}
	for i, r := range w.Resources {
		w.Resources[i].WrittenOff = r.WrittenOff || r.Unlisted
	}
}

func saysLook(c Cause) bool {
	return c == CreateCutOff || c == RecordMissing || c == NotFoundAfterUpdateOrRestore
}

// happening is something that comes from outside. It reports whether it was possible.
type happening struct {
	name   string
	happen func(*world) bool
}

var happenings = []happening{
	{"edit in place", func(w *world) bool { w.Size = 1 - w.Size; return !w.Deleted }},
	{"edit that replaces", func(w *world) bool { w.Zone = map[string]string{"a": "b", "b": "a"}[w.Zone]; return !w.Deleted }},
	{"ask for a replacement", (*world).askForReplacement},
	{"approve", (*world).approve},
	{"adopt", (*world).adopt},
	{"forget", (*world).forget},
	{"delete", func(w *world) bool {
		was := w.Deleted
		w.Deleted, w.Gone = true, w.Lineage == "" // with no finalizer it goes at once
		return !was
	}},
	{"resource changes", func(w *world) bool {
		r := w.current()
		if r != nil {
			r.Size = 1 - r.Size
		}
		return r != nil
	}},
	{"resource vanishes", func(w *world) bool {
		r := w.current()
		if r != nil {
			w.remove(r.Serial)
		}
		return r != nil
	}},
	{"time passes", (*world).wait},
	{"back up", func(w *world) bool { w.Backup = w.Record; return w.Record != nil }},
	{"restore", (*world).restore},
	{"lose the record", func(w *world) bool {
		had := w.Record != nil
		if w.Record, w.Restored, w.ToReplace = nil, false, 0; w.Requests.Import != "" { // the id names one resource, and nothing tells of others
			w.writeOff()
		}
		return had
	}},
}

func (w *world) askForReplacement() bool {
	w.Requests.Replace, w.Asked = strconv.Itoa(w.serial()), true
	// A request that comes before a restore has been noticed cannot be told from one that was acted on after the backup.
	if r := w.current(); r != nil && !w.Restored {
		w.ToReplace = r.Serial
	}
	return !w.Deleted
}

func (w *world) approve() bool {
	// In this world two that may be one are one, as a person can tell.
	if w.Status.PlanID == "" || w.Status.PlanID == w.Approve || w.Status.Hold == MayBeShared {
		return false
	}
	w.Approve = w.Status.PlanID
	return true
}

// adopt names the newest resource that a person finds, and leaves any others to that person.
func (w *world) adopt() bool {
	strays := w.strays()
	if len(strays) == 0 || !saysLook(w.Status.Hold) || strays[len(strays)-1].Unlisted {
		return false
	}
	newest := strays[len(strays)-1]
	w.writeOff()
	w.Requests.Import, newest.WrittenOff = newest.ID, false
	return true
}

func (w *world) forget() bool {
	if w.Status.Forget == "" || w.Requests.Forget == w.Status.Forget {
		return false
	}
	if w.Requests.Forget = w.Status.Forget; saysLook(w.Status.Hold) {
		w.writeOff()
	}
	return true
}

func (w *world) wait() bool {
	waited := w.Record != nil && w.Record.ledger.facts.Intent != nil
	for i := range w.Resources {
		waited, w.Resources[i].Unlisted = waited || w.Resources[i].Unlisted, false
	}
	w.Clock += LookInterval
	return waited
}

func (w *world) restore() bool {
	if w.Backup == nil {
		return false
	}
	w.Record, w.Restored, w.ToReplace, w.Clock = w.Backup, true, 0, w.Clock+time.Millisecond
	// If all is as the backup has it, or is about to be, nothing can tell of what was made later.
	if id := w.Record.ledger.State().ID(); slices.ContainsFunc(w.Resources, func(r resource) bool { return r.ID == id }) {
		w.writeOff()
	}
	return true
}

// followAdvice does what the status says, as a person who looks before answering.
func (w *world) followAdvice() {
	w.wait()
	switch {
	case w.Status.ImportFails:
		w.Requests.Import = ""
	case w.Status.NameTaken && w.current() == nil:
		w.Requests.Import, w.find(w.Zone).WrittenOff, w.ToReplace = w.Zone, false, 0
	case w.Status.NameTaken && len(w.Record.ledger.facts.OldCopies) > 0 && w.Zone != w.current().Zone:
		w.Zone = w.current().Zone
	case w.Status.NameTaken:
		w.CreateBeforeDestroy = false
	case w.adopt(), w.forget(), w.approve():
	case w.Deleted && saysLook(w.Status.Hold): // there is nothing, and onDelete: Orphan lets the object go
		w.Gone = len(w.strays()) == 0 && w.current() == nil
	}
}
