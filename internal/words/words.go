// Package words tells from the name of a setting or a variable what it holds, where no schema says.
// It goes by whole words: KEYCLOAK_URL holds no key. It is pure.
package words

import (
	"regexp"
	"slices"
	"strings"
)

var (
	word = regexp.MustCompile(`[A-Z]+[a-z]*|[a-z]+`)

	// A word may be two that are often written as one, such as PGPASSWORD or APIKEY.
	secret = regexp.MustCompile(`^(?:[a-z]*(?:password|passwd|passphrase|passcode|secret|secretid|token|credential)s?|(?:db|pg|ssh|key|store)?pass|` +
		`(?:api|app|access|secret|private|license|auth|ssl|pgssl|ssh|client|master|account|encryption|signing|shared|service)?key(?:s|file)?)$`)
	// notItself are the words for a secret that as often stand for something else.
	notItself = regexp.MustCompile(`^(?:keys?|[a-z]*(?:keyfile|secretid))$`)
	login     = regexp.MustCompile(`^(?:(?:db|pg)?user(?:name)?|login|(?:ca|client|ssl|sslroot|pgssl|pgsslroot)?cert(?:ificate)?s?)$`)
	server    = regexp.MustCompile(`^(?:(?:db|pg)?(?:host(?:name|addr)?|port)s?|urls?|uris?|endpoints?|addr(?:ess)?|servers?|domain)$`)
	location  = regexp.MustCompile(`^(?:region|zone|location|project|account|subscription|tenant|realm|org(?:anization)?|namespace|cluster|(?:pg)?database)$`)
	role      = regexp.MustCompile(`^(?:roles?|profile|impersonate)$`)
	tuning    = regexp.MustCompile(`^(?:timeouts?|retry|retries|connections|(?:pg)?sslmode|version|insecure|debug|log|proxy|tags)$`)
)

func split(name string) []string {
	words := word.FindAllString(name, -1)
	for i := range words {
		words[i] = strings.ToLower(words[i])
	}
	return words
}

func has(name string, kinds ...*regexp.Regexp) bool {
	return slices.ContainsFunc(kinds, func(kind *regexp.Regexp) bool { return slices.ContainsFunc(split(name), kind.MatchString) })
}

// NamesASecret reports whether the value must not be shown.
func NamesASecret(name string) bool { return has(name, secret) }

// HoldsASecret is a NamesASecret that is rarely wrong: the name must end in the word, as secret_key does and key_name does not.
// A bare key is mostly that of a map.
func HoldsASecret(name string) bool {
	words := split(name)
	if n := len(words); n > 1 && words[n-1] == "key" {
		words[n-1] = words[n-2] + "key"
	}
	return len(words) > 0 && secret.MatchString(words[len(words)-1]) && !notItself.MatchString(words[len(words)-1])
}

// NamesACredential reports whether the value says who calls, and not where. TOKEN_URL says where.
func NamesACredential(name string) bool {
	words := split(name)
	return has(name, secret, login) && !server.MatchString(words[len(words)-1])
}

// NamesAnAddress reports whether the value says where resources are.
func NamesAnAddress(name string) bool { return has(name, server, location) }

// PartOfAHost returns the word for the part of a network address that the value is, such as port for PGPORT, or "".
func PartOfAHost(name string) string {
	words := split(name)
	if len(words) == 0 || !server.MatchString(words[len(words)-1]) {
		return ""
	}
	return strings.TrimPrefix(strings.TrimPrefix(words[len(words)-1], "pg"), "db")
}

// NamesALocation reports whether the whole name is that of a part of a cloud, such as region.
func NamesALocation(name string) bool { return location.MatchString(name) }

// NamesTuning reports whether the value only says how to connect.
func NamesTuning(name string) bool { return has(name, tuning) && !has(name, server, location) }

// NamesARole reports whether the value only picks whom to act as, which may or may not be in another account.
func NamesARole(name string) bool { return has(name, role) && !has(name, server) }
