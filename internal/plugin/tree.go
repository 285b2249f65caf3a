package plugin

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/plugin/render"
)

func (a *app) treeCommand() *cobra.Command {
	s := selection{providers: true}
	var output format
	cmd := &cobra.Command{
		Use:     "tree",
		Short:   "Draw each object above those that it needs, with their state",
		Example: "  kubectl lota tree\n  kubectl lota tree postgresqlgrant/reader",
		RunE: func(cmd *cobra.Command, args []string) error {
			c, picked, err := s.pick(a, args)
			if err != nil {
				return err
			}
			nodes, err := c.graph(cmd.Context(), picked)
			if !namesObjects(args) && output == forPeople { // they would swamp a whole namespace's drawing
				for i := range nodes {
					nodes[i].Resources = nil
				}
			}
			switch {
			case err != nil:
				return err
			case output != forPeople:
				return output.print(a.Out, itemsOf(nodes))
			case len(nodes) == 0:
				a.tell("There are no objects %s.", s.where(c))
				return nil
			default:
				return render.Tree(a.Out, nodes, s.allNamespaces)
			}
		},
	}
	s.addTo(cmd, a)
	output.addTo(cmd)
	return cmd
}

// graph returns the objects, and after them all that they need.
func (c *cluster) graph(ctx context.Context, objects []*live) ([]render.Node, error) {
	known := map[object.Key]*live{}
	var queue []object.Key
	for _, l := range objects {
		known[l.Key()], queue = l, append(queue, l.Key())
	}
	var nodes []render.Node
	for ; len(queue) > 0; queue = queue[1:] {
		node, err := nodeOf(queue[0], known[queue[0]])
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, node)
		for _, key := range node.Needs {
			if _, seen := known[key]; !seen {
				if known[key], err = c.get(ctx, key); err != nil {
					return nil, err
				}
				queue = append(queue, key)
			}
		}
	}
	return nodes, nil
}

func nodeOf(key object.Key, l *live) (render.Node, error) {
	if l == nil {
		return render.Node{Object: key, Reason: "NotFound"}, nil
	}
	node := render.Node{
		Object: key, Provider: cmp.Or(l.Spec.Provider, l.Spec.ModuleRef, l.Status.Module), Needs: l.References(), Resources: l.Status.Resources,
		Ready: l.IsReady(), Reason: l.Ready().Reason, Message: l.Ready().Message,
	}
	if !l.isCurrent() {
		node.Reason, node.Message = "Pending", stateOf(l)
	}
	switch kindOf(key) {
	case providerKind:
		p, err := as[v1alpha1.LotaProvider](l.raw)
		if err != nil {
			return node, err
		}
		node.Needs = object.ProviderReferences(p)
	case moduleKind:
		m, err := as[v1alpha1.LotaModule](l.raw)
		if err != nil {
			return node, err
		}
		node.Needs = slices.Concat(object.ModuleProviders(m), object.ModuleReferences(m))
	}
	return node, nil
}
