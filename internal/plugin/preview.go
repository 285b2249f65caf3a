package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/plugin/render"
)

var previews = v1alpha1.GroupVersion.WithResource("lotapreviews")

// preview has the operator plan the manifests, one namespace at a time.
func (o *planning) preview(ctx context.Context) (changes bool, err error) {
	manifests, err := o.files.read(o.In)
	if err != nil {
		return false, err
	}
	c, err := o.connect()
	if err != nil {
		return false, err
	}
	if !c.hasPreviews {
		return false, errors.New("this cluster has no LotaPreview: install LOTA, or upgrade it")
	}
	specs, err := o.previewSpecs(ctx, c, manifests)
	if err != nil {
		return false, err
	}
	results, err := o.addServers(ctx, c, manifests, specs)
	if err != nil {
		return false, err
	}
	relabelled, err := o.changedNamespaces(ctx, c, manifests)
	if results = append(results, relabelled...); err != nil {
		return false, err
	}
	ctx, cancel := withTimeout(ctx, o.timeout)
	defer cancel()
	for _, namespace := range slices.Sorted(maps.Keys(specs)) {
		found, err := c.runPreview(ctx, namespace, specs[namespace])
		if err != nil {
			return false, fmt.Errorf("the preview in the namespace %s: %w", namespace, cmp.Or(context.Cause(ctx), err))
		}
		for _, result := range found {
			result.Namespace = cmp.Or(result.Namespace, namespace)
			if isGenerated(schema.GroupKind{Group: result.Group}) || !slices.Contains(results, render.Previewed(result)) { // each preview says the same of a LotaModule
				results = append(results, render.Previewed(result))
			}
		}
	}
	switch o.output {
	case forPeople:
		_, err = io.WriteString(o.Out, render.Preview(results, o.color.on(o.Out)))
	case formatMarkdown:
		_, err = io.WriteString(o.Out, render.PreviewMarkdown(results))
	default:
		err = o.output.print(o.Out, itemsOf(results))
	}
	if failed := render.Count(results).Failed; failed > 0 && err == nil {
		err = fmt.Errorf("%d of the objects would fail, or be denied", failed)
	}
	return slices.ContainsFunc(results, render.Previewed.Changes), err
}

// runPreview creates a LotaPreview, waits for its results, and deletes it.
func (c *cluster) runPreview(ctx context.Context, namespace string, spec *v1alpha1.LotaPreviewSpec) ([]v1alpha1.PreviewResult, error) {
	if size := len(document.Marshal(spec)); size > v1alpha1.MostPreviewBytes || len(spec.Objects) > v1alpha1.MostPreviewObjects {
		return nil, fmt.Errorf("it would have %d objects and %d KiB, and may have %d and %d: preview fewer files at once",
			len(spec.Objects), size>>10, v1alpha1.MostPreviewObjects, v1alpha1.MostPreviewBytes>>10)
	}
	client := c.objects.Resource(previews).Namespace(namespace)
	created, err := c.create(ctx, previews, &v1alpha1.LotaPreview{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "LotaPreview"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "plan-"}, Spec: *spec,
	})
	switch {
	case apierrors.IsNotFound(err):
		return nil, errors.New("the namespace does not exist: create it first")
	case apierrors.IsForbidden(err):
		return nil, fmt.Errorf("%w; the ClusterRole lota-previewer allows it", err)
	case err != nil:
		return nil, err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		_ = client.Delete(ctx, created.GetName(), metav1.DeleteOptions{}) // otherwise it removes itself
	}()
	return c.awaitPreview(ctx, client, created.GetName())
}

func (c *cluster) awaitPreview(ctx context.Context, client dynamic.ResourceInterface, name string) ([]v1alpha1.PreviewResult, error) {
	told, planned := time.Now(), int32(0)
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, pollInterval) {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
		u, err := client.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		p, err := as[v1alpha1.LotaPreview](u)
		if err != nil {
			return nil, err
		}
		switch status := p.Status; {
		case status.Refusal != "":
			return nil, errors.New("it is refused, because " + render.Line(status.Refusal))
		case status.Done:
			return status.Results, nil
		case status.Planned == planned && time.Since(told) < reminderInterval:
			continue
		case status.ServedBy == "":
			c.tell("No operator has taken up the preview in %s yet. Is one running?", p.Namespace)
		default:
			c.tell("Planned %d of %d objects in %s.", status.Planned, status.Total, p.Namespace)
		}
		told, planned = time.Now(), p.Status.Planned
	}
}
