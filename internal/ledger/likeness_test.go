package ledger

import (
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

func TestTwoInstancesAreOneResourceOnlyOnEvidence(t *testing.T) {
	schema := func(nameIsRequired bool) *tfschema.Resource {
		return &tfschema.Resource{Block: &tfschema.Block{Type: cty.Map(cty.String), Fields: map[string]*tfschema.Field{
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
		"equal":                       {Pair{A: of(named), B: of(named)}, Same},
		"empty and unset":             {Pair{A: of(named + `, "comment": ""`), B: of(named)}, Same},
		"another id":                  {Pair{A: of(named), B: of(`"id": "b", "name": "a"`)}, Different},
		"another argument":            {Pair{A: of(named + `, "comment": "x"`), B: of(named)}, SameID},
		"another region":              {Pair{A: of(named + `, "region": "east"`), B: of(named + `, "region": "west"`)}, Different},
		"another account":             {Pair{A: of(named + `, "arn": "1:role/a"`), B: of(named + `, "arn": "2:role/a"`)}, Different},
		"another gauge":               {Pair{A: of(named + `, "arn": "1"`), B: of(named + `, "arn": "2"`)}, Same},
		"an id that all have":         {Pair{A: of(`"id": "none"`), B: of(`"id": "none"`)}, Different},
		"but imported by one id":      {Pair{A: of(`"id": "none"`), B: of(`"id": "none"`), Imported: true, SameImportID: true}, Same},
		"one identity":                {Pair{A: identified(named, `{"n": 1}`), B: identified(`"id": "b"`, `{ "n":1 }`)}, Same},
		"two identities":              {Pair{A: identified(named, `{"n": 1}`), B: identified(named, `{"n": 2}`)}, Different},
		"a name that may be left out": {Pair{Schema: schema(false), A: of(named), B: of(named)}, Same},
		"an id by coincidence":        {Pair{Schema: schema(false), A: of(`"id": "noon"`), B: of(`"id": "noon"`)}, Different},
		"an id that was imported":     {Pair{Schema: schema(false), A: of(`"id": "noon"`), B: of(`"id": "noon"`), Imported: true}, Same},
	} {
		if c.pair.Schema == nil {
			c.pair.Schema = schema(true)
		}
		if got := Compare(c.pair); got != c.want {
			t.Errorf("%s: the likeness is %d, want %d", name, got, c.want)
		}
	}
}

func TestSettingsBoundHowAlikeTwoResourcesCanBe(t *testing.T) {
	at := func(credential, part string, hosts ...string) Settings {
		s := Settings{Env: map[string]string{"KEY": credential}, Server: append([]string{part}, hosts...), Hosts: map[string]string{}}
		for i, name := range []string{"host", "port"}[:len(hosts)] {
			s.Hosts[name] = hosts[i]
		}
		return s
	}
	for name, c := range map[string]struct {
		a, b Settings
		want Likeness
	}{
		"one host, two users":     {at("ann", "", "db"), at("bob", "", "db"), Same},
		"a port that is left out": {at("ann", "", "db"), at("ann", "", "db", "5432"), SameID},
		"another database":        {at("ann", "a", "db"), at("ann", "b", "db"), SameID},
		"another port":            {at("ann", "", "db", "1"), at("ann", "", "db", "2"), Different},
		"one key of a cloud":      {at("ann", "east"), at("ann", "east"), Same},
		"two keys of a cloud":     {at("ann", "east"), at("bob", "east"), SameID},
		"two regions":             {at("ann", "east"), at("ann", "west"), Different},
	} {
		if got := AtMost(c.a, c.b); got != c.want || AtMost(c.b, c.a) != got {
			t.Errorf("%s: the likeness is %d, want %d", name, got, c.want)
		}
	}
}
