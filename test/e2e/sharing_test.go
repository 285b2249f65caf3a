package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/lab"
)

func TestOnlyTheLastOfTwoObjectsWithOneResourceDestroysIt(t *testing.T) {
	s := lab.Quick(t)
	dir := t.TempDir()
	s.PostgresProvider()
	s.Provider("local", fmt.Sprintf("allowedPaths: [%q]", dir))
	s.SQL("postgres", "create database $NS")
	var schemas, files []lab.Handle
	for _, name := range []string{"a", "b", "c"} {
		// The provider takes over a schema that exists. Files with one content share an id, and nothing else.
		schema := s.Put("PostgresqlSchema", name, "provider: postgresql, name: app, database: $NS, drop_cascade: true")
		file := s.Put("LocalFile", name, "provider: local, filename: %s/%s, content: same", dir, name)
		schema.AwaitReady()
		file.AwaitReady()
		schemas, files = append(schemas, schema), append(files, file)
	}
	const count = "select count(*) from pg_namespace where nspname = 'app'"

	schemas[0].Delete().AwaitGone()
	schemas[0].AwaitEvent("Released")
	equal(t, "the schemas that others still have", s.SQL(s.Namespace, count), "1")
	schemas[1].Delete()
	schemas[2].Delete().AwaitGone()
	schemas[1].AwaitGone()
	equal(t, "the schemas that nobody has", s.SQL(s.Namespace, count), "0")

	files[0].Delete().AwaitGone()
	left, err := os.ReadDir(dir)
	s.Must(err)
	equal(t, "the number of files", len(left), 2)
}

func TestTwoGrantsThatGetOneIDAreEachRevoked(t *testing.T) {
	s := lab.Quick(t)
	s.PostgresProvider()
	s.SQL("postgres", "create role $NS")
	s.SQL("postgres", "create database $NS")
	for _, table := range []string{"x_y", "x", "y"} {
		s.SQL(s.Namespace, "create table %s ()", table)
	}
	const spec = "provider: postgresql, role: $NS, database: $NS, schema: public, object_type: table, privileges: [SELECT], objects: %s"
	one := s.Put("PostgresqlGrant", "one", spec, "[x_y]")
	id := one.AwaitReady().Status.ID
	two := s.Put("PostgresqlGrant", "two", spec, "[x, 'y']")
	if other := two.AwaitReady().Status.ID; other != id && strings.Replace(other, "_y_x", "_x_y", 1) != id {
		t.Fatalf("the ids are %s and %s", id, other)
	}
	one.Delete().AwaitGone()
	equal(t, "the tables that may be read", s.SQL(s.Namespace, "select table_name from information_schema.table_privileges where grantee = '$NS' order by 1"), "x,y")
}

func TestAnEqualIDAloneMakesNoConflict(t *testing.T) {
	s := lab.Quick(t)
	s.Provider("random")
	small := s.Put("RandomInteger", "small", "provider: random, min: 1, max: 10, lifecycle: {importID: '5,1,10'}")
	small.AwaitReady()
	large := s.Put("RandomInteger", "large", "provider: random, min: 1, max: 99, lifecycle: {importID: '5,1,99'}")
	large.AwaitReady()
	s.Put("RandomInteger", "twice", "provider: random, min: 1, max: 99, lifecycle: {importID: '5,1,99'}").Await(v1alpha1.ReasonConflict, "RandomInteger $NS/large")
	small.Delete().AwaitGone()
	small.AwaitEvent("Destroyed")
}

func TestAResourceIsKnownThroughAnyProviderOfItsServer(t *testing.T) {
	s := lab.Quick(t)
	s.PostgresProvider()
	s.Put("LotaProvider", "second", "name: postgresql, version: 1.26.0, %s",
		strings.Replace(lab.PostgresSettings(s.Postgres, lab.PlainPassword), "[", "[{name: connect_timeout, value: 30}, ", 1)).AwaitReady()
	s.Put("PostgresqlDatabase", "own", "provider: postgresql, name: $NS").AwaitReady()
	other := s.Put("PostgresqlDatabase", "other", "provider: second, name: $NS, lifecycle: {importID: $NS}")
	if message := other.Await(v1alpha1.ReasonConflict, "PostgresqlDatabase $NS/own").Ready().Message; strings.Contains(message, "kubectl delete") {
		t.Errorf("a tenant is told to delete what is another's: %s", message)
	}
	other.Delete().AwaitGone()
	equal(t, "the databases", s.SQL("postgres", "select count(*) from pg_database where datname = '$NS'"), "1")
}

func TestADeletionAsksWhereTwoResourcesMayBeOne(t *testing.T) {
	s := lab.Quick(t)
	s.PostgresProvider()
	s.SQL("postgres", "create database $NS")
	const spec = "provider: postgresql, name: app, database: $NS, drop_cascade: %t"
	first := s.Put("PostgresqlSchema", "first", spec, true)
	first.AwaitReady()
	s.Put("PostgresqlSchema", "second", spec, false).AwaitReady()
	first.Delete().Await(v1alpha1.ReasonAwaitingApproval, "cannot tell whether they are one", "PostgresqlSchema $NS/second")
	equal(t, "the schemas", s.SQL(s.Namespace, "select count(*) from pg_namespace where nspname = 'app'"), "1")
	follow(s, first, "approve=")
	first.AwaitGone()
	if events := first.Events(); slices.Contains(events, "Released") {
		t.Errorf("the Events are %v", events)
	}
}
