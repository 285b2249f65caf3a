//go:build aws

package aws

import (
	"strings"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/lab"
)

// Public modules use provider_meta, data sources and a provider's functions, each of which takes calls of its own through the relay.
func TestAModuleWithWhatPublicOnesUseWorksOnAWS(t *testing.T) {
	s := lab.Quick(t)
	_, moto := s.AWSProvider("[aws_iam_role]")
	s.Module("app", "providers: [{name: aws, provider: aws}], %s", lab.Files(`
		terraform {
		  required_providers {
		    aws = { source = "hashicorp/aws", version = ">= 6.28" }
		  }
		  provider_meta "aws" { user_agent = ["example.com/role"] }
		}
		data "aws_iam_policy_document" "trust" {
		  statement {
		    actions = ["sts:AssumeRole"]
		    principals {
		      type        = "Service"
		      identifiers = ["ec2.amazonaws.com"]
		    }
		  }
		}
		resource "aws_iam_role" "this" {
		  name               = "from-a-module"
		  assume_role_policy = data.aws_iam_policy_document.trust.json
		}
		output "resource" { value = provider::aws::arn_parse(aws_iam_role.this.arn).resource }`))
	app := s.App("app").Put("")
	app.AwaitReady()
	if got, reason := app.Field("status.attributes.resource"), app.Recheck().Ready().Reason; got != "role/from-a-module" || reason != v1alpha1.ReasonReady {
		t.Errorf("the output is %q, and a check gives %s", got, reason)
	}
	app.Delete().AwaitGone()
	if roles, err := moto.Call(s.Context(), "iam", "ListRoles"); err != nil || strings.Contains(roles, "from-a-module") {
		t.Errorf("the roles are %s, with %v", roles, err)
	}
}
