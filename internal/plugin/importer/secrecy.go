package importer

import (
	"encoding/json"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/redact"
)

// shortestSecretKey is the length from which a secret in a map's key is no
// accident: a user name such as "app" is also the key of many a label.
const shortestSecretKey = 12

// secrecy knows the secret texts of a whole state. Terraform loses track of them
// through nonsensitive() and through providers, so they are also found by value.
type secrecy struct{ all, long redact.Redactor }

// add takes only text: a secret number would be found in every other number.
func (s *secrecy) add(v document.Value) {
	if text, ok := v.(string); ok {
		s.all.Add(text)
		if len(text) >= shortestSecretKey {
			s.long.Add(text)
		}
	}
}

func (s *secrecy) learn(it *item) {
	document.Leaves(it.attributes, nil, func(at document.Path, leaf document.Value) {
		if it.mask.Covers(at) {
			s.add(leaf)
		}
	})
}

// learnOutputs skips lists and objects, which are sensitive whole if one part is.
func (s *secrecy) learnOutputs(raw json.RawMessage) {
	parsed, _ := document.Parse(raw) // a state may have none
	outputs, _ := parsed.(document.Object)
	for _, output := range outputs {
		if fields, _ := output.(document.Object); fields["sensitive"] == true {
			s.add(fields["value"])
		}
	}
}

func (s *secrecy) inKeys(attributes document.Object) (found bool) {
	document.Rewrite(attributes, nil, func(at document.Path, _ document.Value) (document.Value, bool) {
		found = found || len(at) > 1 && s.long.Echoes(at[len(at)-1].Key)
		return nil, found
	})
	return found
}
