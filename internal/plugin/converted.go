package plugin

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lota-operator/lota/internal/plugin/importer"
	"github.com/lota-operator/lota/internal/plugin/render"
)

// This file is the output that import and adopt share.

// secretsFile is the value of --secrets-file.
type secretsFile string

// noSecrets is written where there are none, so that one kubectl apply fits every case.
const noSecrets = "# These objects need no Secret.\n"

func (f *secretsFile) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar((*string)(f), "secrets-file", "lota-secrets.yaml", "Where to write the objects' Secrets")
}

func (f *secretsFile) write(a *app, objects []*importer.Object) error {
	var secrets []*corev1.Secret
	for _, o := range objects {
		if len(o.Secret.Data) > 0 {
			secrets = append(secrets, o.Secret)
		}
	}
	path := string(*f)
	if len(secrets) == 0 {
		_ = writePrivate(map[string][]byte{path: []byte(noSecrets)}) // nothing is lost if there is a file already, or no room for one
		return nil
	}
	if existing, _ := os.ReadFile(path); string(existing) == noSecrets {
		_ = os.Remove(path) // writePrivate reports one that stays
	}
	var content bytes.Buffer
	if err := printManifests(&content, formatYAML, secrets); err != nil {
		return err
	}
	if err := writePrivate(map[string][]byte{path: content.Bytes()}); err != nil {
		return fmt.Errorf("--secrets-file: %w", err)
	}
	a.tell("The objects' Secrets are in %s: apply it, and keep it out of version control.", path)
	return nil
}

func (a *app) warn(warnings []string) {
	for _, warning := range warnings {
		a.tell("warning: %s", render.Line(warning))
	}
}

// printConverted prints the manifests even if a provider refuses some, so that they can be corrected.
func (a *app) printConverted(f format, result *importer.Result) (err error) {
	manifests := make([]*unstructured.Unstructured, len(result.Objects))
	for i, o := range result.Objects {
		if manifests[i], err = o.Manifest(); err != nil {
			return err
		}
	}
	if err := printManifests(a.Out, f, manifests); err != nil || len(result.Refusals) == 0 {
		return err
	}
	for _, refusal := range result.Refusals {
		a.tell("refused: %s", render.Line(refusal))
	}
	return errors.New("the provider refuses some of the manifests: correct them before you apply them")
}
