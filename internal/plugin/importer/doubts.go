package importer

import (
	"context"
	"reflect"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/tfmodule"
)

// warnOfDoubts names all that the search could not settle.
func (c *conversion) warnOfDoubts(ctx context.Context, f *fitting) {
	var leftOut, kept []document.Path
	for _, option := range f.all {
		switch {
		case option.written != tfmodule.MayBeSet:
		case !option.on && f.mayHaveBeenSet(ctx, option):
			leftOut = append(leftOut, option.path)
		case option.on && f.mayBeComputedBlock(ctx, option):
			kept = append(kept, option.path)
		}
	}
	warn := func(what string, paths []document.Path) {
		if len(paths) > 0 {
			c.warn(f.address, "%s: %s", what, c.secrecy.all.Text(strings.Join(inputs.PathTexts(paths), ", ")))
		}
	}
	warn("these are left out, as the provider may have computed them; add any that were set", leftOut)
	warn("these blocks are kept, though the provider may have computed them; remove any that were not set", kept)
	warn("its first plan may change these", f.verdict.changes)
}

// mayHaveBeenSet reports whether a choice that is off has a value which a new resource would not get.
func (f *fitting) mayHaveBeenSet(ctx context.Context, option *choice) bool {
	field := option.field
	// An empty value may have been set only against one that the provider works out, and the SDK takes empty text for none.
	if field.Deprecated && field.Computed || option.empty && (!field.Computed || !field.Type.IsPrimitiveType() || field.Type == cty.String && f.usesSDK()) {
		return false
	}
	chosen := f.spec()
	defer f.turn(option)()
	return !reflect.DeepEqual(f.spec(), chosen) && !f.createsAlike(ctx, f.spec(), chosen)
}

// mayBeComputedBlock is for the SDK, which computes some blocks though no schema can say so. Leaving one out then changes nothing.
func (f *fitting) mayBeComputedBlock(ctx context.Context, option *choice) bool {
	if !option.field.IsBlock || option.empty || !f.usesSDK() {
		return false
	}
	chosen := f.spec()
	defer f.turn(option)()
	if reflect.DeepEqual(f.spec(), chosen) {
		return false
	}
	v, err := f.judge(ctx, f.spec(), f.canPlan)
	return err == nil && v.compare(f.verdict) <= 0
}
