package tfmodule

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lota-operator/lota/internal/document"
)

func TestWhetherAConfigurationSetsAnArgument(t *testing.T) {
	root, err := ReadRoot(fstest.MapFS{
		"live/main.tf": {Data: []byte("\ufeff" + `variable "outside" { default = null }
			variable "required" {}
			module "app" {
			  source  = "../app"
			  given   = var.required
			  doubted = var.outside
			}
			module "fetched" { source = "acme/app/aws" }
			module "unfetched" { source = "acme/other/aws" }` + "\r\n")},
		"live/" + ManifestFile: {Data: []byte(`{"Modules": [{"Key": "fetched", "Dir": "../app"}]}`)},
		"app/override.tf":      {Data: []byte(`resource "thing" "overridden" {}`)},
		"app/main.tf": {Data: []byte(`variable "given" { default = null }
			variable "doubted" { default = null }
			variable "absent" { default = null }
			locals {
			  text = "a-${var.absent}"
			  loop = local.loop
			}
			resource "thing" "overridden" {}
			resource "thing" "this" {
			  literal   = 0
			  none      = null
			  given     = var.given
			  doubted   = var.doubted
			  absent    = "${var.absent}"
			  local     = local.text
			  loop      = local.loop
			  other     = thing.other[0].id
			  either    = var.given ? 1 : null
			  tried     = try(var.given.name, null)
			  converted = toset(var.absent)
			  object    = { inner = 1 }
			  port { number = 1 }
			  port {
			    number   = 2
			    protocol = "udp"
			  }
			  dynamic "rule" {
			    for_each = var.given
			    content { name = rule.key }
			  }
			}`)},
	}, "live")
	if err != nil {
		t.Fatal(err)
	}
	written, err := root.Resource([]string{"app"}, "thing", "this")
	if err != nil {
		t.Fatal(err)
	}
	for want, paths := range map[Certainty]string{
		Set:      "literal given local other object port port.number rule.name",
		MayBeSet: "doubted loop either tried object.inner port.protocol rule",
		NotSet:   "none absent converted unwritten port.unwritten rule.unwritten",
	} {
		for text := range strings.FieldsSeq(paths) {
			if path, _ := document.ParsePath(text); written.Sets(path) != want {
				t.Errorf("%s has the certainty %d, want %d", text, written.Sets(path), want)
			}
		}
	}
	for _, c := range [][3]string{{"fetched", "this", "<nil>"}, {"unfetched", "this", "terraform init"}, {"app", "overridden", "overridden"}, {"absent", "this", "missing"}} {
		if _, err := root.Resource([]string{c[0]}, "thing", c[1]); !strings.Contains(fmt.Sprint(err), c[2]) {
			t.Errorf("%v: got %v", c, err)
		}
	}
}
