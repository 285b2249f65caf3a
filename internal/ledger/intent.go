package ledger

import (
	"time"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/tfstate"
)

// LookInterval is the time between the two looks that must find nothing before a create is
// repeated. A create that was cut off may still be on its way, or not be listed yet.
const LookInterval = 30 * time.Second

// Intent says that a create has begun. It is never changed in place.
type Intent struct {
	ID      string    `json:"id"`
	Started time.Time `json:"started"`
	// BeforeDestroy says that the current instance was to stay beside the new one.
	BeforeDestroy bool `json:"beforeDestroy,omitempty"`
	// Addresses are those of the creates in a module.
	Addresses []string `json:"addresses,omitempty"`
	// Request is the value of the replace annotation that asked for it.
	Request string `json:"request,omitempty"`

	// Expected, if set, is where the resource will be, and where nothing of anyone else's was
	// just before. That is known under the settings of SettingsDigest.
	Expected       *runner.Locator `json:"expected,omitempty"`
	SettingsDigest string          `json:"settings,omitempty"`
	// FirstMiss is when a look there first found nothing.
	FirstMiss time.Time `json:"firstMiss,omitzero"`
}

// Key is the value of the forget annotation that gives up on the create.
func (i *Intent) Key() string { return Digest(nil, i.ID, "create")[:8] }

// oldCopyKey is that of the old copy which the create leaves, in the form that Terraform wants. It differs
// from Key, or a forget that comes just after the create has been found would forget the old copy.
func (i *Intent) oldCopyKey() string { return Digest(nil, i.ID)[:8] }

// Step is what has to come before a plan, in this order.
type Step struct {
	// Look, if set, is where to look for the result of a create that was cut off, once Wait has passed.
	Look *runner.Locator
	Wait time.Duration
	// Import says that the object's import id is to be imported, and ImportIfChanged that this is due only for a new id.
	Import, ImportIfChanged bool
}

// Next returns what has to come before a plan.
func (l Ledger) Next(requests Requests, place Place, now time.Time) (step Step) {
	intent := l.facts.Intent
	if intent != nil && intent.Expected != nil && intent.SettingsDigest == place.settings {
		step.Look, step.Wait = intent.Expected, max(intent.FirstMiss.Add(LookInterval).Sub(now), 0)
	}
	switch {
	case requests.Import == "":
	case intent != nil && l.State() != nil:
		step.Import = l.NamesAnew(requests)
	case l.State() == nil:
		step.Import = true
	default: // a wrong id can be corrected until the first change
		step.ImportIfChanged = l.facts.Adopted && l.facts.ImportClaim != ""
	}
	return step
}

// Looked is a look for the result of a create that was cut off. A look that fails is no event: an error is never "nothing there".
type Looked struct {
	// Found is nil if nothing is there, or only what another object keeps.
	Found *tfstate.Instance
	Place Place
	Now   time.Time
}

func (e Looked) apply(l *Ledger) {
	switch intent := *l.facts.Intent; {
	case sameName(l.State(), e.Found):
		// It is the old resource or its successor, and there cannot be both. The next plan tells which.
		l.facts.Intent = nil
	case e.Found != nil:
		l.facts.Adopted = false
		l.takeAsOwn(e.Found, e.Place, Requests{Replace: intent.Request, Untaint: l.facts.HandledUntaint}, e.Now)
	case intent.FirstMiss.IsZero():
		intent.FirstMiss = e.Now
		l.facts.Intent = &intent
	case e.Now.Sub(intent.FirstMiss) >= LookInterval:
		l.facts.Intent = nil
	}
}
