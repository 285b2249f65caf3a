package controllers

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
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
)

// reportTimeout bounds a write that can be made again by the next run.
const reportTimeout = 30 * time.Second

// subject is what an Event is about.
type subject struct {
	key object.Key
	uid types.UID
}

// announce logs a message that is already redacted, and emits it as an Event.
// client-go's recorder would merge messages that differ only in their plan id.
func (op *operator) announce(ctx context.Context, about subject, eventType, reason, message string) {
	key := about.key
	logger := log.FromContext(ctx).WithValues("kind", key.Kind, "namespace", key.Namespace, "name", key.Name, "reason", reason)
	logger.Info(message)
	now := metav1.Now()
	_, err := op.core.Events(key.Namespace).Create(ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s.%x", strings.TrimRight(key.Name[:min(len(key.Name), 200)], ".-"), now.UnixNano())},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: key.Group + "/" + v1alpha1.Version, Kind: key.Kind, Namespace: key.Namespace, Name: key.Name, UID: about.uid,
		},
		Type: eventType, Reason: reason, Message: message, Source: corev1.EventSource{Component: v1alpha1.FieldManager},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, metav1.CreateOptions{})
	if err != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) && !apierrors.IsNotFound(err) {
		logger.Error(err, "Could not emit an Event")
	}
}

// announceProblem announces a problem unless the old conditions tell of it already.
func (op *operator) announceProblem(ctx context.Context, about subject, old []metav1.Condition, p *problem.Problem, message string) {
	ready := meta.FindStatusCondition(old, v1alpha1.ConditionReady)
	known := ready != nil && ready.Reason == p.Reason && (ready.Message == message || p.Kind() == problem.Waiting)
	if known || p.Reason == v1alpha1.ReasonProgressing {
		return
	}
	eventType := corev1.EventTypeWarning
	if p.Kind() == problem.Waiting || p.Reason == v1alpha1.ReasonSuspended {
		eventType = corev1.EventTypeNormal
	}
	op.announce(ctx, about, eventType, p.Reason, message)
}

// announceWarnings announces, in one Event, the provider's warnings that the old status lacks.
func (op *operator) announceWarnings(ctx context.Context, about subject, old, warnings []string) {
	if news := slices.DeleteFunc(slices.Clone(warnings), func(warning string) bool { return slices.Contains(old, warning) }); len(news) > 0 {
		op.announce(ctx, about, corev1.EventTypeWarning, v1alpha1.EventProviderWarning, strings.Join(news, "; "))
	}
}
