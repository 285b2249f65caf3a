// Command demo shows LOTA's main job on a throwaway API server and PostgreSQL.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lota-operator/lota/test/harness"
)

func main() {
	stay := flag.Bool("stay", false, "keep running until interrupted")
	flag.Parse()
	log.SetLogger(logr.Discard()) // or, on a slow machine, envtest complains of having none
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *stay)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, stay bool) error {
	fmt.Println("Building the operator, and starting it with etcd, kube-apiserver and PostgreSQL...")
	cluster, err := harness.StartCluster()
	if err != nil {
		return err
	}
	defer cluster.Stop()
	postgres, err := harness.StartPostgres()
	if err != nil {
		return err
	}
	defer postgres.Stop()
	operator, err := harness.NewOperator(cluster.Kubeconfig)
	if err != nil {
		return err
	}
	defer operator.Remove()
	if err := operator.Start(); err != nil {
		return err
	}

	d := &demo{cluster: cluster, postgres: postgres}
	if err := d.show(ctx); err != nil {
		return fmt.Errorf("%w\nThe operator's log:\n%s", err, operator.Log())
	}
	if !stay {
		return d.cleanUp(ctx)
	}
	fmt.Printf("\nRunning until Ctrl-C. In another terminal:\n\n  export KUBECONFIG=%s PATH=%s:$PATH\n  kubectl get lota\n  psql '%s'\n  tail -f %s/log\n",
		cluster.Kubeconfig, harness.Root(".tools", "bin"), postgres.URL(harness.PostgresUser, harness.PostgresPassword, "shop"), operator.Dir)
	<-ctx.Done()
	return nil
}

type demo struct {
	cluster  *harness.Cluster
	postgres *harness.Postgres
}

// step is a kubectl command, with what it reads. A long file is only named.
type step struct{ command, stdin, file string }

const appDatabase = `apiVersion: modules.lota-operator.io/v1alpha1
kind: AppDatabase
metadata: {name: orders}
spec:
  writeSecret: {name: orders-db}
`

func (d *demo) show(ctx context.Context) error {
	example, err := d.read("examples/postgresql.yaml")
	if err != nil {
		return err
	}
	provider, objects, _ := strings.Cut(example, "\n---\n")
	const apply, wait = "apply -f -", "wait --for=condition=Ready --timeout=2m "
	fmt.Println("\n# A provider's resources become kinds.")
	if err := d.run(ctx,
		step{command: apply, stdin: provider}, step{command: wait + "lotaprovider/pg-prod"}, step{command: "api-resources --api-group=postgresql.lota-operator.io"},
		step{command: apply, stdin: objects}, step{command: wait + "postgresqldatabase/shop"},
	); err != nil {
		return err
	}
	fmt.Println("\n# A module becomes one kind, which is all that a team needs.")
	if err := d.run(ctx,
		step{file: "examples/providers/postgresql.yaml"}, step{file: "examples/providers/random.yaml"}, step{file: "examples/modules/app-database.yaml"},
		step{command: wait + "lotamodule/app-database"}, step{command: apply, stdin: appDatabase}, step{command: wait + "appdatabase/orders"},
		step{command: "get lotaproviders,lotamodules,lota"}, step{command: "describe secret/orders-db"},
	); err != nil {
		return err
	}
	return d.showDatabases(ctx, 2)
}

func (d *demo) cleanUp(ctx context.Context) error {
	if err := d.run(ctx,
		step{command: `patch appdatabase/orders --type=merge -p {"spec":{"lifecycle":{"onDelete":"Destroy"}}}`}, // the module's default is Retain
		step{command: "delete --timeout=2m appdatabase/orders postgresqldatabase/shop postgresqlrole/shop-owner"},
	); err != nil {
		return err
	}
	return d.showDatabases(ctx, 0)
}

func (d *demo) read(file string) (string, error) {
	text, err := os.ReadFile(harness.Root(file))
	return harness.PointingAt(d.postgres).Replace(string(text)), err
}

func (d *demo) run(ctx context.Context, steps ...step) (err error) {
	for _, s := range steps {
		fmt.Printf("\n$ kubectl %s\n", cmp.Or(s.command, "apply -f "+s.file))
		for line := range strings.Lines(s.stdin) {
			if !strings.HasPrefix(line, "#") {
				fmt.Println("> " + strings.TrimSuffix(line, "\n"))
			}
		}
		if s.file != "" {
			if s.stdin, err = d.read(s.file); err != nil {
				return err
			}
		}
		output, err := d.cluster.Kubectl(ctx, s.stdin, strings.Fields(cmp.Or(s.command, "apply -f -"))...)
		if fmt.Print(output); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) showDatabases(ctx context.Context, want int) error {
	const query = "select (datname, pg_get_userbyid(datdba), datconnlimit) from pg_database where datname in ('shop', 'default_orders')"
	rows, err := d.postgres.Query(ctx, "postgres", query)
	fmt.Printf("\n$ psql -c %q\n%s\n", query, strings.Join(append(rows, fmt.Sprintf("(%d rows)", len(rows))), "\n"))
	if err == nil && len(rows) != want {
		err = fmt.Errorf("PostgreSQL has %d such databases, and should have %d", len(rows), want)
	}
	return err
}
