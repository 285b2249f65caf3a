package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/lab"
)

const labelledTeams = "namespaceSelector: {matchExpressions: [{key: account, operator: Exists}]}"

func TestOneProviderAndOneModuleServeEachTeamsLogin(t *testing.T) {
	lab.OnBothEngines(t, func(_ *testing.T, s *lab.Scenario) {
		s.Provider("postgresql", labelledTeams, fmt.Sprintf(`schema: [{name: host, value: 127.0.0.1}, {name: port, value: %d}, {name: sslmode, value: disable},
			{name: superuser, value: false}, {name: username, template: "$NS_{{ .namespace.labels.account }}"},
			{name: password, valueFrom: {secretKeyRef: {name: "login-{{ .namespace.labels.account }}", key: password}}}]`, s.Postgres.Port))
		s.Module("app", withPostgres+labelledTeams+`, fixed: [{name: name, template: "$NS_module_{{ .namespace.labels.account }}"}], %s`,
			lab.Files(needsPostgres+"variable \"name\" {}\nresource \"postgresql_database\" \"this\" { name = var.name }")).AwaitReady()
		teams := map[string]string{}
		for _, account := range []string{"a", "b", "c"} {
			password := s.Password()
			s.SQL("postgres", "create role $NS_%s login createdb password '%s'", account, strings.ReplaceAll(password, "'", "''"))
			if teams[account] = s.NewTeam(account); account == "c" {
				s.App("app").In(teams[account]).Put("").Await(v1alpha1.ReasonProviderNotReady, "login-c")
			}
			s.Secret("login-"+account, "password", password)
			s.App("app").In(teams[account]).Put("")
			s.Handle("PostgresqlDatabase", "own").In(teams[account]).Put("provider: $NS/postgresql, name: $NS_own_%s", account)
		}
		const owners = "select replace(datname || ':' || datdba::regrole, '$NS_', '') from pg_database where datname like '$NS%' order by 1"
		s.AwaitSQL(owners, "module_a:a,module_b:b,module_c:c,own_a:a,own_b:b,own_c:c")
		for _, team := range teams {
			s.App("app").In(team).AwaitReady()
			s.Handle("PostgresqlDatabase", "own").In(team).AwaitReady()
		}

		outsider := s.NewNamespace()
		late := s.Handle("PostgresqlDatabase", "own").In(outsider).Put("provider: $NS/postgresql, name: $NS_late")
		late.Await(v1alpha1.ReasonProviderNotAllowed, "spec.namespaceSelector")
		s.App("app").In(outsider).Put("").Await(v1alpha1.ReasonProviderNotAllowed, "whose labels match: account")
		s.App("app").In(outsider).Delete().AwaitGone()
		s.Label(outsider, "account", "")
		late.Await(v1alpha1.ReasonProviderNotAllowed, "lacks what a template needs", "account")
		late.Delete().AwaitGone()

		s.Label(teams["a"], "account", "c")
		moved := s.Handle("PostgresqlDatabase", "own").In(teams["a"])
		moved.Recheck()
		moved.Delete().Await(v1alpha1.ReasonAwaitingApproval, "another server")

		// The team's login goes at the same time, as it would from Git.
		s.Operator.Stop(syscall.SIGKILL)
		s.Handle("Secret", "login-b").Delete()
		s.Kubectl("delete", "namespace", teams["b"], "--wait=false")
		s.Must(s.Operator.Start())
		s.AwaitSQL(owners, "module_a:a,module_c:c,own_a:a,own_c:c")
		s.App("app").In(teams["b"]).AwaitGone()
	})
}

func TestAMistakeInTheFirstTemplateDoesNotFallBackOnTheFormerAccount(t *testing.T) {
	s := lab.Quick(t)
	provider := s.PostgresProvider("resources: {include: [postgresql_role]}")
	role := s.Put("PostgresqlRole", "role", "provider: postgresql, name: $NS")
	role.AwaitReady()
	provider.Patch(`spec: {env: [{name: PGAPPNAME, template: "{{ .namespace.labels.account"}]}`)
	if message := provider.Await(v1alpha1.ReasonInvalidSpec, "template").Ready().Message; strings.Contains(message, "last good settings") {
		t.Error(message)
	}
	role.Delete().Await(v1alpha1.ReasonProviderNotReady)
	s.AwaitSQL("select count(*) from pg_roles where rolname = '$NS'", "1")
	provider.Patch("spec: {env: null}")
	role.AwaitGone()
}

func TestWhatIsSharedReachesOnlyWhomItIsSharedWith(t *testing.T) {
	s := lab.Quick(t)
	s.Provider("random", "allowedNamespaces: ['*']")
	s.Module("app", "providers: [{name: random, provider: random}], %s", lab.Files(`
		resource "random_password" "this" { length = 24 }
		output "network" { value = "net-1" }
		output "share" { value = "no argument" }
		output "login" {
		  value     = { user = "app", password = random_password.this.result }
		  sensitive = true
		}`))
	source := s.App("app").Put(`share: [{namespaceSelector: {matchLabels: {account: red}}, paths: [network, login]}],
		writeSecret: {name: out, data: {password: "{{ .attributes.login.password }}"}}`)
	source.AwaitReady()
	password := s.Handle("Secret", "out").Data("password")
	s.Plant(password)
	taking := func(team, name, path string) lab.Handle {
		return s.Handle("RandomPet", name).In(team).Put(`provider: $NS/random, writeSecret: {name: %s, data: {taken: "{{ .attributes.keepers.taken }}"}},
			valuesFrom: [{targetPath: keepers.taken, resourceRef: {namespace: $NS, group: m$NS, kind: App, name: app, path: %s}}]`, name, path)
	}
	red, blue := s.NewTeam("red"), s.NewTeam("blue")
	plain, secret, outsider := taking(red, "plain", "network"), taking(red, "secret", "login.password"), taking(blue, "plain", "network")
	plain.AwaitReady()
	equal(t, "the plain value", plain.Field("status.attributes.keepers.taken"), "net-1")
	outsider.Await(v1alpha1.ReasonWaitingForInput, "if there is one")
	outsider.Put("provider: $NS/random, valuesFrom: [{targetPath: prefix, resourceRef: {namespace: $NS, kind: App, name: app, path: network}}]").
		Await(v1alpha1.ReasonWaitingForInput, "set group to")
	secret.Await(v1alpha1.ReasonWaitingForInput, "only by its own path")

	source.Patch("spec: {share: [{namespaces: [%s], paths: [network, login.password]}]}", red)
	secret.AwaitReady()
	equal(t, "the secret value", s.Handle("Secret", "secret").In(red).Data("taken"), password)

	source.Delete().Await(v1alpha1.ReasonInUse, red+"/plain")
	source.Patch("spec: {share: null}")
	source.AwaitGone()
	plain.Await(v1alpha1.ReasonWaitingForInput, "if there is one")
}

func TestAVariableCalledShareIsStillAVariable(t *testing.T) {
	s := lab.Quick(t)
	s.Module("app", "%s", lab.Files("variable \"share\" { type = list(string) }\noutput \"seen\" { value = \"(${join(\",\", var.share)})\" }"))
	for spec, want := range map[string]string{"share: [a, b]": "(a,b)", "share: []": "()"} {
		app := s.App("app").Put("%s", spec)
		app.AwaitReady()
		equal(t, "the output", app.Field("status.attributes.seen"), want)
	}
}

func TestANewVariableCalledShareEndsNoShareThatIsInUse(t *testing.T) {
	s := lab.Quick(t)
	s.Provider("random", "allowedNamespaces: ['*']")
	const first, second = `output "network" { value = "net-1" }`, "\nvariable \"share\" { default = 1 }"
	s.Module("app", "%s", lab.Files(first))
	source := s.App("app").Put("share: [{namespaces: ['*'], paths: [network]}]")
	user := s.Handle("RandomPet", "user").In(s.NewNamespace()).
		Put("provider: $NS/random, valuesFrom: [{targetPath: prefix, resourceRef: {namespace: $NS, group: m$NS, kind: App, name: app, path: network}}]")
	user.AwaitReady()
	s.Module("app", "%s", lab.Files(first+second)).Await(v1alpha1.ReasonKindsFailed, "variables.rename", s.Namespace+"/app")
	s.Module("app", "variables: {rename: {share: portion}}, %s", lab.Files(first+second)).AwaitReady()
	source.Delete().Await(v1alpha1.ReasonInUse, "/user")
}

func TestAVariableInTheFormOfAShareIsNoConsent(t *testing.T) {
	s := lab.Quick(t)
	s.Provider("random", "allowedNamespaces: ['*']")
	s.Module("app", "%s", lab.Files(`
		variable "share" { type = list(object({ namespaces = list(string), paths = list(string) })) }
		output "seen" { value = var.share[0].paths[0] }`))
	app := s.App("app").Put("share: [{namespaces: ['*'], paths: [seen]}]")
	app.AwaitReady()
	equal(t, "the output", app.Field("status.attributes.seen"), "seen")
	s.Handle("RandomPet", "taker").In(s.NewNamespace()).
		Put("provider: $NS/random, valuesFrom: [{targetPath: prefix, resourceRef: {namespace: $NS, group: m$NS, kind: App, name: app, path: seen}}]").
		Await(v1alpha1.ReasonWaitingForInput, "if there is one")
}
