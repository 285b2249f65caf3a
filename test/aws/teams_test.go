//go:build aws

package aws

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

const userModule = `
	terraform {
	  required_providers {
	    aws = { source = "hashicorp/aws" }
	  }
	}
	variable "tags" {
	  type    = map(string)
	  default = {}
	}
	resource "aws_iam_user" "this" {
	  name = "of-the-module"
	  tags = var.tags
	}
	output "arn" { value = aws_iam_user.this.arn }`

func TestOneProviderAndOneModuleServeEachTeamsAWSAccountWithNoKey(t *testing.T) {
	s := lab.Quick(t)
	moto, sts := s.AWSAccounts("[aws_iam_user, aws_s3_object]")
	s.Module("app", `providers: [{name: aws, provider: aws}], namespaceSelector: {matchExpressions: [{key: account, operator: Exists}]},
		fixed: [{name: tags.team, template: "{{ .namespace.name }}"}], %s`, lab.Files(userModule)).AwaitReady()
	accounts, teams := []string{"111111111111", "222222222222", "333333333333"}, []string{}
	usersOf := func(account string) string {
		listing, err := moto.CallIn(t.Context(), account, "iam", "ListUsers")
		s.Must(err)
		return fmt.Sprint(regexp.MustCompile(`user/[\w-]+`).FindAllString(listing, -1))
	}
	for _, account := range accounts {
		team := s.NewTeam(account)
		s.App("app").In(team).Put("tags: {team: someone-else, cost: low}")
		s.Handle("AwsIamUser", "user").In(team).Put("provider: $NS/aws, name: %s", team)
		teams = append(teams, team)
	}
	for i, team := range teams {
		app := s.App("app").In(team)
		app.AwaitReady()
		s.Handle("AwsIamUser", "user").In(team).AwaitReady()
		tags, err := moto.CallIn(t.Context(), accounts[i], "iam", "ListUserTags", "UserName=of-the-module")
		if users := usersOf(accounts[i]); !strings.Contains(app.Field("status.attributes.arn"), accounts[i]) || strings.Count(users, "user/") != 2 ||
			!strings.Contains(users, team) || err != nil || !strings.Contains(tags, team) || !strings.Contains(tags, "low") {
			t.Fatalf("the account %s has %s, with the tags %s (%v)", accounts[i], users, tags, err)
		}
	}

	s.Kubectl("create", "rolebinding", "tenant", "--namespace="+teams[0], "--clusterrole=edit", "--user=tenant")
	if _, err := s.Cluster.Kubectl(t.Context(), "", "create", "token", "lota-"+accounts[0], "-n", s.Namespace, "--as=tenant"); err == nil || !strings.Contains(err.Error(), "forbidden") {
		t.Errorf("a tenant's request for a token gives %v", err)
	}
	// A path is all that a tenant could name, and the environment is where it would be found.
	s.Handle("AwsS3Object", "theft").In(teams[0]).Put("provider: $NS/aws, bucket: b, key: k, source: /proc/self/environ").Await(v1alpha1.ReasonApplyFailed, "permission denied")
	s.Handle("AwsS3Object", "theft").In(teams[0]).Delete().AwaitGone()

	stranger := s.NewNamespace()
	s.Label(stranger, "account", "444444444444")
	s.Handle("AwsIamUser", "user").In(stranger).Put("provider: $NS/aws, name: stranger").Await(v1alpha1.ReasonPlanFailed, "lota-444444444444", "rbac.tokens")

	// A process logs in again only after an hour, so it takes a new one to show a renewed token.
	provider := s.Handle("LotaProvider", "aws")
	provider.Patch("spec: {process: {maxAge: 10s}}")
	s.Operator.Args = append(s.Operator.Args, "--token-renewal=2s")
	s.Restart(syscall.SIGKILL)
	user := s.Handle("AwsIamUser", "user").In(teams[0])
	user.Recheck()
	shown := len(sts.Tokens(accounts[0]))
	s.Eventually(func() error {
		if o := user.Recheck(); !o.IsReady() || len(sts.Tokens(accounts[0])) == shown {
			return fmt.Errorf("no renewed token has worked: %+v", o.Ready())
		}
		return nil
	})

	s.Operator.Stop(syscall.SIGKILL)
	provider.Patch("spec: {process: null}")
	s.Kubectl("delete", "namespace", teams[1], "--wait=false")
	s.Must(s.Operator.Start())
	s.App("app").In(teams[1]).AwaitGone()
	s.Handle("AwsIamUser", "user").In(teams[1]).AwaitGone()
	if gone, kept, keyless := usersOf(accounts[1]), usersOf(accounts[2]), usersOf("123456789012"); gone != "[]" || strings.Count(kept, "user/") != 2 || keyless != "[]" {
		t.Errorf("the deleted team has %s, its neighbour %s and the default account %s", gone, kept, keyless)
	}

	// Now the token is for someone else, and STS quotes it in its refusal.
	provider.Patch("spec: {env: %s}", strings.Replace(s.Kubectl("get", "lotaprovider/aws", "-o=jsonpath={.spec.env}"), harness.STSAudience, "other.example.com", 1))
	user.Await(v1alpha1.ReasonPlanFailed, "does not trust (sensitive)")
	for _, account := range accounts {
		s.Plant(sts.Tokens(account)...)
	}
}
