package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// S3 is SeaweedFS on 127.0.0.1, with one bucket.
type S3 struct {
	// URL is for --state-store, and Env is what a client needs beside that.
	URL string
	Env []string

	dir     string
	process *Process
}

// StartS3 starts an empty one. Like StartMoto, it refuses to where there is any network but loopback.
func StartS3() (_ *S3, err error) {
	if err := checkOnlyLoopback(); err != nil {
		return nil, err
	}
	s := &S3{Env: []string{"AWS_ACCESS_KEY_ID=" + MotoAccessKey, "AWS_SECRET_ACCESS_KEY=" + MotoSecretKey, "AWS_EC2_METADATA_DISABLED=true"}}
	if s.dir, err = os.MkdirTemp("", "lota-s3-"); err != nil {
		return nil, err
	}
	if err := s.start(); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

func (s *S3) start() (err error) {
	identities := filepath.Join(s.dir, "identities.json")
	args, ports := []string{
		"server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1", "-dir=" + s.dir, "-s3.config=" + identities,
		"-s3.port.iceberg=0", "-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=100",
	}, map[string]Port{}
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		for _, flag := range []string{part + ".port", part + ".port.grpc"} {
			if ports[flag], err = ReservePort(); err != nil {
				return err
			}
			args = append(args, "-"+flag+"="+ports[flag].String())
		}
	}
	err = os.WriteFile(identities, fmt.Appendf(nil, `{"identities": [{"name": "lota", "actions": ["Admin"], "credentials": [{"accessKey": %q, "secretKey": %q}]}]}`,
		MotoAccessKey, MotoSecretKey), 0o600)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(context.Background(), Tool("weed"), args...)
	cmd.Dir, cmd.Env = s.dir, Environ(s.dir)
	if s.process, err = start(cmd, filepath.Join(s.dir, "log")); err != nil {
		return err
	}
	endpoint := "http://" + ports["s3.port"].Address()
	s.URL = "s3://lota/state?region=us-east-1&use_path_style=true&endpoint=" + endpoint
	put := func(path string) func(context.Context) error {
		return func(ctx context.Context) error {
			output, err := exec.CommandContext(ctx, "curl", "--silent", "--fail-with-body", "--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:s3",
				"--user", MotoAccessKey+":"+MotoSecretKey, "--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD", "--request", "PUT", "--data", strings.TrimPrefix(path, "/lota"), endpoint+path).CombinedOutput()
			if err != nil {
				return fmt.Errorf("%w: %s", err, output)
			}
			return nil
		}
	}
	// Its first write of a file stalls.
	return errors.Join(s.process.await(put("/lota")), s.process.await(put("/lota/first")))
}

// Stop ends the server.
func (s *S3) Stop() {
	if s.process != nil {
		s.process.Stop(syscall.SIGKILL)
	}
	_ = os.RemoveAll(s.dir)
}
