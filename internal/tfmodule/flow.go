package tfmodule

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/tfschema"
)

// Secrecy says whether a value may be made from a secret.
type Secrecy int

// The secrecies, in rising order of danger.
const (
	// Plain is made from no secret.
	Plain Secrecy = iota
	// Marked may be, and Terraform then marks it as sensitive.
	Marked
	// Echoed may be made from what a provider has repeated of one, which has no mark.
	Echoed
	// Unmarked may have lost its mark to nonsensitive.
	Unmarked
)

// Flow says where in a module the secrets can get to. Terraform knows that exactly, but tells it neither
// to a provider nor after a plan that fails. A Flow goes by references alone, so it finds too much and never too little.
type Flow struct {
	// Arguments are those that are not Plain, in any block of their type.
	Arguments map[tfschema.TypeName][]Argument
	// Constants are the texts that resource blocks spell out as values, which are made from nothing.
	Constants map[string]bool
	// Outputs has the secrecy of each output, and Keys the highest of any for_each.
	Outputs map[string]Secrecy
	Keys    Secrecy
	// Unmarks says that a secret passes through nonsensitive.
	Unmarks bool

	expressions, provisioners []hcl.Range
}

// Argument is a place in a resource's configuration. Its path has no indexes.
type Argument struct {
	Path    document.Path
	Secrecy Secrecy
	// Sensitive says that the schema calls it secret, whatever it is made from.
	Sensitive bool
}

// InExpression reports whether a byte of a file is in an expression that is not Plain.
func (f *Flow) InExpression(file string, offset int) bool { return within(f.expressions, file, offset) }

// InProvisioner reports whether a byte of a file is in a provisioner block that has such an expression.
func (f *Flow) InProvisioner(file string, offset int) bool {
	return within(f.provisioners, file, offset)
}

// ReachesAProvisioner reports whether any provisioner block has such an expression.
func (f *Flow) ReachesAProvisioner() bool {
	return slices.ContainsFunc(f.provisioners, func(r hcl.Range) bool { return !r.Empty() })
}

// within goes by the end of a file's path, since the CLI may have reached it by a link.
func within(ranges []hcl.Range, file string, offset int) bool {
	return slices.ContainsFunc(ranges, func(r hcl.Range) bool {
		return r.ContainsOffset(offset) && strings.HasSuffix("/"+path.Clean(file), "/"+r.Filename)
	})
}

// value is a name, or else an expression, in one call of a module.
type value struct {
	call string
	name
	expression *expression
}

// graph has an edge from each value to those that are made from it.
type graph struct {
	edges   map[value][]value
	sources []value
	secrecy map[value]Secrecy
}

func (g *graph) link(from, to value) { g.edges[from] = append(g.edges[from], to) }

// Schemas returns the schema of a type, or nil if it knows none.
type Schemas func(tfschema.TypeName) *tfschema.Block

func (m *Module) graph(schema Schemas) *graph {
	g := &graph{edges: map[value][]value{}, secrecy: map[value]Secrecy{}}
	for call, f := range m.called {
		g.addDeclarations(call, f)
		g.addExpressions(call, f, schema)
	}
	return g
}

func (m *Module) valueOf(variable string) value {
	return value{call: m.key, name: name{thing: "var." + variable}}
}

// SourceFrom returns the place of a nested module's source or version that is made from one of some variables, and that variable.
func (m *Module) SourceFrom(variables []string) (place, variable string) {
	var sources []value
	for call, f := range m.called {
		for i, e := range f.expressions {
			if strings.HasPrefix(e.gives.thing, "call.") && (e.gives.part == "source" || e.gives.part == "version") && len(e.reads) > 0 {
				sources = append(sources, value{call: call, expression: &f.expressions[i]})
			}
		}
	}
	if len(sources) == 0 {
		return "", ""
	}
	slices.SortFunc(sources, func(a, b value) int { return strings.Compare(a.expression.at.String(), b.expression.at.String()) })
	g := m.graph(func(tfschema.TypeName) *tfschema.Block { return nil })
	for _, variable := range variables {
		g.sources, g.secrecy = []value{m.valueOf(variable)}, map[value]Secrecy{}
		g.spread()
		if i := slices.IndexFunc(sources, func(source value) bool { return g.secrecy[source] != Plain }); i >= 0 {
			return fmt.Sprintf("%s:%d", sources[i].expression.at.Filename, sources[i].expression.at.Start.Line), variable
		}
	}
	return "", ""
}

// Trace follows the secret variables, and all that the module itself or a schema calls sensitive.
func (m *Module) Trace(secretVariables []string, schema Schemas) *Flow {
	g := m.graph(schema)
	for _, variable := range secretVariables {
		g.sources = append(g.sources, m.valueOf(variable))
	}
	g.spread()

	flow := &Flow{Arguments: map[tfschema.TypeName][]Argument{}, Constants: map[string]bool{}, Outputs: map[string]Secrecy{}}
	for call, f := range m.called {
		for i := range f.expressions {
			flow.note(&f.expressions[i], g.secrecy[value{call: call, expression: &f.expressions[i]}], schema)
		}
	}
	for output := range m.Outputs {
		flow.Outputs[output] = g.secrecy[value{call: m.key, name: name{thing: "output." + output, part: "value"}}]
	}
	return flow
}

func (f *Flow) note(e *expression, secrecy Secrecy, schema Schemas) {
	for _, constant := range e.constants {
		f.Constants[constant] = true
	}
	if secrecy == Plain {
		return
	}
	f.expressions, f.provisioners = append(f.expressions, e.at), append(f.provisioners, e.provisioner)
	f.Unmarks = f.Unmarks || e.unmarks
	if e.gives.part == eachValue {
		f.Keys = max(f.Keys, secrecy)
	}
	if e.argument != nil {
		f.Arguments[e.gives.of] = append(f.Arguments[e.gives.of], Argument{e.argument, secrecy, isSecret(schema(e.gives.of), e.argument)})
	}
}

// addDeclarations adds a module's variables, and links its outputs to its caller.
func (g *graph) addDeclarations(call string, f *folder) {
	for label, variable := range f.variables {
		if variable.Sensitive || variable.Ephemeral {
			g.sources = append(g.sources, value{call: call, name: name{thing: "var." + label}})
		}
	}
	dot := strings.LastIndex(call, ".")
	for label, output := range f.outputs {
		own := value{call: call, name: name{thing: "output." + label, part: "value"}}
		if output.Sensitive {
			g.sources = append(g.sources, own)
		}
		if dot >= 0 {
			module := name{thing: "module." + call[dot+1:]}
			g.link(own, value{call: call[:dot], name: module})
			g.link(own, value{call: call[:dot], name: module.with(label)})
		}
	}
}

func (g *graph) addExpressions(call string, f *folder, schema Schemas) {
	of := func(n name) value { return value{call: call, name: n} }
	written := map[name]bool{}
	for _, e := range f.expressions {
		written[e.gives] = e.argument != nil && e.gives.part != ""
	}
	for i := range f.expressions {
		e := &f.expressions[i]
		own := value{call: call, expression: e}
		if e.marks || slices.ContainsFunc(e.reads, func(read name) bool { return strings.HasPrefix(read.thing, ephemeral) && read.part == "" }) {
			g.sources = append(g.sources, own)
		}
		for _, read := range e.reads {
			if g.link(of(read), own); read.of.Name == "" || strings.HasPrefix(read.part, "#") {
				continue
			}
			if holdsSecret(schema(read.of), read.part) {
				g.sources = append(g.sources, own)
			}
			if !written[read] {
				g.link(of(read.with(echoed)), own)
			}
		}
		switch callee, isCall := strings.CutPrefix(e.gives.thing, "call."); {
		case isCall:
			g.link(own, value{call: call + "." + callee, name: name{thing: "var." + e.gives.part}})
		case e.gives.part == eachValue:
			g.link(own, of(e.gives))
			g.link(own, of(e.gives.with(eachKey)))
		case e.argument != nil:
			g.link(own, of(e.gives))
			g.link(own, of(e.gives.with("")))
			if !isSecret(schema(e.gives.of), e.argument) { // a provider repeats nothing that it knows to be secret
				g.link(own, of(e.gives.with(echoed)))
			}
		case e.gives.thing != "":
			g.link(own, of(e.gives))
		}
	}
}

// spread visits each value at most once for each secrecy.
func (g *graph) spread() {
	var queue []value
	raise := func(v value, secrecy Secrecy) {
		switch {
		case v.part == eachKey && secrecy == Marked && !strings.HasPrefix(v.thing, dynamicBlock): // only there may a key be marked
			return
		case v.part == echoed:
			secrecy = max(secrecy, Echoed)
		case v.expression != nil && v.expression.unmarks:
			secrecy = Unmarked
		}
		if g.secrecy[v] < secrecy {
			g.secrecy[v], queue = secrecy, append(queue, v)
		}
	}
	for _, source := range g.sources {
		raise(source, Marked)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, next := range g.edges[queue[0]] {
			raise(next, g.secrecy[queue[0]])
		}
	}
}

// holdsSecret reports whether a schema calls any part of an attribute secret. What is no attribute stands for all of them.
func holdsSecret(block *tfschema.Block, attribute string) bool {
	if block != nil && block.Fields[attribute] != nil {
		return block.Fields[attribute].HoldsSecret()
	}
	return block.HoldsSecret()
}

func isSecret(block *tfschema.Block, at document.Path) bool {
	if block == nil {
		return false
	}
	location, _ := block.Locate(at) // the CLI refuses an argument that the schema lacks
	return location.Secret
}
