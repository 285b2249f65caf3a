package plugin_test

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/test/harness"
)

const passwordState = `{
  "version": 4,
  "resources": [{
    "mode": "managed", "type": "random_password", "name": "db",
    "provider": "provider[\"registry.terraform.io/hashicorp/random\"]",
    "instances": [{"schema_version": 3, "attributes": {"id": "none", "length": 9, "result": "g3n3rated", "keepers": {"a": "é", "b": "x-g3n3rated"}}}]
  }]
}
`

func TestAStateIsReadHoweverItWasSavedOrRefusedNamingTheCause(t *testing.T) {
	t.Parallel()
	u := offline(t)
	u.refused("--provider-version random=VERSION", "import", u.write("state", passwordState))
	u.write(".terraform.lock.hcl", `provider "registry.terraform.io/hashicorp/random" { version = "`+harness.ProviderVersions["random"]+`" }`)
	want := u.lota("import", "state")
	wantIn(t, want.out, "a: é", "suspend: true", "targetPath: keepers.b")
	wantIn(t, want.err, "use --records", "LotaProvider default/random")

	windows := strings.ReplaceAll(passwordState, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	u.must(err)
	for _, content := range []string{windows, "\ufeff" + passwordState, utf16} {
		if got := u.lota("import", u.write("state", content)); got != want {
			t.Errorf("%q gives %v, want %v", content, got, want)
		}
	}
	for content, cause := range map[string]string{
		passwordState[:len(passwordState)/2]:                                              "the state is cut off",
		strings.Replace(passwordState, `"version": 4`, `"version": 3`, 1):                 "format version 3",
		`{"format_version": "1.0", "values": {}}`:                                         "not a Terraform state",
		`{"serial": 1, "meta": {}, "encrypted_data": "eA==", "encryption_version": "v0"}`: "is encrypted",
		`{"version": 4}`: "no resource to import",
		strings.ReplaceAll(passwordState, "g3n3rated", "different"): "lota-secrets.yaml exists already",
	} {
		if p := u.refused(cause, "import", u.write("state", content)); p.out != "" {
			t.Errorf("manifests were printed all the same: %s", p.out)
		}
	}
	u.refused("absent: no such file", "import", "absent")
}

func TestCRDsAndExamplesNeedNoCluster(t *testing.T) {
	t.Parallel()
	u := offline(t)
	version := "--version=" + harness.ProviderVersions["random"]
	crds := itemsIn[metav1.PartialObjectMetadata](t, u.lota("crds", "random", version, "--include=random_p*", "--exclude=*_password", "-o", "json").out)
	if len(crds) != 1 || crds[0].Name != "randompets.random.lota-operator.io" {
		t.Errorf("got %v", crds)
	}
	for _, v := range []string{"3.1.0", harness.ProviderVersions["random"]} {
		u.stdin += "---\napiVersion: " + v1alpha1.GroupVersion.String() + "\nkind: LotaProvider\nmetadata: {name: r}\n" +
			"spec: {name: random, version: " + v + ", resources: {include: [random_pet]}}\n"
	}
	crds = itemsIn[metav1.PartialObjectMetadata](t, u.lota("crds", "-f", "-", "-o", "json").out)
	if len(crds) != 1 || strings.Count(crds[0].Annotations[v1alpha1.AnnotationSchemas], "@") != 2 {
		t.Errorf("two versions were not merged into one CRD: %v", crds)
	}
	u.refused("not an exact version", "crds", "random", "--version=~> 3.0")
	u.refused("an address goes in its source", "crds", "hashicorp/random", version)
	u.refused("json or yaml", "crds", "random", version, "-o", "wide")

	wantIn(t, u.lota("example", "random_password", version).out, "kind: RandomPassword", "# (Required) The length", "length: 1", "# special: false")
	wantIn(t, u.lota("example", "RandomPassword", version, "-o", "json").out, `"length": 1`)
	u.refused("did you mean RandomPassword", "example", "RandomPasword", version)
}

func TestKubectlFindsThePluginAndItsCompletion(t *testing.T) {
	t.Parallel()
	u := offline(t)
	for _, name := range []string{"kubectl-lota", "kubectl_complete-lota"} {
		u.must(os.Symlink(u.plugin(), u.path(name)))
	}
	u.env = append(u.env, "PATH="+u.home)
	for line, want := range map[string]string{"lota --version": "version dev", "__complete lota app": "approve", "lota completion bash": "complete -o"} {
		output, err := u.program(harness.Tool("kubectl"), strings.Fields(line)...).Output()
		u.must(err)
		wantIn(t, string(output), want)
	}
}
