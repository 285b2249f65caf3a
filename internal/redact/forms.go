package redact

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"hash"
	"html"
	"iter"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/document"
)

// formsOf yields the ways in which providers, servers and the CLI echo a value, each computed when it is due.
func formsOf(value, folded string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, v := range slices.Compact([]string{value, strings.TrimSpace(value), cty.NormalizeString(value), folded}) {
			if !yield(v) {
				return
			}
			writers := escapes
			if len(v) >= shortSecret {
				writers = slices.Concat(escapes, encodings)
			}
			for _, write := range writers {
				if form := write(v); form != v && !yield(form) {
					return
				}
			}
		}
	}
}

var (
	doubled = strings.NewReplacer(`\`, `\\`).Replace
	escapes = []func(string) string{
		doubled, quoted, html.EscapeString, url.QueryEscape, url.PathEscape,
		func(v string) string { return quoted(doubled(v)) },
		func(v string) string { return inner(strconv.QuoteToASCII(v)) },
		func(v string) string { text, _ := json.Marshal(v); return inner(string(text)) },
		func(v string) string { return inner(string(document.Marshal(v))) },
		func(v string) string { return strings.ReplaceAll(v, `'`, `''`) },
		func(v string) string { return strings.ReplaceAll(doubled(v), `'`, `''`) },
		func(v string) string { return strings.ReplaceAll(doubled(v), `'`, `\'`) },
		func(v string) string { return strings.ReplaceAll(v, `"`, `""`) },
		func(v string) string { return strings.NewReplacer("${", "$${", "%{", "%%{").Replace(quoted(v)) },
		func(v string) string { return strings.ReplaceAll(url.QueryEscape(v), "+", "%20") },
		func(v string) string { return url.User(v).String() },
	}
	encodings = []func(string) string{
		func(v string) string { return base64.RawStdEncoding.EncodeToString([]byte(v)) },
		func(v string) string { return base64.RawURLEncoding.EncodeToString([]byte(v)) },
		func(v string) string { return hex.EncodeToString([]byte(v)) },
	}
)

func quoted(v string) string { return inner(strconv.Quote(v)) }

func inner(quoted string) string { return quoted[1 : len(quoted)-1] }

// shortestDigest is the length of MD5 in base64.
const shortestDigest = 22

// digestsOf returns the checksums that providers report. They give away a value that can be guessed.
func digestsOf(value string) (digests []string) {
	for _, h := range []hash.Hash{md5.New(), sha1.New(), sha256.New(), sha512.New()} {
		h.Write([]byte(value))
		sum := h.Sum(nil)
		digests = append(digests, hex.EncodeToString(sum), base64.RawStdEncoding.EncodeToString(sum))
	}
	return digests
}
