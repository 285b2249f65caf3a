package inputs

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/launch"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/redact"
	"github.com/lota-operator/lota/internal/tfschema"
	"github.com/lota-operator/lota/internal/words"
)

// Settings are a LotaProvider's settings with every value in place. Their JSON is a released format.
type Settings struct {
	// Arguments is the configuration as Block.Encode gives it, so that the same
	// settings are the same bytes however they were spelt.
	Arguments json.RawMessage   `json:"arguments"`
	Env       map[string]string `json:"env,omitempty"`
	// Secrets are the secret texts among them.
	Secrets []string `json:"secrets,omitempty"`
	// FromSecrets names the settings, by their paths, and the variables whose values come from a secret.
	FromSecrets []string `json:"fromSecrets,omitempty"`
	// Tokens has the ServiceAccounts whose files' paths are still to be put in, by the texts that stand for those.
	Tokens map[string]v1alpha1.ServiceAccountToken `json:"tokens,omitempty"`
	// Account has what the templates have given, if there are any.
	Account []string `json:"account,omitempty"`
	// Notes are the Resolver's.
	Notes []string `json:"-"`
}

// WithPaths returns the settings with the path of each token's file in its place.
func (s Settings) WithPaths(pathOf func(v1alpha1.ServiceAccountToken) string) Settings {
	s.Env = maps.Clone(s.Env)
	for standIn, token := range s.Tokens {
		path := pathOf(token)
		s.Arguments, s.Secrets = bytes.ReplaceAll(s.Arguments, document.Marshal(standIn), document.Marshal(path)), append(slices.Clip(s.Secrets), path)
		for name, value := range s.Env {
			if value == standIn {
				s.Env[name] = path
			}
		}
	}
	return s
}

// Config decodes the settings for a provider.
func (s Settings) Config(block *tfschema.Block) (cty.Value, error) {
	parsed, err := document.Parse(s.Arguments)
	if err != nil {
		return cty.NilVal, err
	}
	arguments, _ := parsed.(document.Object)
	return block.DecodePartial(arguments)
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// SettingsFor is Settings for the objects of one namespace.
func (r *Resolver) SettingsFor(ctx context.Context, p *v1alpha1.LotaProvider, namespace object.Namespace, block *tfschema.Block) (Settings, error) {
	if !IsTemplated(&p.Spec) {
		return r.Settings(ctx, p, block)
	}
	own, account, err := ForNamespace(p, namespace)
	if err != nil {
		return Settings{}, err
	}
	r.reader = namespace.Name
	s, err := r.Settings(ctx, own, block)
	if why := problem.In(err); why != nil { // it is shown on an object whose author can do nothing about it
		return s, problem.New(v1alpha1.ReasonProviderNotReady, "%s has no settings for the namespace %s: %s", object.ProviderKey(p.Namespace, p.Name), namespace.Name, why.Cause).
			Advise("Ask its owner to see to that.")
	}
	s.Account = account
	return s, err
}

// Settings returns those of a LotaProvider that has no templates, checked against their schema.
func (r *Resolver) Settings(ctx context.Context, p *v1alpha1.LotaProvider, block *tfschema.Block) (Settings, error) {
	var s Settings
	arguments := document.Object{}
	for i, setting := range p.Spec.Schema {
		field := fmt.Sprintf("spec.schema[%d]", i)
		location, err := locateArgument(block, field+".name", setting.Name)
		if err != nil {
			return s, err
		}
		v, err := r.providerSetting(ctx, p.Namespace, field, setting, &s)
		if err != nil {
			return s, err
		}
		if v.content, err = asTaken(location, v.content); err != nil {
			return s, problem.Invalid("%s: %v", field, err)
		}
		if v.secret && location.Structured {
			v.parts = append(v.parts, redact.Mask{Block: block, Paths: []document.Path{location.Path}}.Secrets(location.Path, v.content)...)
		}
		s.Secrets = slices.Concat(s.Secrets, v.parts, redact.Mask{Block: block}.Secrets(location.Path, v.content), unmarkedSecrets(location.Path, v.content))
		if v.secret {
			s.FromSecrets = append(s.FromSecrets, location.Path.String())
		}
		if arguments, err = place(arguments, field, location, v.content); err != nil {
			return s, err
		}
	}
	if err := r.environment(ctx, p, &s); err != nil {
		return s, err
	}
	slices.Sort(s.Secrets)
	s.Secrets = slices.Compact(s.Secrets)
	r.Redactor.Add(s.Secrets...)

	decode := block.Decode
	if len(s.Env) > 0 { // a variable can stand in for a required setting, which only the provider knows
		decode = block.DecodePartial
	}
	config, err := decode(arguments)
	if err != nil {
		return s, problem.Invalid("spec.schema: %v", err)
	}
	s.Arguments, s.Notes = document.Marshal(block.Encode(config)), r.Notes
	return s, nil
}

// unmarkedSecrets returns what the name or the form of a setting shows to be secret. The schema of aws does not say so even of its secret_key.
func unmarkedSecrets(at document.Path, v document.Value) (secrets []string) {
	document.Leaves(v, at, func(at document.Path, leaf document.Value) {
		text, _ := leaf.(string)
		if names := at.WithoutIndexes(); text != "" && words.HoldsASecret(names[len(names)-1].Key) {
			secrets = append(secrets, text)
		}
		secrets = append(secrets, redact.PasswordsIn(text)...)
	})
	return secrets
}

// LacksASource reports whether a Secret or a ConfigMap of a LotaProvider's settings is missing, whatever else is wrong with them.
func (r *Resolver) LacksASource(ctx context.Context, p *v1alpha1.LotaProvider) bool {
	return slices.ContainsFunc(slices.Concat(p.Spec.Schema, p.Spec.Env), func(s v1alpha1.Setting) bool {
		if s.ValueFrom == nil || s.ValueFrom.ResourceRef != nil || strings.Contains(string(document.Marshal(s.ValueFrom)), "{{") {
			return false
		}
		_, err := r.read(ctx, p.Namespace, s.Name, s.ValueFrom.ValueSource)
		missing, ok := errors.AsType[*problem.Problem](err)
		return ok && missing.Reason == v1alpha1.ReasonWaitingForInput
	})
}

func (r *Resolver) environment(ctx context.Context, p *v1alpha1.LotaProvider, s *Settings) error {
	for i, variable := range p.Spec.Env {
		field := fmt.Sprintf("spec.env[%d]", i)
		if err := checkVariableName(field, variable.Name, p.Spec.Env[:i]); err != nil {
			return err
		}
		v, err := r.providerSetting(ctx, p.Namespace, field, variable, s)
		if err != nil {
			return err
		}
		text, ok := document.Text(v.content)
		if !ok && !document.HoldsUnknown(v.content) || strings.ContainsRune(text, 0) {
			return problem.Invalid("%s: the value must be text, a number or a boolean", field)
		}
		if v.secret {
			s.FromSecrets = append(s.FromSecrets, variable.Name)
		}
		if v.secret || words.NamesASecret(variable.Name) { // no schema says which variables are secret
			s.Secrets = append(s.Secrets, text)
		}
		s.Secrets = append(s.Secrets, redact.PasswordsIn(text)...)
		if s.Env == nil {
			s.Env = map[string]string{}
		}
		s.Env[variable.Name] = text
	}
	return nil
}

func checkVariableName(field, name string, earlier []v1alpha1.Setting) error {
	switch {
	case slices.ContainsFunc(earlier, func(s v1alpha1.Setting) bool { return s.Name == name }):
		return problem.Invalid("%s: %s is set twice", field, name)
	case !variableName.MatchString(name):
		return problem.Invalid("%s: %q is not the name of an environment variable", field, name)
	case launch.Reserved(name):
		return problem.Invalid("%s: %s steers Terraform itself, so it cannot be set", field, name)
	default:
		return nil
	}
}

func checkOneOf(field string, s v1alpha1.Setting) error {
	if count(s.Value != nil, s.ValueFrom != nil, s.Template != nil) != 1 {
		return problem.Invalid("%s (%s): set exactly one of value, valueFrom and template", field, s.Name)
	}
	return nil
}

// providerSetting is setting, but also for a token, which it notes among the settings. The path of that counts as a credential.
func (r *Resolver) providerSetting(ctx context.Context, namespace, field string, s v1alpha1.Setting, among *Settings) (value, error) {
	if s.ValueFrom == nil || s.ValueFrom.ServiceAccountToken == nil || sourcesIn(s.ValueFrom.ValueSource) > 0 {
		return r.setting(ctx, namespace, field, s)
	}
	token := *s.ValueFrom.ServiceAccountToken
	standIn := fmt.Sprintf("token-%.8x", sha256.Sum256(document.Marshal(token)))
	if among.Tokens == nil {
		among.Tokens = map[string]v1alpha1.ServiceAccountToken{}
	}
	among.Tokens[standIn] = token
	return value{content: standIn, secret: true}, checkOneOf(field, s)
}

// setting returns the value of one that is no template.
func (r *Resolver) setting(ctx context.Context, namespace, field string, s v1alpha1.Setting) (value, error) {
	switch err := checkOneOf(field, s); {
	case err != nil:
		return value{}, err
	case s.ValueFrom == nil:
		content, err := document.Parse(s.Value.Raw)
		return value{content: content}, err
	case s.ValueFrom.ServiceAccountToken != nil:
		return value{}, problem.Invalid("%s.valueFrom: serviceAccountToken is only for a LotaProvider, and goes with no other source", field)
	default:
		return r.read(ctx, namespace, field+".valueFrom", s.ValueFrom.ValueSource)
	}
}
