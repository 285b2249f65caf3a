package reconcile

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/subject"
)

// placeFor returns the job's place, with the servers that its providers reach. A plan that changes something needs their fingerprints as they are now.
func (j job) placeFor(ctx context.Context, p subject.Plan, record state.Record) (ledger.Place, error) {
	place, acts := j.place, p.Goal != ledger.Observe && (len(p.Changes) > 0 || len(p.Found) < len(record.Instances()))
	if j.ReadOnly {
		return place, nil
	}
	place.Reached = map[string]ledger.Reached{}
	for _, provider := range j.call.Providers {
		fingerprint, err := provider.Fingerprinter.Read(ctx, provider.Loaded.Engine, provider.Provider, acts && len(record.Instances()) > 0)
		if err != nil && acts {
			failed := catalog.NotReady(provider.Binding, fmt.Sprintf("cannot read its spec.fingerprint, so changes wait: %v", err))
			failed.Reason = v1alpha1.ReasonPlanFailed // which is retried
			return place, failed
		}
		place.Reached[provider.Binding.Name] = ledger.Reached{
			Server: ledger.ServerOf(provider.Place, fingerprint),
			Secret: string(provider.Loaded.UID), Approved: catalog.ApprovedServers(provider.Loaded.LotaProvider),
		}
	}
	return place, ctx.Err()
}

// suspectServer adds to the problem of a failed plan that a fingerprint has changed. Providers have their own, obscure, words for that.
func (j job) suspectServer(ctx context.Context, failed error, record state.Record) error {
	why := problem.In(failed)
	if why == nil || why.Reason != v1alpha1.ReasonPlanFailed {
		return failed
	}
	place, _ := j.placeFor(ctx, subject.Plan{}, record) // with an error there is no doubt
	for _, doubt := range record.Doubts(ledger.Current, place) {
		if j.providerNamed(doubt.Provider).NoteDoubt(doubt); doubt.Proven {
			why.Cause = "The provider's fingerprint has changed, so it reaches ANOTHER server or account. " + why.Cause
			break
		}
	}
	return failed
}

func (j job) providerNamed(name string) subject.Provider {
	return j.call.Providers[slices.IndexFunc(j.call.Providers, func(p subject.Provider) bool { return p.Binding.Name == name })]
}

// sameServerAdvice returns how to end some doubts for every object at once.
func (j job) sameServerAdvice(doubts []ledger.Doubt) string {
	var commands []string
	for _, doubt := range doubts {
		commands = append(commands, j.providerNamed(doubt.Provider).Binding.Provider.AnnotateCommand(v1alpha1.AnnotationApprove, doubt.ID))
	}
	return "if it is the same server, the provider's owner can say so for all objects on it: " + strings.Join(slices.Compact(commands), " ; ")
}

// noteDoubts tells the object, and the LotaProviders, if those may reach other servers than have the resources.
func (j job) noteDoubts(place ledger.Place, f findings) findings {
	doubts := f.record.Doubts(ledger.Current, place)
	for _, doubt := range doubts {
		j.providerNamed(doubt.Provider).NoteDoubt(doubt)
	}
	if len(doubts) == 0 {
		return f
	}
	return f.noting("Its provider may now reach another server, so its next change waits; " + j.sameServerAdvice(doubts))
}
