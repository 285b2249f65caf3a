package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/installation"
	"github.com/lota-operator/lota/internal/plugin/render"
)

// stateOptions are those of every subcommand of state.
type stateOptions struct {
	*app
	stateNamespace string
	timeout        time.Duration
	yes            bool
	output         format
}

func (a *app) stateCommand() *cobra.Command {
	o := &stateOptions{app: a}
	cmd := &cobra.Command{Use: "state", Short: "Look after the state: its store, its owner, its versions and its backups"}
	cmd.AddCommand(o.statusCommand(), o.initCommand(), o.takeoverCommand(), o.versionsCommand(), o.rollbackCommand(), o.backupCommand(), o.restoreCommand())
	return cmd
}

// command returns a subcommand that runs with the cluster and its mark.
func (o *stateOptions) command(cmd *cobra.Command, run func(context.Context, *session, []string) error) *cobra.Command {
	addStateNamespace(cmd, &o.stateNamespace)
	cmd.Flags().DurationVar(&o.timeout, "timeout", 30*time.Minute, "How long to wait for the operator")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, cancel := withTimeout(cmd.Context(), o.timeout)
		defer cancel()
		c, err := o.connect()
		if err != nil {
			return err
		}
		s, err := c.openSession(ctx, o.stateNamespace)
		if err == nil {
			err = run(ctx, s, args)
		}
		if err != nil && ctx.Err() != nil {
			return fmt.Errorf("stopped waiting: %w", context.Cause(ctx))
		}
		return err
	}
	return cmd
}

func (o *stateOptions) addYes(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "Do not ask")
	return cmd
}

// session is a cluster, and the way to its operator.
type session struct {
	*cluster
	mark installation.Mark
}

func (c *cluster) openSession(ctx context.Context, stateNamespace string) (*session, error) {
	namespace, err := c.core.Namespaces().Get(ctx, stateNamespace, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("there is no namespace %s: install LOTA first, or give --state-namespace", stateNamespace)
	} else if err != nil {
		return nil, err
	}
	return &session{c, installation.Mark{ConfigMaps: c.core.ConfigMaps(stateNamespace), Namespace: stateNamespace, UID: namespace.UID}}, nil
}

// answerPatience is how long a request waits. A live operator needs that long only for a store that does not answer.
const answerPatience = 2 * time.Minute

func (s *session) ask(ctx context.Context, request installation.Request) (installation.Answer, error) {
	waiting, cancel := withTimeout(ctx, answerPatience)
	defer cancel()
	defer time.AfterFunc(reminderInterval, func() { s.tell("Waiting for the operator in the namespace %s to answer.", s.mark.Namespace) }).Stop()
	answer, err := s.mark.Ask(waiting, request)
	switch {
	case waiting.Err() != nil && ctx.Err() == nil:
		return answer, fmt.Errorf("no operator has answered: see whether one runs, with kubectl get pods -n %s", s.mark.Namespace)
	case err == nil && answer.Error != "":
		return answer, errors.New(render.Line(answer.Error))
	default:
		return answer, err
	}
}

// awaitStatus asks for the status until that is as wanted, and tells of progress meanwhile.
func (s *session) awaitStatus(ctx context.Context, wanted func(installation.Status) bool) (installation.Status, error) {
	for progress := s.progress(); ; time.Sleep(pollInterval) {
		answer, err := s.ask(ctx, installation.Request{Verb: installation.VerbStatus})
		if err != nil || wanted(answer.Status) {
			return answer.Status, err
		}
		if answer.Status.Syncing != "" {
			progress("Reading the store: %s.", answer.Status.Syncing)
		}
	}
}

func hasStarted(s installation.Status) bool { return s.Role != installation.Starting }

// progressInterval is the time between two lines about long work.
const progressInterval = 2 * time.Second

// progress returns a tell that is silent for short work, and passes over most calls.
func (a *app) progress() func(format string, args ...any) {
	last := time.Now()
	return func(format string, args ...any) {
		if time.Since(last) >= progressInterval {
			last = time.Now()
			a.tell(format, args...)
		}
	}
}

func (o *stateOptions) statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Say whether this cluster may change resources, and how its store is", Args: cobra.NoArgs}
	o.output.addTo(cmd)
	return o.command(cmd, func(ctx context.Context, s *session, _ []string) error {
		status, err := s.awaitStatus(ctx, hasStarted)
		switch {
		case err != nil:
			return err
		case o.output != forPeople:
			return o.output.print(o.Out, status)
		default:
			return showStatus(o.Out, status, s.mark)
		}
	})
}

func showStatus(out io.Writer, s installation.Status, mark installation.Mark) error {
	table := printers.GetNewTabWriter(out)
	row := func(name, format string, args ...any) {
		_, _ = fmt.Fprintf(table, "%s:\t%s\n", name, render.Line(fmt.Sprintf(format, args...))) // Flush reports it
	}
	row("Cluster", "%s", s.Cluster)
	row("Role", "%s", s.Role)
	if s.Store == "" {
		row("Store", "none, so the state is lost with this cluster unless it is backed up")
	} else {
		row("Store", "%s", s.Store)
	}
	if s.Syncing != "" {
		row("Syncing", "%s", s.Syncing)
	}
	if s.Owner.Turn > 0 { // until then, nothing has been counted
		row("Records", "%d in the store, and %d with a change that it lacks", s.Records, s.Behind)
		row("Owner", "%s%s, since %s", s.Owner.Cluster, map[bool]string{true: " (this cluster)"}[s.Owner.Cluster == s.Cluster], s.Owner.Since.Format(time.RFC3339))
	}
	if s.Trouble != "" {
		row("Trouble", "%s", s.Trouble)
	}
	for _, unusable := range s.Unusable {
		row("Unusable", "%s", unusable)
	}
	if idle := (installation.Standing{Role: s.Role, Owner: s.Owner}).Idle(mark); idle != nil {
		row("Next", "%s", idle.Advice)
	}
	return table.Flush()
}

func (o *stateOptions) initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "init", Short: "Say that this cluster is new, or has all of its records, so that LOTA may create what has none", Args: cobra.NoArgs,
	}
	return o.command(cmd, func(ctx context.Context, s *session, _ []string) error { return s.initialize(ctx) })
}

func (s *session) initialize(ctx context.Context) error {
	if err := s.mark.Write(ctx, true); err != nil {
		return err
	}
	s.tell("The cluster is marked. Unless another one owns its store, LOTA now creates the resource of each object that has no record.")
	return nil
}

func (o *stateOptions) takeoverCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "takeover", Short: "Make this cluster the owner of its store, and the former one a standby", Args: cobra.NoArgs}
	return o.command(o.addYes(cmd), func(ctx context.Context, s *session, _ []string) error {
		status, err := s.awaitStatus(ctx, hasStarted)
		if err != nil {
			return err
		}
		if status.Role == installation.Standby && status.Owner.Cluster != status.Cluster && !o.yes {
			if err := o.askForTakeover(ctx, s, status); err != nil {
				return err
			}
		}
		if _, err := s.ask(ctx, installation.Request{Verb: installation.VerbTakeover, Number: status.Owner.Turn}); err != nil {
			return err
		}
		status, err = s.awaitStatus(ctx, func(s installation.Status) bool {
			return s.Role == installation.Active || s.Trouble != "" || s.Owner.Cluster != s.Cluster
		})
		if err != nil {
			return err
		}
		if err := showStatus(o.Out, status, s.mark); err != nil || status.Role != installation.Active {
			return errors.Join(err, errors.New("the takeover has not ended"))
		}
		s.tell("This cluster owns the store. To follow its objects: kubectl get lota -A")
		return nil
	})
}

// askForTakeover shows what the objects would do.
func (o *stateOptions) askForTakeover(ctx context.Context, s *session, status installation.Status) error {
	_, objects, err := (&selection{allNamespaces: true}).pick(o.app, nil)
	if err = errors.Join(err, showStatus(o.ErrOut, status, s.mark)); err != nil {
		return err
	}
	counts := map[string]int{}
	for _, l := range objects {
		switch ready := l.Ready(); {
		case ready.Reason != v1alpha1.ReasonStandby || !l.isCurrent():
			counts["not planned yet"]++
		case l.Status.Plan != nil:
			counts["to "+strings.ToLower(l.Status.Plan.Action)]++
		case strings.Contains(ready.Message, installation.NoChange):
			counts["with no change"]++
		default:
			counts["that would wait or fail"]++
		}
	}
	parts := []string{fmt.Sprint(len(objects), " in all")}
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[what], " ", what))
	}
	s.tell("\nObjects here: %s. kubectl lota plan -A lists their plans.", strings.Join(parts, ", "))
	if !o.confirm(ctx, "Take over? The other cluster then changes nothing more.") {
		return errors.New("nothing was taken over")
	}
	return nil
}
