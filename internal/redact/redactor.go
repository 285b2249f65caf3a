// Package redact keeps secret values out of what users see: by where they are,
// and by what they say. It is pure.
package redact

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/api/v1alpha1"
)

const (
	// A secret shorter than shortSecret is found only as a whole word, or "1" would eat every number.
	shortSecret = 4
	// Lines of a multi-line secret are secrets of their own from shortLine bytes on.
	shortLine = 8
	mostLines = 1000
	// In a message, the start of a secret counts from shortStart bytes on.
	shortStart = 16
	// The forms of a large secret are not kept, nor more than mostKeptBytes of the others'.
	largeSecret   = 64 << 10
	mostKeptBytes = 4 << 20
)

// Redactor finds the secrets that it was told of, escaped or not. The zero value
// knows none. It is safe for concurrent use.
type Redactor struct {
	mu      sync.Mutex
	secrets map[string]*secret
	// keptBytes is the size of the forms that it has had its secrets keep.
	keptBytes int
}

type secret struct {
	// shortest is the length of the shortest form. Most texts are shorter than a
	// large secret, whose forms are then never computed.
	shortest int
	large    bool
	digests  func() []string
	forms    iter.Seq[string]
	// kept spares computing forms again.
	kept atomic.Pointer[[]string]
}

// Add tells the redactor of more secrets.
func (r *Redactor) Add(values ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, value := range values {
		r.add(value)
		if lines := strings.SplitN(value, "\n", mostLines); len(lines) > 1 {
			for _, line := range lines {
				if line = strings.TrimSpace(line); len(line) >= shortLine && !strings.HasPrefix(line, "-----") {
					r.add(line)
				}
			}
		}
	}
}

// Include tells the redactor of the secrets that another knows now. A nil one knows none.
func (r *Redactor) Include(other *Redactor) {
	if other == nil {
		return
	}
	other.mu.Lock()
	known := maps.Clone(other.secrets)
	other.mu.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.secrets == nil {
		r.secrets = map[string]*secret{}
	}
	maps.Copy(r.secrets, known)
}

func (r *Redactor) add(value string) {
	folded := cty.NormalizeString(strings.Join(strings.Fields(value), " "))
	if folded == "" || r.secrets[value] != nil {
		return
	}
	if r.secrets == nil {
		r.secrets = map[string]*secret{}
	}
	r.secrets[value] = &secret{
		shortest: min(len(folded), len(value)), large: len(value) > largeSecret,
		forms:   formsOf(value, folded),
		digests: sync.OnceValue(func() []string { return digestsOf(value) }),
	}
}

// Text returns text with every secret replaced.
func (r *Redactor) Text(text string) string { return hide(text, r.find(text)) }

// Message is Text for an error's words, in which a server may have cut a secret
// short. In attributes, that would hide the public start of every secret URL.
func (r *Redactor) Message(text string) string {
	hidden := make([]bool, len(text))
	copy(hidden, r.find(text))
	r.mu.Lock()
	defer r.mu.Unlock()
	for value := range r.secrets {
		if len(value) <= shortStart || strings.HasPrefix(value, "-----") {
			continue
		}
		for at := 0; ; {
			i := strings.Index(text[at:], value[:shortStart])
			if i < 0 {
				break
			}
			at += i
			for n := 0; n < len(value) && at < len(text) && text[at] == value[n]; n, at = n+1, at+1 {
				hidden[at] = true
			}
		}
	}
	return hide(text, hidden)
}

func hide(text string, hidden []bool) string {
	if hidden == nil {
		return text
	}
	var out strings.Builder
	for i := range len(text) {
		switch {
		case !hidden[i]:
			out.WriteByte(text[i])
		case i == 0 || !hidden[i-1]:
			out.WriteString(v1alpha1.ValueSensitive)
		}
	}
	return out.String()
}

// Echoes reports whether text holds a secret.
func (r *Redactor) Echoes(text string) bool { return r.find(text) != nil }

// find marks the bytes of text that are secret, or returns nil. Marking first
// and replacing later leaves no part of secrets that overlap.
func (r *Redactor) find(text string) (hidden []bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.secrets {
		if len(text) >= s.shortest {
			hidden = mark(hidden, text, r.formsOf(s))
		}
		if len(text) >= shortestDigest {
			hidden = mark(hidden, text, slices.Values(s.digests()))
		}
	}
	return hidden
}

// formsOf keeps a secret's forms while there is room. Together they can be a hundred times its size.
func (r *Redactor) formsOf(s *secret) iter.Seq[string] {
	if kept := s.kept.Load(); kept != nil {
		return slices.Values(*kept)
	}
	if r.keptBytes > mostKeptBytes || s.large {
		return s.forms
	}
	forms := slices.Compact(slices.Sorted(s.forms))
	for _, form := range forms {
		r.keptBytes += len(form)
	}
	s.kept.Store(&forms)
	return slices.Values(forms)
}

// mark adds the places of forms in text to hidden, which stays nil until there is one.
func mark(hidden []bool, text string, forms iter.Seq[string]) []bool {
	for form := range forms {
		for from, marked := 0, 0; ; from++ {
			i := strings.Index(text[from:], form)
			if i < 0 {
				break
			}
			from += i
			end := from + len(form)
			if len(form) < shortSecret && !isWord(text, from, end) {
				continue
			}
			if hidden == nil {
				hidden = make([]bool, len(text))
			}
			for marked = max(marked, from); marked < end; marked++ {
				hidden[marked] = true
			}
		}
	}
	return hidden
}

func isWord(text string, start, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:start])
	after, _ := utf8.DecodeRuneInString(text[end:])
	inWord := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	return !inWord(before) && !inWord(after)
}
