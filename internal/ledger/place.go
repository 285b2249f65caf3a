package ledger

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/tfstate"
)

// Settings are a provider's settings, seen in the ways that tell where its resources are.
type Settings struct {
	// Arguments and Env are all of them.
	Arguments json.RawMessage
	Env       map[string]string
	// Endpoint is those that are no credentials, and Server is Endpoint less those that only tune the connection.
	Endpoint, Server document.Value
	// Address is Server less those that only pick a role.
	Address document.Value
	// Hosts is the part of Server that is a network address, by names that are the same for a setting and its variable.
	Hosts map[string]string
	// Account is what templates have given for a namespace, if there are any.
	Account []string
}

// ServerAndAccount is what must stay the same for resources to stay where they are. An account may pick nothing but credentials.
func (s Settings) ServerAndAccount() document.Value {
	if s.Account == nil {
		return s.Server
	}
	return document.List{s.Server, s.Account}
}

// AtMost returns how alike two resources can be known to be, if each is reached with one of these settings.
func AtMost(a, b Settings) Likeness {
	shared := 0
	for name, value := range a.Hosts {
		if other, both := b.Hosts[name]; both && other != value {
			return Different
		} else if both {
			shared++
		}
	}
	twoAccounts := a.Account != nil && b.Account != nil && !slices.Equal(a.Account, b.Account)
	switch sameServer := reflect.DeepEqual(a.Server, b.Server); {
	case sameServer && (shared > 0 && !twoAccounts || bytes.Equal(a.Arguments, b.Arguments) && maps.Equal(a.Env, b.Env)):
		return Same
	case sameServer: // the credentials pick the account
		return SameID
	case shared > 0: // one host, and perhaps another part of it
		return SameID
	default:
		return Different
	}
}

// Place is Settings as digests under one ledger's key.
type Place struct {
	settings, endpoint, server string
	// Reached has the server of each provider, by the names in a Doubt. Only the place of a plan needs it.
	Reached map[string]Reached
}

// PlaceOf returns the place that settings point at.
func (l Ledger) PlaceOf(s Settings) Place {
	return Place{settings: l.Digest(s.Arguments, s.Env), endpoint: l.Digest(s.Endpoint), server: l.Digest(s.ServerAndAccount())}
}

// Sighting says where an instance was last seen.
type Sighting struct {
	// SettingsDigest is of all the settings that last found it.
	SettingsDigest string `json:"seenWith,omitempty"`
	// EndpointDigest and ServerDigest are of where it is known to be.
	EndpointDigest string `json:"endpoint,omitempty"`
	ServerDigest   string `json:"server,omitempty"`
	// LooksDifferent says that the instance was read at another endpoint, where it was not as before.
	LooksDifferent bool `json:"namesake,omitempty"`
}

// UnknownPlace stands for the digests of an endpoint and a server that only the very same settings can vouch for.
const UnknownPlace = "unknown"

func (p Place) sighting() Sighting {
	return Sighting{SettingsDigest: p.settings, EndpointDigest: p.endpoint, ServerDigest: p.server}
}

// doubtedAt returns the sighting once something that may be another resource has been found at a place.
func (s Sighting) doubtedAt(p Place) Sighting {
	s.SettingsDigest, s.LooksDifferent = p.settings, true
	return s
}

// foundAt returns the sighting once the instance has been found with the settings of a place.
func (s Sighting) foundAt(p Place) Sighting {
	switch {
	case s.EndpointDigest != UnknownPlace:
		s.SettingsDigest = p.settings
		return s
	case s.SettingsDigest == p.settings && !s.LooksDifferent:
		return p.sighting()
	default:
		return s.doubtedAt(p)
	}
}

// WasSeenAt reports whether the resources were last found with these very settings.
func (l Ledger) WasSeenAt(p Place) bool { return l.facts.SettingsDigest == p.settings }

// MayBeAt reports whether an instance may be on the server that settings point at.
func (l Ledger) MayBeAt(at Address, settings Settings) bool {
	server := l.facts.sighting(at).ServerDigest
	return server == UnknownPlace || server == l.PlaceOf(settings).server
}

func (f Facts) sighting(at Address) Sighting {
	if old, kept := f.OldCopies[at.OldCopy]; kept {
		return old.Sighting
	}
	return f.Sighting
}

// mayBeAnother reports whether the provider points at another endpoint, where what it has found is not as the instance was.
func (l Ledger) mayBeAnother(at Address, found *tfstate.Instance, p Place) bool {
	s, stored := l.facts.sighting(at), l.instances[at]
	away := s.EndpointDigest != "" && s.EndpointDigest != p.endpoint
	return away && found != nil && stored != nil && (s.LooksDifferent || !found.OnlyFillsIn(stored))
}

// see stores the state as a plan has found it. The doubt that a resource is another one of the
// same name ends only with a plan that changes such a resource, and so has been held for that doubt.
func (l *Ledger) see(p Plan, state Instances) {
	doubted, asked := false, false
	for at, found := range p.Found {
		doubted = doubted || at.OldCopy == "" && l.mayBeAnother(at, found, p.Place)
	}
	for _, c := range p.Changes {
		asked = asked || c.Address.OldCopy == "" && l.mayBeAnother(c.Stored(), c.Found, p.Place)
	}
	if l.setState(state); doubted && !asked {
		l.facts.Sighting = l.facts.doubtedAt(p.Place)
	} else {
		l.facts.Sighting = p.Place.sighting()
	}
}
