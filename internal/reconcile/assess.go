package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/approval"
	"github.com/lota-operator/lota/internal/catalog"
	"github.com/lota-operator/lota/internal/graph"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/ownership"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/state"
	"github.com/lota-operator/lota/internal/subject"
)

// Cluster is what the pipeline reads of other objects.
type Cluster interface {
	graph.Index
	// GetLive returns an object from the API server, or nil.
	GetLive(ctx context.Context, key object.Key) (*object.Object, error)
	// Terms returns those of a LotaProvider or a LotaModule. Live asks the API server, and no cache.
	Terms(ctx context.Context, key object.Key, live bool) (catalog.Terms, error)
	// Heirs returns the objects whose movedFrom names one.
	Heirs(key object.Key) []object.Key
	// CRDOf returns what a deletion must know of the CRD of an object's kind, from the API server.
	CRDOf(ctx context.Context, key object.Key) (CRD, error)
	// IsElsewhere reports whether an object is served by another shard.
	IsElsewhere(ctx context.Context, o *object.Object) (bool, error)
	// MayHaveChunks reports whether there may be chunks of an object's record, such as those of a write that was cut off.
	MayHaveChunks(ctx context.Context, key object.Key) bool
}

// CRD is what a deletion must know of its kind.
type CRD struct {
	// Going says that it is deleted, and KeepsUnknown that it lets in fields which it does not know.
	Going, KeepsUnknown bool
}

// Assessor works out what would happen. Neither it nor a Request holds anything that can write.
type Assessor struct {
	Cluster Cluster
	Owners  ownership.Owners
	// Approvals is asked only where approvers are named.
	Approvals approval.Register
}

// Assess reads the record, follows a move, resolves the inputs, checks the rules, plans and decides.
func (a Assessor) Assess(ctx context.Context, r Request) Proposal {
	r.namespace, _ = r.NamespaceOf(ctx, r.Object.Namespace) // whatever needs it tells why it cannot be had
	record, unreadable := r.open(ctx)
	if problem.IsPlain(unreadable) {
		return Proposal{Request: r, findings: findings{memory: r.Memory}, stop: unreadable}
	}
	found := findings{record: record, memory: r.Memory}
	if r.Object.Terminating() {
		return a.assessDeletion(ctx, r, found, unreadable)
	}
	if err := cmp.Or(a.admit(ctx, r), unreadable); err != nil {
		return a.refuse(ctx, r, found, unreadable == nil, err)
	}
	moved, move, err := a.followMoves(ctx, r, found)
	if err != nil {
		return Proposal{Request: r, findings: moved, loaded: true, move: move.unlessNew(), stop: err}
	}
	j, prepared, err := a.prepare(ctx, r, moved)
	if err != nil && move != nil && move.takes { // the resource stays with the old object while the new one could not be planned
		return Proposal{Request: r, findings: found, loaded: true, move: move.unlessNew(), stop: err}
	} else if err != nil {
		return Proposal{Request: r, findings: prepared, loaded: true, job: &j, move: move, stop: err}
	}
	p := j.keepToTicket(ctx, j.converge(ctx, prepared), prepared)
	p.move = move
	return p
}

// open reads the object's record, or starts a blank one. With an error, the record is a blank that must not be used.
func (r Request) open(ctx context.Context) (state.Record, error) {
	secret := r.Records.SecretKey(r.key())
	saw := r.Watch.Watch(secret)
	record, err := r.Records.Load(ctx, r.key())
	switch {
	case r.unusable != nil:
		return state.Record{}, r.unusable
	case (err == nil || errors.Is(err, state.ErrDamaged)) && !r.synced && !r.Speculative && r.Records.NeedsSync(r.key(), record):
		return state.Record{}, errUnsynced
	case errors.Is(err, state.ErrTooNew):
		return state.Record{}, problem.New(v1alpha1.ReasonStateTooNew, "%v", err).Advise("Run the newer release of the operator again.")
	case errors.Is(err, state.ErrDamaged):
		return state.Record{}, problem.New(v1alpha1.ReasonStateLost, "%v", err).
			Advise("Restore %s and its chunks from a backup, or delete it and then adopt what exists: %s", secret, r.Words.Adopt)
	case err != nil:
		return state.Record{}, fmt.Errorf("reading the state record: %w", err)
	case record == nil:
		blank := ledger.New(r.Object.UID, r.Clock.NewID(), []byte(r.Clock.NewID()), r.requests(), r.absence())
		return *state.NewRecord(r.key(), r.Object.Provider(), r.Type, blank), nil
	}
	if saw(record.ResourceVersion()); r.hasStaleRevision(record) {
		return state.Record{}, problem.ErrStale
	}
	record.NoteIfRestored(ledger.Restored{Requests: r.requests(), Outdated: r.hasSeenLater(record), Now: r.Clock.Now()})
	return r.accept(*record)
}

func (r Request) absence() ledger.Absence {
	switch {
	case r.ReadOnly || r.lineage() == "":
		return ledger.Unused
	case r.Object.IsCopy():
		return ledger.OfACopy
	default:
		return ledger.Lost
	}
}

// accept makes sure that the object can work with a stored record, and learns the secrets in that.
func (r Request) accept(record state.Record) (state.Record, error) {
	if err := r.Accepts(record); err != nil {
		return state.Record{}, err
	}
	return r.learn(record), nil
}

// learn tells the redactor of the secrets among the object's attributes, and the record of where those echo any.
func (r Request) learn(record state.Record) state.Record {
	schema := record.SchemaOfState(r.Schema)
	if schema == nil {
		return record
	}
	for _, at := range record.OldCopies() {
		record = r.Learn(record, schema, subject.Attributes(schema, record.Instance(at)))
	}
	return r.Learn(record, schema, subject.Attributes(schema, record.State()))
}

// admit returns what keeps a living object from being planned, whatever its record and its inputs.
func (a Assessor) admit(ctx context.Context, r Request) error {
	if suspended := r.suspension(); suspended != nil {
		return suspended
	}
	if r.Object.Misspelt != nil {
		return problem.Invalid("%v", r.Object.Misspelt)
	}
	if len(r.Object.References()) > 0 {
		if err := a.graph(r).CheckCycle(ctx, r.key()); err != nil {
			return err
		}
	}
	return cmp.Or(r.Refusal, r.NotReady)
}

func (a Assessor) graph(r Request) graph.Graph { return graph.Graph{Index: a.Cluster, Watch: r.Watch} }

// suspension returns the problem of an object that is paused, or nil.
func (r Request) suspension() *problem.Problem {
	switch {
	case r.Object.Spec.Lifecycle.Suspend:
		return problem.New(v1alpha1.ReasonSuspended, "Nothing is planned, applied or deleted while spec.lifecycle.suspend is set").
			Advise("To go on: %s", r.key().PatchCommand("suspend", "false"))
	case r.Terms.Suspended:
		return catalog.SuspendedBy(r.Object.Provider())
	default:
		return nil
	}
}

// refuse returns the proposal of an object that cannot be planned. Its inputs are read only to keep its Secret.
func (a Assessor) refuse(ctx context.Context, r Request, f findings, loaded bool, why error) Proposal {
	p := Proposal{Request: r, findings: f, loaded: loaded, stop: why}
	if loaded && r.Schema != nil && r.Object.Spec.WriteSecret != nil && !r.StandIn {
		j, bound, _ := a.bind(ctx, r, ledger.Converge, f) // what fails here may be what the object waits for
		p.job, p.record = &j, bound.record
	}
	return p
}
