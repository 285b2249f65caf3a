package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-log/tflog"
)

// fault is a resource with no id, whose file holds the id of the process that
// made it. What goes wrong is chosen by on_create, on_update and on_delete:
//
//	fail   an error, with nothing done
//	half   an error, with the work done and its state returned
//	crash  a panic, with the work done
//	hang   does the work, and waits for the file NAME.release; if stopped, as half
//	deaf   as hang, but cannot be stopped
//	warn   does the work, and warns
//	stall  for on_create only: the plan makes the file NAME.stalled, and never ends
//
// A panic and the log quote its name. A read warns of what the file NAME.warning
// says, and takes three seconds while there is a file NAME.slow.
type fault struct{ *world }

type faultModel struct {
	Name     string       `tfsdk:"name"`
	Zone     types.String `tfsdk:"zone"`
	OnCreate types.String `tfsdk:"on_create"`
	OnUpdate types.String `tfsdk:"on_update"`
	OnDelete types.String `tfsdk:"on_delete"`
}

func (fault) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "lotatest_fault"
}

func (fault) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	forces := []planmodifier.String{stringplanmodifier.RequiresReplace()}
	resp.Schema.Attributes = map[string]schema.Attribute{
		"name":      schema.StringAttribute{Required: true, PlanModifiers: forces},
		"zone":      schema.StringAttribute{Optional: true, PlanModifiers: forces},
		"on_create": schema.StringAttribute{Optional: true},
		"on_update": schema.StringAttribute{Optional: true},
		"on_delete": schema.StringAttribute{Optional: true},
	}
}

func (f fault) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	var m faultModel
	if req.State.Raw.IsNull() && !req.Plan.Get(ctx, &m).HasError() && m.OnCreate.ValueString() == "stall" {
		report(&resp.Diagnostics, f.write(m.Name+".stalled", fmt.Append(nil, os.Getpid())))
		select {}
	}
}

func (f fault) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var m faultModel
	resp.Diagnostics = req.Plan.Get(ctx, &m)
	f.attempt(ctx, m.Name, m.OnCreate, &resp.Diagnostics, func() error {
		resp.State.Raw = req.Plan.Raw
		return f.write(m.Name, fmt.Append(nil, os.Getpid()))
	})
}

func (f fault) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var m faultModel
	resp.Diagnostics = req.Plan.Get(ctx, &m)
	f.attempt(ctx, m.Name, m.OnUpdate, &resp.Diagnostics, func() error {
		resp.State.Raw = req.Plan.Raw
		return nil
	})
}

func (f fault) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var m faultModel
	resp.Diagnostics = req.State.Get(ctx, &m)
	f.attempt(ctx, m.Name, m.OnDelete, &resp.Diagnostics, func() error { return os.Remove(f.path(m.Name)) })
}

func (f fault) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	name := text(ctx, req.State, "name", &resp.Diagnostics)
	if f.has(name + ".slow") {
		time.Sleep(3 * time.Second)
	}
	if !f.has(name) {
		resp.State.RemoveResource(ctx)
	}
	if warning, err := os.ReadFile(f.path(name + ".warning")); err == nil {
		resp.Diagnostics.AddWarning("Read with a warning", string(warning))
	}
}

func (f fault) attempt(ctx context.Context, name string, mode types.String, diagnostics *diag.Diagnostics, work func() error) {
	if mode.ValueString() == "fail" {
		diagnostics.AddError("Told to fail", "Nothing was done.")
		return
	}
	tflog.Debug(ctx, "Working on "+name)
	report(diagnostics, work())
	switch mode.ValueString() {
	case "warn":
		diagnostics.AddWarning("Told to warn", "It is about "+name)
	case "half":
		diagnostics.AddError("Told to fail", "Half was done.")
	case "crash":
		panic("told to crash by " + name)
	case "hang":
		f.awaitRelease(ctx, name, diagnostics)
	case "deaf":
		f.awaitRelease(context.WithoutCancel(ctx), name, diagnostics)
	}
}

func (f fault) awaitRelease(ctx context.Context, name string, diagnostics *diag.Diagnostics) {
	for !f.has(name + ".release") {
		select {
		case <-ctx.Done():
			diagnostics.AddError("Stopped", "Half was done.")
			return
		case <-time.After(10 * time.Millisecond):
		}
	}
}
