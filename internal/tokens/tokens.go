// Package tokens keeps fresh tokens of ServiceAccounts in files, for providers that log in with one.
package tokens

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/lota-operator/lota/api/v1alpha1"
)

const (
	// life is what is asked for. A token is renewed long before its end, so that it outlasts an outage of the API server.
	life = time.Hour
	// LongestRenewal is the most that Files.Renewal may be.
	LongestRenewal = life / 2
	// wantedFor is how long a token is renewed after its last use has begun. An apply can take hours.
	wantedFor = 24 * time.Hour
)

// Files is safe for concurrent use. Its exported fields must be set.
type Files struct {
	Accounts corev1client.ServiceAccountsGetter
	// Dir gets a folder for each token, whose name nobody can guess.
	Dir     string
	Renewal time.Duration

	mu    sync.Mutex
	files map[account]*file
}

type account struct {
	namespace string
	v1alpha1.ServiceAccountToken
}

type file struct {
	account
	path string

	mu sync.Mutex
	// due is when it is to be renewed, and expires when it is of no more use.
	due, expires, wanted time.Time
	// texts has the newest first.
	texts []string
}

func (f *Files) fileOf(namespace string, token v1alpha1.ServiceAccountToken) *file {
	f.mu.Lock()
	defer f.mu.Unlock()
	key := account{namespace, token}
	if f.files == nil {
		f.files = map[account]*file{}
	}
	if f.files[key] == nil {
		f.files[key] = &file{account: key, path: filepath.Join(f.Dir, rand.Text(), "token")}
		_ = os.MkdirAll(filepath.Dir(f.files[key].path), 0o700) // writing the token reports it
	}
	return f.files[key]
}

// Path returns where a token is once Want has succeeded. Its folder exists, and has nothing else.
func (f *Files) Path(namespace string, token v1alpha1.ServiceAccountToken) string {
	return f.fileOf(namespace, token).path
}

// Want makes sure that a token's file has one that is valid, and keeps it so for a day. It returns that one and the one before, which a provider may still hold.
func (f *Files) Want(ctx context.Context, namespace string, token v1alpha1.ServiceAccountToken) (texts []string, err error) {
	file := f.fileOf(namespace, token)
	file.mu.Lock()
	defer file.mu.Unlock()
	if file.wanted = time.Now(); time.Until(file.expires) < time.Minute {
		err = f.renew(ctx, file)
	}
	return file.texts, err
}

// renew needs the file's lock held.
func (f *Files) renew(ctx context.Context, file *file) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: []string{file.Audience}, ExpirationSeconds: new(int64(life.Seconds()))}}
	answer, err := f.Accounts.ServiceAccounts(file.namespace).CreateToken(ctx, file.Name, request, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	if err := errors.Join(os.WriteFile(file.path+".new", []byte(answer.Status.Token), 0o600), os.Rename(file.path+".new", file.path)); err != nil {
		return errors.New("its file cannot be written") // the error would tell the path
	}
	file.texts = append([]string{answer.Status.Token}, file.texts[:min(len(file.texts), 1)]...)
	// An API server may give less than was asked for.
	file.expires = answer.Status.ExpirationTimestamp.Time
	file.due = time.Now().Add(min(f.Renewal, time.Until(file.expires)/2))
	return nil
}

// Start renews the tokens that are wanted, until ctx ends.
func (f *Files) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		f.mu.Lock()
		files := slices.Collect(maps.Values(f.files))
		f.mu.Unlock()
		for _, file := range files {
			f.renewIfDue(ctx, file)
		}
	}, min(f.Renewal/2, time.Minute))
	return nil
}

func (f *Files) renewIfDue(ctx context.Context, file *file) {
	file.mu.Lock()
	defer file.mu.Unlock()
	if time.Since(file.wanted) > wantedFor || time.Until(file.due) > 0 || time.Until(file.expires) < 0 {
		return
	}
	if err := f.renew(ctx, file); err != nil && ctx.Err() == nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Could not renew a token; this is retried", "namespace", file.namespace, "serviceAccount", file.Name)
	}
}
