package modules

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/lab"
)

func TestATeamNeedNotGiveARequiredAttributeThatIsFixed(t *testing.T) {
	s := lab.Quick(t)
	serve(s, `variables: {rename: {db: database}}, fixed: [{name: db.net.subnet, value: private}]`, `
		variable "db" { type = object({ size = string, net = object({ subnet = string, port = optional(number, 5432) }) }) }
		resource "terraform_data" "this" {
		  lifecycle {
		    postcondition {
		      condition     = var.db.net.subnet == "private" && var.db.net.port == 5432
		      error_message = "It has other values."
		    }
		  }
		}`).AwaitReady()
	s.App("app").Put("database: {net: {}}").Await(v1alpha1.ReasonInvalidSpec, "spec.database.size")
	s.App("app").Put("database: {size: small, net: {}}").AwaitReady()
}

func TestNullsAndJSONTextReachAModuleFromEverySource(t *testing.T) {
	s := lab.Quick(t)
	serve(s, `fixed: [{name: tags, template: '{"team": "{{ .object.name }}"}'}]`, `
		variable "days" { default = 30 }
		variable "zones" {
		  type    = list(any)
		  default = []
		}
		variable "login" {
		  type    = object({ password = string })
		  default = null
		}
		variable "tags" { type = map(string) }
		output "days_out" { value = var.days }
		output "seen" { value = jsonencode([var.days, var.zones, var.tags]) }
		output "password" { value = try(var.login.password, "") }`).AwaitReady()

	first := s.App("first").Put("days: null")
	first.Await(v1alpha1.ReasonInvalidSpec, "spec.days", "Remove the field", "{targetPath: days, setNull: true}")
	first.Put(`login: null, valuesFrom: [{targetPath: days, setNull: true}], writeSecret: {name: out, data: {days: "{{ if .attributes.days_out }}some{{ else }}none{{ end }}"}}`).AwaitReady()
	if got := s.Handle("Secret", "out").Data("days"); got != "none" {
		t.Errorf("the template gives %q", got)
	}

	password := s.Password()
	s.Secret("login", "json", fmt.Sprintf(`{"password": %q}`, password))
	s.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: zones}, data: {json: \"\\ufeff[\\\"a\\\", \\\"b\\\"]\\r\\n\", text: 'a, b'}}")
	const sources = `valuesFrom: [{targetPath: days, resourceRef: {group: m$NS, kind: App, name: first, path: days_out}},
		{targetPath: login, secretKeyRef: {name: login, key: json}}, {targetPath: zones, configMapKeyRef: {name: zones, key: %s}}], writeSecret: {name: second}`
	second := s.App("second").Put(sources, "text")
	second.Await(v1alpha1.ReasonInvalidSpec, "zones takes a list", "must be JSON")
	second.Put(sources, "json").AwaitReady()
	if seen := second.Field("status.attributes.seen"); seen != `[null,["a","b"],{"team":"second"}]` || s.Handle("Secret", "second").Data("password") != password {
		t.Errorf("the module has got %s, or not the password", seen)
	}
}

func TestAPlanWithAValueThatChangesEachTimeCanBeApproved(t *testing.T) {
	t.Parallel()
	for name, value := range map[string]string{"the clock": "plantimestamp()", "a data source": "data.external.now.result.time"} {
		t.Run(name, func(t *testing.T) {
			s := lab.Quick(t)
			code := `
				variable "v" {}
				resource "terraform_data" "stamp" { input = ` + value + ` }
				resource "terraform_data" "replaced" { triggers_replace = var.v }
				output "stamp" { value = terraform_data.stamp.input }`
			if name != "the clock" {
				code += "\n" + `data "external" "now" { program = ["date", "+{\"time\": \"%s%N\"}"] }`
			}
			serve(s, "", code).AwaitReady()
			app := s.App("app").Put("v: a")
			app.AwaitReady()
			app.Put("v: b")
			first := app.Await(v1alpha1.ReasonAwaitingApproval).Status.Plan.ID
			app.Put("v: c")
			waiting := app.Await(v1alpha1.ReasonAwaitingApproval).Status.Plan.ID
			time.Sleep(time.Second)
			if again := app.Recheck().Status.Plan.ID; again != waiting || waiting == first {
				t.Fatalf("the plan for b is %s, and that for c %s and then %s", first, waiting, again)
			}
			approve(app)
			history, stamp := app.AwaitReady().Status.History, app.Field("status.attributes.stamp")
			time.Sleep(time.Second)
			o := app.Recheck()
			if wantWarning(t, o, "terraform_data.stamp.input"); !o.IsReady() || len(o.Status.History) != len(history) || app.Field("status.attributes.stamp") != stamp {
				t.Errorf("a check has changed something: %+v", o.Status)
			}
		})
	}
}

// withTheTime are the arguments of a data source that gives a file's text, and beside it something new each time.
const withTheTime = `program = ["sh", "-c", "date \"+{\\\"text\\\": \\\"$(cat $0)\\\", \\\"time\\\": \\\"%s%N\\\"}\"", var.file]`

func TestARealChangeBesideOneThatRecursIsApplied(t *testing.T) {
	s := lab.Quick(t, "--sandbox=false")
	setting := filepath.Join(t.TempDir(), "setting")
	s.Must(os.WriteFile(setting, []byte("old"), 0o600))
	serve(s, "", `
		variable "file" {}
		resource "terraform_data" "stamped" { input = timestamp() }
		data "external" "deferred" {
		  `+withTheTime+`
		  depends_on = [terraform_data.stamped]
		}
		resource "terraform_data" "this" { input = data.external.deferred.result.text }
		output "setting" { value = terraform_data.this.output }`).AwaitReady()
	app := s.App("app").Put("file: %q", setting)
	app.AwaitReady()
	wantWarning(t, app.Recheck(), "at every plan")
	s.Must(os.WriteFile(setting, []byte("new"), 0o600))
	app.Recheck()
	if app.AwaitReady(); app.Field("status.attributes.setting") != "new" {
		t.Errorf("the status is %+v", app.Get().Status)
	}
}

func TestAnApprovalDoesNotCoverNewDataInAValueThatChangesEachTime(t *testing.T) {
	t.Parallel()
	for name, code := range map[string]string{
		"a data source": `data "external" "script" { ` + withTheTime + ` }
			resource "terraform_data" "this" { input = md5(jsonencode(data.external.script.result)) }`,
		"a file": `resource "terraform_data" "this" { input = "${file(var.file)} ${plantimestamp()}" }`,
	} {
		t.Run(name, func(t *testing.T) {
			s := lab.Quick(t, "--sandbox=false")
			script := filepath.Join(t.TempDir(), "script")
			s.Must(os.WriteFile(script, []byte("seen"), 0o600))
			serve(s, "defaults: {requireApproval: Always}", "variable \"file\" {}\n"+code).AwaitReady()
			app := s.App("app").Put("file: %q", script)
			seen := app.Await(v1alpha1.ReasonAwaitingApproval).Status.Plan.ID
			s.Must(os.WriteFile(script, []byte("unseen"), 0o600))
			app.Annotate(v1alpha1.AnnotationApprove, seen)
			approve(app, "is for another plan")
			app.AwaitReady()
		})
	}
}

func TestTwoObjectsWriteAFileOfOneNameApart(t *testing.T) {
	s := lab.Quick(t)
	serve(s, "", `
		variable "text" {}
		resource "local_file" "this" {
		  filename = "pkg.txt"
		  content  = var.text
		}
		output "read" { value = file(local_file.this.id == "" ? "" : local_file.this.filename) }`).AwaitReady()
	for _, name := range []string{"a", "b"} {
		s.App(name).Put("text: %s", name).AwaitReady()
	}
	for _, name := range []string{"a", "b"} {
		if o := s.App(name).Recheck(); !o.IsReady() || len(o.Status.History) != 1 || s.App(name).Field("status.attributes.read") != name {
			t.Errorf("%s: %+v", name, o.Status)
		}
	}
}

func TestAnErrorIsGivenOnceWithItsResourceLineAndValues(t *testing.T) {
	lab.OnBothCLIs(t, func(t *testing.T, s *lab.Scenario) {
		serve(s, "", `
			variable "size" {}
			module "inner" {
			  source = "./inner"
			  size   = nonsensitive(var.size)
			}`, "inner/main.tf", `variable "size" {}
			locals { sizes = { small = 1, large = 2 } }
			resource "terraform_data" "this" {
			  count = 4
			  input = "${count.index}${local.sizes[var.size]}"
			}`).AwaitReady()
		message := s.App("plain").Put("size: huge").Await(v1alpha1.ReasonPlanFailed,
			"module.inner.terraform_data.this", "inner/main.tf:5", "local.sizes[var.size]", `var.size is "huge"`).Ready().Message
		if strings.Count(message, "Invalid index") != 1 {
			t.Error(message)
		}
		s.Secret("size", "text", s.Password())
		s.App("secret").Put("valuesFrom: [{targetPath: size, secretKeyRef: {name: size, key: text}}]").Await(v1alpha1.ReasonPlanFailed, "var.size is "+v1alpha1.ValueSensitive)
	})
}

func TestACheckRunsNoCLIUntilARestart(t *testing.T) {
	s := lab.Quick(t)
	runs := filepath.Join(t.TempDir(), "runs")
	wrapCLI(s, "terraform", fmt.Sprintf(`echo "$1" >> %q`, runs))
	plans := func() int {
		content, _ := os.ReadFile(runs)
		return strings.Count(string(content), "plan")
	}
	serve(s, "", `resource "random_pet" "this" {}`).AwaitReady()
	app := s.App("app").Put("")
	app.AwaitReady()
	for range 3 {
		app.Recheck()
	}
	before := plans()
	s.Restart(syscall.SIGTERM)
	for range 3 {
		app.Recheck()
	}
	if before != 2 || plans() != 3 {
		t.Errorf("the create and three checks have planned %d times, and with three more after a restart %d", before, plans())
	}
}
