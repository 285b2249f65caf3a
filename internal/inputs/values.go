package inputs

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/redact"
)

// mostPartBytes bounds SecretParts, which must fit in a record's envelope.
const mostPartBytes = 32 << 10

// evaluate returns the value of an entry, given the inputs so far.
func (r *Resolver) evaluate(ctx context.Context, namespace string, e entry, in *Inputs) (value, error) {
	if e.SetNull {
		return value{}, nil
	}
	if e.template == nil {
		v, err := r.readAs(ctx, namespace, e.field, e.ValueSource, e.isNew)
		if null, isNull := errors.AsType[nullAttribute](err); isNull && (in.ofModule || null.ofModule) {
			return value{}, nil
		}
		return v, err
	}
	in.templates = append(in.templates, e.template)
	v := value{content: document.Unknown{}, reads: in.readBy(e.template)}
	v.secret = slices.ContainsFunc(v.reads, func(name string) bool { return in.named[name].secret })
	if v.isNew = e.isNew || slices.ContainsFunc(v.reads, func(name string) bool { return in.named[name].isNew }); v.isNew && v.secret {
		return v, nil
	}
	if r.Foresight != nil && slices.ContainsFunc(v.reads, func(name string) bool { return document.HoldsUnknown(in.scope[name]) }) {
		return v, nil
	}
	text, err := e.template.render(document.Object{"inputs": in.scope}, &r.budget)
	if err != nil {
		return value{}, err
	}
	if v.content = text; v.secret {
		v.parts = []string{text}
	}
	return v, r.hold(e.field, v, linkCost*len(v.reads))
}

func (in *Inputs) readBy(t *template) (names []string) {
	for name := range in.named {
		if t.mayRead(name) {
			names = append(names, name)
		}
	}
	return names
}

// origins returns some inputs and all that went into them, each once, and how many links it followed.
func (in *Inputs) origins(names []string) (found []string, links int) {
	seen := map[string]bool{}
	for queue := slices.Clone(names); len(queue) > 0; queue, links = queue[1:], links+1 {
		if name := queue[0]; !seen[name] {
			seen[name], found, queue = true, append(found, name), append(queue, in.named[name].reads...)
		}
	}
	return found, links
}

// use makes a value an input, an argument, or both.
func (in *Inputs) use(arguments document.Object, e entry, v value, b *budget) (document.Object, error) {
	if e.Name != "" {
		in.named[e.Name], in.scope[e.Name] = v, v.content
	}
	if e.TargetPath == "" {
		return arguments, nil
	}
	if v.secret {
		in.SecretPaths = append(in.SecretPaths, e.target.Path)
	}
	origins, links := in.origins(v.reads)
	var parts []string
	for _, name := range origins {
		parts = append(parts, in.named[name].parts...)
	}
	for _, name := range append(origins, e.Name) {
		in.fed[name] = append(in.fed[name], e.target.Path)
	}
	if err := b.spend(e.field, linkCost*links+secretLineCost*len(parts)); err != nil {
		return nil, err
	}
	if text, _ := v.content.(string); e.template != nil && !e.target.WriteOnly {
		in.rememberParts(text, parts)
	}
	return place(arguments, e.field+".targetPath", e.target, v.content)
}

func (in *Inputs) rememberParts(text string, parts []string) {
	for _, part := range slices.Sorted(slices.Values(parts)) {
		if part == text || len(strings.Join(in.SecretParts, ""))+len(part) > mostPartBytes || slices.Contains(in.SecretParts, part) {
			continue
		}
		var only redact.Redactor
		if only.Add(part); only.Echoes(text) {
			in.SecretParts = append(in.SecretParts, part)
		}
	}
}
