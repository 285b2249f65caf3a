package ledger

import "slices"

// Requests are what a person asks for once: the values of three annotations, and the spec's import id or its source.
type Requests struct{ Replace, Untaint, Forget, Import string }

// NamesAnew reports whether the import id has been set or changed since the resource was last in order. Only
// such an id answers a doubt: one that is left from an adoption may name another resource by now.
func (l Ledger) NamesAnew(r Requests) bool {
	return r.Import != "" && l.Digest(r.Import) != l.facts.KnownImport
}

func (l *Ledger) noteImport(r Requests) {
	if l.facts.KnownImport = ""; r.Import != "" {
		l.facts.KnownImport = l.Digest(r.Import)
	}
}

// mostReplaces bounds EarlierReplaces.
const mostReplaces = 100

// WantsReplacement reports whether the replace annotation has yet to be acted on. A value
// that comes back, as by a revert in Git, must not replace the resource again.
func (l Ledger) WantsReplacement(r Requests) bool {
	return len(l.instances) > 0 && l.isNewReplace(r.Replace)
}

func (l Ledger) isNewReplace(value string) bool {
	return value != "" && value != l.facts.HandledReplace && !slices.Contains(l.facts.EarlierReplaces, l.Digest(value))
}

// handle keeps requests that were made of one resource from acting on its successor.
func (l *Ledger) handle(r Requests) {
	l.facts.HandledUntaint = r.Untaint
	if !l.isNewReplace(r.Replace) {
		return
	}
	if earlier := l.facts.EarlierReplaces; l.facts.HandledReplace != "" {
		l.facts.EarlierReplaces = append(slices.Clone(earlier[max(len(earlier)+1-mostReplaces, 0):]), l.Digest(l.facts.HandledReplace))
	}
	l.facts.HandledReplace = r.Replace
}

// Requested carries out the requests that need no provider: untaint and forget.
type Requested struct{ Requests }

func (e Requested) apply(l *Ledger) {
	if e.Untaint != "" && e.Untaint != l.facts.HandledUntaint {
		l.facts.HandledUntaint = e.Untaint
		for at, instance := range l.instances {
			l.put(at, instance.WithTaint(instance.Tainted() && at.OldCopy != ""))
		}
	}
	// The value names what is forgotten, so it cannot act twice.
	if _, isOldCopy := l.facts.OldCopies[e.Forget]; isOldCopy {
		l.put(oldCopyAt(e.Forget), nil)
	}
	if intent := l.facts.Intent; intent != nil && intent.BeforeDestroy && intent.Key() == e.Forget {
		l.facts.Intent = nil
	}
}
