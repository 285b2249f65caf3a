// Command demo shows LOTA's main job on a throwaway API server and PostgreSQL.
package main

import (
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

func (d *demo) show(ctx context.Context) error {
	example, err := os.ReadFile(harness.Root("examples", "postgresql.yaml"))
	if err != nil {
		return err
	}
	here := strings.NewReplacer("value: postgres}", "value: 127.0.0.1}", "value: 5432}", "value: "+d.postgres.Port.String()+"}")
	provider, objects, _ := strings.Cut(here.Replace(string(example)), "\n---\n")
	for _, step := range []struct{ stdin, command string }{
		{provider, "apply -f -"},
		{"", "wait --for=condition=Ready --timeout=2m lotaprovider/pg-prod"},
		{"", "api-resources --api-group=postgresql.lota-operator.io"},
		{objects, "apply -f -"},
		{"", "wait --for=condition=Ready --timeout=2m postgresqldatabase/shop"},
		{"", "get lotaproviders,lota"},
	} {
		if err := d.kubectl(ctx, step.stdin, step.command); err != nil {
			return err
		}
	}
	return d.showDatabases(ctx, 1)
}

func (d *demo) cleanUp(ctx context.Context) error {
	if err := d.kubectl(ctx, "", "delete --timeout=2m postgresqldatabase/shop postgresqlrole/shop-owner"); err != nil {
		return err
	}
	return d.showDatabases(ctx, 0)
}

func (d *demo) kubectl(ctx context.Context, stdin, command string) error {
	fmt.Printf("\n$ kubectl %s\n", command)
	for line := range strings.Lines(stdin) {
		if !strings.HasPrefix(line, "#") {
			fmt.Println("> " + strings.TrimSuffix(line, "\n"))
		}
	}
	output, err := d.cluster.Kubectl(ctx, stdin, strings.Fields(command)...)
	fmt.Print(output)
	return err
}

func (d *demo) showDatabases(ctx context.Context, want int) error {
	const query = "select (datname, pg_get_userbyid(datdba), datconnlimit) from pg_database where datname = 'shop'"
	rows, err := d.postgres.Query(ctx, "postgres", query)
	fmt.Printf("\n$ psql -c %q\n%s\n", query, strings.Join(append(rows, fmt.Sprintf("(%d rows)", len(rows))), "\n"))
	if err == nil && len(rows) != want {
		err = fmt.Errorf("PostgreSQL has %d such databases, and should have %d", len(rows), want)
	}
	return err
}
