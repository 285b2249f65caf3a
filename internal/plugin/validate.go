package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/plugin/render"
	"github.com/lota-operator/lota/internal/plugin/validator"
	"github.com/lota-operator/lota/internal/runner"
)

type validating struct {
	*app
	providers providers
	files     manifestFiles
	output    format
	versions  map[string]string
}

func (a *app) validateCommand() *cobra.Command {
	o := &validating{app: a}
	cmd := &cobra.Command{
		Use:     "validate (-f FILE | -k DIRECTORY)",
		Short:   "Check manifests against their providers, modules and rules, with no cluster",
		Example: "  kubectl lota validate -f providers/ -f databases/\n  kubectl lota validate -f role.yaml --provider-version postgresql=1.26.0",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	o.files.addTo(cmd)
	cmd.MarkFlagsOneRequired("filename", "kustomize")
	cmd.Flags().StringToStringVar(&o.versions, "provider-version", nil, "The version of a provider whose LotaProvider is not in the files, as in postgresql=1.26.0")
	o.providers.addTo(cmd)
	o.providers.addModuleDir(cmd)
	o.output.addTo(cmd)
	return cmd
}

func (o *validating) run(ctx context.Context) error {
	manifests, unread := o.files.read(o.In)
	namespace, err := o.currentNamespace()
	if err != nil {
		return err
	}
	defer o.providers.stop()
	engine, err := o.providers.engine()
	if err != nil {
		return err
	}
	definitions, _ := definitionsIn(manifests, namespace) // the validator says what is wrong with them, and where
	findings, checked := validator.Validate(ctx, manifests, validator.Options{
		Namespace: namespace, Versions: o.versions, Content: o.files.content, Provider: o.providers.get,
		Module: func(ctx context.Context, m *v1alpha1.LotaModule) (*install.Tree, error) {
			return definitions.fetch(ctx, &o.providers, m)
		},
		Check: func(ctx context.Context, pkg *install.Package, request runner.Request) error {
			request.Provider = unconfigured(pkg)
			return engine.Check(ctx, request)
		},
	})
	if err := cmp.Or(ctx.Err(), o.print(findings)); err != nil {
		return err
	}
	switch mistakes := slices.DeleteFunc(findings, func(f validator.Finding) bool { return f.Warning }); {
	case len(mistakes) > 0:
		return errors.Join(unread, fmt.Errorf("the manifests have mistakes: %d", len(mistakes)))
	case unread != nil:
		return unread
	case checked == 0:
		return errors.New("the files hold no manifest of LOTA's kinds")
	default:
		o.tell("%d manifests are valid.", checked)
		return nil
	}
}

func (o *validating) print(findings []validator.Finding) error {
	if o.output != forPeople {
		return o.output.print(o.Out, itemsOf(findings))
	}
	for _, finding := range findings {
		if _, err := fmt.Fprintln(o.Out, render.Line(finding.String())); err != nil {
			return err
		}
	}
	return nil
}
