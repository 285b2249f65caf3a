package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/install"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/tfschema"
)

// defaultFingerprints has, by a provider's source, the one of a LotaProvider that names none.
var defaultFingerprints = map[string]*v1alpha1.Fingerprint{
	"hashicorp/aws": {DataSource: "aws_caller_identity", Paths: []string{"account_id"}},
}

const (
	// A check takes a fingerprint that is this old. A default one that could not be read is not tried again for longer.
	fingerprintLife, failedDefaultLife = time.Minute, 10 * time.Minute
	fingerprintTimeout                 = 20 * time.Second
)

// Fingerprinter asks a server for the values that identify it.
type Fingerprinter struct {
	schema *tfschema.Resource
	config cty.Value
	paths  []document.Path
	// optional says that it is a default, which blocks nothing if it cannot be read.
	optional bool

	// mu is held while one is read, so that those who wait can share the next.
	mu      sync.Mutex
	asked   time.Time
	last    ledger.Fingerprint
	failure error
}

// NewFingerprinter checks a LotaProvider's fingerprint against its provider. It returns nil if there is none.
func NewFingerprinter(given *v1alpha1.Fingerprint, pkg *install.Package) (*Fingerprinter, error) {
	spec := cmp.Or(given, defaultFingerprints[strings.ToLower(pkg.Source.Identity())])
	if spec == nil {
		return nil, nil
	}
	f, err := newFingerprinter(spec, pkg)
	switch {
	case err == nil:
		f.optional = given == nil
		return f, nil
	case given == nil:
		return nil, nil
	default:
		return nil, problem.Invalid("spec.fingerprint.%v", err)
	}
}

func newFingerprinter(spec *v1alpha1.Fingerprint, pkg *install.Package) (f *Fingerprinter, err error) {
	f = &Fingerprinter{}
	if f.schema, err = pkg.Resource(tfschema.TypeName{Mode: tfschema.Data, Name: strings.TrimSpace(spec.DataSource)}); err != nil {
		return nil, fmt.Errorf("dataSource: %w", err)
	}
	var arguments document.Object
	if spec.Arguments != nil {
		parsed, _ := document.Parse(spec.Arguments.Raw) // the API server has checked that it is an object
		arguments, _ = parsed.(document.Object)
	}
	if f.config, err = f.schema.Decode(arguments); err != nil {
		return nil, fmt.Errorf("arguments: %w", err)
	}
	for i, text := range spec.Paths {
		location, err := f.schema.ParseLocation(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("paths[%d]: %w", i, err)
		}
		f.paths = append(f.paths, location.Path)
	}
	return f, nil
}

// Read returns the fingerprint of a provider's server, which is zero if there is none. Fresh takes none that was asked for before now.
func (f *Fingerprinter) Read(ctx context.Context, engine runner.Engine, provider *runner.Provider, fresh bool) (ledger.Fingerprint, error) {
	if f == nil {
		return ledger.Fingerprint{}, nil
	}
	wanted := time.Now()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.optional && f.failure != nil {
		wanted = wanted.Add(-failedDefaultLife)
	} else if !fresh {
		wanted = wanted.Add(-fingerprintLife)
	}
	if f.asked.Before(wanted) {
		asked := time.Now()
		last, failure := f.ask(ctx, engine, provider)
		if ctx.Err() != nil {
			return ledger.Fingerprint{}, ctx.Err()
		}
		f.asked, f.last, f.failure = asked, last, failure
	}
	if f.optional {
		return f.last, nil
	}
	return f.last, f.failure
}

func (f *Fingerprinter) ask(ctx context.Context, engine runner.Engine, provider *runner.Provider) (ledger.Fingerprint, error) {
	ctx, cancel := context.WithTimeout(ctx, fingerprintTimeout)
	defer cancel()
	redactor := &redact.Redactor{}
	redactor.Add(provider.Secrets...)
	read, err := engine.Read(ctx, runner.Request{Provider: provider, Resource: f.schema, Config: f.config, Routine: true, Warnings: &runner.Warnings{}, Secrets: redactor})
	var attributes document.Object
	if err == nil {
		attributes, err = f.schema.Attributes(read.Attributes)
	}
	if err != nil {
		return ledger.Fingerprint{}, errors.New(redactor.Message(err.Error()))
	}
	question, answer := document.List{f.schema.Name, f.schema.Encode(f.config)}, document.List{}
	for _, path := range f.paths {
		value := document.Get(attributes, path)
		if value == nil || value == "" { // or every server would have the same
			return ledger.Fingerprint{}, fmt.Errorf("%s has no value at %s", f.schema.Name, path)
		}
		question, answer = append(question, path.String()), append(answer, value)
	}
	return ledger.Fingerprint{Question: ledger.Digest(nil, question), Answer: ledger.Digest(nil, answer)}, nil
}
