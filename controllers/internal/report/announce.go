// Package report is what the controllers share in telling how a run went: its outcome, its Events and its log lines.
package report

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
)

// Timeout bounds a write that can be made again by the next run.
const Timeout = 30 * time.Second

// Subject is what an Event is about.
type Subject struct {
	Key object.Key
	UID types.UID
}

// Announcer logs messages, and emits them as Events.
type Announcer struct{ Events corev1client.EventsGetter }

// Announce logs a message that is already redacted, and emits it as an Event.
// client-go's recorder would merge messages that differ only in their plan id.
func (a Announcer) Announce(ctx context.Context, about Subject, eventType, reason, message string) {
	key := about.Key
	logger := log.FromContext(ctx).WithValues("kind", key.Kind, "namespace", key.Namespace, "name", key.Name, "reason", reason)
	logger.Info(message)
	now := metav1.Now()
	_, err := a.Events.Events(key.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s.%x", strings.TrimRight(key.Name[:min(len(key.Name), 200)], ".-"), now.UnixNano())},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: key.Group + "/" + v1alpha1.Version, Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, UID: about.UID,
		},
		Type: eventType, Reason: reason, Message: message, Source: corev1.EventSource{Component: v1alpha1.FieldManager},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, metav1.CreateOptions{})
	if err != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) && !apierrors.IsNotFound(err) {
		logger.Error(err, "Could not emit an Event")
	}
}

// Problem announces a problem unless the old conditions tell of it already.
func (a Announcer) Problem(ctx context.Context, about Subject, old []metav1.Condition, p *problem.Problem, message string) {
	ready := meta.FindStatusCondition(old, v1alpha1.ConditionReady)
	known := ready != nil && ready.Reason == p.Reason && (ready.Message == message || p.Kind() == problem.Waiting)
	if known || p.Reason == v1alpha1.ReasonProgressing {
		return
	}
	eventType := corev1.EventTypeWarning
	if p.Kind() == problem.Waiting || p.Reason == v1alpha1.ReasonSuspended {
		eventType = corev1.EventTypeNormal
	}
	a.Announce(ctx, about, eventType, p.Reason, message)
}

// Warnings announces, in one Event, the provider's warnings that the old status lacks.
func (a Announcer) Warnings(ctx context.Context, about Subject, old, warnings []string) {
	if news := slices.DeleteFunc(slices.Clone(warnings), func(warning string) bool { return slices.Contains(old, warning) }); len(news) > 0 {
		a.Announce(ctx, about, corev1.EventTypeWarning, v1alpha1.EventProviderWarning, strings.Join(news, "; "))
	}
}
