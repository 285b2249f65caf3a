package plugin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/yaml"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/plugin/render"
)

// format is the value of --output.
type format string

const (
	forPeople  format = ""
	formatJSON format = "json"
	formatYAML format = "yaml"
	// formatMarkdown is only for previews.
	formatMarkdown format = "markdown"
)

// formatFlag is --output, for a command that has these formats.
type formatFlag struct {
	value   *format
	allowed []string
}

func (f formatFlag) String() string { return string(*f.value) }
func (f formatFlag) Type() string   { return strings.Join(f.allowed, "|") }

func (f formatFlag) Set(text string) error {
	if *f.value = format(text); !slices.Contains(f.allowed, text) {
		return errors.New("it must be " + strings.Join(f.allowed, " or "))
	}
	return nil
}

func (f *format) addTo(cmd *cobra.Command, more ...string) {
	flag := formatFlag{f, append([]string{string(formatJSON), string(formatYAML)}, more...)}
	cmd.Flags().VarP(flag, "output", "o", "Output format")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(flag.allowed, cobra.ShellCompDirectiveNoFileComp)))
}

// print writes JSON if that was asked for, and otherwise YAML.
func (f format) print(out io.Writer, v any) error {
	if f == formatJSON {
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "    ")
		return encoder.Encode(v)
	}
	text, err := yaml.Marshal(v)
	if err == nil {
		_, err = out.Write(text)
	}
	return err
}

// items is the output of a command that reports on any number of things.
type items[T any] struct {
	Items []T `json:"items"`
}

func itemsOf[T any](all []T) items[T] { return items[T]{Items: append([]T{}, all...)} }

// printManifests writes what kubectl apply reads: a List in JSON, or a stream of YAML documents.
func printManifests[T any](out io.Writer, f format, manifests []T) error {
	if f == formatJSON {
		return f.print(out, document.Object{"apiVersion": "v1", "kind": "List", "items": itemsOf(manifests).Items})
	}
	for _, manifest := range manifests {
		if _, err := fmt.Fprintln(out, "---"); err != nil {
			return err
		}
		if err := f.print(out, manifest); err != nil {
			return err
		}
	}
	return nil
}

// report says what was done to each object, or prints them as they now are.
func (a *app) report(f format, done string, objects []*unstructured.Unstructured) error {
	if f != forPeople {
		for _, u := range objects {
			u.SetManagedFields(nil)
		}
		return printManifests(a.Out, f, objects)
	}
	printer := printers.NamePrinter{Operation: done}
	for _, u := range objects {
		if err := printer.PrintObj(u, a.Out); err != nil {
			return err
		}
	}
	return nil
}

// colorMode is the value of --color.
type colorMode string

func (m *colorMode) String() string { return string(*m) }
func (m *colorMode) Type() string   { return "auto|always|never" }

func (m *colorMode) Set(text string) error {
	if *m = colorMode(text); text != "auto" && text != "always" && text != "never" {
		return errors.New("it must be auto, always or never")
	}
	return nil
}

func (m *colorMode) addTo(cmd *cobra.Command) {
	*m = "auto"
	cmd.Flags().Var(m, "color", "Colour the plan; auto does on a terminal, unless NO_COLOR is set")
}

func (m colorMode) on(out io.Writer) render.Color {
	return render.Color(m == "always" || m == "auto" && printers.AllowsColorOutput(out))
}
