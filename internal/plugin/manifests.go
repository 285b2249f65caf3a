package plugin

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"

	"github.com/lota-operator/lota/internal/plugin/validator"
)

const (
	standardInput = "STDIN"
	// largestInput bounds standard input, which is held in memory.
	largestInput = 64 << 20
)

// manifestFiles is the value of -f, -k and -R.
type manifestFiles struct {
	resource.FilenameOptions
	// piped is what standard input held.
	piped []byte
}

func (m *manifestFiles) addTo(cmd *cobra.Command) {
	cmd.Flags().StringSliceVarP(&m.Filenames, "filename", "f", nil, "Files or directories of manifests; - is standard input")
	cmd.Flags().StringVarP(&m.Kustomize, "kustomize", "k", "", "A directory with a kustomization")
	cmd.Flags().BoolVarP(&m.Recursive, "recursive", "R", false, "Also read the directories inside those of -f")
}

func (m *manifestFiles) given() bool { return len(m.Filenames) > 0 || m.Kustomize != "" }

// read reads the manifests as kubectl apply does. With an error, it still returns those that it could read.
func (m *manifestFiles) read(in io.Reader) (manifests []validator.Manifest, err error) {
	builder, options := resource.NewLocalBuilder().Unstructured().ContinueOnError(), m.FilenameOptions
	if options.Filenames = slices.DeleteFunc(slices.Clone(m.Filenames), func(name string) bool { return name == "-" }); len(options.Filenames) < len(m.Filenames) {
		if m.piped, err = io.ReadAll(io.LimitReader(in, largestInput+1)); err != nil || len(m.piped) > largestInput {
			return nil, cmp.Or(err, fmt.Errorf("standard input is larger than %d MiB", largestInput>>20))
		}
		builder.Stream(decoded(bytes.NewReader(m.piped)), standardInput)
	}
	infos, err := builder.FilenameParam(false, &options).Flatten().Do().Infos()
	for _, info := range infos {
		manifests = append(manifests, validator.Manifest{Unstructured: info.Object.(*unstructured.Unstructured), File: info.Source})
	}
	if err != nil {
		err = errors.New(quotedManifest.ReplaceAllString(err.Error(), "is missing"))
	}
	return manifests, err
}

// quotedManifest is where the error for a document with no kind quotes all of it, secrets included.
var quotedManifest = regexp.MustCompile(`is missing in '.*'`)

// content returns the text of a manifest's file, or nil if it has none, as after kustomize.
func (m *manifestFiles) content(file string) []byte {
	if file == standardInput {
		return m.piped
	}
	content, _ := os.ReadFile(file)
	return content
}
