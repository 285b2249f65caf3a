// Package tfstate reads and writes version 4 of Terraform's state format. It is pure.
package tfstate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/tfschema"
)

const (
	formatVersion = 4
	// writerVersion is old enough for every CLI that LOTA supports to take the file.
	writerVersion = "1.5.7"
	// ResourceName is the Terraform name of the one resource in an object's state.
	ResourceName = "this"
)

// File is a whole state.
type File struct {
	Version          int             `json:"version"`
	TerraformVersion string          `json:"terraform_version"`
	Serial           uint64          `json:"serial"`
	Lineage          string          `json:"lineage"`
	Outputs          json.RawMessage `json:"outputs,omitempty"`
	Resources        []Resource      `json:"resources"`
	Extras           Extras          `json:"lota,omitzero"`
}

// Resource is one resource block's instances.
type Resource struct {
	Module    string        `json:"module,omitempty"`
	Mode      tfschema.Mode `json:"mode"`
	Type      string        `json:"type"`
	Name      string        `json:"name"`
	Provider  string        `json:"provider"`
	Instances []*Instance   `json:"instances"`
}

// New returns an empty state.
func New(lineage string, serial uint64) *File {
	return &File{Version: formatVersion, TerraformVersion: writerVersion, Lineage: lineage, Serial: serial, Resources: []Resource{}}
}

// Add adds a resource of the provider at source (host/namespace/type), unless it has
// no instance but nil. The address is written anew each time, never copied: each
// CLI refuses a state that names the other's registry.
func (f *File) Add(source string, t tfschema.TypeName, name string, instances ...*Instance) *File {
	if instances = slices.DeleteFunc(slices.Clone(instances), func(i *Instance) bool { return i == nil }); len(instances) > 0 {
		f.Resources = append(f.Resources, Resource{
			Mode: t.Mode, Type: t.Name, Name: name,
			Provider:  fmt.Sprintf("provider[%q]", source),
			Instances: instances,
		})
	}
	return f
}

// Marshal returns the state as JSON.
func (f *File) Marshal() ([]byte, error) { return json.Marshal(f) }

// Parse reads a state.
func Parse(data []byte) (*File, error) {
	var f File
	err := json.Unmarshal(data, &f)
	var syntax *json.SyntaxError
	switch {
	case errors.As(err, &syntax) && isCutOff(data):
		return nil, fmt.Errorf("the state is cut off after %d bytes", len(data))
	case syntax != nil:
		return nil, fmt.Errorf("the state is not JSON, at byte %d", syntax.Offset)
	case f.Version == 0 && isEncrypted(data):
		return nil, errors.New("the state is encrypted: give this command what tofu state pull prints")
	case f.Version == 0 && err != nil:
		return nil, fmt.Errorf("this is not a Terraform state: %w", err)
	case f.Version == 0:
		return nil, errors.New("this is not a Terraform state: it has no version")
	case f.Version != formatVersion:
		return nil, fmt.Errorf("the state has format version %d, and only version %d is supported", f.Version, formatVersion)
	case err != nil:
		return nil, fmt.Errorf("the state is malformed: %w", err)
	}
	for _, resource := range f.Resources {
		// Nil means that there is no resource, which would have it created again.
		if slices.Contains(resource.Instances, nil) {
			return nil, fmt.Errorf("the state is malformed: an instance of %s.%s is null", resource.Type, resource.Name)
		}
	}
	return &f, nil
}

func isEncrypted(data []byte) bool {
	return document.Get(parse(data), document.Path{}.Key("encrypted_data")) != nil
}

func isCutOff(data []byte) bool {
	err := json.NewDecoder(bytes.NewReader(data)).Decode(new(json.RawMessage))
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// ParseInstance reads a state of at most one resource, and returns it or nil.
func ParseInstance(data []byte) (*Instance, error) {
	f, err := Parse(data)
	if err != nil {
		return nil, err
	}
	var all []*Instance
	for _, resource := range f.Resources {
		all = append(all, resource.Instances...)
	}
	switch len(all) {
	case 0:
		return nil, nil
	case 1:
		return all[0].WithoutEmptyIdentity(), nil
	default:
		return nil, fmt.Errorf("the state holds %d resources where one is expected", len(all))
	}
}
