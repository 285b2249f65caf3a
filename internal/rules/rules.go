// Package rules checks an object's resolved values against CEL rules, in the environment
// that Kubernetes gives a ValidatingAdmissionPolicy. It is pure.
package rules

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/types"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/suggest"
)

// The base environment bounds each evaluation by the same cost as in Kubernetes.
var language = sync.OnceValues(func() (*cel.Env, error) {
	return environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()).StoredExpressionsEnv().Extend(
		cel.Variable("arguments", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("object", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("lifecycle", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable(namespaceVariable, cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("plan", cel.MapType(cel.StringType, cel.DynType)),
		cel.Variable("importID", cel.StringType),
	)
})

// namespaceVariable stands in for namespace, which CEL reserves. It has the same length, so that errors name the right column.
const namespaceVariable = "nameSpace"

// planInText tells whether a rule that does not compile is meant to read the plan.
var planInText = regexp.MustCompile(`\bplan\b`)

// Set is compiled rules. It is immutable, and the nil Set allows everything.
type Set []rule

type rule struct {
	v1alpha1.Rule
	// program is nil for a rule that is broken, and so denies.
	program cel.Program
	// reads has the variables that its expression mentions.
	reads []string
}

// Compile returns a Set even with an error, which names each rule that is broken. Known are the types that there are.
func Compile(rules []v1alpha1.Rule, known []string) (set Set, err error) {
	var faults []string
	for i, written := range rules {
		r := rule{Rule: written}
		if r.program, r.reads, err = compile(written.Expression); err != nil {
			faults = append(faults, fmt.Sprintf("spec.rules[%d].expression: %v", i, err))
			if planInText.MatchString(written.Expression) {
				r.reads = []string{"plan"}
			}
		}
		for _, glob := range written.Types {
			if !slices.ContainsFunc(known, func(name string) bool { return matches(glob, name) }) {
				// What it was meant to guard is not known, so it guards everything.
				r.program, r.Types = nil, nil
				faults = append(faults, fmt.Sprintf("spec.rules[%d].types: %q matches no type%s", i, glob, suggest.Hint(strings.Trim(glob, "*"), known)))
			}
		}
		set = append(set, r)
	}
	if faults != nil {
		return set, errors.New(strings.Join(faults, "; "))
	}
	return set, nil
}

func compile(expression string) (program cel.Program, reads []string, err error) {
	env, err := language()
	if err != nil {
		return nil, nil, err
	}
	ast, issues := env.Compile(freeNamespace(env, strings.TrimPrefix(expression, "\ufeff")))
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, nil, fmt.Errorf("line %d, column %d: %s", first.Location.Line(), first.Location.Column()+1, first.Message)
	}
	if result := ast.OutputType(); result != cel.BoolType && result != cel.DynType {
		return nil, nil, fmt.Errorf("it gives %s, and must give true or false", result)
	}
	for _, reference := range ast.NativeRep().ReferenceMap() {
		reads = append(reads, reference.Name)
	}
	program, err = env.Program(ast)
	return program, reads, err
}

// freeNamespace renames the variable namespace. Only the parser can tell that from a field, or from a word in a string.
func freeNamespace(env *cel.Env, expression string) string {
	source, text := common.NewTextSource(expression), []rune(expression)
	_, issues := env.ParseSource(source)
	for _, fault := range issues.Errors() {
		if at, found := source.LocationOffset(fault.Location); found && fault.Message == "reserved identifier: namespace" {
			copy(text[at:], []rune(namespaceVariable))
		}
	}
	return string(text)
}

func matches(glob, name string) bool {
	matched, _ := path.Match(strings.TrimSpace(glob), name) // a malformed one matches nothing, which is reported
	return matched
}

// Request is what an object asks for.
type Request struct {
	// Types are the names that a rule's types are matched against.
	Types []string
	// Arguments may hold document.Unknown, as in a preview.
	Arguments document.Object
	Name      string
	Labels    map[string]string
	// Namespace has no Labels if those are not known, as without a cluster.
	Namespace object.Namespace
	// Lifecycle has its defaults filled in.
	Lifecycle v1alpha1.Lifecycle
	ImportID  string
	// MustDecide makes a rule deny if its result depends on an unknown value.
	MustDecide bool
}

func (r Request) variables() map[string]any {
	lifecycle, _ := document.Parse(document.Marshal(r.Lifecycle)) // it is JSON
	labels := any(r.Namespace.Labels)
	if r.Namespace.Labels == nil {
		labels = types.NewUnknown(0, nil)
	}
	return map[string]any{
		"arguments": native(r.Arguments), "importID": r.ImportID, "lifecycle": lifecycle,
		"object":          map[string]any{"name": r.Name, "namespace": r.Namespace.Name, "labels": r.Labels},
		namespaceVariable: map[string]any{"name": r.Namespace.Name, "labels": labels},
	}
}

// Check returns why the first rule denies a request, or "". That holds none of the request's values. It leaves out the rules that Review asks.
func (s Set) Check(request Request) string {
	variables := sync.OnceValue(request.variables)
	for i, r := range s {
		switch {
		case !r.isFor(request.Types):
		case r.program == nil:
			return broken(i)
		case !r.awaitsPlan():
			if why, answer := r.ask(i, variables()); answer != yes && (answer != unknown || request.MustDecide) {
				return why
			}
		}
	}
	return ""
}

func broken(index int) string {
	return fmt.Sprintf("rule %d is broken, and denies until its owner mends it", index)
}

// answer is what comes of a rule.
type answer int

const (
	yes answer = iota
	no
	unknown
	fails
)

// ask returns the answer of the rule at an index, and unless that is yes, what to tell people.
func (r rule) ask(index int, variables map[string]any) (string, answer) {
	switch result, _, err := r.program.Eval(variables); {
	case err != nil:
		return fmt.Sprintf("%s (rule %d, which fails%s)", r.message(), index, r.harmless(err)), fails
	case types.IsUnknown(result):
		return fmt.Sprintf("%s (rule %d, which needs a value that is not known yet)", r.message(), index), unknown
	case result != types.True:
		return fmt.Sprintf("%s (rule %d)", r.message(), index), no
	default:
		return "", yes
	}
}

// JudgesImports reports whether a rule for one of these types reads importID, and denies before anything is imported.
func (s Set) JudgesImports(types []string) bool {
	return slices.ContainsFunc(s, func(r rule) bool { return slices.Contains(r.reads, "importID") && !r.awaitsPlan() && r.isFor(types) })
}

// ReadsNamespace reports whether any rule does.
func (s Set) ReadsNamespace() bool {
	return slices.ContainsFunc(s, func(r rule) bool { return slices.Contains(r.reads, namespaceVariable) })
}

func (r rule) isFor(types []string) bool {
	return len(r.Types) == 0 || slices.ContainsFunc(r.Types, func(glob string) bool {
		return slices.ContainsFunc(types, func(name string) bool { return matches(glob, name) })
	})
}

func (r rule) message() string {
	return strings.TrimRight(cmp.Or(strings.TrimSpace(r.Message), "this must be true: "+r.Expression), ".")
}

// harmless returns what of an error is sure to be no part of a value. A rule can cut a secret into pieces that no redactor knows.
func (r rule) harmless(err error) string {
	key, missing := strings.CutPrefix(err.Error(), "no such key: ")
	switch {
	case missing && strings.Contains(r.Expression, "."+key):
		return " because " + key + " is not set"
	case strings.HasSuffix(err.Error(), "cost limit exceeded"):
		return " because it costs too much"
	default:
		return ""
	}
}

// native gives numbers the types that CEL has for them.
func native(arguments document.Object) document.Value {
	if arguments == nil {
		return document.Object{}
	}
	return document.Rewrite(arguments, nil, func(_ document.Path, v document.Value) (document.Value, bool) {
		switch v := v.(type) {
		case document.Unknown:
			return types.NewUnknown(0, nil), true
		case json.Number:
			if whole, err := v.Int64(); err == nil {
				return whole, true
			}
			nearest, _ := v.Float64() // one that is too large is infinite, which compares as it should
			return nearest, true
		default:
			return nil, false
		}
	})
}
