package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Moto is an emulator of AWS on 127.0.0.1. It is all that the aws provider is ever configured against.
type Moto struct {
	port    Port
	dir     string
	process *Process
}

// The keys are made up, and moto takes any.
const (
	MotoAccessKey = "lota-made-up-access-key"
	MotoSecretKey = "lota-made-up-secret-key"
	motoRegion    = "us-east-1"
	motoAccount   = "123456789012"
)

// StartMoto starts an empty account. It refuses to where there is any network but loopback,
// so that no mistake can lead the provider to a real cloud or to a metadata service.
func StartMoto() (*Moto, error) {
	err := checkOnlyLoopback()
	if err != nil {
		return nil, err
	}
	m := &Moto{}
	if m.port, err = ReservePort(); err != nil {
		return nil, err
	}
	if m.dir, err = os.MkdirTemp("", "lota-moto-"); err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(context.Background(), Tool("moto_server"), "-H", "127.0.0.1", "-p", m.port.String())
	cmd.Dir, cmd.Env = m.dir, append(Environ(m.dir), "AWS_EC2_METADATA_DISABLED=true")
	if m.process, err = start(cmd, filepath.Join(m.dir, "log")); err == nil {
		err = m.process.await(func(ctx context.Context) error {
			_, err := m.Call(ctx, "sts", "GetCallerIdentity")
			return err
		})
	}
	if err != nil {
		m.Stop()
		return nil, err
	}
	return m, nil
}

func checkOnlyLoopback() error {
	interfaces, err := net.Interfaces()
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("the network interface %s is up: run this under hack/loopback.sh, as make test-aws does", i.Name)
		}
	}
	return err
}

// Stop ends the emulator.
func (m *Moto) Stop() {
	if m.process != nil {
		m.process.Stop(syscall.SIGKILL)
	}
	_ = os.RemoveAll(m.dir)
}

// Settings are the aws provider's, and Env its environment. It needs both.
func (m *Moto) Settings() map[string]string {
	return map[string]string{"region": motoRegion, "access_key": MotoAccessKey, "secret_key": MotoSecretKey, "skip_metadata_api_check": "true"}
}

// Env goes with Settings.
func (m *Moto) Env() map[string]string {
	return map[string]string{"AWS_ENDPOINT_URL": "http://" + m.port.Address(), "AWS_EC2_METADATA_DISABLED": "true"}
}

var apiVersions = map[string]string{"sts": "2011-06-15", "iam": "2010-05-08", "ec2": "2016-11-15"}

// Call makes a request of sts, iam or ec2, whose parameters are given as Name=value, and returns the XML of the answer.
func (m *Moto) Call(ctx context.Context, service, action string, parameters ...string) (string, error) {
	return m.CallIn(ctx, motoAccount, service, action, parameters...)
}

// CallIn is Call in another account than that of the made-up keys.
func (m *Moto) CallIn(ctx context.Context, account, service, action string, parameters ...string) (string, error) {
	form := url.Values{"Action": {action}, "Version": {apiVersions[service]}}
	for _, parameter := range parameters {
		name, value, _ := strings.Cut(parameter, "=")
		form.Set(name, value)
	}
	return m.post(ctx, service, form.Encode(), http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "X-Moto-Account-Id": {account}})
}

// CallSSM makes a request of ssm, which speaks JSON.
func (m *Moto) CallSSM(ctx context.Context, action, body string) (string, error) {
	return m.post(ctx, "ssm", body, http.Header{"Content-Type": {"application/x-amz-json-1.1"}, "X-Amz-Target": {"AmazonSSM." + action}})
}

func (m *Moto) post(ctx context.Context, service, body string, header http.Header) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+m.port.Address(), strings.NewReader(body))
	if err != nil {
		return "", err
	}
	// moto checks no signature. It only reads the service and the region from this.
	header.Set("Authorization", fmt.Sprintf("AWS4-HMAC-SHA256 Credential=%s/20260101/%s/%s/aws4_request, SignedHeaders=host, Signature=0", MotoAccessKey, motoRegion, service))
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = errors.Join(err, fmt.Errorf("%s: %s", response.Status, answer))
	}
	return string(answer), err
}
