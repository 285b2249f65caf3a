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
	// Hosts is the part of Server that is a network address, by names that are the same for a setting and its variable.
	Hosts map[string]string
	// FormerEndpoint is Endpoint as the first release worked it out.
	FormerEndpoint document.Value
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
	switch sameServer := reflect.DeepEqual(a.Server, b.Server); {
	case sameServer && (shared > 0 || bytes.Equal(a.Arguments, b.Arguments) && maps.Equal(a.Env, b.Env)):
		return Same
	case sameServer: // with no host, the credentials pick the account
		return SameID
	case shared > 0: // one host, and perhaps another part of it
		return SameID
	default:
		return Different
	}
}

// Place is Settings as digests under one ledger's key.
type Place struct{ settings, endpoint, server, formerEndpoint string }

// PlaceOf returns the place that settings point at.
func (l Ledger) PlaceOf(s Settings) Place {
	return Place{l.Digest(s.Arguments, s.Env), l.Digest(s.Endpoint), l.Digest(s.Server), l.Digest(s.FormerEndpoint)}
}

// Sighting says where an instance was last seen.
type Sighting struct {
	// SettingsDigest is of all the settings that last found it.
	SettingsDigest string `json:"seenWith,omitempty"`
	// EndpointDigest and ServerDigest are of where it is known to be.
	EndpointDigest string `json:"endpoint,omitempty"`
	ServerDigest   string `json:"server,omitempty"`
	// FormerEndpointDigest stands for those two in a record of the first release, until the instance is next seen there.
	FormerEndpointDigest string `json:"seenAt,omitempty"`
	// LooksDifferent says that the instance was read at another endpoint, where it was not as before.
	LooksDifferent bool `json:"namesake,omitempty"`
}

func (p Place) sighting() Sighting {
	return Sighting{SettingsDigest: p.settings, EndpointDigest: p.endpoint, ServerDigest: p.server}
}

// doubtedAt returns the sighting once something that may be another resource has been found at a place.
func (s Sighting) doubtedAt(p Place) Sighting {
	s.SettingsDigest, s.LooksDifferent = p.settings, true
	return s
}

// awayFrom reports whether the instance is known to be at another endpoint.
func (s Sighting) awayFrom(p Place) bool {
	if s.EndpointDigest != "" {
		return s.EndpointDigest != p.endpoint
	}
	return s.FormerEndpointDigest != "" && s.FormerEndpointDigest != p.formerEndpoint
}

// WasSeenAt reports whether the resources were last found with these very settings.
func (l Ledger) WasSeenAt(p Place) bool { return l.facts.SettingsDigest == p.settings }

// IsAt reports whether an instance is known to be on the server that settings point at.
func (l Ledger) IsAt(at Address, settings Settings) bool {
	s, p := l.sighting(at), l.PlaceOf(settings)
	return s.ServerDigest == p.server || s.FormerEndpointDigest == p.formerEndpoint
}

func (l Ledger) sighting(at Address) Sighting {
	if at == Current || at.InModule() {
		return l.facts.Sighting
	}
	return l.facts.OldCopies[at.OldCopy].Sighting
}

func (l *Ledger) setSighting(at Address, s Sighting) {
	if at == Current {
		l.facts.Sighting = s
	} else {
		l.setOldCopy(at.OldCopy, OldCopy{Since: l.facts.OldCopies[at.OldCopy].Since, Sighting: s})
	}
}

// mayBeAnother reports whether the provider points at another endpoint, where what it found is not as the instance was.
func (l Ledger) mayBeAnother(at Address, found *tfstate.Instance, p Place) bool {
	s := l.sighting(at)
	return s.awayFrom(p) && (s.LooksDifferent || !found.OnlyFillsIn(l.Instance(at)))
}

// mayBeOthers is mayBeAnother for any of a module's resources.
func (l Ledger) mayBeOthers(found Instances, p Place) bool {
	return slices.ContainsFunc(found.InModule(), func(at Address) bool { return l.mayHitAnother(Change{Address: at, Found: found[at]}, p) })
}

// mayHitAnother is mayBeAnother for a change in a module.
func (l Ledger) mayHitAnother(c Change, p Place) bool {
	return c.Found != nil && l.Instance(c.stored()) != nil && l.mayBeAnother(c.stored(), c.Found, p)
}
