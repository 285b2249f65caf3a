package plugin_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/test/harness"
	"github.com/lota-operator/lota/test/lab"
)

func TestAManifestThatOnlyServerSideApplyTakesGetsAWarning(t *testing.T) {
	t.Parallel()
	u := offline(t)
	for size, warned := range map[int]bool{200 << 10: false, 300 << 10: true} {
		module := fmt.Sprintf("{apiVersion: %s, kind: LotaModule, metadata: {name: big}, spec: {kind: Big, %s}}", v1alpha1.GroupVersion, lab.Files("# "+strings.Repeat("x", size)))
		if p := u.lota("validate", "-f", u.write("module.yaml", module)); strings.Contains(p.out+p.err, "only with --server-side") != warned {
			t.Errorf("for %d bytes it says: %s%s", size, p.out, p.err)
		}
	}
}

func TestValidateNamesTheFileLineAndPathOfEachMistake(t *testing.T) {
	t.Parallel()
	u := offline(t)
	u.must(os.CopyFS(u.path("in"), os.DirFS("testdata/validate")))
	content := u.read("in/mistakes.yaml")
	// Each mistake has a comment on its line, with the path and words of the message.
	want := map[int]string{}
	for i, line := range strings.Split(content, "\n") {
		if _, comment, has := strings.Cut(line, " # "); has {
			want[i+1] = comment
		}
	}
	u.write("in/mistakes.yaml", "\ufeff"+strings.ReplaceAll(content, "\n", "\r\n"))
	shown := u.exits(1, "validate", "-f", "in").out
	for line := range strings.Lines(shown) {
		var number int
		_, _ = fmt.Sscanf(line, "in/mistakes.yaml:%d:", &number) // and then nothing is wanted of it
		path, words, _ := strings.Cut(want[number], " ")
		if delete(want, number); path == "" || !strings.Contains(line, ": "+path+": ") || !strings.Contains(line, words) {
			t.Errorf("want %q and %q in: %s", path, words, line)
		}
	}
	if len(want) > 0 || strings.Contains(shown, "hunter2") {
		t.Errorf("%v were not found, or a secret is in:\n%s", want, shown)
	}

	u.stdin = manifest(lab.Handle{Key: object.RefKey("", v1alpha1.ObjectRef{Kind: "RandomPet", Name: "a"})}, "", "provider: elsewhere, length: two")
	wantIn(t, u.exits(1, "validate", "-f", "-", "--provider-version=random=v3.9.0").out, "STDIN:2: RandomPet/a: spec.length: must be of type number")
	u.refused("error parsing", "validate", "-f", u.write("broken.yaml", "a: ["))
	if p := u.refused("'Kind' is missing", "validate", "-f", u.write("kindless.yaml", "stringData: {password: hunter2}")); strings.Contains(p.err, "hunter2") {
		t.Error(p.err)
	}
	u.refused("no manifest of LOTA's kinds", "validate", "-f", u.write("empty.yaml", ""))
}

func TestValidateTellsAReferenceToANamesakeElsewhereFromOneToItself(t *testing.T) {
	t.Parallel()
	u := offline(t)
	for namespace, code := range map[string]int{"platform": 0, "shop": 1} {
		u.stdin = manifest(lab.Handle{Key: object.RefKey("shop", v1alpha1.ObjectRef{Kind: "RandomPet", Name: "a"})}, "",
			"provider: random, valuesFrom: [{targetPath: prefix, resourceRef: {namespace: "+namespace+", kind: RandomPet, name: a, path: id}}]")
		if shown := u.exits(code, "validate", "-n", "shop", "-f", "-", "--provider-version=random=3.9.0").out; strings.Contains(shown, "leads back") != (code == 1) {
			t.Errorf("of a source in %s it says: %s", namespace, shown)
		}
	}
}

func TestTheExamplesAreValid(t *testing.T) {
	t.Parallel()
	wantIn(t, offline(t).lota("validate", "-R", "-f", harness.Root("examples")).err, "manifests are valid")
}
