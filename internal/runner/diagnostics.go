package runner

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Diagnostic is one error or warning of a provider or of the CLI.
type Diagnostic struct {
	// Path is the argument that it is about, if that is known.
	Path            string
	Summary, Detail string
	// OfVariable says that it is about a value that a module is called with.
	OfVariable bool
	// OfCheck says that it comes from a check block, which each plan and each apply judges anew.
	OfCheck bool
}

func (d Diagnostic) String() string {
	parts := []string{d.Path, strings.TrimSpace(d.Summary), strings.TrimSpace(d.Detail)}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ": ")
}

// Diagnostics are a provider's own words. As an error, they must not be empty.
type Diagnostics []Diagnostic

// Failure returns an error of one diagnostic.
func Failure(summary, detail string) error { return Diagnostics{{Summary: summary, Detail: detail}} }

// Texts returns each diagnostic once, in a fixed order, so that the same words are the same status.
func (all Diagnostics) Texts() []string {
	var texts []string
	for _, d := range all {
		texts = append(texts, d.String())
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

func (all Diagnostics) Error() string { return strings.Join(all.Texts(), "; ") }

// Warnings collects the warnings of some operations. It is safe for concurrent use, and a nil one drops them.
type Warnings struct {
	mu  sync.Mutex
	all Diagnostics
}

// Add notes more warnings.
func (w *Warnings) Add(more Diagnostics) {
	if w != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.all = append(w.all, more...)
	}
}

// Heard returns what Take would, and leaves it.
func (w *Warnings) Heard() Diagnostics {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.all)
}

// Take returns the warnings that have come since it was last called.
func (w *Warnings) Take() Diagnostics {
	w.mu.Lock()
	defer w.mu.Unlock()
	taken := w.all
	w.all = nil
	return taken
}

var crashLine = regexp.MustCompile(`(?m)^(panic|fatal error): .{0,500}`)

// CrashLine returns the line with which a Go program announced its crash, or "".
// The stack after it would make every crash a different status.
func CrashLine(stderr string) string { return crashLine.FindString(stderr) }

// missingProgram matches how Go, a shell and env say that there is no such program.
var missingProgram = regexp.MustCompile(`exec: "([\w./+-]+)": (?:executable file not found|stat \S+ no such file)|` +
	`\b(?:ba|da)?sh: (?:(?:line )?[0-9]+: )?([\w./+-]+): (?:command )?not found|\benv: ['‘]?([\w./+-]+)['’]?: No such file|provisioner error: ([\w./+-]+): not found`)

// MissingProgram returns the program that an error says could not be found, or "".
func MissingProgram(text string) string {
	if match := missingProgram.FindStringSubmatch(text); match != nil {
		return strings.Join(match[1:], "")
	}
	return ""
}
