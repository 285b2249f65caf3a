package installation

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/store"
)

// Only the operator has the store's key and credentials. So kubectl lota puts a request
// in a ConfigMap of the state namespace, the operator adds its answer, and kubectl lota deletes it.
const (
	requestPrefix         = "lota-request-"
	keyRequest, keyAnswer = "request", "answer"
	// requestLife keeps a request whose sender has gone from acting much later.
	requestLife = 10 * time.Minute
)

// Verb is what a request is for.
type Verb string

// The verbs.
const (
	VerbStatus   Verb = "status"
	VerbTakeover Verb = "takeover"
	VerbVersions Verb = "versions"
	VerbRollback Verb = "rollback"
	VerbForget   Verb = "forget"
)

// Request is one for the operator.
type Request struct {
	Verb Verb `json:"verb"`
	// Namespace is the UID of the state namespace, so that a copy in a backup does not act.
	Namespace types.UID  `json:"namespace"`
	Object    object.Key `json:"object,omitzero"`
	// Number is the version to roll back to, or the turn of the owner to take over from. Record is the resourceVersion of one to forget.
	Number uint64 `json:"number,omitempty"`
	Record string `json:"record,omitempty"`
}

// Answer is the operator's. It holds no secret.
type Answer struct {
	Error    string          `json:"error,omitempty"`
	Status   Status          `json:"status,omitzero"`
	Versions []state.Version `json:"versions,omitempty"`
	SetAside []string        `json:"setAside,omitempty"`
	// Number is the version that a rollback has written.
	Number uint64 `json:"number,omitempty"`
}

// Status is an installation, as one of its operators sees it.
type Status struct {
	Role    Role   `json:"role"`
	Cluster string `json:"cluster"`
	// Store is its URL, less any parameters. It is "" if there is none, and so is all that follows.
	Store   string      `json:"store,omitempty"`
	Owner   store.Owner `json:"owner,omitzero"`
	Trouble string      `json:"trouble,omitempty"`
	// Records counts those in the store, and Behind those with a change that it lacks. Unusable names some that it cannot give.
	Records  int      `json:"records"`
	Behind   int      `json:"behind"`
	Unusable []string `json:"unusable,omitempty"`
	// Syncing says how far a sync of all records has got, while one runs.
	Syncing string `json:"syncing,omitempty"`
}

// IsRequest reports whether a ConfigMap of this name is one.
func IsRequest(name string) bool { return strings.HasPrefix(name, requestPrefix) }

// pollInterval is how often Ask looks for its answer.
const pollInterval = 100 * time.Millisecond

// Ask sends a request, and waits for the answer until ctx ends.
func (m Mark) Ask(ctx context.Context, request Request) (answer Answer, err error) {
	request.Namespace = m.UID
	c, err := m.ConfigMaps.Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{GenerateName: requestPrefix}, Data: map[string]string{keyRequest: string(document.Marshal(request))},
	}, metav1.CreateOptions{})
	if err != nil {
		return answer, err
	}
	name := c.Name
	defer func() { _ = m.ConfigMaps.Delete(context.WithoutCancel(ctx), name, metav1.DeleteOptions{}) }() // or else the operator does
	for err == nil && c.Data[keyAnswer] == "" {
		time.Sleep(pollInterval)
		c, err = m.ConfigMaps.Get(ctx, name, metav1.GetOptions{})
	}
	if err == nil {
		err = json.Unmarshal([]byte(c.Data[keyAnswer]), &answer)
	}
	return answer, err
}

// Serve answers a request, unless that has an answer or serve leaves it to another shard. It deletes one that must not act.
func (m Mark) Serve(ctx context.Context, name string, serve func(Request) (Answer, bool)) error {
	c, err := m.ConfigMaps.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return state.IgnoreNotFound(err)
	}
	var request Request
	if json.Unmarshal([]byte(c.Data[keyRequest]), &request) != nil || request.Namespace != m.UID || time.Since(c.CreationTimestamp.Time) > requestLife {
		return state.IgnoreNotFound(m.ConfigMaps.Delete(ctx, name, metav1.DeleteOptions{}))
	}
	if c.Data[keyAnswer] != "" {
		return nil
	}
	answer, ours := serve(request)
	if !ours {
		return nil
	}
	c.Data[keyAnswer] = string(document.Marshal(answer))
	_, err = m.ConfigMaps.Update(ctx, c, metav1.UpdateOptions{})
	return state.IgnoreNotFound(err)
}
