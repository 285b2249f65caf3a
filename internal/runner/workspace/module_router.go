package workspace

import (
	"bytes"
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/proto"

	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/pool"
	"github.com/lota-operator/lota/internal/runner/relay"
	"github.com/lota-operator/lota/internal/runner/tfplugin"
	"github.com/lota-operator/lota/internal/tfstate"
)

// router implements relay.Router, for one run of the CLI.
type router struct {
	*moduleRun
	// recorder is nil unless the run is a plan that may be clean.
	recorder *recorder
	// unknown is nil unless the run is the plan of a check.
	unknown *unknownArguments
	// mostCreates, if set, is how many the run may plan.
	mostCreates int64

	creates   atomic.Int64
	readsData atomic.Bool

	mu sync.Mutex
	// needs are by resource type.
	needs map[string]runner.Needs
}

// Route sends a call to the warm process, unless it needs one in the module's directory.
func (r *router) Route(ctx context.Context, q relay.Query) (*pool.Session, error) {
	r.keeper.seeRequest(q)
	switch request := q.Request.(type) {
	case *tfplugin.PlanResourceChange_Request:
		// Without this, a huge count would be refused only once all of it has been planned.
		if isNew := bytes.Equal(request.GetPriorState().GetMsgpack(), tfplugin.Null.GetMsgpack()); isNew && r.mostCreates > 0 && r.creates.Add(1) > r.mostCreates {
			return nil, tooManyInstances
		}
		r.unknown.note(q.Schema, request)
	case *tfplugin.ReadDataSource_Request:
		r.readsData.Store(true)
	}
	if !needsDirectory(q.Request, r.spec.Dir) {
		r.noteNeed(q, runner.ToChange)
		return r.sessions[q.Session], nil
	}
	r.recorder.spoil()
	r.noteNeed(q, runner.ToChangeBesideFiles)
	return r.besideFiles(ctx, q.Session)
}

// noteNeed takes a call about a resource as a sign of what a change to that would need.
func (r *router) noteNeed(q relay.Query, need runner.Need) {
	var resourceType string
	switch request := q.Request.(type) {
	case *tfplugin.PlanResourceChange_Request:
		resourceType = request.GetTypeName()
	case *tfplugin.ReadResource_Request: // a destroy may have no other call
		resourceType = request.GetTypeName()
	default:
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.needs == nil {
		r.needs = map[string]runner.Needs{}
	}
	if r.needs[resourceType] == nil {
		r.needs[resourceType] = runner.Needs{}
	}
	r.needs[resourceType][q.Session] = max(r.needs[resourceType][q.Session], need)
}

// needsOf returns what some steps are likely to need. A call has a type, and no address.
func (r *router) needsOf(steps []runner.Step) runner.Needs {
	r.mu.Lock()
	defer r.mu.Unlock()
	needs := runner.Needs{}
	for _, step := range steps {
		for provider, need := range r.needs[tfstate.TypeAt(step.Address.Resource)] {
			needs[provider] = max(needs[provider], need)
		}
	}
	return needs
}

func (r *router) Answered(q relay.Query, reply proto.Message) {
	if opened, is := reply.(*tfplugin.OpenEphemeralResource_Response); is {
		name := q.Request.(*tfplugin.OpenEphemeralResource_Request).GetTypeName()
		r.keeper.seeEphemeral(r.sessions[q.Session].Ephemerals[name], opened.GetResult())
	}
	r.recorder.note(q, reply)
}

// valuesIn returns the values that tell a provider what to work on.
func valuesIn(request proto.Message) (values []*tfplugin.DynamicValue) {
	if r, has := request.(configured); has {
		values = append(values, r.GetConfig())
	}
	if r, has := request.(interface{ GetPriorState() *tfplugin.DynamicValue }); has {
		values = append(values, r.GetPriorState())
	}
	switch r := request.(type) {
	case *tfplugin.ReadResource_Request:
		values = append(values, r.GetCurrentState())
	case *tfplugin.CallFunction_Request:
		values = append(values, r.GetArguments()...)
	}
	return values
}

type configured interface{ GetConfig() *tfplugin.DynamicValue }

// The names of the attributes by which providers are told to write a file, and to run a program.
var (
	fileAttribute    = regexp.MustCompile(`(^|_)filename$|_(file|path|dir|directory)$`)
	programAttribute = regexp.MustCompile(`(^|_)(program|commands?)$`)
)

// treePath finds the value of path.module within a longer text, as in --values=module/a.yaml or file://module/charts.
var treePath = regexp.MustCompile(`(^|[^\w/-]|//|\./)(` + install.ModuleFolder + `|\.terraform/modules)/`)

// longestPath is Linux's.
const longestPath = 4096

// needsDirectory reports whether a call names a file in a directory, or one that it may put there, or a program.
func needsDirectory(request proto.Message, dir string) (needs bool) {
	for _, value := range valuesIn(request) {
		value.Texts(func(attribute, text string) {
			if needs = needs || strings.Contains(text, dir) || strings.Contains(text, "module") && treePath.MatchString(text) || text != "" && programAttribute.MatchString(attribute); needs {
				return
			}
			if text == "" || len(text) > longestPath || filepath.IsAbs(text) || strings.Contains(text, "://") {
				return
			}
			// A pattern, or a file that is still to be written, starts with a folder that is there.
			first, _, _ := strings.Cut(path.Clean(text), "/")
			_, absent := os.Lstat(filepath.Join(dir, first))
			needs = absent == nil && !ownFile.MatchString(first) || fileAttribute.MatchString(attribute)
		})
	}
	return needs
}
