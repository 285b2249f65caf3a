package pool

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/lota-operator/lota/internal/launch"
	"github.com/lota-operator/lota/internal/runner"
)

const (
	// exitTime is how long a provider gets to exit by itself.
	exitTime = time.Second
	// FlowWindow is a fixed window for gRPC, which spares each call the pings that would tune it.
	FlowWindow = 4 << 20
)

var handshake = plugin.HandshakeConfig{
	MagicCookieKey:   "TF_PLUGIN_MAGIC_COOKIE",
	MagicCookieValue: "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
}

// child is a running provider binary, and the connection to it.
type child struct {
	conn *grpc.ClientConn
	// version is that of the protocol: 5 or 6.
	version int
	exited  <-chan struct{}

	// dir is the child's home, and holds its socket. It is outside any workspace, since providers cache credentials there.
	dir    string
	files  *launch.Files
	cmd    *exec.Cmd
	plugin *plugin.Client
	stderr stderr
}

func startChild(options Options, r recipe) (*child, error) {
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(options.Dir, "provider-")
	if err != nil {
		return nil, err
	}
	c := &child{dir: dir, stderr: stderr{level: r.Process.LogLevel, log: options.Log.WithValues("provider", r.Name)}}
	c.stderr.secrets.Add(r.Secrets...)
	spec, err := specOf(r, dir, options.Sandbox)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if c.files, err = spec.FollowFiles(dir + "-files"); err == nil {
		c.cmd, err = spec.Command(context.Background())
	}
	if err != nil {
		c.files.Close()
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	plugins := plugin.PluginSet{"provider": connector{child: c}}
	c.plugin = plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig: handshake, VersionedPlugins: map[int]plugin.PluginSet{5: plugins, 6: plugins},
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC}, AutoMTLS: true,
		Cmd: c.cmd, SkipHostEnv: true,
		Logger: hclog.New(&hclog.LoggerOptions{Level: hclog.Off}), Stderr: &c.stderr,
		GRPCDialOptions: []grpc.DialOption{
			grpc.WithContextDialer(c.dial), grpc.WithStaticStreamWindowSize(FlowWindow), grpc.WithStaticConnWindowSize(FlowWindow),
		},
	})
	if err := c.connect(); err != nil {
		c.kill()
		summary, _, _ := strings.Cut(err.Error(), "\n")
		return nil, runner.Failure("The provider did not start", cmp.Or(c.stderr.crash(), c.stderr.last(), summary))
	}
	return c, nil
}

func specOf(r recipe, dir string, sandbox bool) (launch.Spec, error) {
	p, workDir := r.Package, cmp.Or(r.key.scope.dir, dir)
	// The socket goes in TMPDIR. Relative, because its path must be short.
	tmpDir, err := filepath.Rel(workDir, dir)
	if err != nil {
		return launch.Spec{}, err
	}
	env := map[string]string{
		"TMPDIR": tmpDir, "HOME": dir,
		"TF_LOG_PROVIDER_" + strings.ToUpper(strings.ReplaceAll(p.Source.Type, "-", "_")): cmp.Or(r.Process.LogLevel, "off"),
	}
	maps.Copy(env, r.Env)
	return launch.Spec{
		Program: p.Binary, Dir: workDir, Env: env, Clouds: cloudsOf(r.Provider), Sandbox: sandbox,
		Readable: append([]string{p.Content}, r.TokenFolders...), Writable: append([]string{dir}, r.AllowedPaths...),
	}, nil
}

func (c *child) connect() error {
	protocol, err := c.plugin.Client()
	if err != nil {
		return err
	}
	c.version = c.plugin.NegotiatedVersion()
	_, err = protocol.Dispense("provider")
	return err
}

// dial finds the socket that the provider named from inside its own directory.
func (c *child) dial(ctx context.Context, _ string) (net.Conn, error) {
	sockets, err := os.ReadDir(c.dir)
	if err != nil {
		return nil, err
	}
	for _, socket := range sockets {
		if socket.Type() == os.ModeSocket && strings.HasPrefix(socket.Name(), "plugin") {
			return launch.AtSocket(c.dir, socket.Name(), func(address string) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, "unix", address)
			})
		}
	}
	return nil, errors.New("the provider has no socket")
}

// kill ends the provider and all that it started, and removes its directory.
// go-plugin asks it to exit, but would then kill only its supervisor.
func (c *child) kill() {
	if c.cmd.Process != nil {
		killGroup := func() { _ = syscall.Kill(-c.cmd.Process.Pid, syscall.SIGKILL) }
		impatience := time.AfterFunc(exitTime, killGroup)
		c.plugin.Kill()
		if impatience.Stop() {
			killGroup()
		}
	}
	c.files.Close()
	launch.RemoveDir(c.dir)
}

// connector takes the connection from go-plugin.
type connector struct {
	plugin.NetRPCUnsupportedPlugin
	child *child
}

func (connector) GRPCServer(*plugin.GRPCBroker, *grpc.Server) error { return errors.ErrUnsupported }

func (c connector) GRPCClient(running context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	c.child.conn, c.child.exited = conn, running.Done()
	return conn, nil
}
