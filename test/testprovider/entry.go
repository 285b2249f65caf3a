package main

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
)

// entry is one line of the file list, which all entries share. As cloud providers do for a
// shared parent, it reads, changes and writes back the whole under a lock in its own memory.
type entry struct{ *world }

var listLock sync.Mutex

func (entry) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "lotatest_entry"
}

func (entry) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{
		"name": schema.StringAttribute{Required: true, PlanModifiers: []planmodifier.String{stringplanmodifier.RequiresReplace()}},
	}
}

func (e entry) list(diagnostics *diag.Diagnostics) []string {
	if !e.expires.IsZero() && time.Now().After(e.expires) {
		diagnostics.AddError("The credential has expired", "It was made when the provider was configured.")
	}
	content, _ := os.ReadFile(e.path("list")) // there is none at first
	return strings.Fields(string(content))
}

func (e entry) change(diagnostics *diag.Diagnostics, edit func([]string) []string) {
	listLock.Lock()
	defer listLock.Unlock()
	names := edit(e.list(diagnostics))
	time.Sleep(100 * time.Millisecond) // the remote API's latency
	report(diagnostics, e.write("list.new", []byte(strings.Join(names, "\n"))))
	report(diagnostics, os.Rename(e.path("list.new"), e.path("list")))
}

func (e entry) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	name := text(ctx, req.Plan, "name", &resp.Diagnostics)
	e.change(&resp.Diagnostics, func(names []string) []string { return append(names, name) })
	resp.State.Raw = req.Plan.Raw
}

func (entry) Update(context.Context, resource.UpdateRequest, *resource.UpdateResponse) {}

func (e entry) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	if !slices.Contains(e.list(&resp.Diagnostics), text(ctx, req.State, "name", &resp.Diagnostics)) {
		resp.State.RemoveResource(ctx)
	}
}

func (e entry) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	name := text(ctx, req.State, "name", &resp.Diagnostics)
	e.change(&resp.Diagnostics, func(names []string) []string {
		return slices.DeleteFunc(names, func(other string) bool { return other == name })
	})
}
