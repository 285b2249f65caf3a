package plugin

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lota-operator/lota/config"
)

func (a *app) installCommand() *cobra.Command {
	var (
		output  format
		image   string
		dryRun  bool
		isNew   bool
		options = metav1.ApplyOptions{FieldManager: fieldManager}
	)
	cmd := &cobra.Command{
		Use:     "install",
		Short:   "Install or upgrade the operator, by server-side apply",
		Example: "  kubectl lota install\n  kubectl lota install --dry-run > lota.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if asked := *a.kube.Namespace; asked != "" && asked != operatorNamespace {
				return fmt.Errorf("install always uses the namespace %s: for %s, use the Helm chart", operatorNamespace, asked)
			}
			manifests, err := config.Manifests(image)
			if err != nil {
				return err
			}
			if dryRun {
				return printManifests(a.Out, output, manifests)
			}
			c, err := a.connect()
			if err != nil {
				return err
			}
			applied, err := c.applyAll(cmd.Context(), manifests, options)
			if err = errors.Join(a.report(output, "serverside-applied", applied), err); err != nil || len(c.kinds) > 0 && !isNew {
				return err
			}
			return c.offerInit(cmd.Context(), isNew)
		},
	}
	cmd.Flags().StringVar(&image, "image", "", "The operator's image (default: that of this release)")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "Print the manifests, with no cluster")
	cmd.Flags().BoolVar(&isNew, "init", false, "Say, as state init does, that LOTA has managed none of this cluster's resources before (default: ask at a first install)")
	cmd.Flags().BoolVar(&options.Force, "force-conflicts", false, "Take over fields that others have set")
	output.addTo(cmd)
	return cmd
}

// offerInit asks what only a person can know.
func (c *cluster) offerInit(ctx context.Context, isNew bool) error {
	const question = "Is this a first installation? Say no if it replaces a cluster whose resources still exist."
	if !isNew && !c.confirm(ctx, question) {
		c.tell("LOTA changes nothing until it has the old state, from its store or from kubectl lota state restore. If there is none: kubectl lota state init")
		return nil
	}
	s, err := c.openSession(ctx, operatorNamespace)
	if err != nil {
		return err
	}
	return s.initialize(ctx)
}

// applyAll stops at the first failure, and returns what it has applied by then.
func (c *cluster) applyAll(ctx context.Context, manifests []*unstructured.Unstructured, options metav1.ApplyOptions) ([]*unstructured.Unstructured, error) {
	mapper, err := c.kube.ToRESTMapper()
	if err != nil {
		return nil, err
	}
	var all []*unstructured.Unstructured
	for _, manifest := range manifests {
		kind := manifest.GroupVersionKind()
		mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
		if err != nil {
			return all, err
		}
		applied, err := c.objects.Resource(mapping.Resource).Namespace(manifest.GetNamespace()).Apply(ctx, manifest.GetName(), manifest, options)
		if apierrors.IsConflict(err) {
			err = fmt.Errorf("%w; --force-conflicts takes them over", err)
		}
		if err != nil {
			return all, fmt.Errorf("applying %s %s: %w", kind.Kind, manifest.GetName(), err)
		}
		all = append(all, applied)
	}
	return all, nil
}
