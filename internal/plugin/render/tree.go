package render

import (
	"fmt"
	"io"
	"slices"

	"k8s.io/cli-runtime/pkg/printers"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
)

// Node is an object's state, and the objects that it needs.
type Node struct {
	Object   object.Key   `json:"object"`
	Provider string       `json:"provider,omitempty"`
	Ready    bool         `json:"ready"`
	Reason   string       `json:"reason"`
	Message  string       `json:"message,omitempty"`
	Needs    []object.Key `json:"needs,omitempty"`
	// Resources are those of a module's object.
	Resources []v1alpha1.ModuleResource `json:"resources,omitempty"`
}

// Tree draws each node above what it needs. Every key in a Needs must have its node.
func Tree(out io.Writer, nodes []Node, withNamespaces bool) error {
	table := printers.GetNewTabWriter(out)
	t := tree{out: table, withNamespaces: withNamespaces, nodes: map[object.Key]Node{}, drawn: map[object.Key]bool{}}
	needed := map[object.Key]bool{}
	for _, node := range nodes {
		t.nodes[node.Object] = node
		for _, key := range node.Needs {
			needed[key] = true
		}
	}
	t.row("NAMESPACE", "OBJECT\tPROVIDER\tREADY\tREASON")
	for _, node := range nodes {
		if !needed[node.Object] {
			t.draw(node, nil, "", "")
		}
	}
	for _, node := range nodes { // a cycle has no top
		if !t.drawn[node.Object] {
			t.draw(node, nil, "", "")
		}
	}
	return table.Flush()
}

type tree struct {
	out            io.Writer
	withNamespaces bool
	nodes          map[object.Key]Node
	drawn          map[object.Key]bool
}

func (t *tree) row(namespace, cells string) {
	if t.withNamespaces {
		cells = namespace + "\t" + cells
	}
	_, _ = fmt.Fprintln(t.out, cells) // Flush reports it
}

// draw expands a node only once, which keeps the drawing as small as the graph.
func (t *tree) draw(node Node, above []object.Key, branch, indent string) {
	key := node.Object
	label, expand := Line(key.Kind+"/"+key.Name), !t.drawn[key]
	switch {
	case slices.Contains(above, key):
		label += " (cycle)"
	case !expand && len(node.Needs) > 0:
		label += " (see above)"
	}
	ready := "False"
	if node.Ready {
		ready = "True"
	}
	t.row(key.Namespace, fmt.Sprintf("%s%s\t%s\t%s\t%s", branch, label, Line(node.Provider), ready, Line(node.Reason)))
	if t.drawn[key] = true; !expand {
		return
	}
	for _, resource := range node.Resources {
		t.row(key.Namespace, fmt.Sprintf("%s· %s\t\t\t", indent, Line(resource.Address+" "+resource.ID)))
	}
	for i, needed := range node.Needs {
		branch, below := "├─ ", "│  "
		if i == len(node.Needs)-1 {
			branch, below = "└─ ", "   "
		}
		t.draw(t.nodes[needed], append(above, key), indent+branch, indent+below)
	}
}
