package ledger

import (
	"testing"

	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

func TestTwoInstancesAreOneResourceOnlyOnEvidence(t *testing.T) {
	schema := func(nameIsRequired bool) *tfschema.Resource {
		return &tfschema.Resource{Block: &tfschema.Block{Fields: map[string]*tfschema.Field{
			"id": {Computed: true}, "arn": {Computed: true}, "comment": {Optional: true}, "region": {Optional: true},
			"name": {Required: nameIsRequired, Optional: !nameIsRequired},
		}}}
	}
	of := func(attributes string) *tfstate.Instance {
		return &tfstate.Instance{Attributes: []byte("{" + attributes + "}")}
	}
	identified := func(attributes, identity string) *tfstate.Instance {
		instance := of(attributes)
		instance.Identity = []byte(identity)
		return instance
	}
	const named = `"id": "a", "name": "a"`
	for name, c := range map[string]struct {
		pair Pair
		want Likeness
	}{
		"equal":                   {Pair{A: of(named), B: of(named)}, Same},
		"empty and unset":         {Pair{A: of(named + `, "comment": ""`), B: of(named)}, Same},
		"another id":              {Pair{A: of(named), B: of(`"id": "b", "name": "a"`)}, Different},
		"another argument":        {Pair{A: of(named + `, "comment": "x"`), B: of(named)}, SameID},
		"another region":          {Pair{A: of(named + `, "region": "east"`), B: of(named + `, "region": "west"`)}, Different},
		"another account":         {Pair{A: of(named + `, "arn": "1:role/a"`), B: of(named + `, "arn": "2:role/a"`)}, Different},
		"another gauge":           {Pair{A: of(named + `, "arn": "1"`), B: of(named + `, "arn": "2"`)}, Same},
		"an id that all have":     {Pair{A: of(`"id": "none"`), B: of(`"id": "none"`)}, Different},
		"but imported by one id":  {Pair{A: of(`"id": "none"`), B: of(`"id": "none"`), Imported: true, SameImportID: true}, Same},
		"one identity":            {Pair{A: identified(named, `{"n": 1}`), B: identified(`"id": "b"`, `{ "n":1 }`)}, Same},
		"two identities":          {Pair{A: identified(named, `{"n": 1}`), B: identified(named, `{"n": 2}`)}, Different},
		"an id by coincidence":    {Pair{Schema: schema(false), A: of(named), B: of(named)}, Different},
		"an id that was imported": {Pair{Schema: schema(false), A: of(named), B: of(named), Imported: true}, Same},
	} {
		if c.pair.Schema == nil {
			c.pair.Schema = schema(true)
		}
		if got := Compare(c.pair); got != c.want {
			t.Errorf("%s: the likeness is %d, want %d", name, got, c.want)
		}
	}
}
