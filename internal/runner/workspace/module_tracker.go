package workspace

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/direct"
	"github.com/lota-operator/lota/internal/runner/pool"
	"github.com/lota-operator/lota/internal/runner/relay"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/tfstate"
)

// tracker keeps a module's state as its apply goes on. A call to a provider names no address, so that has to be worked out:
//
//   - An update or a delete carries the resource's present state, which tells which one it is.
//   - The CLI announces each create before it calls. If it has announced several of one type, their replies are
//     handed to it one at a time, and its next word of an ended create tells whose that was.
type tracker struct {
	*savedModule
	watcher runner.ApplyWatcher
	steps   map[tfstate.Address]runner.Step

	// turn is held from the handing over of a create's reply until its address is known. It also guards unexplained.
	turn sync.Mutex

	mu     sync.Mutex
	events *os.File
	read   int64
	state  tfstate.Instances
	// open are the creates that have been announced, and whose result is not known.
	open map[string]*announced
	// unexplained has the types of which a create has had no answer, or one whose address is not known.
	unexplained map[string]bool
	// unplaced are the resources that those answers held.
	unplaced []*tfstate.Instance
	// finished has the built-in resources that the state does not have in full yet.
	finished map[string]finishedBuiltIn
	// newlyFinished says that one has been finished since watchBuiltIn last looked.
	newlyFinished bool
	// targets has, by targetKey, the addresses of the instances that the plan has yet to update or destroy.
	targets map[string][]tfstate.Address
	saver   *saver
	// handedOver is set while the CLI has the reply to a create whose address is not known.
	handedOver *handover
}

// handover is a reply that the CLI has been given. Earlier counts the creates of its type that had ended before that.
type handover struct {
	resourceType string
	earlier      int
	placed       chan struct{}
}

// mostWait bounds the wait for the CLI to say that a create has ended. Its provisioners run first.
const mostWait = time.Minute

// announced is a create that the CLI has announced.
type announced struct {
	eventResource
	// ended says that the CLI has said so, and unanswered that it had been given no answer for it.
	ended, unanswered bool
}

func newTracker(p *savedModule, watcher runner.ApplyWatcher) *tracker {
	t := &tracker{
		savedModule: p, watcher: watcher, state: maps.Clone(p.plan.Refreshed), steps: map[tfstate.Address]runner.Step{}, open: map[string]*announced{},
		unexplained: map[string]bool{}, finished: map[string]finishedBuiltIn{}, targets: map[string][]tfstate.Address{},
	}
	for _, step := range p.plan.Steps {
		t.steps[step.Address] = step
		t.noteTarget(step.Address)
	}
	t.saver = newSaver(&t.mu, len(p.plan.Steps), func() error {
		t.catchUp()
		t.recordBuiltIn()
		return watcher.Save(t.progress())
	})
	return t
}

func (t *tracker) progress() runner.Progress {
	return runner.Progress{State: maps.Clone(t.state), InFlight: slices.Sorted(maps.Keys(t.open)), Unmarked: t.keeper.unmarkedDigests()}
}

// end returns the last progress. A create that was announced, and that no call can have been for, has not begun.
func (t *tracker) end() runner.Progress {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.catchUp()
	t.recordBuiltIn()
	t.saver.end()
	maps.DeleteFunc(t.open, func(_ string, a *announced) bool { return !a.unanswered && !t.unexplained[a.ResourceType] })
	return t.progress()
}

// catchUp reads what the CLI has printed since the last time.
func (t *tracker) catchUp() {
	news, _ := io.ReadAll(io.NewSectionReader(t.events, t.read, 1<<40)) // what cannot be read is not announced, and so is refused
	news = news[:bytes.LastIndexByte(news, '\n')+1]
	t.read += int64(len(news))
	for line := range bytes.Lines(news) {
		var e event
		if json.Unmarshal(line, &e) != nil {
			continue
		}
		switch address, creates := inside(e.Hook.Resource.Addr), e.Hook.Action == "create"; {
		case e.Hook.Resource.ResourceType == builtInType:
			if e.Type == "apply_complete" && (creates || e.Hook.Action == "update") {
				t.finished[address], t.newlyFinished = finishedBuiltIn{e.Hook.Resource, e.Hook.ID, creates}, true
			}
		case creates && e.Type == "apply_start":
			t.open[address] = &announced{eventResource: e.Hook.Resource}
			t.saver.changed()
		case creates && (e.Type == "apply_complete" || e.Type == "apply_errored") && t.open[address] != nil:
			t.open[address].ended = true
		}
	}
}

// candidates returns the addresses of the creates of a type that wait for an answer, or that have just ended.
func (t *tracker) candidates(resourceType string, ended bool) (addresses []string) {
	t.catchUp()
	for address, a := range t.open {
		if a.ResourceType == resourceType && a.ended == ended && !a.unanswered {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// schemaOfCall returns the schema of a call's type, and whether the call is a create.
func (t *tracker) schemaOfCall(call relay.Call) (*tfschema.Resource, bool) {
	schema := t.schemaOf(call.Source, tfschema.TypeName{Mode: tfschema.Managed, Name: call.Request.GetTypeName()})
	prior, err := call.Request.GetPriorState().Decode(schema.Type)
	return schema, err != nil || prior.IsNull()
}

// Before implements relay.Watcher. No create reaches a provider before it is saved that it may have, and no call before all that it may be made from.
func (t *tracker) Before(call relay.Call) error {
	schema, creates := t.schemaOfCall(call)
	if err := t.putOnRecord(call.Request.GetTypeName(), creates); err != nil {
		return err
	}
	switch planned, err := call.Request.GetPlannedState().Decode(schema.Type); {
	case creates:
		return nil
	case err != nil || planned.IsNull():
		return t.watcher.MayDestroy()
	default:
		return t.watcher.MayUpdate()
	}
}

func (t *tracker) putOnRecord(resourceType string, creates bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.candidates(resourceType, false)) == 0 && creates {
		return errors.New("the CLI has not said which resource it creates")
	}
	// The CLI may have made this call from that reply, if it has said that the create has ended.
	if h := t.handedOver; h != nil && len(t.candidates(h.resourceType, true)) > h.earlier {
		t.mu.Unlock()
		<-h.placed
		t.mu.Lock()
	}
	if len(t.finished) > 0 {
		t.saver.changed()
	}
	return t.saver.await()
}

// After implements relay.Watcher.
func (t *tracker) After(call relay.Call, exchange pool.Exchange, reply func()) {
	schema, creates := t.schemaOfCall(call)
	if creates {
		t.created(call, schema, exchange, reply)
		return
	}
	defer reply()
	t.mu.Lock()
	defer t.mu.Unlock()
	at, found := t.targetOf(call, schema)
	// A failed update keeps the state from before: providers report the new arguments even of one that they have rolled back.
	if result := t.tally(call, schema, exchange, t.state[at]); found && result.Outcome == runner.Done {
		t.put(at, result.State, t.state[at])
		t.saver.changed()
	}
}

func (t *tracker) tally(call relay.Call, schema *tfschema.Resource, exchange pool.Exchange, before *tfstate.Instance) runner.Result {
	tally := direct.NewTally(runner.Request{Resource: schema}, t.sessions[call.Session], runner.Update, before)
	_ = tally.Add(exchange) // the CLI reports it, with the address
	return tally.Result()
}

// targetKey is the same for an instance and for a call that carries its state.
func targetKey(schema *tfschema.Resource, alias string, state cty.Value) string {
	data, _ := ctyjson.Marshal(state, schema.Type) // what cannot be is found by no key
	return schema.Name + " " + alias + " " + string(data)
}

// noteTarget lets calls find the instance at an address, if there is one.
func (t *tracker) noteTarget(at tfstate.Address) {
	if instance := t.state[at]; instance != nil {
		schema := t.schemaOfInstance(instance)
		if value, err := ctyjson.Unmarshal(instance.Attributes, schema.Type); err == nil {
			key := targetKey(schema, instance.Of.Alias, value)
			t.targets[key] = append(t.targets[key], at)
		}
	}
}

// targetOf returns the address of the instance whose state a call carries. Each gets one call, and a successor none.
func (t *tracker) targetOf(call relay.Call, schema *tfschema.Resource) (tfstate.Address, bool) {
	prior, err := call.Request.GetPriorState().Decode(schema.Type)
	if err != nil {
		return tfstate.Address{}, false
	}
	_, alias, _ := strings.Cut(call.Session, ".")
	key := targetKey(schema, alias, prior)
	for left := t.targets[key]; len(left) > 0; left = left[:len(left)-1] {
		if at := left[len(left)-1]; at.OldCopy != "" || t.state[at] == t.plan.Refreshed[at] {
			t.targets[key] = left[:len(left)-1]
			return at, true
		}
	}
	return tfstate.Address{}, false
}

// put stores what a provider has returned, with what only Terraform knows of it as like has that.
func (t *tracker) put(at tfstate.Address, instance, like *tfstate.Instance) {
	if delete(t.state, at); instance == nil {
		return
	}
	stored := *like
	stored.Status, stored.SchemaVersion, stored.Attributes, stored.Private = instance.Status, instance.SchemaVersion, instance.Attributes, instance.Private
	if t.CLI.KeepsIdentities {
		stored.Identity, stored.IdentitySchemaVersion = instance.Identity, instance.IdentitySchemaVersion
	}
	// If the CLI is killed, its own marks are lost.
	if marked := t.steps[at].Mask.Paths; len(marked) > 0 {
		stored.SensitiveAttributes = tfstate.Marks(t.schemaOfInstance(&stored).WirePaths(stored.Attributes, marked))
	}
	t.state[at] = &stored
	t.learn(tfstate.Instances{at: &stored})
}

func (t *tracker) created(call relay.Call, schema *tfschema.Resource, exchange pool.Exchange, reply func()) {
	t.turn.Lock()
	defer t.turn.Unlock()
	defer reply()
	address := t.addressOf(call, reply)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.handedOver != nil {
		close(t.handedOver.placed)
		t.handedOver = nil
	}
	result, a := t.tally(call, schema, exchange, nil), t.open[address]
	switch {
	case a == nil:
		t.unexplained[schema.Name] = t.unexplained[schema.Name] || exchange.Sent
		if made := result.State; made != nil {
			made.Of = tfstate.Block{TypeName: schema.TypeName, Provider: call.Source}
			t.learn(tfstate.Instances{{}: made})
			t.unplaced = append(t.unplaced, made)
		}
		return
	case result.Outcome == runner.Unknown && !result.Created:
		a.unanswered = true
		return
	}
	if delete(t.open, address); result.State != nil {
		at := tfstate.Address{Resource: address}
		if old := t.state[at]; old != nil && !t.steps[at].LeavesOld { // create_before_destroy
			oldCopy := tfstate.Address{Resource: address, OldCopy: newOldCopyKey()}
			t.state[oldCopy] = old
			t.noteTarget(oldCopy)
		}
		_, alias, _ := strings.Cut(call.Session, ".")
		t.put(at, result.State, a.blank(schema.TypeName, call.Source, alias))
	}
	t.saver.changed()
}

// blank returns an instance that has only the resource's address.
func (r eventResource) blank(t tfschema.TypeName, source, alias string) *tfstate.Instance {
	instance := &tfstate.Instance{Of: tfstate.Block{Module: strings.TrimSuffix(inside(r.Module+"."), "."), TypeName: t, Label: r.ResourceName, Provider: source, Alias: alias}}
	if string(r.ResourceKey) != "null" {
		instance.IndexKey = r.ResourceKey
	}
	return instance
}

// addressOf returns the address that a create was for, or "" if the CLI has gone before that could be told.
func (t *tracker) addressOf(call relay.Call, reply func()) string {
	look := func(ended bool) []string {
		t.mu.Lock()
		defer t.mu.Unlock()
		return t.candidates(call.Request.GetTypeName(), ended)
	}
	// Those that have ended by now did so with no answer, as when the CLI gave up on them.
	waiting, earlier := look(false), look(true)
	switch {
	case len(waiting) == 0 || t.unexplained[call.Request.GetTypeName()]: // the next word could be about that earlier one
		return ""
	case len(waiting) == 1 && len(earlier) == 0:
		return waiting[0]
	}
	t.mu.Lock()
	t.handedOver = &handover{call.Request.GetTypeName(), len(earlier), make(chan struct{})}
	t.mu.Unlock()
	reply()
	for gone, patience, pause := false, time.After(mostWait), time.Millisecond; !gone; pause = min(pause+pause/2, 20*time.Millisecond) {
		select {
		case <-call.Ended:
			gone = true
		case <-patience:
			gone = true
		case <-time.After(pause):
		}
		if ended := slices.DeleteFunc(look(true), func(address string) bool { return slices.Contains(earlier, address) }); len(ended) == 1 {
			return ended[0]
		} else if len(ended) > 1 {
			break
		}
	}
	return ""
}

func newOldCopyKey() string {
	key := make([]byte, 4)
	_, _ = rand.Read(key) // it never fails
	return hex.EncodeToString(key)
}
