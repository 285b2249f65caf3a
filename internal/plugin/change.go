package plugin

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lota-operator/lota/internal/plugin/render"
	"github.com/lota-operator/lota/internal/problem"
)

const (
	pollInterval = 250 * time.Millisecond
	// reminderInterval is the time after which unchanged progress is told again.
	reminderInterval = 10 * time.Second
)

// change is what the commands share that change objects, and wait for the operator to follow.
type change struct {
	selection
	output  format
	wait    bool
	timeout time.Duration
}

func (ch *change) addTo(cmd *cobra.Command, a *app) {
	ch.deliberate = true
	ch.selection.addTo(cmd, a)
	ch.output.addTo(cmd)
	cmd.Flags().BoolVar(&ch.wait, "wait", true, "Wait for the result")
	cmd.Flags().DurationVar(&ch.timeout, "timeout", 30*time.Minute, "How long to wait; the operator goes on after that")
}

// goal says whether an object has come to rest, and with an error, that it has in a bad way.
type goal func(*live) (bool, error)

// settled is the goal of being Ready. A failure that the operator will retry ends the wait too.
func settled(l *live) (bool, error) {
	ready := l.Ready()
	switch {
	case l.IsReady():
		return true, nil
	case !l.isCurrent(), ready.Status == metav1.ConditionTrue, (&problem.Problem{Reason: ready.Reason}).Kind() == problem.Waiting:
		return false, nil
	default:
		return true, fmt.Errorf("%s is not Ready. %s", l.Key(), stateOf(l))
	}
}

func stateOf(l *live) string {
	if ready := l.Ready(); l.isCurrent() && ready.Reason != "" {
		return strings.TrimSuffix(render.Line(ready.Reason+": "+ready.Message), ":")
	}
	return "The operator has not seen its latest spec yet"
}

// apply changes every object before it waits for any, because one may need another.
func (ch *change) apply(ctx context.Context, c *cluster, objects []*live, done string, edit func(*live) (*live, goal, error)) error {
	var errs []error
	var changed []*live
	var goals []goal
	for _, l := range objects {
		edited, reached, err := edit(l)
		if errs = append(errs, err); err == nil {
			changed, goals = append(changed, edited), append(goals, reached)
		}
	}
	report := func() error {
		raw := make([]*unstructured.Unstructured, len(changed))
		for i, l := range changed {
			raw[i] = l.raw
		}
		return c.report(ch.output, done, raw)
	}
	if ch.output == forPeople {
		errs = append(errs, report())
	}
	if ch.wait {
		errs = append(errs, ch.await(ctx, c, changed, goals))
	}
	if ch.output != forPeople {
		errs = append(errs, report())
	}
	return errors.Join(errs...)
}

// await leaves each object as it was last seen.
func (ch *change) await(ctx context.Context, c *cluster, objects []*live, goals []goal) error {
	ctx, cancel := withTimeout(ctx, ch.timeout)
	defer cancel()
	errs := make([]error, len(objects))
	for i, l := range objects {
		if errs[i] = c.follow(ctx, l, goals[i]); errs[i] != nil && ctx.Err() != nil {
			errs[i] = fmt.Errorf("stopped waiting for %s: %w. The request stands. %s", l.Key(), context.Cause(ctx), stateOf(l))
			break
		}
	}
	return errors.Join(errs...)
}

func (c *cluster) follow(ctx context.Context, l *live, reached goal) error {
	started, told := time.Now(), time.Now()
	for last := stateOf(l); ; {
		now, err := c.get(ctx, l.Key())
		if err != nil {
			return err
		}
		if now == nil || now.UID != l.UID {
			if !l.Terminating() {
				return fmt.Errorf("%s was deleted meanwhile", l.Key())
			}
			c.tell("%s: deleted", l.Key())
			return nil
		}
		*l = *now
		if done, err := reached(l); done {
			if err == nil {
				c.tell("%s: %s", l.Key(), l.Ready().Reason)
			}
			return err
		}
		if state := stateOf(l); state != last || time.Since(told) >= reminderInterval {
			c.tell("%s: [%s] %s", l.Key(), time.Since(started).Round(time.Second), state)
			last, told = state, time.Now()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}
