package install

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/hashicorp/go-version"
	tfaddr "github.com/hashicorp/terraform-registry-address"
)

// The default registries of Terraform and of OpenTofu.
const (
	terraformRegistry = "registry.terraform.io"
	openTofuRegistry  = "registry.opentofu.org"
)

// Source is a provider's registry address. An empty Host is the CLI's default registry.
type Source struct{ Host, Namespace, Type string }

func (s Source) String() string {
	return strings.TrimPrefix(s.Host+"/"+s.Namespace+"/"+s.Type, "/")
}

// homes are the namespaces of well-known providers that are not HashiCorp's.
var homes = map[string]string{
	"auth0": "auth0", "cloudflare": "cloudflare", "datadog": "datadog", "digitalocean": "digitalocean",
	"docker": "kreuzwerker", "fastly": "fastly", "github": "integrations", "gitlab": "gitlabhq",
	"grafana": "grafana", "hcloud": "hetznercloud", "keycloak": "keycloak", "linode": "linode",
	"mongodbatlas": "mongodb", "newrelic": "newrelic", "oci": "oracle", "okta": "okta",
	"openstack": "terraform-provider-openstack", "pagerduty": "pagerduty", "postgresql": "cyrilgdn",
	"rabbitmq": "cyrilgdn", "scaleway": "scaleway",
}

// postgresql was published from its first home until postgresqlMoved.
var (
	postgresqlFirstHome = Source{Namespace: "terraform-providers", Type: "postgresql"}
	postgresqlMoved     = version.Must(version.NewVersion("1.7.2"))
)

// Requested returns the provider and the version that a LotaProvider's fields ask
// for. Its error starts with the name of the field that is wrong.
func Requested(name, source, exact string) (Source, *version.Version, error) {
	v, err := ParseVersion(exact)
	if err != nil {
		return Source{}, nil, fmt.Errorf("version: %w", err)
	}
	address, err := sourceOf(name, source, v)
	if err != nil {
		return Source{}, nil, fmt.Errorf("source: %w", err)
	}
	return address, v, nil
}

// sourceOf returns the address that source spells, or when it is empty, the home
// of the named provider at that version.
func sourceOf(name, source string, v *version.Version) (Source, error) {
	switch {
	case strings.TrimSpace(source) != "":
		return ParseSource(source)
	case name == postgresqlFirstHome.Type && v.LessThan(postgresqlMoved):
		return postgresqlFirstHome, nil
	case homes[name] != "":
		return ParseSource(homes[name] + "/" + name)
	default:
		return ParseSource(name)
	}
}

// ParseSource reads [[host/]namespace/]type.
func ParseSource(text string) (Source, error) {
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "/") {
		text = "hashicorp/" + text
	}
	address, err := tfaddr.ParseProviderSource(text)
	if err != nil {
		return Source{}, fmt.Errorf("%q is not a provider address such as cyrilgdn/postgresql: %w", text, err)
	}
	source := Source{Namespace: address.Namespace, Type: address.Type}
	if strings.Count(text, "/") == 2 {
		source.Host = address.Hostname.ForDisplay()
	}
	return source, nil
}

// InDefaultRegistry drops the host if it is either CLI's default registry, so
// that an address stored under one CLI can be installed by the other.
func (s Source) InDefaultRegistry() Source {
	if s.Host == terraformRegistry || s.Host == openTofuRegistry {
		s.Host = ""
	}
	return s
}

// inOtherRegistry swaps one CLI's default registry for the other's.
func (s Source) inOtherRegistry() Source {
	switch s.Host {
	case terraformRegistry:
		s.Host = openTofuRegistry
	case openTofuRegistry:
		s.Host = terraformRegistry
	}
	return s
}

// Identity is equal for addresses that are the same provider: in either default
// registry, and before and after a known move.
func (s Source) Identity() string {
	if s = s.InDefaultRegistry(); s == postgresqlFirstHome {
		s.Namespace = homes[s.Type]
	}
	return s.String()
}

var exactVersion = regexp.MustCompile(`^(?:=\s*)?[vV]?([0-9]+\.[0-9]+\.[0-9]+(?:-[0-9A-Za-z.-]+)?)$`)

// ParseVersion reads an exact version, such as 1.26.0 or v1.26.0.
func ParseVersion(text string) (*version.Version, error) {
	match := exactVersion.FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return nil, fmt.Errorf("%q is not an exact version such as 1.26.0; "+
			"a range is refused because a restore would then upgrade state silently", text)
	}
	return version.NewVersion(match[1])
}
