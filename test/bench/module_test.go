package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

const needsPostgres = `
terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql" }
  }
}
`

const tenResources = needsPostgres + `
variable "name" { type = string }
resource "postgresql_role" "group" { name = var.name }
resource "postgresql_role" "member" {
  count = 9
  name  = "${var.name}_${count.index}"
  roles = [postgresql_role.group.name]
}
output "group" { value = postgresql_role.group.name }
`

const twentyResources = `
variable "name" { type = string }
resource "aws_vpc" "this" { cidr_block = "10.0.0.0/16" }
resource "aws_subnet" "this" {
  count      = 7
  vpc_id     = aws_vpc.this.id
  cidr_block = "10.0.${count.index}.0/24"
}
resource "aws_security_group" "this" {
  count  = 4
  name   = "${var.name}-${count.index}"
  vpc_id = aws_vpc.this.id
}
resource "aws_iam_group" "this" {
  count = 8
  name  = "${var.name}-${count.index}"
}
output "vpc" { value = aws_vpc.this.id }
`

func app(s *lab.Scenario, prefix string) func(int) *unstructured.Unstructured {
	return func(i int) *unstructured.Unstructured {
		name := fmt.Sprint(prefix, i)
		u := manifest(s, "App", name, document.Object{"name": name})
		u.SetAPIVersion(s.App(name).Group + "/v1alpha1")
		return u
	}
}

// plainCall returns a root, with these providers, that calls a module once.
func plainCall(s *lab.Scenario, providers, module, name string, env ...string) plainRoot {
	root, err := newPlainRoot(s, fmt.Sprintf("%s\nmodule \"this\" {\n source = \"./module\"\n name = %q\n}\n", providers, name), env...)
	s.Must(err)
	s.Must(os.Mkdir(filepath.Join(root.dir, "module"), 0o700))
	s.Must(os.WriteFile(filepath.Join(root.dir, "module", "main.tf"), []byte(module), 0o600))
	return root
}

// BenchmarkAPostgresqlModule measures the objects of a module of ten roles.
func BenchmarkAPostgresqlModule(b *testing.B) {
	const objects, timed = 200, 40
	s := lab.New(b).Start(b)
	s.PostgresProvider("resources: {exclude: ['*']}")
	s.Module("app", "providers: [{name: postgresql, provider: postgresql}], %s", lab.Files(tenResources)).AwaitReady()
	provider := fmt.Sprintf("%sprovider \"postgresql\" {\n host = \"127.0.0.1\"\n port = %d\n password = %q\n sslmode = \"disable\"\n}",
		needsPostgres, s.Postgres.Port, harness.PostgresPassword)
	var times []time.Duration
	for i := range 2*runs + 1 {
		cpu, err := plainCall(s, provider, tenResources, fmt.Sprint("plain", i)).run([]string{"init"}, []string{"plan", "-out=plan"}, []string{"apply", "plan"})
		s.Must(err)
		times = append(times, cpu)
	}
	plain := median(times)

	rateToReady(s, 1, app(s, "first"))
	before := treeCPU(s)
	rateToReady(s, timed, app(s, "timed"))
	create := (treeCPU(s) - before) / timed
	note(b, "plain-init-plan-apply-cpu-ms", milliseconds(plain))
	note(b, "create-cpu-ms", milliseconds(create))
	report(b, "plain/create", float64(plain)/float64(create), plain >= 2*create, "at least 2")

	note(b, "objects/s", rateToReady(s, objects-timed-1, app(s, "rest")))
	peak := memoryOf("VmHWM", operatorPID(s))
	report(b, "operator-peak-MiB", peak, peak < 200, "under 200")
	s.AwaitSQL("select count(*) from pg_roles where rolname ~ '^(first|timed|rest)'", fmt.Sprint(10*objects))
}

// BenchmarkAnAwsModule measures a check of a module of twenty resources, against moto.
func BenchmarkAnAwsModule(b *testing.B) {
	const allChecks = 20
	s := lab.New(b).Start(b)
	_, moto := s.AWSProvider("[aws_iam_group]")
	provider, env := plainAWS(moto)
	root := plainCall(s, provider, twentyResources, "plain", env...)
	_, err := root.run([]string{"init"}, []string{"apply", "-auto-approve"})
	s.Must(err)
	plan := root.planCPU()

	s.Restart(syscall.SIGTERM)
	module := s.Module("app", "providers: [{name: aws, provider: aws}], %s", lab.Files(twentyResources))
	module.AwaitReady()
	rateToReady(s, 1, app(s, "checked"))
	check := checkCost(b, s, module, 1, allChecks)
	note(b, "plain-plan-cpu-ms", milliseconds(plan))
	report(b, "plain-plan/check", float64(plan)/float64(check), plan >= 5*check, "at least 5")
}
