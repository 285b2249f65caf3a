package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/controllers/internal/crds"
	"github.com/lota-operator/lota/controllers/internal/lifetime"
	"github.com/lota-operator/lota/internal/crdgen"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/tfschema"
)

const mostFailedKinds = 20

func (r *run) installKinds(ctx context.Context, pkg *install.Package) error {
	selected, selectErr := crdgen.Select(pkg.Types, &r.provider.Spec)
	switch {
	case errors.Is(selectErr, crdgen.ErrTooManyKinds):
		return problem.New(v1alpha1.ReasonTooManyKinds, "%v", selectErr)
	case selectErr != nil && !errors.Is(selectErr, crdgen.ErrNoMatch):
		return problem.Invalid("%v", selectErr)
	}
	pass, err := r.CRDs.Begin(ctx, r.Watch, crdgen.Provider{Name: r.provider.Spec.Name, Source: pkg.Source.Identity(), Version: pkg.Version.String()})
	if err != nil {
		return err
	}
	defer pass.End()
	if err := r.ensureAll(ctx, pass, pkg, selected); err != nil || selectErr == nil {
		return err
	}
	return problem.Invalid("%v", selectErr)
}

func (r *run) ensureAll(ctx context.Context, pass *crds.Pass, pkg *install.Package, selected []tfschema.TypeName) error {
	var ready, failed int
	reason, names := v1alpha1.ReasonConflict, crdgen.NamesOf(pkg.Types)
	r.status.FailedKinds = nil
	for _, t := range selected {
		served, err := pass.Ensure(ctx, t, names[t], pkg.ReadResource)
		if served {
			ready++
		}
		if err == nil {
			continue
		}
		if _, conflict := errors.AsType[crds.Conflict](err); !conflict {
			reason = v1alpha1.ReasonKindsFailed
		}
		if failed++; failed <= mostFailedKinds {
			r.status.FailedKinds = append(r.status.FailedKinds, v1alpha1.FailedKind{Kind: names[t].Kind, Message: fmt.Sprintf("%.500s", err)})
		}
	}
	if pass.Unlisted > 0 && ready+pass.Unlisted == int(r.status.Kinds) { // a restart lists all anew, and must change no status
		ready, r.Again = ready+pass.Unlisted, lifetime.PollDelay
	}
	r.status.Kinds, r.status.SelectedKinds = int32(ready), int32(len(selected))
	switch {
	case ready+failed < len(selected):
		r.Again = lifetime.PollDelay
		return problem.New(v1alpha1.ReasonProgressing, "%d of %d kinds are installed", ready, len(selected))
	case failed > 0:
		first := r.status.FailedKinds[0]
		return problem.New(reason, "%d of %d kinds failed, and the others are served. %s: %s", failed, len(selected), first.Kind, first.Message).
			Advise("Fix what status.failedKinds lists, or leave those types out with spec.resources.exclude.")
	default:
		return nil
	}
}
