package install_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"

	"github.com/lota-operator/lota/internal/install"
)

const platform = runtime.GOOS + "_" + runtime.GOARCH

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		log.Fatal(err)
	}
}

// run has this process and its children trust the tests' servers, and sends any
// request for a host beyond loopback to a proxy that refuses it and fails the run.
func run(m *testing.M) error {
	dir, err := os.MkdirTemp("", "lota-install-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	sample := httptest.NewTLSServer(nil) // they all have the same certificate
	sample.Close()
	authority := filepath.Join(dir, "ca.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: sample.Certificate().Raw}), 0o600); err != nil {
		return err
	}
	var stray atomic.Value
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		stray.Store(r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer proxy.Close()
	for name, value := range map[string]string{
		"SSL_CERT_FILE": authority, "HTTPS_PROXY": proxy.URL, "HTTP_PROXY": proxy.URL, "NO_PROXY": "", "no_proxy": "",
	} {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	m.Run()
	if host := stray.Load(); host != nil {
		return fmt.Errorf("a test asked for %s", host)
	}
	return nil
}

// signer makes signatures that its public key verifies.
type signer struct {
	entity    *openpgp.Entity
	publicKey string
}

var publisher, stranger = sync.OnceValue(newSigner), sync.OnceValue(newSigner)

func newSigner() signer {
	entity := must(openpgp.NewEntity("test key", "", "", nil))
	var key strings.Builder
	armored := must(armor.Encode(&key, openpgp.PublicKeyType, nil))
	must(0, entity.Serialize(armored))
	must(0, armored.Close())
	return signer{entity: entity, publicKey: key.String()}
}

func (s signer) sign(data []byte) []byte {
	var signature bytes.Buffer
	must(0, openpgp.DetachSign(&signature, s.entity, bytes.NewReader(data), nil))
	return signature.Bytes()
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// fault is what goes wrong with a download.
type fault string

const (
	sound        fault = "sound"
	badChecksum  fault = "bad checksum"
	badSignature fault = "bad signature"
	cutOff       fault = "cut off"
)

// server is a provider registry, a provider mirror and a release server in one.
type server struct {
	*httptest.Server
	// token, if set, is needed for all but the archives.
	token string

	mu       sync.Mutex
	files    map[string][]byte
	cutOff   map[string]bool
	requests []string
	// beforeDownload is called before an archive is sent.
	beforeDownload func(*http.Request)
}

func startServer(t *testing.T) *server {
	s := &server{files: map[string][]byte{}, cutOff: map[string]bool{}, beforeDownload: func(*http.Request) {}}
	s.Server = httptest.NewTLSServer(s)
	t.Cleanup(s.Close)
	s.putJSON("/.well-known/terraform.json", object{"providers.v1": "/v1/providers/"})
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, r.URL.Path)
	content, cut, beforeDownload := s.files[r.URL.Path], s.cutOff[r.URL.Path], s.beforeDownload
	s.mu.Unlock()
	if s.token != "" && path.Ext(r.URL.Path) != ".zip" && r.Header.Get("Authorization") != "Bearer "+s.token {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	if content == nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(content)))
	if path.Ext(r.URL.Path) == ".zip" {
		w.Header().Set("Content-Type", "application/zip")
		beforeDownload(r)
	}
	if cut {
		content = content[:len(content)/2]
	}
	_, _ = w.Write(content)
}

func (s *server) requested() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *server) downloads() int {
	return len(slices.DeleteFunc(s.requested(), func(file string) bool { return path.Ext(file) != ".zip" }))
}

type object = map[string]any

func (s *server) put(file string, content []byte, cut bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[file], s.cutOff[file] = content, cut
}

func (s *server) putJSON(file string, content object) {
	s.put(file, must(json.Marshal(content)), false)
}

// putRelease serves an archive of one program with its signed checksums, and returns the checksum it claims.
func (s *server) putRelease(archive, sums, program string, content []byte, f fault) string {
	var packed bytes.Buffer
	writer := zip.NewWriter(&packed)
	header := &zip.FileHeader{Name: program}
	header.SetMode(0o755)
	must(must(writer.CreateHeader(header)).Write(content))
	must(0, writer.Close())
	s.put(archive, packed.Bytes(), f == cutOff)

	sum, key := sha256.Sum256(packed.Bytes()), publisher
	if f == badChecksum {
		sum[0]++
	}
	if f == badSignature {
		key = stranger
	}
	list := fmt.Appendf(nil, "%x  %s\n", sum, path.Base(archive))
	s.put(sums, list, false)
	s.put(sums+".sig", key().sign(list), false)
	return fmt.Sprintf("%x", sum)
}

// source is the address of the provider that publishProvider publishes.
func (s *server) source() install.Source {
	return install.Source{Host: s.Listener.Addr().String(), Namespace: "acme", Type: "null"}
}

// mirroredSource is the same provider in the mirror. Its host does not exist.
var mirroredSource = install.Source{Host: "registry.invalid", Namespace: "acme", Type: "null"}

func (s *server) mirror() string { return s.URL + "/mirror" }

// publishProvider puts version 3.3.0 in the registry and the mirror, and lists two older ones.
func (s *server) publishProvider(content []byte, f fault) {
	archive, sums := "/files/terraform-provider-null_3.3.0_"+platform+".zip", "/files/SHA256SUMS"
	sum := s.putRelease(archive, sums, "terraform-provider-null_v3.3.0", content, f)

	var listed []object
	mirrored := object{}
	for _, v := range []string{"2.9.0", "3.3.0", "2.10.0"} {
		listed = append(listed, object{"version": v, "protocols": []string{"5.0"}, "platforms": []object{{"os": runtime.GOOS, "arch": runtime.GOARCH}}})
		mirrored[v] = object{}
	}
	s.putJSON("/v1/providers/acme/null/versions", object{"versions": listed})
	s.putJSON("/v1/providers/acme/null/3.3.0/download/"+runtime.GOOS+"/"+runtime.GOARCH, object{
		"protocols": []string{"5.0"}, "os": runtime.GOOS, "arch": runtime.GOARCH, "filename": path.Base(archive),
		"download_url": s.URL + archive, "shasum": sum, "shasums_url": s.URL + sums, "shasums_signature_url": s.URL + sums + ".sig",
		"signing_keys": object{"gpg_public_keys": []object{{"ascii_armor": publisher().publicKey}}},
	})
	s.putJSON("/mirror/"+mirroredSource.String()+"/index.json", object{"versions": mirrored})
	s.putJSON("/mirror/"+mirroredSource.String()+"/3.3.0.json", object{
		"archives": object{platform: object{"url": s.URL + archive, "hashes": []string{"zh:" + sum}}},
	})
}

func (s *server) publishTerraform(content []byte, f fault) {
	dir, name := "/terraform/"+install.TerraformVersion+"/", "terraform_"+install.TerraformVersion+"_"
	archive, sums := name+platform+".zip", name+"SHA256SUMS"
	s.putRelease(dir+archive, dir+sums, "terraform", content, f)
	s.putJSON(dir+"index.json", object{
		"name": "terraform", "version": install.TerraformVersion, "shasums": sums, "shasums_signature": sums + ".sig",
		"builds": []object{{"os": runtime.GOOS, "arch": runtime.GOARCH, "filename": archive, "url": s.URL + dir + archive}},
	})
}
