package engines

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

// subject is one resource, and keeps its state as a controller would. Arguments are JSON.
type subject struct {
	t      testing.TB
	engine runner.Engine
	runner.Request
	// result is that of the last apply.
	result runner.Result
}

// errUnknown is added to the error of an apply whose outcome is unknown.
var errUnknown = errors.New("the outcome is unknown")

func (r *rig) resource(typeName string) *subject {
	r.t.Helper()
	name, _, _ := strings.Cut(typeName, "_")
	return r.subject(r.provider(name), tfschema.Managed, typeName)
}

func (r *rig) subject(p *runner.Provider, mode tfschema.Mode, typeName string) *subject {
	r.t.Helper()
	resource, err := p.Package.Resource(tfschema.TypeName{Mode: mode, Name: typeName})
	check(r.t, err)
	return &subject{t: r.t, engine: r.engine, Request: runner.Request{Provider: p, Resource: resource, Warnings: &runner.Warnings{}}}
}

// probe reads the test provider's data source.
func (r *rig) probe(p *runner.Provider, arguments string) (*subject, error) {
	r.t.Helper()
	s := r.subject(p, tfschema.Data, "lotatest_probe")
	var err error
	s.State, err = r.engine.Read(r.t.Context(), s.request(runner.Converge, arguments))
	return s, err
}

func (s *subject) ignore(paths ...string) {
	s.t.Helper()
	s.IgnoreChanges = nil
	for _, path := range paths {
		location, err := s.Resource.ParseLocation(path)
		check(s.t, err)
		s.IgnoreChanges = append(s.IgnoreChanges, location.Wire)
	}
}

func (s *subject) request(goal runner.Goal, arguments string) runner.Request {
	s.t.Helper()
	request := s.Request
	request.Goal = goal
	if arguments != "" {
		var err error
		request.Config, err = s.Resource.Decode(object(s.t, arguments))
		check(s.t, err)
	}
	return request
}

func (s *subject) tryPlan(goal runner.Goal, arguments string) (*runner.Plan, error) {
	s.t.Helper()
	plan, err := s.engine.Plan(s.t.Context(), s.request(goal, arguments))
	if err == nil {
		s.t.Cleanup(plan.Discard)
	}
	return plan, err
}

// plan fails unless the plan's summary is the wanted one.
func (s *subject) plan(goal runner.Goal, arguments, want string) *runner.Plan {
	s.t.Helper()
	plan, err := s.tryPlan(goal, arguments)
	check(s.t, err)
	got := s.summary(plan)
	if !strings.Contains(want, " ") {
		got = string(plan.Action)
	}
	if got != want {
		s.t.Fatalf("planned %q, want %q", s.summary(plan), want)
	}
	return plan
}

// summary is the action, then the changed paths, then each forcing path after an exclamation mark.
func (s *subject) summary(plan *runner.Plan) string {
	s.t.Helper()
	words := []string{string(plan.Action)}
	changes, err := plan.Changes(s.Resource)
	check(s.t, err)
	for _, change := range changes {
		words = append(words, change.Path.String())
	}
	for _, path := range plan.Forcing(s.Resource) {
		words = append(words, "!"+path.String())
	}
	return strings.Join(words, " ")
}

func (s *subject) apply(ctx context.Context, plan *runner.Plan) (err error) {
	defer plan.Discard()
	if plan.Action == runner.NoOp {
		s.State = plan.Refreshed
		return nil
	}
	s.result, err = plan.Apply(ctx)
	if s.State = s.result.State; (err == nil) != (s.result.Outcome == runner.Done) {
		s.t.Errorf("the outcome is %s, with the error %v", s.result.Outcome, err)
	}
	if s.result.Outcome == runner.Unknown {
		return errors.Join(err, errUnknown)
	}
	return err
}

// start applies a plan in the background. The state is stored by the time that the result arrives.
func (s *subject) start(ctx context.Context, plan *runner.Plan) <-chan error {
	result := make(chan error, 1)
	go func() { result <- s.apply(ctx, plan) }()
	return result
}

func (s *subject) tryConverge(arguments, want string) error {
	s.t.Helper()
	return s.apply(s.t.Context(), s.plan(runner.Converge, arguments, want))
}

func (s *subject) converge(arguments, want string) {
	s.t.Helper()
	check(s.t, s.tryConverge(arguments, want))
}

func (s *subject) destroy() {
	s.t.Helper()
	check(s.t, s.apply(s.t.Context(), s.plan(runner.Destroy, "", "Delete")))
	if s.State != nil {
		s.t.Fatalf("the state after a delete is %s", s.State.Attributes)
	}
}

func (s *subject) adopt(id string) (err error) {
	s.State, err = s.engine.Import(s.t.Context(), s.Request, id)
	return err
}

// get returns an attribute as JSON.
func (s *subject) get(pathText string) string {
	s.t.Helper()
	if s.State == nil {
		s.t.Fatal("there is no state")
	}
	attributes, err := s.Resource.Attributes(s.State.Attributes)
	check(s.t, err)
	path, err := document.ParsePath(pathText)
	check(s.t, err)
	return string(document.Marshal(document.Get(attributes, path)))
}

func (s *subject) expect(path, want string) {
	s.t.Helper()
	if got := s.get(path); got != want {
		s.t.Errorf("%s is %s, want %s", path, got, want)
	}
}

// expectOutcome fails unless the last apply's result reads as want: its outcome, then "destroyed" and "created" if so.
func (s *subject) expectOutcome(want string) {
	s.t.Helper()
	got := string(s.result.Outcome)
	if s.result.Destroyed {
		got += " destroyed"
	}
	if s.result.Created {
		got += " created"
	}
	if got != want {
		s.t.Errorf("the result is %q, want %q", got, want)
	}
}

func describe(state *tfstate.Instance) string {
	if state == nil {
		return "none"
	}
	return fmt.Sprintf("%s v%d %s identity %s private %q", state.Status, state.SchemaVersion,
		canonical(state.Attributes), canonical(state.Identity), state.Private)
}

func canonical(text []byte) []byte {
	v, _ := document.Parse(text) // an absent part is null
	return document.Marshal(v)
}

// expectAnswer fails unless err is the provider's own error, with these words.
func expectAnswer(t testing.TB, err error, words ...string) {
	t.Helper()
	expectError(t, err, words...)
	if !errors.As(err, new(runner.Diagnostics)) || errors.Is(err, errUnknown) {
		t.Errorf("want plain diagnostics, got %T: %v", err, err)
	}
}

func expectError(t testing.TB, err error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("the error lacks %q: %v", word, err)
		}
	}
}

func expectUnknownOutcome(t testing.TB, err error) {
	t.Helper()
	if !errors.Is(err, errUnknown) {
		t.Fatalf("want an unknown outcome, got %v", err)
	}
}
