resource "random_password" "this" {
  length  = 24
  special = false
}

resource "random_pet" "this" {
  length    = 3
  separator = "_"
}

resource "random_id" "this" { byte_length = 4 }

resource "random_integer" "this" {
  min = 0
  max = 9
}

resource "random_uuid" "this" { keepers = { version = "1" } }

resource "time_rotating" "this" { rotation_days = 30 }

resource "time_static" "this" {}

resource "time_offset" "this" { offset_days = 7 }

resource "tls_private_key" "this" {
  algorithm   = "ECDSA"
  ecdsa_curve = "P384"
}

resource "tls_cert_request" "this" {
  private_key_pem = tls_private_key.this.private_key_pem
  subject { common_name = "example.com" }
}

resource "tls_self_signed_cert" "this" {
  private_key_pem       = tls_private_key.this.private_key_pem
  validity_period_hours = 240
  early_renewal_hours   = 24
  is_ca_certificate     = true
  allowed_uses          = ["cert_signing"]
  subject { common_name = "example.com" }
}
