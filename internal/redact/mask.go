package redact

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/tfschema"
)

// Mask says which places in a block's values are secret.
type Mask struct {
	Block *tfschema.Block
	// Paths are secret besides those that the schema marks. They have no indexes.
	Paths []document.Path
	// PlainItems are values that are no secrets though Paths cover them, each as Item gives it. A path covers
	// every item of a list, since a provider may reorder those, so only its value can clear one.
	PlainItems []string
}

// Item names a value at a path, whatever its position in a list.
func Item(at document.Path, v document.Value) string {
	text, _ := document.Text(v)
	sum := sha256.Sum256([]byte(at.WithoutIndexes().String() + "\x00" + text))
	return hex.EncodeToString(sum[:8])
}

// hides reports whether all of v, which is the value at a path, is secret.
func (m Mask) hides(at document.Path, v document.Value) bool {
	if !m.Covers(at) {
		return false
	}
	if location, _ := m.Block.Locate(at); len(m.PlainItems) == 0 || location.Secret {
		return true
	}
	if items, isList := v.(document.List); isList {
		return !slices.ContainsFunc(items, func(item document.Value) bool { return !m.hides(at.Index(0), item) })
	}
	_, isScalar := document.Text(v)
	return !isScalar || !slices.Contains(m.PlainItems, Item(at, v))
}

// Covers reports whether all that is at path is secret.
func (m Mask) Covers(path document.Path) bool {
	if len(path) == 0 {
		return false
	}
	// A path that another version of the schema had still tells of the fields before it.
	location, _ := m.Block.Locate(path)
	return location.Secret || slices.ContainsFunc(m.Paths, path.WithoutIndexes().Within)
}

// Secrets returns the secret texts in v, which is the value at a path.
func (m Mask) Secrets(at document.Path, v document.Value) []string {
	var secrets []string
	document.Leaves(v, at, func(at document.Path, leaf document.Value) {
		if _, isBool := leaf.(bool); !isBool && m.hides(at, leaf) {
			if text, ok := document.Text(leaf); ok {
				secrets = append(secrets, text)
			}
		}
	})
	return secrets
}

// Touches reports whether any part of v, which is the value at a path, is secret.
func (m Mask) Touches(at document.Path, v document.Value) bool {
	touched := m.hides(at, v)
	document.Leaves(v, at, func(at document.Path, leaf document.Value) { touched = touched || m.hides(at, leaf) })
	return touched
}

// Value returns v, which is the value at a path, fit to be shown. What the mask
// covers becomes placeholder, or is left out if that is nil; echoes are redacted.
func (r *Redactor) Value(m Mask, at document.Path, v, placeholder document.Value) document.Value {
	return document.Rewrite(v, at, func(at document.Path, v document.Value) (document.Value, bool) {
		switch {
		case v == nil || v == document.Unknown{}:
			return nil, false
		case m.hides(at, v) || r.inKeys(m, at, v):
			return placeholder, true
		case r.inScalar(v):
			text, _ := document.Text(v)
			return r.Text(text), true
		default:
			return nil, false
		}
	})
}

// EchoPaths returns where v echoes a secret outside the mask, without indexes.
func (r *Redactor) EchoPaths(m Mask, v document.Object) []document.Path {
	var paths []document.Path
	document.Rewrite(v, nil, func(at document.Path, v document.Value) (document.Value, bool) {
		if m.Covers(at) {
			return nil, true
		}
		if len(at) > 0 && (r.inScalar(v) || r.inKeys(m, at, v)) {
			paths = append(paths, at.WithoutIndexes())
			return nil, true
		}
		return nil, false
	})
	return paths
}

func (r *Redactor) inScalar(v document.Value) bool {
	_, isBool := v.(bool)
	text, isScalar := document.Text(v)
	return isScalar && !isBool && r.Echoes(text)
}

// inKeys reports whether a key of v, the value at a path, echoes a secret. Names
// that the schema gives do not count: a password may well be "password".
func (r *Redactor) inKeys(m Mask, at document.Path, v document.Value) bool {
	object, _ := v.(document.Object)
	for key := range object {
		if !r.Echoes(key) {
			continue
		}
		// Only a map or a dynamic value takes a key that no field could have.
		if _, err := m.Block.Locate(at.Key("\x00")); err == nil {
			return true
		}
	}
	return false
}
