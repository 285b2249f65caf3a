package store_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"filippo.io/age"
	"golang.org/x/text/encoding/unicode"

	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/store"
	"github.com/lota-operator/lota/internal/store/bucket"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var (
	identity = must(age.GenerateX25519Identity()).String()
	key      = object.Key{Group: "random.lota-operator.io", Kind: "RandomPet", Namespace: "team", Name: "a.pet"}
)

func open(files store.Bucket, cluster string, now func() time.Time) *store.Store {
	return store.New(store.Options{Bucket: files, Keys: must(store.ParseKeys(identity)), Cluster: cluster, Now: now})
}

// flawed is a folder whose writes or listings are done otherwise.
type flawed struct {
	store.Bucket
	create func(error) error
	blind  bool
}

func (f flawed) Create(ctx context.Context, name string, data []byte) error {
	return f.create(f.Bucket.Create(ctx, name, data))
}

func (f flawed) List(ctx context.Context, folder string) ([]store.File, error) {
	if f.blind {
		return nil, nil
	}
	return f.Bucket.List(ctx, folder)
}

func TestAProbeRefusesAStoreThatCouldHaveTwoOwners(t *testing.T) {
	same := func(err error) error { return err }
	for want, c := range map[string]flawed{
		"<nil>":                   {create: same},
		"4 of 4 writes":           {create: func(error) error { return nil }},
		"0 of 4 writes":           {create: func(error) error { return store.ErrTaken }},
		"a listing does not show": {create: same, blind: true},
		"no space left":           {create: func(error) error { return syscall.ENOSPC }},
	} {
		c.Bucket = must(bucket.Open("file://" + t.TempDir()))
		s := open(c, "a", time.Now)
		err := s.Probe(t.Context())
		isFull := want == "no space left"
		if !strings.Contains(fmt.Sprint(err), want) || err != nil && errors.Is(err, store.ErrUnsafe) == isFull || (s.Trouble() != nil) != isFull {
			t.Errorf("got %v, with the trouble %v; want %s", err, s.Trouble(), want)
		}
	}
}

func TestOfTwoClustersThatTakeOverAtOnceOnlyOneIsTheOwner(t *testing.T) {
	files := must(bucket.Open("file://" + t.TempDir()))
	a, b := open(files, "a", time.Now), open(files, "b", time.Now)
	for turn := range uint64(20) {
		from, owners := must(a.LookUpOwner(t.Context())), make(chan store.Owner)
		for _, s := range []*store.Store{a, b} {
			go func() { owners <- must(s.TakeOver(t.Context(), from)) }()
		}
		if first, second := <-owners, <-owners; first != second || first.Turn != turn+1 {
			t.Fatalf("they see the owners %v and %v", first, second)
		}
	}
}

func TestAVersionThatCannotBeTrustedIsNamed(t *testing.T) {
	folder := t.TempDir()
	s := open(must(bucket.Open("file://"+folder)), "a", time.Now)
	path := func(n int) string {
		return filepath.Join(folder, "records/team/RandomPet.random.lota-operator.io/a.pet", fmt.Sprintf("%010d.age", n))
	}
	for n := range uint64(6) {
		must(0, s.Put(t.Context(), store.Version{Object: key, Number: n + 1, Changes: []byte("changes")}))
	}
	other := must(store.ParseKeys(must(age.GenerateX25519Identity()).String()))
	must(0, errors.Join(os.WriteFile(path(2), must(os.ReadFile(path(1))), 0o600), os.Truncate(path(3), 0), os.WriteFile(path(4), must(other.Seal(nil)), 0o600), os.Remove(path(5))))
	history := must(s.History(t.Context(), key))
	for number, want := range map[uint64]string{2: "copy of another file", 3: "is damaged", 4: "key file lacks", 6: "Version 5 of the record in the store is missing"} {
		if _, err := s.Chain(t.Context(), key, history, number); problem.In(err) == nil || !strings.Contains(err.Error(), want) || s.Trouble() != nil {
			t.Errorf("version %d gives %v, want %q", number, err, want)
		}
	}
}

func TestPruningKeepsWhatAKeptVersionBuildsOn(t *testing.T) {
	s := open(must(bucket.Open("file://"+t.TempDir())), "a", func() time.Time { return time.Now().AddDate(1, 0, 0) })
	for n := uint64(1); n <= 40; n++ {
		v := store.Version{Object: key, Number: n, Changes: []byte("changes")}
		if n <= 5 {
			v.State, v.Changes = []byte("whole"), nil
		}
		must(0, s.Put(t.Context(), v))
	}
	must(0, s.Prune(t.Context(), key, must(s.History(t.Context(), key))))
	if left := must(s.History(t.Context(), key)); left[0].Number != 5 || len(left) != 36 {
		t.Errorf("the versions that are left: %v", left)
	}
}

func TestAKeyFileIsReadAsPeopleSaveIt(t *testing.T) {
	sealed, path := must(must(store.ParseKeys(identity)).Seal([]byte("state"))), filepath.Join(t.TempDir(), "key.txt")
	clean := "# created: today\n" + identity + "\n"
	for _, text := range []string{
		clean, identity, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), "  " + identity + " \n\n", must(age.GenerateHybridIdentity()).String() + "\n" + clean,
		must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
	} {
		must(0, os.WriteFile(path, []byte(text), 0o600))
		if keys := must(store.ReadKeys(path)); string(must(keys.Open(sealed))) != "state" || string(must(keys.Open(must(keys.Seal([]byte("new")))))) != "new" {
			t.Errorf("%q opens something else", text)
		}
	}
	for _, text := range []string{"", "# nothing", identity[:60], "age1qyqszqgpqyqszqgpqyqszqgpqyqszqgpqyqszqgpqyqszqgpqyqs3290gq"} {
		if _, err := store.ParseKeys(text); err == nil || strings.Contains(err.Error(), identity[20:40]) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func TestAURLThatIsAmbiguousIsRefused(t *testing.T) {
	for address, want := range map[string]string{
		"/var/lib/lota": "must start with", "file://var/lib": "whole path", "s3://": "name of a bucket", "https://host/bucket": "must start with",
		"s3://id:hunter2@bucket": "no credentials", "s3://id:hunter2@buck et": "invalid character",
		"s3://bucket?region=eu-west-1&aws_access_key_secret=hunter2": "no credentials", "azblob://container?sig=hunter2": "no credentials",
	} {
		if _, err := bucket.Open(address); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v, want %q", address, err, want)
		}
	}
}

func TestAURLMayNameTheFileOfAToken(t *testing.T) {
	if _, err := bucket.Open("s3://bucket?region=eu-west-1&web_identity_token_file=/var/run/token&kmskeyid=alias"); err != nil {
		t.Error(err)
	}
}

func TestAParameterThatTheDriverRefusesIsNamedWithoutItsValue(t *testing.T) {
	b, err := bucket.Open("s3://bucket/prod?pin=hunter2")
	if err == nil {
		_, err = b.List(t.Context(), "owners/")
	}
	if err == nil || !strings.Contains(err.Error(), `"pin"`) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("it gives %v", err)
	}
}
