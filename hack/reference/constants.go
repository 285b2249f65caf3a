package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"slices"
	"strings"
)

// constant has the last string literal of one, and its comment less its name.
type constant struct{ value, comment string }

// constantsIn returns each group of constants in a file, by the first sentence of its comment.
func constantsIn(file string) (map[string][]constant, error) {
	parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ParseComments)
	if err != nil {
		return nil, err
	}
	groups := map[string][]constant{}
	for _, declaration := range parsed.Decls {
		group, isGroup := declaration.(*ast.GenDecl)
		if !isGroup || group.Tok != token.CONST {
			continue
		}
		title, _, _ := strings.Cut(group.Doc.Text(), ".")
		for _, spec := range group.Specs {
			spec, c := spec.(*ast.ValueSpec), constant{}
			for node := range ast.Preorder(spec) {
				if literal, is := node.(*ast.BasicLit); is {
					c.value = strings.Trim(literal.Value, `"`)
				}
			}
			c.comment = strings.TrimSpace(strings.TrimPrefix(spec.Doc.Text(), spec.Names[0].Name))
			groups[title] = append(groups[title], c)
		}
	}
	return groups, nil
}

func reasons(p *page) error {
	groups, err := constantsIn("api/v1alpha1/reasons.go")
	p.line("# Reasons")
	p.block("Start with `kubectl describe KIND NAME`. The message of the Ready condition says what is wrong and what to do, with the command where there is one.\n" +
		"`spec.lifecycle.onDelete: Orphan` lets any deletion finish, unless the object is suspended, and leaves the resource.")
	p.block("The conditions `Reconciling` and `Stalled` are present only while they are true.")
	for _, title := range slices.Backward(slices.Sorted(maps.Keys(groups))) { // those of objects first
		p.block("## %s", title)
		for _, reason := range groups[title] {
			if reason.comment == "" {
				return fmt.Errorf("%s has no comment", reason.value)
			}
			p.block("### %s\n\nThis %s", reason.value, linked(reason.comment))
		}
	}
	return err
}

func annotations(p *page) error {
	groups, err := constantsIn("api/v1alpha1/names.go")
	p.block("## Annotations")
	p.table("`lota-operator.io/`", "It")
	for _, annotation := range groups["Annotations that users set"] {
		p.row("`"+strings.TrimPrefix(annotation.value, "/")+"`", annotation.comment)
	}
	return err
}
