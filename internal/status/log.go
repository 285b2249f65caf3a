package status

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lota-operator/lota/internal/redact"
)

// A log keeps so many bytes of its start, and as many of its end.
const (
	logPartBytes  = 32 << 10
	mostLineBytes = 2000
)

// Log returns what an apply has printed, fit to be shown. Until it has ended, that is only its start, so that a later log begins with an earlier one.
func Log(printed []string, ended bool, redactor *redact.Redactor) string {
	// All is redacted at once and before any cut, since a secret may span lines.
	lines := slices.Collect(strings.Lines(redactor.Message(colourCode.ReplaceAllString(strings.Join(printed, "\n"), ""))))
	for i, line := range lines {
		lines[i] = shorten(strings.TrimRight(line, "\r\n"), mostLineBytes) + "\n"
	}
	start, end := 0, len(lines)
	for room := logPartBytes; start < end && room >= len(lines[start]); start++ {
		room -= len(lines[start])
	}
	if !ended {
		return strings.Join(lines[:start], "")
	}
	for room := logPartBytes; end > start && room >= len(lines[end-1]); end-- {
		room -= len(lines[end-1])
	}
	if end > start {
		lines = slices.Replace(lines, start, end, fmt.Sprintf("[LOTA has cut %d lines here.]\n", end-start))
	}
	return strings.Join(lines, "")
}
