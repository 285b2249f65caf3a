// Package problem is the error that becomes a Ready condition: a reason, what is
// wrong, and what to do about it.
package problem

import (
	"fmt"
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
)

// Problem says why something is not Ready.
type Problem struct {
	Reason string
	// Cause may quote providers and users, so it is redacted before it is shown.
	Cause string
	// Advice is shown as it is, so that its commands stay whole. It holds only
	// LOTA's words, names of Kubernetes objects and plan ids.
	Advice string
	// Plan is the plan that waits, already redacted.
	Plan *v1alpha1.Plan
}

// New returns a problem whose cause is formatted as by fmt.Sprintf.
func New(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Cause: fmt.Sprintf(format, args...)}
}

// Invalid returns the problem of a field that its author must correct.
func Invalid(format string, args ...any) *Problem {
	return New(v1alpha1.ReasonInvalidSpec, format, args...).Advise(AdviceCorrect)
}

// Advise sets what to do next.
func (p *Problem) Advise(format string, args ...any) *Problem {
	p.Advice = fmt.Sprintf(format, args...)
	return p
}

// Or adds another way on. A command that ends the advice gets no full stop, which would be copied with it.
func (p *Problem) Or(alternative string) {
	if strings.HasSuffix(p.Advice, ".") {
		p.Advice += " Or, " + alternative
	} else {
		p.Advice += " ; or, " + alternative
	}
}

func (p *Problem) Error() string { return p.Cause }

// Kind says how a problem ends.
type Kind int

// The kinds.
const (
	// Terminal needs a person. kstatus calls it Stalled.
	Terminal Kind = iota
	// Waiting ends when something watched changes.
	Waiting
	// Transient is retried with back-off.
	Transient
)

// Kind returns how the problem ends.
func (p *Problem) Kind() Kind {
	switch p.Reason {
	case v1alpha1.ReasonPlanFailed, v1alpha1.ReasonApplyFailed, v1alpha1.ReasonInstallFailed, v1alpha1.ReasonStoreUnavailable:
		return Transient
	case v1alpha1.ReasonProgressing, v1alpha1.ReasonProviderNotReady, v1alpha1.ReasonWaitingForInput, v1alpha1.ReasonInUse,
		v1alpha1.ReasonStandby, v1alpha1.ReasonNewInstallation:
		return Waiting
	default:
		return Terminal
	}
}
