package inputs

import (
	"context"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/tfschema"
)

// Inputs is an object's spec, checked against its schema, with every value in place.
type Inputs struct {
	Config        cty.Value
	IgnoreChanges []tfschema.Location
	// AutoApprove is lifecycle.autoApprove for a resource, and AutoApproveAddresses for a module.
	AutoApprove          []document.Path
	AutoApproveAddresses []string
	// SensitivePaths are what the spec calls secret, and SecretPaths what is secret by its origin.
	SensitivePaths, SecretPaths []document.Path
	// SecretParts are the secrets that templates built into arguments which are stored anyway.
	SecretParts []string

	// OldCopies are the keys of the old copies that wait for this object to move off them.
	OldCopies []string
	// FollowsChange says, in a preview, that an object which this one refers to would change first.
	FollowsChange bool

	// placed are the arguments in the order that the spec gives them, and nullInSpec those of them that it leaves unset by a null.
	placed     document.Object
	nullInSpec []string
	ofModule   bool
	// named are the inputs, and scope is their contents as templates see them.
	named map[string]value
	scope document.Object
	// fed lists the arguments that each input goes into.
	fed       map[string][]document.Path
	templates []*template
	output    output
	expectID  *template
	budget    budget
}

// Stored returns the arguments less write-only values, of which a record may hold no trace.
func (in *Inputs) Stored(resource *tfschema.Resource) document.Value {
	return WithoutWriteOnly(resource, resource.Encode(in.Config))
}

// WithoutWriteOnly returns arguments less their write-only values.
func WithoutWriteOnly(resource *tfschema.Resource, arguments document.Object) document.Value {
	return document.Rewrite(arguments, nil, func(at document.Path, _ document.Value) (document.Value, bool) {
		location, _ := resource.Locate(at)
		return nil, location.WriteOnly
	})
}

// mostPlainItems bounds what PlainItems adds to a record. Values past it stay hidden.
const mostPlainItems = 1000

// PlainItems returns the earlier items, and those of the arguments in lists that the mask covers, though they come from no secret.
func (in *Inputs) PlainItems(mask redact.Mask, earlier []string) []string {
	if len(mask.Paths) == 0 {
		return nil
	}
	var items []string
	mask.PlainItems = nil
	document.Leaves(in.placed, nil, func(at document.Path, leaf document.Value) {
		location, _ := mask.Block.Locate(at)
		at = location.Path
		column := at.WithoutIndexes()
		sensitive := slices.ContainsFunc(in.SensitivePaths, func(path document.Path) bool { return column.Within(path.WithoutIndexes()) })
		if len(column) < len(at) && !sensitive && !location.Secret && mask.Covers(at) && !slices.ContainsFunc(in.SecretPaths, at.Within) {
			items = append(items, redact.Item(at, leaf))
		}
	})
	items = append(items, earlier...)
	return slices.Compact(slices.Sorted(slices.Values(items[:min(len(items), mostPlainItems)])))
}

// entry is a checked item of valuesFrom.
type entry struct {
	v1alpha1.ValueFrom
	field    string
	target   tfschema.Location
	template *template
	// isNew is as in a value.
	isNew bool
}

// Resolve returns an object's inputs. It checks all that it can before it reads
// a source, so that a mistake is not hidden behind a wait.
func (r *Resolver) Resolve(ctx context.Context, o *object.Object, resource *tfschema.Resource) (*Inputs, error) {
	in := &Inputs{named: map[string]value{}, scope: document.Object{}, fed: map[string][]document.Path{}, ofModule: resource.Mode == tfschema.Module}
	if err := r.budget.spendOnTemplates(o.Spec.ValuesFrom, o.Spec.WriteSecret); err != nil {
		return nil, err
	}
	entries, err := checkEntries(o.Spec.ValuesFrom, resource.Block)
	if err != nil {
		return nil, err
	}
	if err := checkShare(o, resource); err != nil {
		return nil, err
	}
	given := OwnArguments(o, resource.Block)
	if err := checkTargets(entries, given); err != nil {
		return nil, err
	}
	if err := in.checkPaths(o.Spec, resource); err != nil {
		return nil, err
	}
	if in.output, err = checkOutput(o.Spec.WriteSecret); err != nil {
		return nil, err
	}
	// A mistake in the Secret does not keep a resource that exists from being looked after.
	if err := in.output.checkNames(resource.Published()); err != nil && (!r.HasState || r.Foresight != nil) && !r.TakeUnready {
		return nil, err
	}
	if text := o.Spec.Lifecycle.ExpectID; text != "" {
		if in.expectID, err = parseTemplate("spec.lifecycle.expectID", text); err != nil {
			return nil, err
		}
	}
	if _, err := resource.DecodePartial(given); err != nil {
		return nil, problem.Invalid("%s", inSpec(err))
	}
	for i, ref := range o.Spec.DependsOn {
		if err := r.await(ctx, fmt.Sprintf("spec.dependsOn[%d]", i), object.RefKey(o.Namespace, ref)); err != nil {
			return nil, err
		}
	}
	arguments := document.Object{}
	for _, name := range document.Keys(given) {
		if arguments[name] = given[name]; arguments[name] == nil {
			delete(arguments, name)
			in.nullInSpec = append(in.nullInSpec, name)
		}
	}
	var trusted []document.Path
	for _, e := range entries {
		e.isNew = !r.isLive(o, e.ValueFrom, resource.Mode)
		v, err := r.evaluate(ctx, o.Namespace, e, in)
		if err != nil {
			return nil, err
		} else if e.TargetPath != "" && !v.isNew {
			trusted = append(trusted, e.target.Path)
		}
		if arguments, err = in.use(arguments, e, v, &r.budget); err != nil {
			return nil, err
		}
	}
	if len(in.SecretPaths) > 0 && !r.sameAsLive(o, func(live *object.Object) bool { return live.Spec.Lifecycle.ExpectID == o.Spec.Lifecycle.ExpectID }) {
		in.expectID = nil
	}
	arguments = r.withoutGuesses(o, arguments, resource.Block, trusted)
	decode := resource.Decode
	if o.Observes() && resource.Mode == tfschema.Managed {
		decode = resource.DecodePartial
	}
	if in.Config, err = decode(arguments); err != nil {
		return nil, problem.Invalid("%s", inSpec(err))
	}
	in.OldCopies, in.FollowsChange, in.budget, in.placed = r.oldCopies(), r.followsChange, r.budget, arguments
	return in, nil
}

func inSpec(err error) string {
	if e, ok := err.(*tfschema.Error); ok && len(e.Path) > 0 { //nolint:errorlint // the codec does not wrap
		return "spec." + e.Error()
	}
	return "spec: " + err.Error()
}

// checkEntries returns the sources, and after them the templates, which may use any source.
func checkEntries(valuesFrom []v1alpha1.ValueFrom, block *tfschema.Block) ([]entry, error) {
	var sources, templates []entry
	names := map[string]bool{}
	for i, from := range valuesFrom {
		e := entry{ValueFrom: from, field: fmt.Sprintf("spec.valuesFrom[%d]", i)}
		var err error
		switch {
		case sourcesIn(from.ValueSource)+count(from.Template != nil, from.SetNull) != 1:
			return nil, problem.Invalid("%s: set exactly one of secretKeyRef, configMapKeyRef, resourceRef, template and setNull", e.field)
		case from.TargetPath == "" && from.Name == "":
			return nil, problem.Invalid("%s: set targetPath, name, or both", e.field)
		case names[from.Name] && from.Name != "":
			return nil, problem.Invalid("%s: the name %q is used twice", e.field, from.Name)
		case from.TargetPath != "":
			if e.target, err = locateArgument(block, e.field+".targetPath", from.TargetPath); err != nil {
				return nil, err
			}
		}
		names[from.Name] = true
		if from.Template == nil {
			sources = append(sources, e)
			continue
		}
		if e.template, err = parseTemplate(e.field+".template", *from.Template); err != nil {
			return nil, err
		}
		templates = append(templates, e)
	}
	return append(sources, templates...), nil
}

// checkTargets finds the arguments that are set twice whatever the sources hold.
func checkTargets(entries []entry, arguments document.Object) error {
	targets := map[string]bool{}
	for _, e := range entries {
		path := e.target.Path
		if e.TargetPath != "" && (targets[path.String()] || document.Get(arguments, path) != nil) {
			return setTwice(e.field+".targetPath", path)
		}
		targets[path.String()] = true
	}
	return nil
}

func (in *Inputs) checkPaths(spec v1alpha1.ObjectSpec, resource *tfschema.Resource) error {
	block := resource.Block
	if resource.Mode == tfschema.Module {
		in.AutoApproveAddresses, spec.Lifecycle.AutoApprove = spec.Lifecycle.AutoApprove, nil
	}
	for i, text := range spec.Lifecycle.IgnoreChanges {
		field := fmt.Sprintf("spec.lifecycle.ignoreChanges[%d]", i)
		location, err := locateArgument(block, field, text)
		if err != nil {
			return err
		}
		if location.InSet {
			return problem.Invalid("%s: %s is inside a set, whose items have no position; name the whole set", field, location.Path)
		}
		in.IgnoreChanges = append(in.IgnoreChanges, location)
	}
	var err error
	if in.AutoApprove, err = locateAll(block, "spec.lifecycle.autoApprove", spec.Lifecycle.AutoApprove); err != nil {
		return err
	}
	in.SensitivePaths, err = locateAll(block, "spec.sensitivePaths", spec.SensitivePaths)
	return err
}

func locateAll(block *tfschema.Block, field string, texts []string) ([]document.Path, error) {
	var paths []document.Path
	for i, text := range texts {
		location, err := block.ParseLocation(text)
		if err != nil {
			return nil, problem.Invalid("%s[%d]: %v", field, i, err)
		}
		paths = append(paths, location.Path)
	}
	return paths, nil
}
