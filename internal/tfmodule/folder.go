package tfmodule

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/tfschema"
)

// folder is the files of one module, without those that it calls.
type folder struct {
	dir       string
	variables map[string]*Variable
	outputs   map[string]*Output
	// providers are by their names here.
	providers map[string]*Provider
	// handed has, for each module call, the names of the default providers that it is given explicitly.
	handed map[string][]string

	expressions []expression

	Findings
	// emptyBlocks are the names of the default providers that have a block with no settings.
	emptyBlocks []string

	// source is the file that is being read, and problems what was wrong so far.
	source   []byte
	problems hcl.Diagnostics
}

var (
	configFile   = regexp.MustCompile(`^([^.].*)\.(tf|tofu)(\.json)?$`)
	overrideFile = regexp.MustCompile(`(^|_)override\.(tf|tofu)(\.json)?$`)
)

// IsConfigFile reports whether Terraform or OpenTofu reads a file of this name as a part of the module in its folder.
func IsConfigFile(name string) bool { return configFile.MatchString(name) }

// configFiles returns the names of the files that the CLI reads, in its order: overrides come last.
func configFiles(entries []fs.DirEntry, openTofu bool) []string {
	var names, overrides []string
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	for _, entry := range entries {
		switch match := configFile.FindStringSubmatch(entry.Name()); {
		case match == nil || entry.IsDir():
		case match[2] == "tofu" && !openTofu, match[2] == "tf" && openTofu && has(match[1]+".tofu"+match[3]):
		case overrideFile.MatchString(entry.Name()):
			overrides = append(overrides, entry.Name())
		default:
			names = append(names, entry.Name())
		}
	}
	return append(names, overrides...)
}

func readFolder(tree fs.FS, dir string, openTofu bool) (*folder, error) {
	entries, err := fs.ReadDir(tree, dir)
	if err != nil {
		return nil, fmt.Errorf("the module has no folder %s", dir)
	}
	f := &folder{dir: dir, variables: map[string]*Variable{}, outputs: map[string]*Output{}, providers: map[string]*Provider{}, handed: map[string][]string{}}
	names := configFiles(entries, openTofu)
	if len(names) == 0 {
		return nil, fmt.Errorf("the folder %s has no .tf file", dir)
	}
	for _, name := range names {
		if f.source, err = fs.ReadFile(tree, path.Join(dir, name)); err != nil {
			return nil, err
		}
		if f.readFile(tree, path.Join(dir, name)); f.problems.HasErrors() {
			return nil, f.problems
		}
	}
	return f, nil
}

func blocks(types map[string]int) *hcl.BodySchema {
	schema := &hcl.BodySchema{}
	for name, labels := range types {
		schema.Blocks = append(schema.Blocks, hcl.BlockHeaderSchema{Type: name, LabelNames: make([]string, labels)})
	}
	return schema
}

// content returns the named attributes and blocks of a body, and ignores all else.
func (f *folder) content(body hcl.Body, types map[string]int, attributes ...string) *hcl.BodyContent {
	schema := blocks(types)
	for _, name := range attributes {
		schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: name})
	}
	content, _, problems := body.PartialContent(schema)
	f.problems = append(f.problems, problems...)
	return content
}

func parse(name string, source []byte) (*hcl.File, hcl.Diagnostics) {
	if strings.HasSuffix(name, ".json") {
		return hcljson.Parse(source, name)
	}
	return hclsyntax.ParseConfig(source, name, hcl.InitialPos)
}

func (f *folder) readFile(tree fs.FS, name string) {
	var file *hcl.File
	if file, f.problems = parse(name, f.source); f.problems.HasErrors() {
		return
	}
	f.noteFunctions(tree, path.Dir(name), file)
	f.readBlocks(file.Body)
	f.expressions = append(f.expressions, expressionsIn(file.Body, f.source)...)
}

func (f *folder) readBlocks(body hcl.Body) {
	types := map[string]int{
		"terraform": 0, "variable": 1, "output": 1, "provider": 1, "module": 1, "check": 1,
		"removed": 0, "import": 0, "resource": 2, "data": 2, "ephemeral": 2, "action": 2,
	}
	for _, block := range f.content(body, types).Blocks {
		switch block.Type {
		case "terraform":
			for _, required := range f.content(block.Body, map[string]int{"required_providers": 0}).Blocks {
				f.readRequirements(required.Body)
			}
		case "variable":
			f.readVariable(block)
		case "output":
			f.readOutput(block)
		case "provider":
			f.readProviderBlock(block)
		case "module":
			f.readCall(block)
		case "check":
			f.readBlocks(block.Body)
		case "import":
			f.Imports = append(f.Imports, placeOf(block))
		case "action":
			f.Actions = append(f.Actions, placeOf(block))
		default:
			f.readResource(block)
		}
	}
}

func placeOf(block *hcl.Block) string {
	return fmt.Sprintf("%s:%d", block.DefRange.Filename, block.DefRange.Start.Line)
}

// decode sets into from an attribute, if there is one.
func decode[T string | bool](f *folder, attribute *hcl.Attribute, into *T) {
	if attribute != nil {
		f.problems = append(f.problems, gohcl.DecodeExpression(attribute.Expr, nil, into)...)
	}
}

func (f *folder) readVariable(block *hcl.Block) {
	v := cmp.Or(f.variables[block.Labels[0]], &Variable{Type: cty.DynamicPseudoType, Nullable: true})
	f.variables[block.Labels[0]] = v
	attributes := f.content(block.Body, nil, "type", "description", "default", "sensitive", "ephemeral", "nullable").Attributes
	decode(f, attributes["description"], &v.Description)
	decode(f, attributes["sensitive"], &v.Sensitive)
	decode(f, attributes["ephemeral"], &v.Ephemeral)
	decode(f, attributes["nullable"], &v.Nullable)
	if attribute := attributes["default"]; attribute != nil {
		v.Default = string(bytes.Join(bytes.Fields(attribute.Expr.Range().SliceBytes(f.source)), []byte(" ")))
		value, _ := attribute.Expr.Value(nil) // the CLI reports a default that is no constant
		v.DefaultsToNull = value.IsNull()
	}
	if attribute := attributes["type"]; attribute != nil {
		var problems hcl.Diagnostics
		switch hcl.ExprAsKeyword(attribute.Expr) {
		case "list": // Terraform still takes these two without an element type
			v.Type = cty.List(cty.DynamicPseudoType)
		case "map":
			v.Type = cty.Map(cty.DynamicPseudoType)
		default:
			v.Type, _, problems = typeexpr.TypeConstraintWithDefaults(attribute.Expr)
		}
		f.problems = append(f.problems, problems...)
	}
}

func (f *folder) readOutput(block *hcl.Block) {
	o := cmp.Or(f.outputs[block.Labels[0]], &Output{})
	f.outputs[block.Labels[0]] = o
	attributes := f.content(block.Body, nil, "description", "sensitive", "ephemeral").Attributes
	decode(f, attributes["description"], &o.Description)
	decode(f, attributes["sensitive"], &o.Sensitive)
	decode(f, attributes["ephemeral"], &o.Ephemeral)
}

func (f *folder) provider(name string) *Provider {
	f.providers[name] = cmp.Or(f.providers[name], &Provider{Name: name})
	return f.providers[name]
}

// readProviderBlock takes a block with no settings as Terraform does: as the wish to be given that provider.
func (f *folder) readProviderBlock(block *hcl.Block) {
	content, settings := block.Body.Content(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: "alias"}, {Name: "version"}}})
	if settings.HasErrors() {
		f.ProviderBlocks = append(f.ProviderBlocks, placeOf(block))
		return
	}
	var alias, constraint string
	decode(f, content.Attributes["alias"], &alias)
	decode(f, content.Attributes["version"], &constraint)
	if p := f.use(block.Labels[0], alias); constraint != "" {
		p.Constraints = append(p.Constraints, constraint)
	}
	if alias == "" {
		f.emptyBlocks = append(f.emptyBlocks, block.Labels[0])
	}
}

// reference reads the likes of aws or aws.replica, which old modules put in quotes.
func (f *folder) reference(expr hcl.Expression) (name, alias string) {
	traversal, problems := hcl.AbsTraversalForExpr(expr)
	if quoted := constantsIn(expr); problems.HasErrors() && len(quoted) == 1 {
		traversal, problems = hclsyntax.ParseTraversalAbs([]byte(quoted[0]), expr.Range().Filename, expr.Range().Start)
	}
	if f.problems = append(f.problems, problems...); len(traversal) == 0 {
		return "", ""
	}
	if step, ok := traversal[len(traversal)-1].(hcl.TraverseAttr); ok {
		alias = step.Name
	}
	return traversal.RootName(), alias
}

func (f *folder) use(name, alias string) *Provider {
	p := f.provider(name)
	p.Aliases = append(p.Aliases, alias)
	return p
}

func (f *folder) readRequirements(body hcl.Body) {
	attributes, problems := body.JustAttributes()
	f.problems = append(f.problems, problems...)
	for name, attribute := range attributes {
		p, constraint := f.provider(name), ""
		pairs, isText := hcl.ExprMap(attribute.Expr)
		if isText.HasErrors() {
			decode(f, attribute, &constraint)
		}
		for _, pair := range pairs {
			var key string
			switch decode(f, &hcl.Attribute{Expr: pair.Key}, &key); key {
			case "source":
				decode(f, &hcl.Attribute{Expr: pair.Value}, &p.Source)
			case "version":
				decode(f, &hcl.Attribute{Expr: pair.Value}, &constraint)
			case "configuration_aliases":
				aliases, problems := hcl.ExprList(pair.Value)
				f.problems = append(f.problems, problems...)
				for _, alias := range aliases {
					f.use(f.reference(alias))
				}
			}
		}
		if constraint != "" {
			p.Constraints = []string{constraint}
		}
	}
}

func (f *folder) readCall(block *hcl.Block) {
	attribute := f.content(block.Body, nil, "providers").Attributes["providers"]
	if attribute == nil {
		return
	}
	pairs, problems := hcl.ExprMap(attribute.Expr)
	f.problems = append(f.problems, problems...)
	for _, pair := range pairs {
		if name, alias := f.reference(pair.Key); alias == "" {
			f.handed[block.Labels[0]] = append(f.handed[block.Labels[0]], name)
		}
		f.use(f.reference(pair.Value))
	}
}

// readResource also reads removed blocks, which have no labels, and can have provisioners.
func (f *folder) readResource(block *hcl.Block) {
	content := f.content(block.Body, map[string]int{"provisioner": 1, "lifecycle": 0}, "provider")
	for _, provisioner := range content.Blocks.OfType("provisioner") {
		f.Provisioners = append(f.Provisioners, placeOf(provisioner))
	}
	if len(block.Labels) == 0 {
		return
	}
	for _, lifecycle := range content.Blocks.OfType("lifecycle") {
		if attribute := f.content(lifecycle.Body, nil, "prevent_destroy").Attributes["prevent_destroy"]; attribute != nil && mayBeTrue(attribute.Expr) {
			f.Protected = append(f.Protected, strings.Join(block.Labels, "."))
		}
	}
	t := tfschema.TypeName{Mode: tfschema.Managed, Name: block.Labels[0]}
	if block.Type == "data" {
		t.Mode = tfschema.Data
	}
	name, _, _ := strings.Cut(t.Name, "_")
	alias := ""
	if attribute := content.Attributes["provider"]; attribute != nil {
		name, alias = f.reference(attribute.Expr)
	}
	if p := f.use(name, alias); block.Type != "ephemeral" { // the relay serves every type of those
		p.Types = append(p.Types, t)
	}
	f.ReadsOutside, f.ReadsData = f.ReadsOutside || t.Name == "terraform_remote_state", f.ReadsData || block.Type == "data" || block.Type == "ephemeral"
}
