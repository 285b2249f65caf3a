// Package crd embeds the CRDs of LOTA's own kinds, which controller-gen writes from api/v1alpha1.
package crd

import _ "embed"

// LotaProvider is its CRD as YAML.
//
//go:embed lotaprovider.lota-operator.io_lotaproviders.yaml
var LotaProvider []byte

// LotaModule is its CRD as YAML.
//
//go:embed lotaprovider.lota-operator.io_lotamodules.yaml
var LotaModule []byte

// LotaPreview is its CRD as YAML.
//
//go:embed lotaprovider.lota-operator.io_lotapreviews.yaml
var LotaPreview []byte

// LotaApproval is its CRD as YAML.
//
//go:embed lotaprovider.lota-operator.io_lotaapprovals.yaml
var LotaApproval []byte

// LotaRun is its CRD as YAML.
//
//go:embed lotaprovider.lota-operator.io_lotaruns.yaml
var LotaRun []byte
