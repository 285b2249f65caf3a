package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
)

// Progress is all that is stored of a rollout. Where each object is, that object's record says.
// Its JSON is a released format, and its lists and maps are never changed in place.
type Progress struct {
	// Serial counts the rollouts.
	Serial int `json:"serial"`
	// These are ids of revisions. Wanted is the spec's, and To is that too unless it has been undone. Stable is the last that got through every wave.
	Wanted string `json:"wanted"`
	From   string `json:"from"`
	To     string `json:"to"`
	Stable string `json:"stable"`
	// Unpinned is the revision of the records that were last written by a release without revisions.
	Unpinned string `json:"unpinned,omitempty"`
	// Back says that To is older than what it replaces.
	Back bool `json:"back,omitempty"`

	// Wave is the index of the first one that has not ended, and Since is when the one before it did.
	Wave  int       `json:"wave"`
	Since time.Time `json:"since"`
	Done  bool      `json:"done,omitempty"`
	// WaveApproved says that Wave has had an approval. Plans that come later wait for another, and hold nothing up.
	WaveApproved bool `json:"waveApproved,omitempty"`
	// Approved has, by object, the plans that an approval of the rollout covers.
	Approved map[string]Approval `json:"approved,omitempty"`

	Paused bool `json:"paused,omitempty"`
	// Failed are the objects whose move has failed, even if a retry has worked. Broken are those whose plan has failed, and has not worked since.
	// Forgiven are those that a person has resumed past, or that were broken when the way back began.
	Failed   []string `json:"failed,omitempty"`
	Broken   []string `json:"broken,omitempty"`
	Forgiven []string `json:"forgiven,omitempty"`
	// Accepted are those that a person has resumed past, in this rollout or an earlier one, until they fail anew.
	Accepted []string `json:"accepted,omitempty"`
	// Request is the last value of the rollout annotation that was acted on. Earlier has those before it, which a backup may bring back.
	Request string   `json:"request,omitempty"`
	Earlier []string `json:"earlier,omitempty"`
}

// mostEarlier bounds Progress.Earlier.
const mostEarlier = 50

// RecordKeys returns the keys of the two records of a LotaModule. The history has a record of its own because it is large.
func RecordKeys(module object.Key) (history, progress object.Key) {
	history, progress = module, module
	history.Kind, progress.Kind = "Revisions", "Rollout"
	return history, progress
}

// Approval covers the plan with one digest.
type Approval struct {
	Digest string `json:"digest"`
	ID     string `json:"id"`
	By     string `json:"by,omitempty"`
}

// Want returns the progress once the spec has a revision.
func (p Progress) Want(id string, h History, now time.Time) Progress {
	if p.To == "" {
		return Progress{Serial: 1, Wanted: id, From: id, To: id, Stable: id, Done: true, Request: p.Request}
	}
	if id != p.Wanted && id != p.To {
		p = p.start(id, h, now)
	}
	p.Wanted = id
	return p
}

// Within returns the progress as far as a history, which is not empty, has its revisions. They are in two records, and either may be the older.
func (p Progress) Within(h History, now time.Time) Progress {
	switch {
	case p.To == "":
		return p.Want(h[0].ID, h, now)
	case h.Find(p.To).ID != "":
		return p
	}
	stable := cmp.Or(h.Find(p.Stable).ID, h[len(h)-1].ID)
	if p.Paused { // so that its request pauses the rollout that begins anew
		p.Request = ""
	}
	return Progress{
		Serial: p.Serial, Wanted: stable, From: stable, To: stable, Stable: stable, Done: true,
		Unpinned: p.Unpinned, Request: p.Request, Earlier: p.Earlier, Accepted: p.Accepted,
	}
}

func (p Progress) start(to string, h History, now time.Time) Progress {
	from := p.Stable
	if to == from {
		from = p.To
	}
	return Progress{
		Serial: p.Serial + 1, Wanted: p.Wanted, From: from, To: to, Stable: p.Stable, Back: to == p.Stable || to == p.From && h.Find(to).Number < h.Find(p.To).Number,
		Unpinned: p.Unpinned, Since: now, Request: p.Request, Earlier: p.Earlier, Accepted: p.Accepted,
	}
}

// Excuses reports whether an object may go on failing as an earlier revision has made it fail. Otherwise it is the very test of this one.
func (p Progress) Excuses(ref string) bool { return p.Back || slices.Contains(p.Accepted, ref) }

func without(refs []string, gone ...string) []string {
	return slices.DeleteFunc(slices.Clone(refs), func(ref string) bool { return slices.Contains(gone, ref) })
}

// IsUndone reports whether objects get another revision than the spec's.
func (p Progress) IsUndone() bool { return p.To != p.Wanted }

// Needs reports whether objects may be given a revision.
func (p Progress) Needs(id string) bool {
	return slices.Contains([]string{p.Wanted, p.From, p.To, p.Stable}, id)
}

// Request returns a value for the rollout annotation.
func Request(verb string, revision int32, nonce string) string {
	return fmt.Sprintf("%s/%d/%s", verb, revision, nonce)
}

// Handle returns the progress after a value of the rollout annotation. One that is about another revision does nothing.
// Failed are the objects that a resume goes on past.
func (p Progress) Handle(request string, failed []string, h History, now time.Time) Progress {
	if request = strings.TrimSpace(request); request == "" || request == p.Request || slices.Contains(p.Earlier, request) {
		return p
	}
	if p.Request != "" {
		p.Earlier = append(slices.Clip(p.Earlier[max(len(p.Earlier)-mostEarlier+1, 0):]), p.Request)
	}
	p.Request = request
	is := func(verb string) bool { return strings.HasPrefix(request, Request(verb, h.Find(p.To).Number, "")) }
	switch {
	case is(v1alpha1.RequestPause):
		p.Paused = true
	case is(v1alpha1.RequestUndo) && !p.IsUndone() && p.From != p.To:
		p = p.start(p.From, h, now)
	case !is(v1alpha1.RequestResume):
	case p.Paused:
		p.Paused = false
	case len(failed) > 0:
		p.Failed, p.Broken, p.Forgiven = nil, nil, slices.Concat(p.Forgiven, failed)
		p.Accepted = slices.Concat(without(p.Accepted, failed...), failed)
	case p.IsUndone():
		p = p.start(p.Wanted, h, now)
	}
	return p
}

// Approve returns the progress once the plans that a decision offers for approval have got it.
func (p Progress) Approve(d Decision, by string) Progress {
	approved := map[string]Approval{}
	maps.Copy(approved, p.Approved)
	for _, m := range d.offered {
		approved[m.Key.Ref()] = Approval{Digest: m.Trial.Digest, ID: d.Status.ApprovalID, By: by}
		p.WaveApproved = p.WaveApproved || m.Wave == p.Wave
	}
	p.Approved = approved
	return p
}
