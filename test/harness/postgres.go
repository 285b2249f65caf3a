package harness

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5"
)

// The superuser of every Postgres.
const (
	PostgresUser     = "postgres"
	PostgresPassword = "mypassword"
)

const nobody = 65534

// Postgres is a PostgreSQL server on 127.0.0.1 that checks passwords.
type Postgres struct {
	Port    Port
	dir     string
	process *Process
}

// StartPostgres starts an empty server.
func StartPostgres() (*Postgres, error) {
	port, err := ReservePort()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "lota-postgres-")
	if err != nil {
		return nil, err
	}
	p := &Postgres{Port: port, dir: dir}
	if err = p.initialise(); err == nil {
		err = p.Resume()
	}
	if err != nil {
		p.Stop()
		return nil, err
	}
	return p, nil
}

func (p *Postgres) initialise() error {
	passwordFile := filepath.Join(p.dir, "password")
	if err := os.WriteFile(passwordFile, []byte(PostgresPassword), 0o644); err != nil {
		return err
	}
	cmd := p.command("initdb", "--no-sync", "--encoding=UTF8", "--locale=C", "--auth=scram-sha-256",
		"--username="+PostgresUser, "--pwfile="+passwordFile)
	if cmd.SysProcAttr.Credential != nil {
		if err := os.Chown(p.dir, nobody, nobody); err != nil {
			return err
		}
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return nil
}

func (p *Postgres) command(tool string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), Tool(tool), append(args, "-D", filepath.Join(p.dir, "data"))...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = p.dir, Environ(p.dir), notAsRoot(cmd.Path)
	return cmd
}

// notAsRoot is for PostgreSQL, which refuses to run as root. Where nobody cannot
// reach the checkout, a user namespace gives root another id.
func notAsRoot(program string) *syscall.SysProcAttr {
	if os.Geteuid() != 0 {
		return &syscall.SysProcAttr{}
	}
	for dir := program; dir != "/"; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode().Perm()&0o001 == 0 {
			ids := []syscall.SysProcIDMap{{ContainerID: nobody, HostID: 0, Size: 1}}
			return &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER, UidMappings: ids, GidMappings: ids}
		}
	}
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
}

// Pause shuts the server down and keeps its data.
func (p *Postgres) Pause() {
	if p.process != nil {
		p.process.Stop(syscall.SIGINT)
	}
}

// Resume starts a paused server on the same port.
func (p *Postgres) Resume() (err error) {
	cmd := p.command("postgres", "-h", "127.0.0.1", "-p", p.Port.String(), "-k", "",
		"-c", "fsync=off", "-c", "max_connections=300", "-c", "shared_buffers=32MB")
	if p.process, err = start(cmd, filepath.Join(p.dir, "log")); err != nil {
		return err
	}
	return p.process.await(func(ctx context.Context) error { return p.Exec(ctx, "postgres", "select 1") })
}

// PointingAt points the examples and the manual, which name the server of docker-compose.yml, at this one.
func PointingAt(p *Postgres) *strings.Replacer {
	return strings.NewReplacer("value: postgres}", "value: 127.0.0.1}", "host: postgres\n", "host: 127.0.0.1\n", "5432", p.Port.String())
}

// Stop ends the server and removes its data.
func (p *Postgres) Stop() {
	p.Pause()
	_ = os.RemoveAll(p.dir)
}

// URL returns a connection string.
func (p *Postgres) URL(user, password, database string) string {
	u := url.URL{
		Scheme: "postgres", User: url.UserPassword(user, password),
		Host: p.Port.Address(), Path: database, RawQuery: "sslmode=disable",
	}
	return u.String()
}

// Login returns an error unless the role can log in with the password.
func (p *Postgres) Login(ctx context.Context, user, password string) error {
	conn, err := pgx.Connect(ctx, p.URL(user, password, "postgres"))
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

// Exec runs a statement in a database, as the superuser.
func (p *Postgres) Exec(ctx context.Context, database, sql string, args ...any) error {
	_, err := p.Query(ctx, database, sql, args...)
	return err
}

// Query returns, as text, the first column of each row.
func (p *Postgres) Query(ctx context.Context, database, sql string, args ...any) ([]string, error) {
	conn, err := pgx.Connect(ctx, p.URL(PostgresUser, PostgresPassword, database)+"&client_encoding=UTF8")
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close(ctx) }()
	rows, err := conn.Query(ctx, sql, append([]any{pgx.QueryExecModeSimpleProtocol}, args...)...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (string, error) { return string(row.RawValues()[0]), nil })
}
