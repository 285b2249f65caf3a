package inputs

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	texttemplate "text/template"
	"text/template/parse"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/problem"
)

// Limits on a template. With no loops, they bound its time and memory.
const (
	maxTemplateBytes = 256 << 10
	maxTemplateDepth = 50
	maxOutputBytes   = 1 << 20
	// maxWorkBytes is what all of a template's function calls together may return.
	maxWorkBytes = 16 << 20
)

var errTooLarge = errors.New("the result would be larger than 1 MiB")

// template is a Go template that is known to end.
type template struct {
	field  string
	parsed *texttemplate.Template
	// reads are the inputs that it names. With readsAll it can reach others too.
	reads    map[string]bool
	readsAll bool
	// readsNamespace says that it may need the labels or the annotations of one.
	readsNamespace bool
	// fields are all that it names. With movesDot, not all of them start at the top of its scope.
	fields   [][]string
	movesDot bool
	// attributes are the paths in .attributes that it names.
	attributes []document.Path
}

func parseTemplate(field, text string) (*template, error) {
	if len(text) > maxTemplateBytes {
		return nil, problem.Invalid("%s: a template is at most %d KiB", field, maxTemplateBytes>>10)
	}
	parsed, err := texttemplate.New("").Option("missingkey=error").Funcs(new(functions).table()).Parse(text)
	t := &template{field: field, parsed: parsed, reads: map[string]bool{}}
	switch {
	case err != nil:
	case len(parsed.Templates()) > 1:
		err = errors.New("templates cannot define other templates")
	case parsed.Tree != nil:
		err = t.inspect(0, parsed.Root)
	}
	if err != nil {
		return nil, t.invalid(err)
	}
	return t, nil
}

func (t *template) invalid(err error) error {
	message := strings.NewReplacer("template: :", "line ", `executing "" `, "").Replace(err.Error())
	if strings.Contains(message, "bad character") {
		message += `. For a key with a dash, a dot or a slash, write index .the.map "the-key"`
	}
	return problem.Invalid("%s: %s", t.field, message)
}

// checkNames finds a name that a scope could never have. Each known path is one that it has, and may hold anything.
func (t *template) checkNames(known ...string) error {
	for _, names := range t.fields {
		named := "." + strings.Join(names, ".") + "."
		fits := func(path string) bool { return strings.HasPrefix(named, path+".") || strings.HasPrefix(path, named) }
		if len(names) > 0 && !t.movesDot && !slices.ContainsFunc(known, fits) {
			return problem.Invalid("%s: there is no %s, only %s", t.field, strings.TrimSuffix(named, "."), strings.Join(known, ", "))
		}
	}
	return nil
}

// inspect refuses what could run for ever, and notes which inputs are read.
func (t *template) inspect(depth int, nodes ...parse.Node) error {
	if depth > maxTemplateDepth {
		return fmt.Errorf("the template is nested more than %d levels deep", maxTemplateDepth)
	}
	for _, node := range nodes {
		var children []parse.Node
		switch node := node.(type) {
		case *parse.RangeNode, *parse.TemplateNode:
			return errors.New("templates cannot loop or call other templates")
		case *parse.ListNode:
			if node != nil {
				children = node.Nodes
			}
		case *parse.ActionNode:
			children = []parse.Node{node.Pipe}
			refuseNull(node)
		case *parse.IfNode:
			children = []parse.Node{node.Pipe, node.List, node.ElseList}
		case *parse.WithNode:
			t.movesDot = true
			children = []parse.Node{node.Pipe, node.List, node.ElseList}
		case *parse.PipeNode:
			for _, command := range node.Cmds {
				children = append(children, command.Args...)
			}
		case *parse.ChainNode:
			children = []parse.Node{node.Node}
		case *parse.FieldNode:
			t.note(node.Ident)
		case *parse.VariableNode:
			if node.Ident[0] == "$" {
				t.note(node.Ident[1:])
			}
		case *parse.DotNode:
			t.readsAll, t.readsNamespace = true, true
		}
		if err := t.inspect(depth+1, children...); err != nil {
			return err
		}
	}
	return nil
}

func (t *template) note(fields []string) {
	t.fields = append(t.fields, fields)
	t.readsNamespace = t.readsNamespace || len(fields) == 0 || fields[0] == "namespace" && (len(fields) == 1 || fields[1] != "name")
	switch {
	case len(fields) > 1 && fields[0] == "inputs":
		t.reads[fields[1]] = true
	case len(fields) == 0 || fields[0] != "attributes":
		t.readsAll = true
	default:
		var path document.Path
		for _, name := range fields[1:] {
			path = path.Key(name)
		}
		t.attributes = append(t.attributes, path)
	}
}

func (t *template) mayRead(input string) bool { return t.readsAll || t.reads[input] }

// render runs the template. Its work counts against b, and its result is for the caller to count.
func (t *template) render(scope document.Value, b *budget) (string, error) {
	if t.parsed.Tree == nil {
		return "", nil
	}
	var out boundedText
	var work functions
	if err := t.parsed.Funcs(work.table()).Execute(&out, scope); err != nil {
		return "", t.invalid(err)
	}
	return out.text.String(), b.spend(t.field, work.spent)
}

// refuseNull makes an action fail on a null, which it would print as "<no value>".
func refuseNull(action *parse.ActionNode) {
	if pipe := action.Pipe; len(pipe.Decl) == 0 {
		check := parse.NewIdentifier(notNull).SetPos(pipe.Pos)
		pipe.Cmds = append(pipe.Cmds, &parse.CommandNode{NodeType: parse.NodeCommand, Pos: pipe.Pos, Args: []parse.Node{check}})
	}
}

type boundedText struct{ text strings.Builder }

func (b *boundedText) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > maxOutputBytes {
		return 0, errTooLarge
	}
	return b.text.Write(p)
}
