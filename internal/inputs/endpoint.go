package inputs

import (
	"maps"
	"slices"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/words"
)

// ForLedger returns the settings as the ledger compares them. Credentials change while the resources stay where they
// are. They are known by the schema, by a word of their name, or by coming from a secret without being named as an address.
func (s Settings) ForLedger(block *tfschema.Block) ledger.Settings {
	isCredential := func(name string, _ document.Value) bool {
		return words.NamesACredential(name) || slices.Contains(s.FromSecrets, name) && !words.NamesAnAddress(name)
	}
	isTuning := func(name string, v document.Value) bool {
		_, isSwitch := v.(bool)
		return isSwitch || words.NamesTuning(name) || isCredential(name, v)
	}
	server, hosts := flatten(s.without(block, isTuning)), map[string]string{}
	address := maps.Clone(server)
	for _, name := range document.Keys(server) {
		if words.NamesARole(name) {
			delete(address, name)
		}
		if part := words.PartOfAHost(name); part != "" {
			hosts[part], _ = document.Text(server[name])
		}
	}
	return ledger.Settings{
		Arguments: s.Arguments, Env: s.Env, Endpoint: flatten(s.without(block, isCredential)), Server: server, Address: address, Hosts: hosts, Account: s.Account,
	}
}

// without returns the variables and the arguments, less those that the schema marks as secret and those that drop picks.
func (s Settings) without(block *tfschema.Block, drop func(name string, v document.Value) bool) (map[string]string, document.Value) {
	arguments, _ := document.Parse(s.Arguments) // Config reports what cannot be read
	env := maps.Clone(s.Env)
	maps.DeleteFunc(env, func(name, v string) bool { return drop(name, v) })
	return env, document.Rewrite(arguments, nil, func(at document.Path, v document.Value) (document.Value, bool) {
		return nil, redact.Mask{Block: block}.Covers(at) || drop(at.String(), v)
	})
}

// flatten makes a block that holds only credentials the same as none.
func flatten(env map[string]string, arguments document.Value) document.Object {
	leaves := document.Object{}
	for name, v := range env {
		leaves["$"+name] = v
	}
	document.Leaves(arguments, nil, func(at document.Path, leaf document.Value) { leaves[at.String()] = leaf })
	return leaves
}
