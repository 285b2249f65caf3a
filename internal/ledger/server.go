package ledger

import (
	"maps"
	"slices"
)

// Server is what tells the server behind one provider from another, as digests. Its JSON is a released format.
type Server struct {
	// Settings is of those that are neither credentials nor tuning, and Address of those less the ones that only pick a role.
	Settings string `json:"settings"`
	Address  string `json:"address,omitempty"`
	Fingerprint
}

// Fingerprint is what a server says of itself. It is zero if that is not known.
type Fingerprint struct {
	// Question is of what was asked, and Answer of the values.
	Question string `json:"question,omitempty"`
	Answer   string `json:"answer,omitempty"`
}

// ServerOf returns the server that settings point at, and that has a fingerprint.
func ServerOf(s Settings, f Fingerprint) Server {
	return Server{Digest(nil, s.ServerAndAccount()), Digest(nil, s.Address), f}
}

// changeTo returns what says that another server may be a different one, or nil if nothing does.
func (s Server) changeTo(now Server) []string {
	switch compared := s.Question != "" && s.Question == now.Question; {
	case compared && s.Answer != now.Answer:
		return []string{s.Settings, now.Settings, s.Answer, now.Answer}
	case s.Settings == now.Settings, compared && s.Address == now.Address:
		return nil
	default:
		return []string{s.Settings, now.Settings}
	}
}

// Reached is the server that a provider reaches now.
type Reached struct {
	Server
	// Secret keys the ids of approvals, and Approved are those that the LotaProvider has.
	Secret   string
	Approved []string
}

// Doubt is a provider that may reach another server than the one which has the resources.
type Doubt struct {
	// Provider is as a module calls it, or "". ID is the approval by which its LotaProvider says that the two are one.
	Provider, ID string
	// Proven says that the fingerprints differ.
	Proven bool
}

// servers has those of an object's providers, by the names in a Doubt.
type servers map[string]Server

// doubts compares with the servers that are reached now.
func (known servers) doubts(reached map[string]Reached) (doubts []Doubt) {
	for _, name := range slices.Sorted(maps.Keys(reached)) {
		was, has := known[name]
		now := reached[name]
		if change := was.changeTo(now.Server); has && change != nil {
			if id := ShortID(Digest([]byte(now.Secret), change)); !slices.Contains(now.Approved, id) {
				doubts = append(doubts, Doubt{name, id, len(change) > 2})
			}
		}
	}
	return doubts
}

// after returns the servers once those that are reached now are taken for them, but for any in doubt.
func (known servers) after(reached map[string]Reached, doubts []Doubt) servers {
	next := servers{}
	for name, now := range reached {
		if was := known[name]; now.Question == "" && was.Settings == now.Settings {
			now.Fingerprint = was.Fingerprint // one that cannot be read for now is still what the next must equal
		}
		next[name] = now.Server
	}
	for _, doubt := range doubts {
		next[doubt.Provider] = known[doubt.Provider]
	}
	return next
}

// follow returns the servers and the sighting of some instances once a plan has been made at a place.
func (known servers) follow(s Sighting, p Place) (servers, Sighting) {
	if known == nil && s.ServerDigest != "" && s.ServerDigest != UnknownPlace && s.ServerDigest != p.server { // the sighting cannot tell which has changed
		known = servers{}
		for name := range p.Reached {
			known[name] = Server{Settings: UnknownPlace}
		}
	}
	doubts, moved := known.doubts(p.Reached), false
	for name, was := range known {
		now, has := p.Reached[name]
		moved = moved || has && was.Settings != now.Settings
	}
	if moved && len(doubts) == 0 { // a person or a fingerprint has said that it is the same server
		s.EndpointDigest, s.ServerDigest, s.LooksDifferent = p.endpoint, p.server, false
	}
	return known.after(p.Reached, doubts), s
}

// followServers is the part of Refreshed that is about where the providers point.
func (l *Ledger) followServers(p Place) {
	if len(l.instances) == 0 {
		return
	}
	l.facts.Servers, l.facts.Sighting = l.facts.Servers.follow(l.facts.Sighting, p)
	for key, old := range l.facts.OldCopies {
		old.Servers, old.Sighting = old.Servers.follow(old.Sighting, p)
		l.facts.OldCopies = with(l.facts.OldCopies, key, old)
	}
}

// Doubts returns the providers that may not reach the server which has the instance at an address, or would have it.
func (l Ledger) Doubts(at Address, p Place) []Doubt {
	if old, kept := l.facts.OldCopies[at.OldCopy]; kept {
		return old.Servers.doubts(p.Reached)
	}
	if len(l.instances) == 0 {
		return nil
	}
	return l.facts.Servers.doubts(p.Reached)
}

// MadeOn returns the server that has an instance, wherever its provider, by the name in a Doubt, points now. It is zero if that is not on record.
func (l Ledger) MadeOn(at Address, provider string) Server {
	if old, kept := l.facts.OldCopies[at.OldCopy]; kept {
		return old.Servers[provider]
	}
	return l.facts.Servers[provider]
}

// IsAt reports whether some settings point at it.
func (s Server) IsAt(settings Settings) bool {
	return s.Settings == ServerOf(settings, Fingerprint{}).Settings
}

// MayDifferFrom reports whether both are on record, and neither their settings, a fingerprint nor the approval says that they are one.
func (r Reached) MayDifferFrom(other Server) bool {
	return r.Settings != "" && other.Settings != "" && servers{"": other}.doubts(map[string]Reached{"": r}) != nil
}

// mayHitAnotherServer reports whether a change acts, or gives a resource up, through a provider that is in doubt.
func (l Ledger) mayHitAnotherServer(c Change, p Place) bool {
	return (c.acts() || l.misses(c)) && len(l.Doubts(c.Address, p)) > 0
}
