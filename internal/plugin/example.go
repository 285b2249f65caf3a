package plugin

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/crdgen"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/plugin/render"
	"github.com/lota-operator/lota/internal/suggest"
)

func (a *app) exampleCommand() *cobra.Command {
	var (
		p      providers
		output format
		spec   v1alpha1.LotaProviderSpec
	)
	cmd := &cobra.Command{
		Use:               "example KIND",
		Short:             "Print a commented starter manifest",
		Example:           "  kubectl lota example PostgresqlRole\n  kubectl lota example postgresql_role --version 1.26.0",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeKinds,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var text string
			if spec.Version == "" && spec.Source == "" {
				text, err = a.exampleFromCluster(cmd.Context(), args[0])
			} else {
				text, err = exampleFromProvider(cmd.Context(), &p, &spec, args[0])
			}
			if err != nil {
				return err
			}
			if output != formatJSON {
				_, err = io.WriteString(a.Out, text)
				return err
			}
			converted, err := yaml.YAMLToJSON([]byte(text))
			if err != nil {
				return err
			}
			return output.print(a.Out, json.RawMessage(converted))
		},
	}
	cmd.Flags().StringVar(&spec.Version, "version", "", "Go by this version of the provider, and not by the cluster")
	cmd.Flags().StringVar(&spec.Source, "source", "", "With --version: the provider's registry address (default: by the start of KIND)")
	p.addTo(cmd)
	output.addTo(cmd)
	return cmd
}

func exampleFromProvider(ctx context.Context, p *providers, spec *v1alpha1.LotaProviderSpec, typed string) (string, error) {
	group := object.RefKey("", v1alpha1.ObjectRef{Kind: strings.TrimPrefix(typed, "data_")}).Group
	spec.Name = strings.TrimSuffix(group, "."+v1alpha1.Domain)
	pkg, err := p.get(ctx, spec)
	if err != nil {
		return "", err
	}
	var kinds []string
	for t, names := range crdgen.NamesOf(pkg.Types) {
		if kinds = append(kinds, names.Kind); spells(typed, names.Kind, names.Plural) {
			crd, err := generate(pkg.Source.Type, pkg, t, names)
			if err != nil {
				return "", err
			}
			kind := schema.GroupVersionKind{Group: crd.Spec.Group, Version: v1alpha1.Version, Kind: names.Kind}
			return render.Example(kind, crd.Spec.Versions[0].Schema.OpenAPIV3Schema, pkg.Source.Type), nil
		}
	}
	return "", fmt.Errorf("%s %s has no kind %s%s", pkg.Source, pkg.Version, typed, suggest.Hint(typed, kinds))
}

func (a *app) exampleFromCluster(ctx context.Context, typed string) (string, error) {
	c, err := a.connect()
	if err != nil {
		return "", err
	}
	found, err := c.kindSpelt(typed)
	if err != nil {
		return "", fmt.Errorf("%w, or give --version", err)
	}
	kind := found.WithVersion(v1alpha1.Version)
	root, err := c.schemaOf(kind)
	if err != nil {
		return "", err
	}
	providers, _ := c.providersOf(ctx, found.Group) // a likely name will do
	return render.Example(kind, root, append(providers, strings.TrimSuffix(found.Group, "."+v1alpha1.Domain))[0]), nil
}

// schemaOf reads the published OpenAPI, which every user may; the CRD itself is for administrators.
func (c *cluster) schemaOf(kind schema.GroupVersionKind) (*apiextensionsv1.JSONSchemaProps, error) {
	paths, err := c.discovery.OpenAPIV3().Paths()
	if err != nil {
		return nil, err
	}
	var published struct {
		Components struct{ Schemas map[string]json.RawMessage }
	}
	if group := paths["apis/"+kind.GroupVersion().String()]; group != nil {
		data, err := group.Schema(runtime.ContentTypeJSON)
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(data, &published); err != nil {
			return nil, err
		}
	}
	for name, data := range published.Components.Schemas {
		if strings.HasSuffix(name, "."+kind.Version+"."+kind.Kind) {
			var root apiextensionsv1.JSONSchemaProps
			return &root, json.Unmarshal(data, &root)
		}
	}
	return nil, fmt.Errorf("the cluster has not published the schema of %s yet: try again in a moment", kind.Kind)
}
