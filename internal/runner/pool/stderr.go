package pool

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-logr/logr"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/runner"
)

// longestLine bounds a line that is kept. A longer one is dropped whole, since cutting it could leave half of a secret.
const longestLine = 256 << 10

// stderr reads what a provider prints. It passes the log on, and keeps what would explain a death.
type stderr struct {
	// level is "" if nobody reads the log.
	level   string
	log     logr.Logger
	secrets redact.Redactor

	mu                  sync.Mutex
	pending             []byte
	tooLong             bool
	crashLine, lastLine string
}

func (w *stderr) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for part := range bytes.Lines(data) {
		if w.tooLong = w.tooLong || len(w.pending)+len(part) > longestLine; !w.tooLong {
			w.pending = append(w.pending, part...)
		}
		if part[len(part)-1] == '\n' {
			if line := bytes.TrimSpace(w.pending); !w.tooLong && len(line) > 0 {
				w.take(line)
			}
			w.pending, w.tooLong = w.pending[:0], false
		}
	}
	return len(data), nil
}

func (w *stderr) take(line []byte) {
	// Log entries are JSON. They explain nothing, and can hold whole requests.
	if line[0] != '{' {
		w.lastLine = string(line)
		if w.crashLine == "" && runner.CrashLine(w.lastLine) != "" {
			w.crashLine = w.lastLine
		}
	}
	if w.level == "" {
		return
	}
	level, message, fields := parseEntry(line)
	if slices.Index(runner.LogLevels, level) > slices.Index(runner.LogLevels, w.level) {
		return
	}
	// Each text is redacted as the provider wrote it, before JSON escapes it once more.
	values := []any{"providerLevel", level}
	for _, name := range document.Keys(fields) {
		if !strings.HasPrefix(name, "@") && name != "timestamp" {
			text, isScalar := document.Text(fields[name])
			if !isScalar {
				text = string(document.Marshal(fields[name]))
			}
			values = append(values, "provider."+w.secrets.Message(name), w.secrets.Message(text))
		}
	}
	w.log.Info(w.secrets.Message(message), values...)
}

var levelPrefix = regexp.MustCompile(`^[0-9/:. ]*\[(ERROR|WARN|INFO|DEBUG|TRACE)\]`)

// parseEntry reads an entry as the SDKs write it, or a plain line, which Terraform takes for debug.
func parseEntry(line []byte) (level, message string, fields document.Object) {
	parsed, _ := document.Parse(line)
	fields, _ = parsed.(document.Object)
	level, _ = fields["@level"].(string)
	message, isEntry := fields["@message"].(string)
	if !isEntry {
		message, fields = string(line), nil
	}
	if match := levelPrefix.FindStringSubmatch(message); match != nil {
		level = match[1]
	}
	return strings.ToLower(cmp.Or(level, "debug")), message, fields
}

// crash returns the line with which the provider announced its crash, or "".
func (w *stderr) crash() string { return w.quote(&w.crashLine) }

// last returns the last line that was no log entry.
func (w *stderr) last() string { return w.quote(&w.lastLine) }

func (w *stderr) quote(line *string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	text := w.secrets.Message(*line)
	return text[:min(len(text), 500)]
}
