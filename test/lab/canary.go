package lab

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
)

// witness keeps every version of every status, so that a leak that is soon overwritten still counts.
type witness struct {
	mu       sync.Mutex
	canaries []string
	watched  map[watchScope]bool
	statuses []string
}

type watchScope struct {
	kind      schema.GroupVersionKind
	namespace string
}

// Canary returns a new secret. Escaping changes its middle, but its two ends
// survive every kind of quoting, and they are what is looked for.
func (s *Scenario) Canary() string {
	head, tail := "h"+rand.Text()[:11], "t"+rand.Text()[:11]
	value := head + `\ '"&/%<` + tail
	s.Plant(head, tail, value)
	return value
}

// Password is Canary without the backslash, which the postgresql provider would double.
func (s *Scenario) Password() string { return strings.ReplaceAll(s.Canary(), `\`, "") }

// Plant makes canaries of secrets that the test did not choose.
func (s *Scenario) Plant(secrets ...string) {
	s.T.Helper()
	s.witness.mu.Lock()
	defer s.witness.mu.Unlock()
	for _, secret := range secrets {
		if secret == "" {
			s.T.Fatal("a canary is empty")
		}
		s.witness.canaries = append(s.witness.canaries, secret)
	}
}

// Leaks returns the canaries that text holds, plain or encoded.
func (s *Scenario) Leaks(text string) (found []string) {
	s.witness.mu.Lock()
	defer s.witness.mu.Unlock()
	for _, canary := range s.witness.canaries {
		quoted := string(document.Marshal(canary))
		for _, form := range []string{canary, quoted[1 : len(quoted)-1], base64.RawStdEncoding.EncodeToString([]byte(canary)), hex.EncodeToString([]byte(canary))} {
			if strings.Contains(text, form) {
				found = append(found, canary)
				break
			}
		}
	}
	return found
}

// Statuses returns every status seen so far, as JSON after the object's kind and name.
func (s *Scenario) Statuses() []string {
	s.witness.mu.Lock()
	defer s.witness.mu.Unlock()
	return s.witness.statuses[:len(s.witness.statuses):len(s.witness.statuses)]
}

func (s *Scenario) watchStatuses(like *unstructured.Unstructured) {
	s.T.Helper()
	kind, w := like.GroupVersionKind(), &s.witness
	scope := watchScope{kind, like.GetNamespace()}
	if !strings.HasSuffix(kind.Group, v1alpha1.Domain) {
		return
	}
	w.mu.Lock()
	known := w.watched[scope]
	if w.watched == nil {
		w.watched = map[watchScope]bool{}
	}
	w.watched[scope] = true
	w.mu.Unlock()
	if known {
		return
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind)
	ctx, cancel := context.WithCancel(s.Context())
	s.T.Cleanup(cancel)
	// A watch ends when its CRD is widened, so it is opened again until the test ends.
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		watcher, err := s.Client.Watch(ctx, list, client.InNamespace(like.GetNamespace()))
		if err != nil {
			return
		}
		for event := range watcher.ResultChan() {
			if u, ok := event.Object.(*unstructured.Unstructured); ok {
				w.mu.Lock()
				w.statuses = append(w.statuses, fmt.Sprintf("%s %s %s", u.GetKind(), u.GetName(), document.Marshal(u.Object["status"])))
				w.mu.Unlock()
			}
		}
	}, 100*time.Millisecond)
}

func (s *Scenario) checkCanaries() {
	shown := map[string]string{"a status": strings.Join(s.Statuses(), "\n")}
	var events corev1.EventList
	if err := s.Client.List(s.Context(), &events); err != nil {
		s.T.Error(err)
	}
	var messages []string
	for _, event := range events.Items {
		messages = append(messages, event.Message)
	}
	shown["an Event"] = strings.Join(messages, "\n")
	var runs v1alpha1.LotaRunList
	if err := s.Client.List(s.Context(), &runs); err != nil && !meta.IsNoMatchError(err) {
		s.T.Error(err)
	}
	for _, run := range runs.Items {
		shown["a LotaRun"] += string(document.Marshal(run)) + "\n"
	}
	for _, o := range s.operators {
		if o.Process != nil {
			metrics, _ := o.Metrics(s.Context()) // it may have been stopped
			shown["the metrics"] += metrics
			shown["the log"] += o.Log()
		}
	}
	for place, text := range shown {
		if s.Leaks(text) == nil {
			continue
		}
		for line := range strings.Lines(text) {
			if found := s.Leaks(line); found != nil {
				s.T.Errorf("the secret %q is in %s: %s", found[0], place, line)
				break
			}
		}
	}
}
