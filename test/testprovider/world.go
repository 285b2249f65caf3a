package main

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"github.com/zclconf/go-cty/cty/msgpack"
)

// world is the directory that stands for a remote API.
type world struct {
	root string
	// expires, if set, is when the credential that was made at configure stops working.
	expires time.Time
}

func (w *world) path(name string) string { return filepath.Join(w.root, url.PathEscape(name)) }

func (w *world) has(name string) bool {
	_, err := os.Stat(w.path(name))
	return err == nil
}

func (w *world) write(name string, content []byte) error {
	return os.WriteFile(w.path(name), content, 0o600)
}

func (w *world) appendLine(name, line string) error {
	file, err := os.OpenFile(w.path(name), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, line)
	return errors.Join(err, file.Close())
}

// store writes a value in the JSON of a state, which tftypes reads but does not write.
func (w *world) store(name string, t tftypes.Type, v tftypes.Value) error {
	wire, err := tfprotov6.NewDynamicValue(t, v)
	if err != nil {
		return err
	}
	value, err := msgpack.Unmarshal(wire.MsgPack, ctyType(t))
	if err != nil {
		return err
	}
	content, err := ctyjson.Marshal(value, ctyType(t))
	if err != nil {
		return err
	}
	return w.write(name, content)
}

// load returns null for what is not there.
func (w *world) load(name string, t tftypes.Type) (tftypes.Value, error) {
	content, err := os.ReadFile(w.path(name))
	if errors.Is(err, os.ErrNotExist) {
		return tftypes.NewValue(t, nil), nil
	}
	if err != nil {
		return tftypes.Value{}, err
	}
	return tfprotov6.DynamicValue{JSON: content}.Unmarshal(t)
}

func ctyType(t tftypes.Type) cty.Type {
	return must(ctyjson.UnmarshalType(must(t.MarshalJSON()))) //nolint:staticcheck // it is the only bridge between the two
}

// must is for what only a broken client can make fail. The crash fails its test.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func report(diagnostics *diag.Diagnostics, err error) {
	if err != nil {
		diagnostics.AddError("The world failed", err.Error())
	}
}
