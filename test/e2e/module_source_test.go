//go:build long

package e2e

import (
	"archive/zip"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

// tagModule commits a module in a folder, which calls one beside it, and moves the tag v1 there.
func tagModule(s *lab.Scenario, r *harness.Repository, text string) {
	s.Must(r.Tag("v1", map[string]string{
		"pet/main.tf": fmt.Sprintf(petModule, text),
		"app/main.tf": "module \"pet\" { source = \"../pet\" }\noutput \"from\" { value = module.pet.from }\n",
	}))
}

func TestAGitSourceIsPinnedAndADeletionEndsWithoutIt(t *testing.T) {
	lab.OnBothCLIs(t, func(t *testing.T, s *lab.Scenario) {
		s.Provider("random")
		password := s.Canary()
		repository, err := harness.NewRepository(t.TempDir())
		s.Must(err)
		r := httptest.NewServer(repository.Handler(password))
		t.Cleanup(r.Close)
		tagModule(s, repository, "first "+s.Namespace)
		const spec = withRandom + `source: {address: "git::%s/modules.git//app?ref=v1", %s}`
		module := s.Module("app", spec, r.URL, "")
		module.Await(v1alpha1.ReasonInstallFailed, "Username")
		s.Secret("git", "password", password+"\r\n")
		s.Module("app", spec, r.URL, "secretRef: {name: git}").AwaitReady()
		kept, doomed := s.App("kept").Put(""), s.App("doomed").Put("")
		kept.AwaitReady()
		doomed.AwaitReady()

		tagModule(s, repository, "second")
		s.Restart(syscall.SIGTERM)
		equal(t, "the reason on a warm cache", kept.Recheck().Ready().Reason, v1alpha1.ReasonReady)
		s.RestartOnEmptyDisk()
		equal(t, "the reason with the files from the record", kept.Recheck().Ready().Reason, v1alpha1.ReasonReady)
		module.Annotate(v1alpha1.AnnotationReconcile, "1")
		module.Await(v1alpha1.ReasonSourceChanged)
		contains(t, kept.Field("status.attributes.from"), "first")

		doomed.Patch("spec: {lifecycle: {suspend: true}}")
		follow(s, module, "approve=")
		s.Eventually(func() error {
			if from := kept.Field("status.attributes.from"); from != "second" {
				return fmt.Errorf("the output is %q", from)
			}
			return nil
		})

		r.Close()
		s.RestartOnEmptyDisk()
		doomed.Delete().Patch("spec: {lifecycle: {suspend: false}}")
		doomed.AwaitGone()
	})
}

func TestAModuleComesFromARegistryAnArchiveAConfigMapOrAFolder(t *testing.T) {
	lab.OnBothCLIs(t, func(t *testing.T, s *lab.Scenario) {
		token := "h" + s.Namespace + "token"
		s.Plant(token)
		s.Secret("registry", "token", token)
		registry := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			switch path := request.URL.Path; {
			case path == "/.well-known/terraform.json":
				_, _ = fmt.Fprint(w, `{"modules.v1": "/v1/"}`)
			case strings.HasSuffix(path, ".zip"):
				archive := zip.NewWriter(w)
				file, _ := archive.Create("main.tf")
				_, _ = fmt.Fprintf(file, petModule, path)
				_ = archive.Close()
			case request.Header.Get("Authorization") != "Bearer "+token:
				w.WriteHeader(http.StatusUnauthorized)
			case path == "/v1/team/pet/random/versions":
				_, _ = fmt.Fprint(w, `{"modules": [{"versions": [{"version": "1.2.0"}, {"version": "1.3.0"}]}]}`)
			default:
				w.Header().Set("X-Terraform-Get", "/"+strings.Split(path, "/")[5]+".zip")
				w.WriteHeader(http.StatusNoContent)
			}
		}))
		t.Cleanup(registry.Close)
		dir := t.TempDir()
		certificate := filepath.Join(t.TempDir(), "registry.pem")
		s.Must(os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: registry.Certificate().Raw}), 0o600))
		s.Must(os.Mkdir(filepath.Join(dir, "pet"), 0o700))
		s.Must(os.WriteFile(filepath.Join(dir, "pet", "main.tf"), fmt.Appendf(nil, petModule, "folder"), 0o600))
		s.Operator.Env, s.Operator.Args = append(s.Operator.Env, "SSL_CERT_FILE="+certificate), append(s.Operator.Args, "--module-dir="+dir)
		host := strings.TrimPrefix(registry.URL, "https://")
		s.Operator.Env = append(s.Operator.Env, "TF_TOKEN_"+strings.ReplaceAll(host, ".", "_")+"=the-operators-own") // the Secret's wins
		s.Restart(syscall.SIGTERM)
		s.Provider("random")
		// As Windows saves it.
		s.Apply(fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: files}\ndata: {main.tf: %q}", "\ufeff"+strings.ReplaceAll(fmt.Sprintf(petModule, "map"), "\n", "\r\n")))

		app := s.App("app")
		var pet string
		for _, c := range []struct{ source, from string }{
			{fmt.Sprintf("address: %q, version: v1.2.0, secretRef: {name: registry}", host+"/team/pet/random"), "/1.2.0.zip"},
			{fmt.Sprintf("address: %q", registry.URL+"/archive.zip"), "/archive.zip"},
			{"address: ./pet", "folder"},
			{"configMapRef: {name: files}", "map"},
		} {
			s.Module("app", withRandom+"source: {%s}", c.source).AwaitReady()
			app.Put("")
			s.Eventually(func() error {
				if from := app.Field("status.attributes.from"); from != c.from {
					return fmt.Errorf("the output is %q, want %q: %+v", from, c.from, app.Get().Ready())
				}
				return nil
			})
			if now := app.Field("status.resources[0].id"); pet == "" {
				pet = now
			} else if now != pet {
				t.Errorf("another source made the pet %s of %s", now, pet)
			}
		}
		s.Handle("ConfigMap", "files").Patch(`data: {more.tf: "# more"}`)
		s.Handle("LotaModule", "app").Await(v1alpha1.ReasonSourceChanged, "last good version is served")
		for source, cause := range map[string]string{
			fmt.Sprintf("address: %q, version: '~> 1.2'", host+"/team/pet/random"): "not an exact version",
			"address: " + filepath.Dir(certificate):                                "no folder under",
			"address: 'git::file://" + dir + "'":                                   "plain path",
			"files: {../main.tf: x}":                                               "leaves the module",
		} {
			s.Module("app", withRandom+"source: {%s}", source).Await(v1alpha1.ReasonInvalidSpec, cause)
		}
	})
}
