package validator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/lota-operator/lota/internal/crdgen"
	"github.com/lota-operator/lota/internal/inputs"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/rules"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/tfschema"
)

func (s *subject) decode() (*object.Object, error) {
	o, err := object.From(s.Unstructured)
	if err == nil {
		o.Namespace = s.key.Namespace
	}
	return o, err
}

func (v *validation) checkObject(ctx context.Context, s *subject) {
	attributes, err := v.attributesOf(ctx, s.key)
	if attributes == nil {
		if err != nil {
			v.report(s, "kind: %v", err)
		}
		return
	}
	served, err := v.serverOf(ctx, s)
	var schema *tfschema.Resource
	if err == nil {
		schema, err = v.admitObject(s, served)
	}
	var o *object.Object
	if schema != nil {
		o, err = s.decode()
	}
	if o != nil && v.checkSources(ctx, s, o) {
		err = v.checkSpec(ctx, s, o, served, schema, attributes)
	}
	v.reportError(s, err)
}

// serverOf finds an object's LotaProvider or LotaModule. One that names no namespace may be applied in any.
func (v *validation) serverOf(ctx context.Context, s *subject) (*server, error) {
	named := s.DeepCopy()
	named.SetNamespace(s.key.Namespace)
	wanted := object.ProviderOf(named)
	candidates := slices.DeleteFunc(v.serversOf(s.key), func(c *server) bool {
		return c.subject == nil || wanted.Name != "" && c.key != wanted && (c.GetNamespace() != "" || c.key.Name != wanted.Name)
	})
	field := "spec.provider"
	if slices.ContainsFunc(v.serversOf(s.key), func(c *server) bool { return c.module != nil }) {
		field = "spec.moduleRef"
	} else if wanted.Name == "" {
		return nil, errors.New("spec.provider: it is required")
	}
	if len(candidates) == 0 {
		if served, err := v.byVersion(ctx, s.key.Group); served != nil {
			return served, err
		}
		return nil, fmt.Errorf("%s: %s is in none of the files: correct it, add that with -f, or give --provider-version", field, wanted)
	}
	candidates = slices.DeleteFunc(candidates, func(c *server) bool {
		return c.GetNamespace() != "" && !c.allowed.Has(s.key.Namespace, nil)
	})
	isDefault := func(c *server) bool { return c.module != nil && c.module.Spec.Default }
	if wanted.Name == "" && slices.ContainsFunc(candidates, isDefault) {
		candidates = slices.DeleteFunc(candidates, func(c *server) bool { return !isDefault(c) })
	}
	switch {
	case len(candidates) == 0:
		return nil, fmt.Errorf("%s: it does not serve the namespace %s, which is not in its allowedNamespaces", field, s.key.Namespace)
	case len(candidates) > 1 && wanted.Name == "":
		return nil, fmt.Errorf("%s: name one of the %d LotaModules of this kind, or give one of them default: true", field, len(candidates))
	default:
		return candidates[0], nil
	}
}

// admitObject returns the schema of an object that the API server would take.
func (v *validation) admitObject(s *subject, served *server) (schema *tfschema.Resource, err error) {
	var origin crdgen.Provider
	switch t, has := served.types[s.key.Kind]; {
	case !served.loaded:
		return nil, nil
	case served.module != nil:
		schema = served.version.Schema
		origin, _ = crdgen.ForModule(&served.module.Spec, schema)
	case !has || !crdgen.Selects(&served.provider.Spec, t):
		return nil, errors.New("kind: its LotaProvider does not select this type, in spec.resources or spec.dataSources")
	default:
		origin = crdgen.Provider{Name: served.provider.Spec.Name, Source: served.pkg.Source.Identity(), Version: served.pkg.Version.String()}
		if schema, err = served.pkg.Resource(t); err != nil {
			return nil, err
		}
	}
	crd := func() *apiextensionsv1.CustomResourceDefinition {
		return crdgen.Generate(origin, crdgen.Names{Kind: s.key.Kind}, schema)
	}
	if !v.admit(s, fmt.Sprint(origin, s.key.Kind), crd) {
		return nil, nil
	}
	return schema, nil
}

// checkSpec does what the operator does before a plan.
func (v *validation) checkSpec(ctx context.Context, s *subject, o *object.Object, served *server, schema, attributes *tfschema.Resource) error {
	in, err := v.resolver(ctx).Resolve(ctx, o, schema)
	if err != nil {
		return err
	}
	request := rules.Request{
		Types: []string{schema.Name}, Arguments: schema.Encode(in.Config), Name: o.Name, Labels: o.Labels, ImportID: o.Spec.Lifecycle.ImportID,
		Namespace: object.Namespace{Name: o.Namespace}, Lifecycle: o.LifecycleUnder(served.defaults()),
	}
	if served.module != nil {
		call, err := in.Call(inputs.Place{Name: s.key.Name, Namespace: object.Namespace{Name: s.key.Namespace}}, served.version.Variables, served.version.Fixed, inputs.Call{})
		if _, badImport := inputs.Imports(o.Spec.Lifecycle); err != nil || badImport != nil {
			return cmp.Or(err, badImport)
		}
		request.Arguments = call.Inputs
		v.redactor.Add(call.Secrets(served.version.Tree.Module)...)
	} else if !o.Observes() {
		v.redactor.Add(redact.Mask{Block: schema.Block, Paths: in.SensitivePaths}.Secrets(nil, request.Arguments)...)
		v.askProvider(ctx, s, served.pkg, runner.Request{Resource: schema, Config: in.Config, Warnings: &runner.Warnings{}})
	}
	if denial := served.rules.Check(request); denial != "" {
		v.report(s, "%s denies this: %s", served.key, denial)
	}
	return in.CheckTemplates(attributes.Block)
}

func (v *validation) askProvider(ctx context.Context, s *subject, pkg *install.Package, request runner.Request) {
	text := func(d runner.Diagnostic) string {
		path := strings.TrimSuffix("spec."+d.Path, ".")
		d.Path = ""
		return path + ": " + d.String()
	}
	err := v.Check(ctx, pkg, request)
	refusals, refused := errors.AsType[runner.Diagnostics](err)
	if !refused && err != nil {
		v.report(s, "the provider could not check it: %v", err)
	}
	for _, d := range refusals {
		v.report(s, "%s", text(d))
	}
	for _, d := range request.Warnings.Take() {
		v.warn(s, "%s", text(d))
	}
}
