package tfmodule

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/document"
)

// Root is a root module, with the folders of the modules that it calls.
type Root struct {
	tree fs.FS
	// installed has the folder of each call that the CLI has fetched, by its key.
	installed map[string]string
	folders   map[string]*syntax
	top       *scope
}

// syntax is the native files of one folder, as one body. Overrides are apart.
type syntax struct {
	body, overrides hclsyntax.Body
	hasJSONOverride bool
}

// mayOverride reports whether an override file may change a block.
func (s *syntax) mayOverride(blockType string, labels ...string) bool {
	return s.hasJSONOverride || blocksOf(&s.overrides, blockType, labels...) != nil
}

// scope is a module as one block calls it.
type scope struct {
	*syntax
	dir, key string
	// call is the module block, in caller. Both are nil for the root.
	call   *hclsyntax.Body
	caller *scope
}

// ReadRoot reads the root module in a folder of a tree.
func ReadRoot(tree fs.FS, dir string) (r *Root, err error) {
	r = &Root{tree: tree, installed: map[string]string{}, folders: map[string]*syntax{}, top: &scope{dir: dir}}
	if data, err := fs.ReadFile(tree, path.Join(dir, ManifestFile)); err == nil { // local modules need none
		var manifest Manifest
		if err := json.Unmarshal(data, &manifest); err != nil {
			return nil, fmt.Errorf("%s: %w", ManifestFile, err)
		}
		for _, call := range manifest.Modules {
			r.installed[call.Key] = path.Join(dir, call.Dir)
		}
	}
	r.top.syntax, err = r.read(dir)
	return r, err
}

func (r *Root) read(dir string) (*syntax, error) {
	if s := r.folders[dir]; s != nil {
		return s, nil
	}
	entries, err := fs.ReadDir(r.tree, dir)
	names := configFiles(entries, true)
	if err != nil || len(names) == 0 {
		return nil, fmt.Errorf("the folder %s is missing, or has no .tf file", path.Base(dir))
	}
	s := &syntax{}
	for _, name := range names {
		if strings.HasSuffix(name, ".json") {
			s.hasJSONOverride = s.hasJSONOverride || overrideFile.MatchString(name)
			continue
		}
		source, err := fs.ReadFile(r.tree, path.Join(dir, name))
		if err != nil {
			return nil, err
		}
		file, problems := hclsyntax.ParseConfig(source, name, hcl.InitialPos)
		if problems.HasErrors() {
			return nil, problems
		}
		into := &s.body
		if overrideFile.MatchString(name) {
			into = &s.overrides
		}
		into.Blocks = append(into.Blocks, file.Body.(*hclsyntax.Body).Blocks...)
	}
	r.folders[dir] = s
	return s, nil
}

var errNoBlock = errors.New("its block is missing, overridden, or written in JSON")

// Resource returns a resource block, in the module that some calls lead to.
func (r *Root) Resource(calls []string, resourceType, name string) (*Written, error) {
	s := r.top
	for _, call := range calls {
		var err error
		if s, err = r.enter(s, call); err != nil {
			return nil, fmt.Errorf("module %s: %w", call, err)
		}
	}
	blocks := blocksOf(&s.body, "resource", resourceType, name)
	if len(blocks) != 1 || s.mayOverride("resource", resourceType, name) {
		return nil, errNoBlock
	}
	return newWritten(blocks[0].Body, s), nil
}

func (r *Root) enter(caller *scope, name string) (s *scope, err error) {
	blocks := blocksOf(&caller.body, "module", name)
	if len(blocks) != 1 || blocks[0].Body.Attributes["source"] == nil || caller.mayOverride("module", name) {
		return nil, errNoBlock
	}
	s = &scope{key: strings.TrimPrefix(caller.key+"."+name, "."), call: blocks[0].Body, caller: caller}
	s.dir = r.installed[s.key]
	if source, problems := s.call.Attributes["source"].Expr.Value(nil); !problems.HasErrors() && source.Type() == cty.String && strings.HasPrefix(source.AsString(), ".") {
		s.dir = path.Join(caller.dir, source.AsString())
	}
	if s.dir == "" {
		return nil, errors.New("it has not been fetched: run terraform init")
	}
	s.syntax, err = r.read(s.dir)
	return s, err
}

// deepestReference ends a chain of locals that leads back to itself.
const deepestReference = 50

// certainty says whether an expression gives a value, and not null. It follows variables and locals, and evaluates nothing else.
func (s *scope) certainty(expr hclsyntax.Expression, depth int) Certainty {
	if value, problems := expr.Value(nil); !problems.HasErrors() && value.IsNull() {
		return NotSet
	}
	switch expr := expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		return s.certainty(expr.Expression, depth)
	case *hclsyntax.TemplateWrapExpr:
		return s.certainty(expr.Wrapped, depth)
	case *hclsyntax.ConditionalExpr:
		if either := s.certainty(expr.TrueResult, depth); either == s.certainty(expr.FalseResult, depth) {
			return either
		}
		return MayBeSet
	case *hclsyntax.FunctionCallExpr:
		switch expr.Name {
		case "try", "lookup", "one", "element":
			return MayBeSet
		case "toset", "tolist", "tomap", "tostring", "tonumber", "tobool", "sensitive", "nonsensitive": // these pass a null on
			if len(expr.Args) == 1 {
				return s.certainty(expr.Args[0], depth)
			}
		}
	case *hclsyntax.IndexExpr, *hclsyntax.RelativeTraversalExpr:
		if slices.ContainsFunc(expr.Variables(), func(t hcl.Traversal) bool { return t.RootName() == "var" || t.RootName() == "local" }) {
			return MayBeSet
		}
	case *hclsyntax.ScopeTraversalExpr:
		return s.certaintyOfReference(pathOf(expr.Traversal), depth+1)
	}
	return Set
}

func (s *scope) certaintyOfReference(to document.Path, depth int) Certainty {
	switch root := to[0].Key; {
	case depth > deepestReference || len(to) < 2 || root == "module":
		return MayBeSet
	case len(to) > 2 && (root == "var" || root == "local" || to[1].Key == "value"): // an optional part of an object
		return MayBeSet
	case root == "var" && s.mayOverride("variable", to[1].Key), root == "local" && s.mayOverride("locals"):
		return MayBeSet
	case root == "var":
		return s.certaintyOfVariable(to[1].Key, depth)
	case root == "local":
		for _, locals := range blocksOf(&s.body, "locals") {
			if attribute := locals.Body.Attributes[to[1].Key]; attribute != nil {
				return s.certainty(attribute.Expr, depth)
			}
		}
		return MayBeSet
	default:
		return Set
	}
}

func (s *scope) certaintyOfVariable(name string, depth int) Certainty {
	if s.call != nil && s.call.Attributes[name] != nil {
		if s.caller.certainty(s.call.Attributes[name].Expr, depth) == Set {
			return Set
		}
		return MayBeSet // a variable that is not nullable takes its default then
	}
	for _, variable := range blocksOf(&s.body, "variable", name) {
		switch fallback := variable.Body.Attributes["default"]; {
		case fallback == nil || s.certainty(fallback.Expr, depth) == Set:
			return Set
		case s.call != nil: // the root's may be set from outside
			return NotSet
		}
	}
	return MayBeSet
}
