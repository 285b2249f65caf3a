package ledger

import (
	"slices"
	"strings"
)

// Requests are what a person asks for once, by the values of four annotations.
type Requests struct{ Replace, Untaint, Forget, AcceptRestore string }

// mayReplace is false if the replace annotation names another address.
func (r Requests) mayReplace(at Address) bool {
	return !at.Named() || r.Replace == at.Resource || strings.HasPrefix(r.Replace, at.Resource+"@")
}

// mostReplaces bounds EarlierReplaces.
const mostReplaces = 100

// WantsReplacement reports whether the replace annotation has yet to be acted on. A value
// that comes back, as by a revert in Git, must not replace the resource again.
func (l Ledger) WantsReplacement(r Requests) bool {
	return len(l.instances) > 0 && l.facts.isNewReplace(r.Replace)
}

func (f Facts) isNewReplace(value string) bool {
	return value != "" && value != f.HandledReplace && !slices.Contains(f.EarlierReplaces, Digest(f.DigestKey, value))
}

// handle keeps requests that were made of one resource from acting on its successor.
func (f *Facts) handle(r Requests) {
	f.HandledUntaint = r.Untaint
	if !f.isNewReplace(r.Replace) {
		return
	}
	if earlier := f.EarlierReplaces; f.HandledReplace != "" {
		f.EarlierReplaces = append(slices.Clone(earlier[max(len(earlier)+1-mostReplaces, 0):]), Digest(f.DigestKey, f.HandledReplace))
	}
	f.HandledReplace = r.Replace
}

// Untainted takes the resources whose creation failed half-way as they are.
type Untainted struct{}

func (Untainted) apply(l *Ledger) {
	state := l.Instances()
	for at, instance := range state {
		state[at] = instance.WithTaint(instance.Tainted() && at.OldCopy != "")
	}
	l.setState(state)
}

// Requested carries out the requests that need no provider: untaint, forget and accept-restore.
type Requested struct{ Requests }

func (e Requested) apply(l *Ledger) {
	if e.Untaint != "" && e.Untaint != l.facts.HandledUntaint {
		l.facts.HandledUntaint = e.Untaint
		Untainted{}.apply(l)
	}
	// The value names what is forgotten, so it cannot act twice.
	for at := range l.instances {
		if at.OldCopy != "" && at.OldCopy == e.Forget {
			l.put(at, nil)
		}
	}
	if intent := l.facts.Intent; intent != nil && intent.Key() == e.Forget {
		l.facts.Intent = nil
	}
	if restore := l.facts.Restore; restore != nil && restore.Key() == e.AcceptRestore {
		l.facts.Restore = nil
	}
}
